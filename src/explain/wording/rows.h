/* Incidents and pieces of work, with their sentences. This is what a report includes. */
#ifndef WW_EXPLAIN_WORDING_ROWS_H
#define WW_EXPLAIN_WORDING_ROWS_H

#include "explain/incident/incident.h"
#include "explain/wording/sentence.h"

/* Explains the stalls of the `most` threads that came to most harm. */
struct ww_error *ww_find_incidents(struct ww_incidents *incidents, size_t most);
/* Gives the row its sentence, advice and period, if it lacks them. It uses the account. */
struct ww_error *ww_tell_row(struct ww_incidents *incidents, struct ww_stall_row *row);
/* "postgres (3), pgbench": the threads of the rows from `first` up to `after`. */
struct ww_words ww_say_victims(const struct ww_incidents *incidents, size_t first, size_t after);

/* ---- request_sentence.c ---- */

/* "gunicorn :8000", or with the last part of a Unix socket's path; then its container. */
struct ww_words ww_say_service(const struct ww_timeline *timeline,
                               const struct ww_endpoint *endpoint);
/* The same with its label. */
struct ww_sentence ww_say_endpoint(const struct ww_timeline *timeline,
                                   const struct ww_endpoint *endpoint);
/* Where the time of the requests in the account went. */
struct ww_sentence ww_say_requests(const struct ww_account *account,
                                   const struct ww_request_finding *found);
/* "; 3 of 212 slow, p50 1.2 ms". `found` is what was said of the slowest. */
void ww_add_endpoint_figures(struct ww_sentence *sentence, const struct ww_endpoint *endpoint,
                             const struct ww_request_finding *found);
/* As ww_advise_on_finding. */
const char *ww_advise_on_requests(const struct ww_account *account,
                                  const struct ww_request_finding *found);
/* Explains its slowest requests and, where those stand out, its usual ones. */
struct ww_error *ww_tell_endpoint(struct ww_explainer *explainer,
                                  const struct ww_endpoint *endpoint, struct ww_sentence *sentence);

/* ---- work_sentence.c ---- */

struct ww_work_story {
    struct ww_sentence sentence; /* "61.2 ms: ran (30.1 ms in inflate); 20.3 ms: ..." */
    struct ww_finding finding;   /* its `main` is NULL if no thread explains the work */
};

/* Fills the explainer's account with the main stage. */
struct ww_error *ww_explain_work(struct ww_explainer *explainer, const struct ww_work *work,
                                 struct ww_work_story *story);

/* rows.c: "3 late frames of com.example; the slowest: ...", for the slowest of `count`. */
struct ww_sentence ww_say_deadline(const struct ww_timeline *timeline, const struct ww_work *work,
                                   const struct ww_work_story *story, int64_t count);

#endif
