/* Prints what `watch` would say of a recording, with no rights. Usage: TRACE SHORTEST_NS */
#include "report/watch/watch.h"

static struct ww_error *review(struct ww_job *job)
{
    static struct ww_watch watch;
    watch.job = watch.check.job = job;
    watch.wants_stalls = watch.writes_rows = watch.tried_saving = true;
    watch.trigger.shortest = strtoll(job->settings[0].value, NULL, 10);
    ww_watch_begin_journal(&watch);
    return ww_watch_judge(&watch, WW_REVIEW_LAST);
}

static void print_note(void *stream, const char *text)
{
    fprintf(stream, "%s\n", text);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return WW_STATUS_UNUSABLE;
    const struct ww_report report = {.info.name = "review",
                                     .takes = WW_TAKES_TRACE | WW_TAKES_SYMBOLS,
                                     .max_operands = 1,
                                     .run = review};
    struct ww_job job = {.report = &report,
                         .settings = &(struct ww_setting){"min", arguments[2]},
                         .setting_count = 1,
                         .operands = (const char *[]){arguments[1], NULL},
                         .operand_count = 1,
                         .listener = {.note = print_note, .context = stderr}};
    struct ww_error *error = ww_job_run(&job, stdout);
    int status = error ? WW_STATUS_UNUSABLE : 0;
    if (error)
        print_note(stderr, ww_error_message(error));
    ww_error_destroy(error);
    return status;
}
