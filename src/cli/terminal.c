/* The command's dealings with the terminal, signals and the desktop. */
#include "cli/cli.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): POSIX has no header for it */

static const struct ww_query *volatile guarded;
static bool progress_shown;
static double started;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

static void show_progress(void *context, double done)
{
    static const char bar[] = "##############################";
    enum { WIDTH = sizeof bar - 1 };
    (void)context;
    if (now() - started < 1)
        return;
    /* The cursor stays at the line's start, so that rows on the same terminal write over the bar.
     */
    fprintf(stderr, "\r[%-*.*s] %3.0f%%\r", WIDTH, (int)(done * WIDTH), bar, done * 100);
    progress_shown = true;
}

static void show_warning(void *context, const char *message)
{
    (void)context;
    clear_progress();
    fprintf(stderr, "whywait: warning: %s\n", message);
}

static void show_note(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "whywait: %s\n", message);
}

void listen_on_terminal(struct ww_query *query)
{
    started = now();
    ww_query_listen(query, &(struct ww_listener){sizeof(struct ww_listener), NULL, show_warning,
                                                 isatty(STDERR_FILENO) ? show_progress : NULL,
                                                 show_note, NULL});
}

unsigned output_style(void)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (!isatty(STDOUT_FILENO))
        return 0;
    bool plain = (no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0);
    return WW_STYLE_TERMINAL | (plain ? 0 : WW_STYLE_COLOR);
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

bool is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

void show_page(const char *path)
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
    fprintf(stderr, "whywait: wrote %s\n", path);
    if (whole_path && desktop && isatty(STDOUT_FILENO))
        posix_spawnp(&child, opener, NULL, NULL, (char *[]){opener, whole_path, NULL}, environ);
    free(whole_path);
}
