/* Gets a command's answer through the C API and prints only how many items it has, to be timed.
 *
 *   ask_api stalls TRACE          the ten worst stalls
 *   ask_api why TRACE TID         the causes of a thread's time
 *   ask_api intervals TRACE       every interval of every thread
 *   ask_api rows TRACE REPORT     a report's rows
 */
#include <stdlib.h>
#include <string.h>
#include <whywait.h>

static bool count_row(void *context, size_t count, const char *const *keys,
                      const struct ww_value *values)
{
    (void)count, (void)keys, (void)values;
    ++*(size_t *)context;
    return true;
}

static struct ww_error *ask_query(const char *report, const char *path, size_t *items)
{
    struct ww_query *query;
    struct ww_error *error = ww_query_create(report, &query);
    error = error ? error : ww_query_add_operand(query, path);
    error = error ? error : ww_query_rows(query, count_row, items);
    ww_query_destroy(query);
    return error;
}

static struct ww_error *ask_analysis(struct ww_analysis *analysis, const char *question,
                                     int64_t tid, size_t *items)
{
    const struct ww_thread_info *thread;
    struct ww_error *error = NULL;
    if (strcmp(question, "stalls") == 0) {
        while (*items < 10 && ww_analysis_stall_at(analysis, *items))
            ++*items;
    } else if (strcmp(question, "why") == 0) {
        const struct ww_answer *answer;
        thread = ww_analysis_find_thread(analysis, tid, WW_NONE);
        error = ww_analysis_why(analysis, thread, 0, INT64_MAX, &answer);
        while (ww_analysis_cause_at(analysis, *items))
            ++*items;
    } else {
        for (size_t i = 0; (thread = ww_analysis_thread_at(analysis, i)); i++)
            for (size_t at = 0; ww_analysis_interval_at(analysis, thread, at); at++)
                ++*items;
    }
    return error;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const char *detail = count > 3 ? arguments[3] : "";
    struct ww_analysis *analysis = NULL;
    struct ww_error *error;
    size_t items = 0;
    if (strcmp(arguments[1], "rows") == 0)
        error = ask_query(detail, arguments[2], &items);
    else if (!(error = ww_analysis_create(arguments[2], NULL, &analysis)))
        error = ask_analysis(analysis, arguments[1], strtol(detail, NULL, 10), &items);
    int status = error ? 2 : 0;
    if (error)
        fprintf(stderr, "%s\n", ww_error_message(error));
    else
        printf("%zu\n", items);
    ww_error_destroy(error);
    ww_analysis_destroy(analysis);
    return status;
}
