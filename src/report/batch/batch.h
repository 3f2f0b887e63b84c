/* What the files of `batch` share. docs/compare.md describes the lines, which users store. */
#ifndef WW_REPORT_BATCH_H
#define WW_REPORT_BATCH_H

#include "input/json.h"
#include "report/explaining.h"
#include "trace/figures.h"

/* The places of a line's values. That of a file that failed has only the first three. */
enum ww_batch_field {
    WW_BATCH_SCHEMA,
    WW_BATCH_TRACE,
    WW_BATCH_ERROR,
    WW_BATCH_TID,
    WW_BATCH_PID,
    WW_BATCH_NAME,
    WW_BATCH_PROCESS,
    WW_BATCH_POOL,
    WW_BATCH_PROCESS_POOL,
    WW_BATCH_STATES,
    WW_BATCH_SWITCHES = WW_BATCH_STATES + WW_STATE_COUNT,
    WW_BATCH_STALLS,
    WW_BATCH_STALL_NS,
    WW_BATCH_STALL_START,
    WW_BATCH_VERDICT,
    WW_BATCH_BY_NAME,
    WW_BATCH_INFERRED,
    WW_BATCH_SENTENCE,
    WW_BATCH_DELAYS,
    WW_BATCH_DELAY_TOTAL,
    WW_BATCH_DELAY_MIN,
    WW_BATCH_DELAY_MAX,
    WW_BATCH_HISTOGRAM, /* bucket, count, bucket, count... */
    WW_BATCH_FIELDS,
};
enum { WW_BATCH_VERSION = 1 };

extern const struct ww_column ww_batch_columns[WW_BATCH_FIELDS];

struct ww_batch_line {
    struct ww_value values[WW_BATCH_FIELDS];
};

/* What came of the traces of one path. A zeroed one is empty. */
struct ww_batch_result {
    WW_VEC(struct ww_batch_line) lines;
    struct ww_arena data; /* that the lines point to */
    struct ww_warnings warnings;
    bool any_usable, out_of_memory;
};

/* batch_trace.c */

/* Only reads the job, so that it may run on any thread. `path` must outlive the result. */
void ww_batch_analyse(const struct ww_job *job, const struct ww_stall_rule *rule, const char *path,
                      struct ww_batch_result *result);
/* Leaves the result empty and usable. */
void ww_batch_result_deinit(struct ww_batch_result *result);

/* batch_parse.c */

/* Reads one line of JSON. Its values last until `data` is freed. */
struct ww_error *ww_batch_parse(struct ww_json_reader *json, struct ww_line text,
                                struct ww_arena *data, struct ww_batch_line *line);

/* batch_merge.c: the report of --merge, over these files. */
struct ww_error *ww_batch_merge(struct ww_job *job, const char *const *paths, size_t count);

#endif
