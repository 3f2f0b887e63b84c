/* Progress, warnings and colour. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool progress_shown;
static double started;
static FILE *messages;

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
    fflush(stderr);
    progress_shown = false;
}

static void show_progress(void *context, double done)
{
    static const char bar[] = "##############################";
    enum { WIDTH = sizeof bar - 1 };
    (void)context;
    if (now() - started < 1)
        return;
    /* The cursor stays at the line's start, so that rows on this terminal write over the bar. */
    fprintf(stderr, "\r[%-*.*s] %3.0f%%\r", WIDTH, (int)(done * WIDTH), bar, done * 100);
    fflush(stderr);
    progress_shown = true;
}

void send_messages_to(FILE *stream)
{
    messages = stream;
}

void say(const char *label, const char *message)
{
    FILE *stream = messages ? messages : stderr;
    fprintf(stream, "whywait: %s%s\n", label, message);
    fflush(stream);
}

static void show_warning(void *context, const char *message)
{
    (void)context;
    clear_progress();
    say("warning: ", message);
}

static void show_note(void *context, const char *message)
{
    (void)context;
    say("", message);
}

void listen_on_terminal(struct ww_query *query)
{
    bool shows_progress = !messages && is_terminal(stderr);
    started = now();
    ww_query_listen(query,
                    &(struct ww_listener){sizeof(struct ww_listener), NULL, show_warning,
                                          shows_progress ? show_progress : NULL, show_note, NULL});
}

unsigned output_style(void)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (!is_terminal(stdout))
        return 0;
    bool plain = (no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0);
    return WW_STYLE_TERMINAL | (plain ? 0 : WW_STYLE_COLOR);
}

void show_page(const char *path)
{
    fprintf(stderr, "whywait: wrote %s\n", path);
    if (is_terminal(stdout))
        open_in_browser(path);
}
