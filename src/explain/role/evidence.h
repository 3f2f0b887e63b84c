/* What a wait's own facts say of it: its state, flags, system call, object, stack and markers. */
#ifndef WW_EXPLAIN_ROLE_EVIDENCE_H
#define WW_EXPLAIN_ROLE_EVIDENCE_H

#include "explain/role/waits.h"

/* For one waiting interval. WW_NO_RULE if its facts are not enough. */
enum ww_rule ww_evidence_at(struct ww_waits *waits, const struct ww_thread_track *track,
                            size_t index);
/* The same for a detail alone, however its waits end. */
enum ww_rule ww_detail_evidence(struct ww_waits *waits, uint32_t detail);

static inline enum ww_rule ww_evidence_of(struct ww_waits *waits, const struct ww_wait *wait)
{
    return ww_evidence_at(waits, ww_track_of(waits->timeline, wait->thread), wait->last);
}

/* Whether the event loop was asleep from its request until the reply that ends these intervals. */
bool ww_sleeps_through_call(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                            struct ww_index_range sleeps);

/* For the function below. */
void ww_find_places(struct ww_waits *waits);

/* Tells sites apart: by the program's function where a stack shows one, since a JIT moves stack
 * pointers. It is the same for all threads that wait there, and 0 if the trace shows no site. */
static inline uint64_t ww_place_of(struct ww_waits *waits, uint32_t detail)
{
    if (WW_UNLIKELY(detail >= waits->places.count))
        ww_find_places(waits);
    return detail < waits->places.count ? waits->places.items[detail] : 0;
}

enum { WW_PLACE_NAMES_CODE = 2 }; /* such a place has the function in its high half */

/* The program's function at the detail's place, or 0. */
static inline ww_name ww_code_at(struct ww_waits *waits, uint32_t detail)
{
    uint64_t place = ww_place_of(waits, detail);
    return place & WW_PLACE_NAMES_CODE ? (ww_name)(place >> 32) : 0;
}

static inline uint64_t ww_place_at(struct ww_waits *waits, const struct ww_thread_track *track,
                                   size_t index)
{
    return ww_place_of(waits, ww_track_detail_index(track, index));
}

/* For a wait whose wake-up is missing: whether it is for a lock, and the try before it timed out.
 */
bool ww_missed_a_timeout(struct ww_waits *waits, const struct ww_thread_track *track, size_t index);

/* Whether the thread may go back to the wait that this interval ends. */
static inline bool ww_may_resume(struct ww_waits *waits, const struct ww_thread_track *track,
                                 size_t index)
{
    return ww_ends_by_timer(waits->timeline, &track->intervals.items[index]) ||
           ww_is_interrupted(waits->timeline, track, index) ||
           (track->intervals.items[index].waker_kind == WW_WAKER_NONE &&
            ww_missed_a_timeout(waits, track, index));
}

/* A wait's facts as text, which lasts as long as the tables. Each is NULL if it is not recorded. */
struct ww_wait_texts {
    const char *call, *object;
    const char *code; /* the program's function that waited */
    const char *span; /* the innermost marker around it */
};
struct ww_wait_texts ww_describe_wait(struct ww_waits *waits, const struct ww_wait *wait);

/* As it was recorded, or else as the kernel's stack shows it. */
enum ww_mechanism ww_mechanism_at(struct ww_waits *waits, uint32_t detail);

static inline enum ww_mechanism ww_mechanism_of(struct ww_waits *waits, const struct ww_wait *wait)
{
    return wait->detail && !wait->call ? ww_mechanism_at(waits, wait->detail) : WW_NO_MECHANISM;
}

#endif
