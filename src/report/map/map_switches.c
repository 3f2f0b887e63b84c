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
    bool shows_all; /* it is text, and nothing is left out */
};

static bool chooses_threads(const struct ww_map_grid *grid)
{
    return grid->task_names || ww_choice_names_threads(&grid->job->choice);
}

static bool add_column(struct switches *switches, uint16_t cpu)
{
    uint32_t *position = WW_VEC_AT(&switches->column_of, cpu);
    if (!position || !WW_VEC_PUSH(&switches->columns, (struct column){.cpu = cpu}))
        return false;
    *position = (uint32_t)switches->columns.count;
    return true;
}

/* Needs the room of the cells and WW_MAP_CELL_ROOM. */
WW_HOT char *put_plain_cells(const struct switches *switches, char *to, size_t marked)
{
    size_t size = switches->columns.count * PLAIN_CELL;
    to = ww_put_text(to, "  ");
    if (size <= 16)
        memcpy(to, switches->cells, 16);
    else
        memcpy(to, switches->cells, size);
    to[marked * PLAIN_CELL] = '*';
    return to + size;
}

static void print_cells(struct switches *switches, size_t marked)
{
    struct ww_out *out = switches->grid->job->out;
    size_t count = switches->columns.count;
    if (switches->plain) {
        char *to = ww_out_room(out, count * PLAIN_CELL + WW_MAP_CELL_ROOM);
        ww_out_advance(out, put_plain_cells(switches, to, marked));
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

WW_HOT void place_label(struct switches *switches, size_t position,
                        const struct ww_map_label *label)
{
    switches->columns.items[position].label = *label;
    switches->plain &= !label->text[2];
    memcpy(&switches->cells[position * PLAIN_CELL + 1], label->text, 2);
}

WW_COLD void take_any_switch(struct switches *switches, const struct ww_switch *change)
{
    const struct ww_thread *previous = change->previous;
    const struct ww_thread *next = change->next;
    uint16_t cpu = change->cpu;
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
    bool leaves_chosen =
        !chooses_threads(grid) || (previous && ww_map_label_of(grid, previous)->shown);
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
    ww_map_print_time(grid, change->time);
    if (next && ww_map_needs_legend(grid, label, next))
        ww_map_print_legend(grid, label, next);
    if (new_column)
        ww_out_printf(job->out, " (CPU %u)", cpu);
    ww_out_char(job->out, '\n');
}

/* Nearly every line is one of plain cells, for a thread and a CPU that were introduced before. */
static void on_switch(void *context, const struct ww_switch *change)
{
    struct switches *switches = context;
    struct ww_map_grid *grid = switches->grid;
    const struct ww_thread *next = change->next;
    size_t number =
        change->cpu < switches->column_of.count ? switches->column_of.items[change->cpu] : 0;
    const struct ww_map_label *label =
        next && next->index < grid->labels.count ? &grid->labels.items[next->index] : NULL;
    if (WW_UNLIKELY(!switches->shows_all || !switches->plain || !number || !label ||
                    !label->shown || label->text[2] || ww_map_needs_legend(grid, label, next))) {
        take_any_switch(switches, change);
        return;
    }
    struct ww_out *out = grid->job->out;
    char *to = ww_out_room(out, switches->columns.count * PLAIN_CELL + WW_MAP_TIME_ROOM);
    char *cell = to + 2 + (number - 1) * PLAIN_CELL;
    to = put_plain_cells(switches, to, number - 1);
    /* Copying the cells just after a change to them would stall the processor. */
    memcpy(cell + 1, label->text, 2);
    place_label(switches, number - 1, label);
    ww_out_advance(out, ww_put_text(ww_map_put_time(grid, to, change->time), "\n"));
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
    switches->shows_all =
        ww_job_is_text(job) && !chooses_threads(switches->grid) && ww_job_has_all_time(job);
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
