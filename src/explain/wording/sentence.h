/* Causes in words. All text made here is safe for a terminal. */
#ifndef WW_EXPLAIN_WORDING_SENTENCE_H
#define WW_EXPLAIN_WORDING_SENTENCE_H

#include "explain/cause/cpu_holders.h"
#include "explain/incident/stall.h"
#include "explain/wording/phrases.h"

/* "waited for a reply from redis-server (127.0.0.1:6379), which ran keysCommand; 3 times". `worst`
 * adds the marker that it lay in and how often it happens, and may be NULL. */
struct ww_sentence ww_say_finding(const struct ww_account *account,
                                  const struct ww_finding *finding,
                                  const struct ww_worst_stall *worst);
/* What the last thread of the charge's chain did: "slept in pg_sleep". */
struct ww_sentence ww_say_charge(const struct ww_account *account, const struct ww_charge *charge);
/* The same with the chain before it: "waited for loader, which slept on a timer". With `by_pool`,
 * the threads of a pool are not told apart. */
struct ww_sentence ww_say_cause(const struct ww_account *account, const struct ww_charge *charge,
                                bool by_pool);
/* A wait and the thread that it led to: "waited for a monitor, held by NAME". */
struct ww_sentence ww_say_wait_for(struct ww_waits *waits, const struct ww_wait *wait,
                                   const char *name, enum ww_tenure tenure);

/* The same for a link, which may also be a request's time in a queue. */
struct ww_sentence ww_say_link(const struct ww_account *account, const struct ww_link *link,
                               const char *name);

/* ---- contention.c ---- */

/* "CPU 5 taken by encode-* (50.0 ms) and indexer (44.5 ms), while 14 CPUs were idle" */
void ww_say_contention(struct ww_sentence *sentence, const struct ww_account *account,
                       const struct ww_finding *finding);

/* ---- advice.c ---- */

/* What usually helps; NULL unless the evidence settles that. `worst` may be NULL. */
const char *ww_advise_on_finding(const struct ww_account *account, const struct ww_finding *finding,
                                 const struct ww_worst_stall *worst);
/* What to record to settle inferred time, or else unknown time; NULL if nothing would. */
const char *ww_advise_on_doubt(const struct ww_timeline *timeline, bool inferred);
/* What to record so that waits can be classed; NULL if nothing would. */
const char *ww_advise_on_unclassed(const struct ww_facts *facts);

#endif
