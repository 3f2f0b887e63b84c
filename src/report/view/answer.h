/* What the page shows for a selection. The WebAssembly module answers each click with this code;
 * for a page without the module, `view` runs it for the listed stalls. viewer/explainer.js reads
 * what it writes, and describes that. Times in the output count from the start of the timeline's
 * window, and those in the arguments are on the trace's clock. */
#ifndef WW_REPORT_VIEW_ANSWER_H
#define WW_REPORT_VIEW_ANSWER_H

#include "report/why/why.h"

/* Gives `why` the command's default limits, and `job`, which must be zeroed, as its job. Its
 * explainer must be started before the two functions below are called. */
void ww_prepare_answers(struct ww_why *why, struct ww_job *job, struct ww_trace *trace,
                        struct ww_out *out);

/* Writes what `why` says of the thread in that window, and what to mark on the tracks. */
struct ww_error *ww_write_answer(struct ww_why *why, uint32_t thread, struct ww_window window);

/* The same for `why --request`, with the request's waterfall. */
struct ww_error *ww_write_request_answer(struct ww_why *why, uint32_t number);

/* Writes the extent and the sentence of the whole wait that the thread is in at that time, or null.
 */
struct ww_error *ww_write_wait_at(struct ww_why *why, uint32_t thread, int64_t time);

#endif
