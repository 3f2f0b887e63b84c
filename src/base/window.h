/* A span of time, in nanoseconds. */
#ifndef WW_BASE_WINDOW_H
#define WW_BASE_WINDOW_H

#include "base/error.h"
#include "base/vec.h"

/* The start is included and the end is not. */
struct ww_window {
    int64_t start, end;
};

static inline int64_t ww_window_length(struct ww_window window)
{
    return window.end - window.start;
}

/* The part of [start, end) that lies in the window. Its length is 0 or less if there is none. */
static inline struct ww_window ww_window_cut(struct ww_window window, int64_t start, int64_t end)
{
    return (struct ww_window){WW_MAX(start, window.start), WW_MIN(end, window.end)};
}

/* How long [start, end) lies in the window. */
static inline int64_t ww_window_overlap(struct ww_window window, int64_t start, int64_t end)
{
    int64_t length = WW_MIN(end, window.end) - WW_MAX(start, window.start);
    return WW_MAX(length, 0);
}

static inline bool ww_window_holds(struct ww_window window, int64_t time)
{
    return time >= window.start && time < window.end;
}

/* Whether [start, end) overlaps the window or, if empty, lies in it. */
static inline bool ww_window_touches(struct ww_window window, int64_t start, int64_t end)
{
    return start < window.end && (end > window.start || start >= window.start);
}

/* For sorting and searching. */
static inline int ww_by_window_start(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_window *)left)->start,
                      ((const struct ww_window *)right)->start);
}

#endif
