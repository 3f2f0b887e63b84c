/* Opens a trace, and explains its worst stall.
 *
 *     cc worst_stall.c $(pkg-config --cflags --libs whywait) && ./a.out perf.data
 */
#include <whywait.h>

#include <inttypes.h>

/* Names from a trace may hold control characters, so this prints ids and the library's sentence. */
static struct ww_error *explain(struct ww_analysis *analysis, const struct ww_stall_info *stall)
{
    const struct ww_answer *answer;
    struct ww_error *error =
        ww_analysis_why(analysis, stall->thread, stall->start, stall->end, &answer);
    if (error)
        return error;
    printf("thread %" PRId64 " waited %.1f ms: %s\n", stall->thread->tid,
           (double)(stall->end - stall->start) / 1e6, answer->sentence);

    const struct ww_cause_info *cause;
    for (size_t i = 0; i < 3 && (cause = ww_analysis_cause_at(analysis, i)); i++)
        printf("%8.1f ms  %s, in thread %" PRId64 "\n", (double)cause->ns / 1e6,
               ww_cause_name(cause->cause), cause->chain[cause->chain_length - 1]->tid);

    const struct ww_interval_info *interval;
    int64_t running = 0;
    for (size_t i = 0; (interval = ww_analysis_interval_at(analysis, stall->thread, i)); i++)
        running += interval->state == WW_RUNNING ? interval->end - interval->start : 0;
    printf("in all it ran for %.1f ms\n", (double)running / 1e6);
    return NULL;
}

int main(int count, char **arguments)
{
    struct ww_analysis *analysis;
    struct ww_error *error =
        ww_analysis_create(count > 1 ? arguments[1] : "perf.data", NULL, &analysis);
    if (!error) {
        const char *warning;
        for (size_t i = 0; (warning = ww_analysis_warning_at(analysis, i)); i++)
            fprintf(stderr, "warning: %s\n", warning);
        const struct ww_stall_info *stall = ww_analysis_stall_at(analysis, 0);
        if (stall)
            error = explain(analysis, stall);
        else
            puts("no stall");
    }
    int status = error ? 2 : 0;
    if (error)
        fprintf(stderr, "%s\n", ww_error_message(error));
    ww_error_destroy(error);
    ww_analysis_destroy(analysis);
    return status;
}
