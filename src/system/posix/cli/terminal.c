/* The command's dealings with the terminal, signals and the desktop. */
#include "cli/cli.h"

#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): POSIX has no header for it */

static const struct ww_query *volatile guarded;

void prepare_terminal(void)
{
    setlocale(LC_CTYPE, "");
}

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

static void end_on_signal(int number)
{
    if (guarded)
        ww_query_abandon(guarded);
    raise(number);
}

static void ignore_signal(int number)
{
    (void)number;
}

void guard_output(const struct ww_query *query)
{
    static const int fatal[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGALRM,
                                SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT};
    guarded = query;
    for (size_t i = 0; query && i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction before;
        sigaction(fatal[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(
                fatal[i],
                &(struct sigaction){.sa_handler = end_on_signal, .sa_flags = (int)SA_RESETHAND},
                NULL);
    }
    /* Writes then fail with an error. Unlike SIG_IGN, a handler is not inherited by a command. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

void open_in_browser(const char *path)
{
#ifdef __APPLE__
    char opener[] = "open";
    bool desktop = true;
#else
    char opener[] = "xdg-open";
    bool desktop = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY");
#endif
    char *whole_path = realpath(path, NULL);
    pid_t child;
    if (whole_path && desktop)
        posix_spawnp(&child, opener, NULL, NULL, (char *[]){opener, whole_path, NULL}, environ);
    free(whole_path);
}
