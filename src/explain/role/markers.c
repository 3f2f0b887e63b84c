#include "explain/role/markers.h"

/* "monitor contention with owner NAME (N) at METHOD waiters=N blocking from METHOD" encloses
 * "Lock contention on a monitor lock (owner tid: N)". ART's own locks have only the second. */
#define MONITOR "monitor contention with owner "
#define CONTENTION "Lock contention on "

static const struct {
    const char *start, *lock;
} lock_markers[] = {{CONTENTION "a monitor", "a monitor"},
                    {CONTENTION, NULL},
                    {MONITOR, "a monitor"},
                    {"Contending for pthread mutex", "a mutex"},
                    {"GC: Wait For Completion", "the garbage collector"},
                    {"WaitForGcToComplete", "the garbage collector"},
                    {"FullSuspendCheck", "the runtime's pause"}};

static const char *name_of(const struct ww_timeline *timeline, const struct ww_span *span)
{
    return span && span->name ? ww_timeline_text(timeline, span->name) : "";
}

/* What follows `start`, if the text begins with that; otherwise NULL. */
static const char *past(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* Its index in `lock_markers`, or WW_NONE. */
static int find_lock_marker(const char *name)
{
    for (size_t i = 0; i < WW_LENGTH(lock_markers); i++)
        if (past(name, lock_markers[i].start))
            return (int)i;
    return WW_NONE;
}

bool ww_marker_says_idle(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                         const struct ww_span *span)
{
    /* A fence monitor writes "waiting for GPU completion 7" around "waitForever", only so that
     * the trace shows when each fence signalled. */
    const char *name = name_of(timeline, span);
    const struct ww_span *outer = ww_span_parent(track, span);
    if (outer)
        return strcmp(name, "waitForever") == 0 && !outer->parent &&
               past(name_of(timeline, outer), "waiting for ");
    return strcmp(name, "wait") == 0 || strcmp(name, "sleep") == 0 || strcmp(name, "idle") == 0 ||
           past(name, "waiting for ");
}

bool ww_is_marked_work(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                       struct ww_window window)
{
    const struct ww_span *span = ww_track_span_at(track, window.start);
    return span && !span->unfinished && span->end >= window.end &&
           !ww_marker_says_idle(timeline, track, span);
}

enum ww_rule ww_marked_rule(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                            size_t index)
{
    const struct ww_track_interval *sleep = &track->intervals.items[index];
    const struct ww_span *span = ww_track_span_at(track, sleep->start);
    const struct ww_span *call = ww_track_binder_call_at(track, sleep->start);
    bool by_thread = sleep->waker_kind == WW_WAKER_THREAD;
    if (span && find_lock_marker(name_of(timeline, span)) != WW_NONE)
        return WW_RULE_LOCK;
    /* A call that failed has no end, and no server. A thread that is called back may wait for
     * others. */
    if (call && call->server && (!by_thread || sleep->waker == call->server))
        return WW_RULE_CALL;
    return WW_NO_RULE;
}

static struct ww_words words_between(const char *start, const char *end)
{
    struct ww_words raw;
    snprintf(raw.text, sizeof raw.text, "%.*s", (int)(end - start), start);
    return ww_say_name(raw.text);
}

/* The class and method that follow `label`, out of "void a.b.Class.method(int)(Class.java:7)". */
static struct ww_words method_after(const char *text, const char *label)
{
    const char *signature = strstr(text, label);
    const char *end = signature ? strchr(signature + strlen(label), '(') : NULL;
    const char *start = end;
    for (int dots = 0; end && start[-1] != ' ' && (dots += start[-1] == '.') < 2;)
        start--;
    return end ? words_between(start, end) : (struct ww_words){""};
}

struct ww_marked_lock ww_read_marked_lock(const struct ww_timeline *timeline,
                                          const struct ww_wait *wait)
{
    const struct ww_thread_track *track = &timeline->tracks.items[wait->thread];
    const struct ww_span *span = ww_track_span_at(track, wait->start);
    const char *name = name_of(timeline, span);
    struct ww_marked_lock marked = {0};
    int entry = find_lock_marker(name);
    if (entry == WW_NONE)
        return marked;
    const char *tid = strstr(name, " (owner tid: ");
    if (lock_markers[entry].lock)
        marked.lock = ww_say_name(lock_markers[entry].lock);
    else
        snprintf(marked.lock.text, sizeof marked.lock.text, "ART's %.100s",
                 words_between(past(name, CONTENTION), tid ? tid : name + strlen(name)).text);
    marked.owner_tid = tid ? strtoll(strchr(tid, ':') + 1, NULL, 10) : 0;
    const char *owner = past(name, MONITOR);
    owner = owner ? owner : past(name_of(timeline, ww_span_parent(track, span)), MONITOR);
    const char *number = owner ? strstr(owner, " (") : NULL;
    if (number) {
        marked.owner = words_between(owner, number);
        marked.owner_method = method_after(number, ") at ");
        marked.waiter_method = method_after(number, " blocking from ");
    }
    return marked;
}

bool ww_marker_names_work(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                          const struct ww_span *span)
{
    return span->name && find_lock_marker(name_of(timeline, span)) == WW_NONE &&
           !ww_marker_says_idle(timeline, track, span);
}

const struct ww_span *ww_work_marker_over(const struct ww_timeline *timeline, size_t thread,
                                          int64_t time, struct ww_window window, int64_t least)
{
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    const struct ww_span *span = ww_track_span_at(track, time);
    while (span && (!ww_marker_names_work(timeline, track, span) ||
                    ww_window_overlap(window, span->start, span->end) < least))
        span = ww_span_parent(track, span);
    return span;
}

const struct ww_span *ww_work_marker_at(const struct ww_timeline *timeline, size_t thread,
                                        int64_t time)
{
    return ww_work_marker_over(timeline, thread, time, (struct ww_window){time, time}, 0);
}
