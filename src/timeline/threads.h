/* What a timeline shows of a thread as a whole. */
#ifndef WW_TIMELINE_THREADS_H
#define WW_TIMELINE_THREADS_H

#include "base/text.h"
#include "timeline/timeline.h"

/* Whether the trace shows that it is one of the kernel's own threads. Names are no evidence. */
bool ww_is_kernel_thread(const struct ww_timeline *timeline, size_t thread);
/* From when on the thread is soon to exit, without sleeping again; INT64_MAX if it never is. */
int64_t ww_exit_begins(const struct ww_timeline *timeline, size_t thread);
/* The index of that interval; the number of its intervals if it lives on or has none. */
size_t ww_last_sleep_before_exit(const struct ww_timeline *timeline, size_t thread);
/* Whether it belongs to the program that made the recording. */
bool ww_is_recorder_thread(const struct ww_timeline *timeline, size_t thread);

/* What the threads of a pool have in common: "encode-*" for "encode-2", "Binder:*_*" for
 * "Binder:612_A". A name without a number is its own stem. */
struct ww_words ww_pool_stem(const char *name);
/* Equal for the threads of a pool, in any trace of the same programs. */
uint64_t ww_pool_key(const struct ww_timeline *timeline, size_t thread);

static inline bool ww_exits_after(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    return time >= ww_exit_begins(timeline, thread);
}

static inline bool ww_in_one_process(const struct ww_timeline *timeline, size_t a, size_t b)
{
    return ww_timeline_thread(timeline, a)->process == ww_timeline_thread(timeline, b)->process;
}

#endif
