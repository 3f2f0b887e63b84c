/* map with a row per switch, in the layout of perf sched map. */
#include "report/map/map.h"

enum { PLAIN_CELL = 4 };

struct column {
    struct ww_map_label label; /* of the thread that is there; no text while that is unknown */
    uint16_t cpu;
};

struct switches {
    struct ww_map_grid *grid;
    WW_VEC(struct column) columns;
    WW_VEC(uint32_t) column_of; /* by CPU, + 1 */
    /* The cells without marks, as long as all are PLAIN_CELL bytes: a line is then one copy. */
    char cells[WW_MAX_CPUS * PLAIN_CELL + WW_MAP_CELL_ROOM];
    bool plain;
};

static bool add_column(struct switches *switches, uint16_t cpu)
{
    uint32_t *position = WW_VEC_AT(&switches->column_of, cpu);
    if (!position || !WW_VEC_PUSH(&switches->columns, (struct column){.cpu = cpu}))
        return false;
    *position = (uint32_t)switches->columns.count;
    return true;
}

static void print_cells(struct switches *switches, size_t marked)
{
    struct ww_out *out = switches->grid->job->out;
    size_t count = switches->columns.count;
    if (switches->plain) {
        char *to = ww_put_text(ww_out_room(out, count * PLAIN_CELL + 2), "  ");
        memcpy(to, switches->cells, count * PLAIN_CELL);
        to[marked * PLAIN_CELL] = '*';
        ww_out_advance(out, to + count * PLAIN_CELL);
        return;
    }
    ww_out_text(out, "  ");
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &switches->columns.items[i];
        ww_out_advance(out, ww_map_put_cell(switches->grid, ww_out_room(out, WW_MAP_CELL_ROOM),
                                            column->cpu, i == marked ? '*' : ' ',
                                            column->label.text[0] ? &column->label : NULL));
    }
}

static const struct ww_column columns[] = {
    {.key = "time_ns"}, {.key = "cpu"},      {.key = "tid"},       {.key = "name"},
    {.key = "label"},   {.key = "prev_tid"}, {.key = "prev_name"}, {.key = "prev_state"},
};

static void write_row(struct ww_job *job, const struct ww_switch *change,
                      const struct ww_map_label *label)
{
    const struct ww_thread *previous = change->previous;
    const struct ww_thread *next = change->next;
    ww_table_row(
        &job->table,
        (struct ww_value[]){
            ww_integer(change->time), ww_cpu_cell(change->cpu), ww_tid_cell(next),
            ww_name_cell(job->trace, next),
            ww_string(next && next->index && label->shown ? label->text : NULL),
            ww_tid_cell(previous), ww_name_cell(job->trace, previous),
            ww_string(previous && previous->index ? ww_state_name(change->previous_state) : NULL)});
}

static void place_label(struct switches *switches, size_t position,
                        const struct ww_map_label *label)
{
    switches->columns.items[position].label = *label;
    switches->plain &= !label->text[2];
    memcpy(&switches->cells[position * PLAIN_CELL + 1], label->text, 2);
}

static void on_switch(void *context, const struct ww_switch *change)
{
    const struct ww_thread *previous = change->previous;
    const struct ww_thread *next = change->next;
    uint16_t cpu = change->cpu;
    struct switches *switches = context;
    struct ww_map_grid *grid = switches->grid;
    struct ww_job *job = grid->job;
    bool text = ww_job_is_text(job);
    if ((text && cpu == WW_NO_CPU) || change->time >= job->trace->window.end)
        return;
    bool on_chosen_cpu = ww_choice_has_cpu(&job->choice, cpu);
    bool new_column = text && (cpu >= switches->column_of.count || !switches->column_of.items[cpu]);
    if (new_column && !on_chosen_cpu)
        return;
    if (new_column && !add_column(switches, cpu)) {
        ww_trace_fail(job->trace, ww_error_no_memory());
        return;
    }
    bool filtered = grid->task_names || ww_choice_names_threads(&job->choice);
    bool leaves_chosen = !filtered || (previous && ww_map_label_of(grid, previous)->shown);
    struct ww_map_label unknown = {.text = "? "};
    struct ww_map_label *label = next ? ww_map_label_of(grid, next) : &unknown;
    if (text)
        place_label(switches, switches->column_of.items[cpu] - 1, label);
    if (change->time < job->trace->window.start || !on_chosen_cpu ||
        !(label->shown || leaves_chosen))
        return;
    if (!text) {
        write_row(job, change, label);
        return;
    }
    print_cells(switches, switches->column_of.items[cpu] - 1);
    ww_map_print_time(job->out, change->time);
    if (next && ww_map_needs_legend(grid, label, next))
        ww_map_print_legend(grid, label, next);
    if (new_column)
        ww_out_printf(job->out, " (CPU %u)", cpu);
    ww_out_char(job->out, '\n');
}

static struct ww_error *report(struct switches *switches)
{
    struct ww_job *job = switches->grid->job;
    unsigned cpus;
    unsigned recorded;
    WW_TRY(ww_trace_describe(job->trace, &cpus, &recorded));
    for (unsigned cpu = 0; cpu < cpus && !switches->grid->compact; cpu++)
        if (!add_column(switches, (uint16_t)cpu))
            return ww_error_no_memory();
    memset(switches->cells, ' ', sizeof switches->cells);
    switches->plain = !(job->style & WW_STYLE_COLOR) || (!switches->grid->color_cpus.list.count &&
                                                         !switches->grid->color_tids.list.count);
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    WW_TRY(ww_trace_replay(job->trace,
                           &(struct ww_observer){.context = switches, .switched = on_switch}));
    if (ww_job_is_text(job) && !(job->trace->active_cpus.count && switches->columns.count))
        ww_warn(&job->warnings, "no switch names a chosen CPU, so the map is empty");
    return NULL;
}

struct ww_error *ww_map_switches(struct ww_map_grid *grid)
{
    struct switches switches = {.grid = grid};
    struct ww_error *error = report(&switches);
    free(switches.columns.items);
    free(switches.column_of.items);
    return error;
}
