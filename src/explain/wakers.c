#include "explain/wakers.h"

static const struct ww_thread_track *track_of(const struct ww_waits *waits, size_t thread)
{
    return &waits->timeline->tracks.items[thread];
}

struct ww_waker_activity ww_watch_waker(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_thread_track *track =
        track_of(waits, ww_wait_ending(waits->timeline, wait)->waker);
    struct ww_waker_activity activity = {0};
    for (int i = 0; i < WW_WAKER_SAMPLES && track->intervals.count; i++) {
        int64_t time =
            wait->start + (wait->end - wait->start) * (2 * i + 1) / (2 * WW_WAKER_SAMPLES);
        size_t index = ww_track_find(track, time);
        const struct ww_track_interval *interval = &track->intervals.items[index];
        if (interval->start > time || interval->state == WW_UNKNOWN)
            continue;
        activity.busy += interval->state != WW_SLEEPING;
        if (interval->state != WW_SLEEPING)
            continue;
        enum ww_wait_kind kind = ww_evidence_at(waits, track, index);
        activity.idle += kind == WW_KIND_IDLE;
        activity.in_call += kind == WW_KIND_CALL;
    }
    return activity;
}

const struct ww_track_interval *ww_wait_that_it_ended(const struct ww_waits *waits,
                                                      const struct ww_wait *wait)
{
    enum { REACH = 16 }; /* interrupts cut a slice into several intervals */
    const struct ww_thread_track *track =
        track_of(waits, ww_wait_ending(waits->timeline, wait)->waker);
    size_t index = ww_track_find(track, wait->start);
    /* With the waker first on the same CPU, it may have begun a sleep of its own by then. */
    for (size_t back = 1; back < REACH && back <= index; back++) {
        const struct ww_track_interval *interval = &track->intervals.items[index - back];
        bool by_it = ww_state_in(interval->state, WW_WAITING_STATES) &&
                     interval->waker_kind == WW_WAKER_THREAD && interval->waker == wait->thread;
        if (by_it || interval->state == WW_SLEEPING)
            return by_it ? interval : NULL;
    }
    return NULL;
}

bool ww_woke_its_waker(const struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_track_interval *ended = ww_wait_that_it_ended(waits, wait);
    return ended && ended->state == WW_SLEEPING;
}

/* Finds the sleep that another thread was in, or had only just left, as the wait ended. */
static bool find_last_sleep(const struct ww_waits *waits, uint32_t thread,
                            const struct ww_wait *wait, struct ww_wait *sleep)
{
    /* Handing over takes microseconds. A thread that ran for longer has done some work. */
    enum { REACH = 32, LONGEST_RUN_NS = 2000000 };
    const struct ww_thread_track *track = track_of(waits, thread);
    size_t index = ww_track_find(track, wait->end - 1);
    int64_t ran = 0;
    for (size_t back = 0; back < REACH && back <= index && index < track->intervals.count; back++) {
        const struct ww_track_interval *interval = &track->intervals.items[index - back];
        if (ww_state_in(interval->state, WW_WAITING_STATES)) {
            *sleep = ww_single_wait(track, thread, index - back);
            return interval->state == WW_SLEEPING && sleep->end > wait->start &&
                   ran <= LONGEST_RUN_NS;
        }
        if (interval->state == WW_RUNNING)
            ran += WW_MIN(ww_track_end(track, index - back), wait->end) - interval->start;
    }
    return false;
}

/* Finds a sleep of the waker's that took three quarters of the wait. */
static bool find_main_sleep(const struct ww_waits *waits, const struct ww_wait *wait,
                            struct ww_wait *sleep)
{
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    if (ending->waker_kind != WW_WAKER_THREAD)
        return false;
    const struct ww_thread_track *track = track_of(waits, ending->waker);
    size_t index = ww_track_find(track, wait->start + (wait->end - wait->start) / 2);
    if (index >= track->intervals.count || track->intervals.items[index].state != WW_SLEEPING)
        return false;
    *sleep = ww_single_wait(track, ending->waker, index);
    return ww_window_overlap(ww_wait_window(wait), sleep->start, sleep->end) >=
           (wait->end - wait->start) / 4 * 3;
}

struct ww_waker_activity ww_watch_wakers_waker(struct ww_waits *waits, const struct ww_wait *wait)
{
    struct ww_wait sleep;
    if (!find_main_sleep(waits, wait, &sleep) ||
        ww_wait_ending(waits->timeline, &sleep)->waker_kind != WW_WAKER_THREAD)
        return (struct ww_waker_activity){0};
    sleep.start = WW_MAX(sleep.start, wait->start);
    return ww_watch_waker(waits, &sleep);
}

/* Whether the thread wrote to its waker through a pipe just before it began to wait. */
static bool has_asked(const struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    const struct ww_track_interval *ended =
        ending->waker_kind == WW_WAKER_THREAD ? ww_wait_that_it_ended(waits, wait) : NULL;
    if (!ended)
        return false;
    const struct ww_thread_track *track = track_of(waits, ending->waker);
    const struct ww_wait_detail *detail =
        ww_track_detail(waits->timeline, track, (size_t)(ended - track->intervals.items));
    const struct ww_object *object =
        ww_object_at(&waits->timeline->tables->objects, ww_detail_object(detail));
    return object && object->kind == WW_OBJECT_PIPE;
}

/* Whether the thread also waits on the site's object, or would do so in the function it is in. */
static bool waits_there_too(struct ww_waits *waits, const struct ww_wait *wait,
                            const struct ww_wait_site *site)
{
    ww_name code = ww_read_stack(&waits->stacks, site->stack).code;
    ww_stack own = ww_wait_detail(waits->timeline, wait)->site.stack;
    const struct ww_object *object = ww_object_at(&waits->timeline->tables->objects, site->object);
    return (object->side == WW_SIDE_LISTENING && code &&
            code == ww_read_stack(&waits->stacks, own).code) ||
           ww_thread_waits_like(waits, wait->thread,
                                &(struct ww_wait_site){.object = site->object});
}

/* Finds the last sleep of the thread at the head of the queue that the wait is in. */
static bool find_leaders_sleep(const struct ww_waits *waits, const struct ww_wait *wait,
                               struct ww_wait *sleep)
{
    enum { LONGEST_QUEUE = 64 };
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t object = ww_wait_detail(timeline, wait)->site.object;
    struct ww_wait queued = *wait;
    for (int place = 0; place < LONGEST_QUEUE; place++, queued = *sleep) {
        const struct ww_track_interval *ending = ww_wait_ending(timeline, &queued);
        uint32_t ahead = ending->waker_kind == WW_WAKER_THREAD
                             ? ending->waker
                             : ww_wait_detail(timeline, &queued)->site.holder;
        if (!ahead || !find_last_sleep(waits, ahead, &queued, sleep))
            return false;
        if (ww_wait_detail(timeline, sleep)->site.object != object)
            return true;
    }
    return false;
}

bool ww_has_its_turn(struct ww_waits *waits, const struct ww_wait *wait)
{
    return ww_has_several_readers(waits, ww_wait_object(waits->timeline, wait)) &&
           !has_asked(waits, wait);
}

/* Whether the leader's sleep was for the next job's time, as the thread's own is in its turn. */
static bool follows_timekeeper(struct ww_waits *waits, const struct ww_wait *wait,
                               const struct ww_wait *sleep)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *own = &ww_wait_detail(timeline, wait)->site;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, sleep)->site;
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, site->object);
    return object && object->kind == WW_OBJECT_FUTEX &&
           ww_wait_ending(timeline, sleep)->waker_kind == WW_WAKER_TIMER &&
           !(own->flags & WW_WAIT_FOR_LOCK) && !ww_read_site(&waits->stacks, site).meaning &&
           ww_thread_waits_like(waits, wait->thread, site) &&
           ww_thread_waits_like(waits, sleep->thread, own);
}

bool ww_takes_turns(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_wait sleep;
    if (!ww_wait_detail(timeline, wait)->site.object)
        return false;
    /* A timekeeper may do its job before it hands over. */
    if (find_main_sleep(waits, wait, &sleep) && follows_timekeeper(waits, wait, &sleep))
        return true;
    if (!find_leaders_sleep(waits, wait, &sleep))
        return false;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, &sleep)->site;
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, site->object);
    /* A pipe brings work, unless the thread has just asked for what comes through it. */
    if (object && (object->side == WW_SIDE_LISTENING ||
                   (object->kind == WW_OBJECT_PIPE && !(site->flags & WW_WAIT_FOR_ROOM) &&
                    !has_asked(waits, &sleep))))
        return waits_there_too(waits, wait, site);
    return follows_timekeeper(waits, wait, &sleep);
}

bool ww_is_answered_for_another(struct ww_waits *waits, const struct ww_wait *call)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_track_interval *ending = ww_wait_ending(timeline, call);
    struct ww_wait sleep;
    if (ending->waker_kind != WW_WAKER_THREAD ||
        !find_last_sleep(waits, ending->waker, call, &sleep))
        return false;
    const struct ww_track_interval *woken = ww_wait_ending(timeline, &sleep);
    const struct ww_object *link =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, &sleep));
    return link && link->side == WW_SIDE_ACCEPTED && woken->waker_kind == WW_WAKER_THREAD &&
           woken->waker != call->thread && !ww_watch_waker(waits, call).busy;
}
