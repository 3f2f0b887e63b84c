/* What the spans around a wait say about it: binder calls, and the markers that Android's runtime
 * writes while a thread waits for one of its locks. */
#ifndef WW_EXPLAIN_ROLE_MARKERS_H
#define WW_EXPLAIN_ROLE_MARKERS_H

#include "base/text.h"
#include "explain/role/wait.h"

/* Each text is "" if the markers do not give it. */
struct ww_marked_lock {
    struct ww_words lock;  /* "a monitor", "the thread list lock", "the garbage collector" */
    struct ww_words owner; /* its thread's name */
    struct ww_words owner_method, waiter_method; /* "MessageQueue.next" */
    int64_t owner_tid;                           /* or 0 */
};

/* What the spans say of a sleep; WW_NO_RULE if nothing. */
enum ww_rule ww_marked_rule(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                            size_t index);
/* Whether the marker only says that the thread rests, and lies in none that stands for work. */
bool ww_marker_says_idle(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                         const struct ww_span *span);
/* False for that, for a marker of a wait for a lock, and for one without a name. */
bool ww_marker_names_work(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                          const struct ww_span *span);
/* Whether the window lies inside a finished marker that stands for work. */
bool ww_is_marked_work(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                       struct ww_window window);
struct ww_marked_lock ww_read_marked_lock(const struct ww_timeline *timeline,
                                          const struct ww_wait *wait);

/* The innermost marker at that time that names work, or NULL. */
const struct ww_span *ww_work_marker_at(const struct ww_timeline *timeline, size_t thread,
                                        int64_t time);
/* The same among those that cover at least `least` of the window. */
const struct ww_span *ww_work_marker_over(const struct ww_timeline *timeline, size_t thread,
                                          int64_t time, struct ww_window window, int64_t least);

#endif
