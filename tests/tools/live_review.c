/* Prints what `watch` would say of recordings, as one review each, with no rights.
 * Usage: SHORTEST_NS TRACE... */
#include "report/watch/watch.h"

static enum ww_occasion occasion;

static struct ww_error *review(struct ww_job *job)
{
    static struct ww_watch watch;
    watch.job = watch.check.job = job;
    watch.wants_stalls = watch.writes_rows = watch.tried_saving = true;
    watch.trigger.shortest = strtoll(job->settings[0].value, NULL, 10);
    ww_watch_begin_journal(&watch);
    return ww_watch_judge(&watch, occasion);
}

static void print_note(void *stream, const char *text)
{
    fprintf(stream, "%s\n", text);
}

static int review_trace(const char *shortest, const char *trace)
{
    const struct ww_report report = {.info.name = "review",
                                     .takes = WW_TAKES_TRACE | WW_TAKES_SYMBOLS,
                                     .max_operands = 1,
                                     .run = review};
    struct ww_job job = {.report = &report,
                         .settings = &(struct ww_setting){"min", shortest},
                         .setting_count = 1,
                         .operands = (const char *[]){trace, NULL},
                         .operand_count = 1,
                         .listener = {.note = print_note, .context = stderr}};
    struct ww_error *error = ww_job_run(&job, stdout);
    int status = error ? WW_STATUS_UNUSABLE : 0;
    if (error)
        print_note(stderr, ww_error_message(error));
    ww_error_destroy(error);
    return status;
}

int main(int count, char **arguments)
{
    int status = count < 3 ? WW_STATUS_UNUSABLE : 0;
    for (int i = 2; !status && i < count; i++) {
        occasion = i + 1 < count ? WW_REVIEW_DUE : WW_REVIEW_LAST;
        status = review_trace(arguments[1], arguments[i]);
    }
    return status;
}
