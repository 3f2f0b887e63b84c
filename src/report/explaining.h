/* What the reports that explain waits share. */
#ifndef WW_REPORT_EXPLAINING_H
#define WW_REPORT_EXPLAINING_H

#include "explain/wording/rows.h"
#include "report/report.h"

/* clang-format off */
#define WW_STALL_OPTIONS \
    {"min", 0, "TIME", "the shortest stall (default: 5ms)"}, \
    {"all", 0, NULL, "take every wait for a stall, also a timer's or an idle worker's"}

#define WW_FAMILY_OPTION {"family", 0, "PID", "only this process and its descendants"}

/* The columns that ww_wait_cells fills. */
#define WW_WAIT_COLUMNS {.key = "call"}, {.key = "object"}, {.key = "code"}, {.key = "span"}
/* clang-format on */
enum { WW_WAIT_CELLS = 4 };

/* Reads WW_FAMILY_OPTION into the job's choice. */
struct ww_error *ww_job_family(struct ww_job *job);
/* Reads WW_STALL_OPTIONS, and --cpu. */
struct ww_error *ww_job_stall_rule(const struct ww_job *job, struct ww_stall_rule *rule);
/* Reads the rule, plays the job's trace into the explainer's timeline, and starts the explainer. */
struct ww_error *ww_job_load_explainer(struct ww_job *job, struct ww_explainer *explainer);
/* Incidents of the threads that the job chooses; none is found yet. */
struct ww_incidents ww_job_incidents(struct ww_job *job, struct ww_explainer *explainer);
/* The same for endpoints. */
struct ww_endpoints ww_job_endpoints(struct ww_job *job, struct ww_explainer *explainer);
/* Refuses a trace that does not record requests, and says what to record. */
struct ww_error *ww_job_require_requests(const struct ww_job *job,
                                         const struct ww_timeline *timeline);
/* A line on --labels, if there are slow requests and none has a label. */
void ww_write_label_advice(struct ww_out *out, const struct ww_endpoints *endpoints);
/* Refuses a --container that matches none, and lists those that exist. */
struct ww_error *ww_job_require_containers(const struct ww_job *job,
                                           const struct ww_tables *tables);
/* Refuses a choice of threads that matches none, and says which names come nearest. */
struct ww_error *ww_job_require_threads(const struct ww_job *job,
                                        const struct ww_timeline *timeline);

/* Appends the finished spans of the chosen threads that match --span and --late, slowest first.
 * Refuses a trace that has no spans, and a --span that matches none. */
struct ww_error *ww_job_find_work(const struct ww_job *job, struct ww_explainer *explainer,
                                  struct ww_works *works);

void ww_wait_cells(struct ww_waits *waits, const struct ww_wait *wait,
                   struct ww_value cells[WW_WAIT_CELLS]);

/* A line on how much of the time is in doubt and what to record, unless that is under 1%. */
void ww_write_doubt(struct ww_out *out, const struct ww_timeline *timeline, int64_t total_ns,
                    int64_t inferred_ns, int64_t unknown_ns);

#endif
