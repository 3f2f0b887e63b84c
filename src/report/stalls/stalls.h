/* What the files of `stalls` share. `watch` writes the same rows. */
#ifndef WW_REPORT_STALLS_H
#define WW_REPORT_STALLS_H

#include "report/explaining.h"

enum { WW_STALL_CELLS = 37 };
extern const struct ww_column ww_stall_columns[WW_STALL_CELLS];

void ww_stall_cells(struct ww_explainer *explainer, const struct ww_stall_row *row,
                    struct ww_value cells[WW_STALL_CELLS]);

/* Whether the job's choice of threads takes in the victim of a kill. */
bool ww_kill_is_chosen(const struct ww_job *job, const struct ww_kill *kill);
/* NULL if it has none. */
const char *ww_victim_name(const struct ww_job *job, const struct ww_kill *kill);

/* Tells the rows whose sentences the function below writes. */
struct ww_error *ww_stalls_tell_lines(struct ww_incidents *incidents, size_t limit);
/* Writes up to `limit` incidents, where 0 is all, and what surrounds them. */
struct ww_error *ww_stalls_write_text(struct ww_job *job, const struct ww_incidents *incidents,
                                      size_t limit);

/* The row after those that share a line with this one. Ordinary queueing is one line for the
 * machine, and so is all housekeeping. */
static inline size_t ww_line_end(const struct ww_incidents *incidents, size_t row)
{
    return incidents->rows.items[row].class == WW_INCIDENT_HOUSEKEEPING
               ? incidents->rows.count
               : ww_incident_end(incidents, row);
}

#endif
