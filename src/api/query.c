/* The public face of the reports. */
#include "api/arguments.h"
#include "report/report.h"

struct ww_query {
    const struct ww_report *report;
    struct ww_option options[WW_MAX_OPTIONS];
    size_t option_count;
    WW_VEC(struct ww_setting) settings;
    WW_VEC(const char *) operands; /* with room for the NULL that ends them */
    struct ww_arena texts;
    struct ww_listener listener;
    bool listener_is_wrong;
    struct ww_job job;
};

const char *ww_version(void)
{
    return WW_VERSION;
}

const struct ww_report_info *ww_report_at(size_t index)
{
    const struct ww_report *report = ww_report_by_rank(index);
    return report ? &report->info : NULL;
}

const char *ww_report_group_at(size_t index)
{
    const struct ww_report *report = ww_report_by_rank(index);
    return report ? ww_report_group(report) : NULL;
}

struct ww_error *ww_query_create(const char *report, struct ww_query **query)
{
    WW_REQUIRE(query);
    *query = NULL;
    WW_REQUIRE(report);
    const struct ww_report *found = ww_report_named(report);
    if (!found)
        return ww_error_new(WW_ERROR_USAGE, "there is no command '%s'", report);
    if (!(*query = calloc(1, sizeof **query)))
        return ww_error_no_memory();
    (*query)->report = found;
    (*query)->option_count = ww_report_options(found, (*query)->options);
    return NULL;
}

void ww_query_destroy(struct ww_query *query)
{
    if (!query)
        return;
    free(query->settings.items);
    free(query->operands.items);
    ww_arena_deinit(&query->texts);
    free(query);
}

const struct ww_option *ww_query_option_at(const struct ww_query *query, size_t index)
{
    return query && index < query->option_count ? &query->options[index] : NULL;
}

struct ww_error *ww_query_set(struct ww_query *query, const char *option, const char *value)
{
    WW_REQUIRE(query);
    WW_REQUIRE(option);
    for (size_t i = 0; i < query->option_count; i++) {
        const struct ww_option *known = &query->options[i];
        if (strcmp(known->name, option) != 0)
            continue;
        if (!known->argument != !value)
            return ww_error_new(WW_ERROR_USAGE, "--%s takes %s value", option, value ? "no" : "a");
        struct ww_setting setting = {
            known->name, value ? ww_arena_text(&query->texts, value, strlen(value)) : ""};
        return setting.value && WW_VEC_PUSH(&query->settings, setting) ? NULL
                                                                       : ww_error_no_memory();
    }
    return ww_error_new(WW_ERROR_USAGE, "%s has no option --%s", query->report->info.name, option);
}

struct ww_error *ww_query_add_operand(struct ww_query *query, const char *operand)
{
    WW_REQUIRE(query);
    WW_REQUIRE(operand);
    const char *copy = ww_arena_text(&query->texts, operand, strlen(operand));
    if (!copy || !WW_VEC_RESERVE(&query->operands, query->operands.count + 2))
        return ww_error_no_memory();
    query->operands.items[query->operands.count++] = copy;
    query->operands.items[query->operands.count] = NULL;
    return NULL;
}

void ww_query_listen(struct ww_query *query, const struct ww_listener *listener)
{
    static const struct ww_listener none = {.size = sizeof none};
    if (query)
        query->listener_is_wrong =
            !ww_copy_sized(&query->listener, sizeof query->listener,
                           offsetof(struct ww_listener, cancelled), listener ? listener : &none);
}

static struct ww_error *prepare(struct ww_query *query, unsigned style)
{
    static const char *const no_operands[] = {NULL};
    query->job =
        (struct ww_job){.report = query->report,
                        .settings = query->settings.items,
                        .setting_count = query->settings.count,
                        .operands = query->operands.count ? query->operands.items : no_operands,
                        .operand_count = query->operands.count,
                        .style = style,
                        .listener = query->listener};
    if (query->listener_is_wrong)
        return ww_error_new(WW_ERROR_USAGE,
                            "set the listener's `size` to sizeof(struct ww_listener)");
    return NULL;
}

struct ww_error *ww_query_write(struct ww_query *query, FILE *stream, unsigned style)
{
    WW_REQUIRE(query);
    WW_TRY(prepare(query, style));
    return ww_job_run(&query->job, stream);
}

struct ww_error *ww_query_rows(struct ww_query *query, ww_row_callback *callback, void *context)
{
    WW_REQUIRE(query);
    WW_REQUIRE(callback);
    WW_TRY(prepare(query, 0));
    query->job.table.callback = callback;
    query->job.table.context = context;
    return ww_error_unless_stopped(ww_job_run(&query->job, NULL));
}

int ww_query_status(const struct ww_query *query)
{
    return query ? query->job.status : 0;
}

const char *ww_query_output_path(const struct ww_query *query)
{
    if (!query)
        return NULL;
    const char *path = query->report->default_output;
    for (size_t i = 0; i < query->settings.count; i++)
        if (strcmp(query->settings.items[i].name, "output") == 0)
            path = query->settings.items[i].value;
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

void ww_query_abandon(const struct ww_query *query)
{
    if (query)
        ww_outfile_abandon(&query->job.outfile);
}
