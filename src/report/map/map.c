/* map: who was on each CPU. This file has the options and the threads' short names. */
#include "report/map/map.h"

#include <inttypes.h>

/* perf's 260 names, then the same in lower case, then two letters, then more. */
static void spell(char *text, uint32_t number)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    enum { CASE = 26, LETTERS = 52, WITH_DIGIT = 520 };
    if (number < WITH_DIGIT) {
        text[0] = letters[number % CASE + number / (WITH_DIGIT / 2) * CASE];
        text[1] = (char)('0' + number / CASE % 10);
        return;
    }
    for (number += LETTERS + 1 - WITH_DIGIT; number; number = (number - 1) / LETTERS)
        *text++ = letters[(number - 1) % LETTERS];
}

static bool has_task_name(const struct ww_map_grid *grid, const char *name)
{
    for (const char *at = grid->task_names; name && *at;) {
        size_t size = strcspn(at, ",");
        for (const char *from = name; *from && (from == name || grid->fuzzy); from++)
            if (strncmp(from, at, size) == 0 && (grid->fuzzy || !from[size]))
                return true;
        at += size + (at[size] != 0);
    }
    return false;
}

struct ww_map_label *ww_map_label_of(struct ww_map_grid *grid, const struct ww_thread *thread)
{
    struct ww_job *job = grid->job;
    struct ww_map_label *label = WW_VEC_AT(&grid->labels, thread->index);
    if (WW_UNLIKELY(!label)) {
        ww_trace_fail(job->trace, ww_error_no_memory());
        return &grid->spare;
    }
    if (label->shown)
        return label;
    /* A thread that was passed over gets another chance, since it may have been renamed. */
    label->shown = ww_job_has_thread(job, thread) &&
                   (!grid->task_names ||
                    has_task_name(grid, ww_thread_name(&job->trace->tables.names, thread)));
    label->colored = ww_ranges_hold(&grid->color_tids, thread->tid);
    if (label->shown && thread->index)
        spell(label->text, grid->labels_given++);
    else
        memcpy(label->text, thread->index ? "- " : ". ", 3);
    return label;
}

void ww_map_print_legend(struct ww_map_grid *grid, struct ww_map_label *label,
                         const struct ww_thread *thread)
{
    struct ww_job *job = grid->job;
    label->announced = true;
    label->known = ww_thread_name(&job->trace->tables.names, thread);
    ww_out_printf(job->out, "%s%s => ", label->colored ? ww_job_color(job, "\033[34m") : "",
                  label->text);
    ww_out_name(job->out, !thread->index ? "swapper" : label->known ? label->known : "?");
    ww_out_printf(job->out, ":%" PRId64 "%s", thread->tid,
                  label->colored ? ww_job_color(job, "\033[0m") : "");
}

char *ww_map_put_cell(const struct ww_map_grid *grid, char *to, unsigned cpu, char mark,
                      const struct ww_map_label *label)
{
    bool color = grid->job->style & WW_STYLE_COLOR;
    if (color && mark != ' ' && ww_ranges_hold(&grid->color_cpus, cpu))
        to = ww_put_text(to, "\033[41m*\033[0m");
    else
        *to++ = mark;
    color = color && label && label->colored;
    to = ww_put_text(to, color ? "\033[34m" : "");
    to = ww_put_text(to, label ? label->text : "  ");
    return ww_put_text(to, color ? "\033[0m " : " ");
}

static struct ww_error *report(struct ww_map_grid *grid)
{
    struct ww_job *job = grid->job;
    int64_t step = 0;
    WW_TRY(ww_job_ranges(job, "cpus", &job->choice.cpus));
    WW_TRY(ww_job_ranges(job, "color-cpus", &grid->color_cpus));
    WW_TRY(ww_job_ranges(job, "color-pids", &grid->color_tids));
    WW_TRY(ww_job_duration(job, "step", &step));
    return step ? ww_map_steps(grid, step) : ww_map_switches(grid);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_map_grid grid = {.job = job,
                               .clock = {.width = 12},
                               .task_names = ww_job_option(job, "task-name"),
                               .fuzzy = ww_job_option(job, "fuzzy-name"),
                               .compact = ww_job_option(job, "compact"),
                               .verbose = ww_job_option(job, "verbose")};
    struct ww_error *error = report(&grid);
    free(grid.color_cpus.list.items);
    free(grid.color_tids.list.items);
    free(grid.labels.items);
    return error;
}

const struct ww_report ww_report_map = {
    .info = {"map", "[TRACE]", "who was on each CPU, switch by switch or step by step",
             "whywait map perf.data --compact\nwhywait map perf.data --step 20ms", 0},
    .rank = 70,
    .takes = WW_ANALYSIS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"step", 0, "TIME",
             "a row per step, with who held each CPU longest and how many waited"},
            {"compact", 0, NULL, "a CPU gets a column only once it is used"},
            {"cpus", 0, "LIST", "only the switches on these CPUs"},
            {"color-cpus", 0, "LIST", "highlight the switches on these CPUs"},
            {"color-pids", 0, "LIST", "highlight these threads"},
            {"task-name", 0, "A,B", "only switches into or out of threads of these names"},
            {"fuzzy-name", 0, NULL, "--task-name matches parts of names"},
            {"verbose", 'v', NULL, "the legend on every line"},
            {0}},
    .run = run,
};
