/* What the parts of the map report share. */
#ifndef WW_REPORT_MAP_H
#define WW_REPORT_MAP_H

#include "report/report.h"
#include "write/times.h"

/* A thread's place in the grid. */
struct ww_map_label {
    char text[8];      /* "A0"; "" until it has one */
    const char *known; /* the name in its last legend */
    bool announced;
    bool shown, colored;
};

struct ww_map_grid {
    struct ww_job *job;
    struct ww_ranges color_cpus, color_tids;
    const char *task_names; /* joined by commas, or NULL */
    bool fuzzy, compact, verbose;
    WW_VEC(struct ww_map_label) labels; /* by thread index */
    uint32_t labels_given;
    struct ww_map_label spare;
    struct ww_clock_text clock;
};

/* Labels the thread if need be. Idle is ".", and a thread that was not chosen "-". */
struct ww_map_label *ww_map_label_of(struct ww_map_grid *grid, const struct ww_thread *thread);
/* Whether a chosen thread is new or has been renamed since its last legend. */
static inline bool ww_map_needs_legend(const struct ww_map_grid *grid,
                                       const struct ww_map_label *label,
                                       const struct ww_thread *thread)
{
    const struct ww_names *names = &grid->job->trace->tables.names;
    return label->shown &&
           (!label->announced ||
            (thread->index &&
             (grid->verbose || label->known != (thread->name ? ww_names_text(names, thread->name)
                                                             : ww_thread_name(names, thread)))));
}

/* Prints "A0 => name:tid". */
void ww_map_print_legend(struct ww_map_grid *grid, struct ww_map_label *label,
                         const struct ww_thread *thread);
/* Writes a cell: the mark, the label or blanks for NULL, and a space. Needs WW_MAP_CELL_ROOM. */
enum { WW_MAP_CELL_ROOM = 32 };
char *ww_map_put_cell(const struct ww_map_grid *grid, char *to, unsigned cpu, char mark,
                      const struct ww_map_label *label);

/* Needs WW_MAP_TIME_ROOM. */
enum { WW_MAP_TIME_ROOM = 64 };
static inline char *ww_map_put_time(struct ww_map_grid *grid, char *to, int64_t time)
{
    return ww_put_text(ww_put_clock(ww_put_text(to, "  "), &grid->clock, (uint64_t)time), " secs ");
}

static inline void ww_map_print_time(struct ww_map_grid *grid, int64_t time)
{
    struct ww_out *out = grid->job->out;
    ww_out_advance(out, ww_map_put_time(grid, ww_out_room(out, WW_MAP_TIME_ROOM), time));
}

/* A row per switch, or per `step` nanoseconds. */
struct ww_error *ww_map_switches(struct ww_map_grid *grid);
struct ww_error *ww_map_steps(struct ww_map_grid *grid, int64_t step);

#endif
