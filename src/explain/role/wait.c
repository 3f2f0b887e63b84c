#include "explain/role/wait.h"

/* A signalfd is woken before the signal is pending, even by SIGKILL, so the wake-up does not show
 * one. The processes of one server, as PostgreSQL's, also wake each other in this way. */
static bool is_signalled_from_outside(const struct ww_timeline *timeline,
                                      const struct ww_wait *wait)
{
    uint32_t waker = ww_wait_waker(timeline, wait);
    const struct ww_object *event = waker ? ww_wait_on(timeline, wait, WW_OBJECT_EVENT) : NULL;
    const char *name = event ? ww_timeline_text(timeline, event->name) : NULL;
    return name && strncmp(name, "signalfd", strlen("signalfd")) == 0 &&
           ww_timeline_thread(timeline, waker)->name !=
               ww_timeline_thread(timeline, wait->thread)->name;
}

/* A child's end is a signal too, as is another thread's call of exit. Both may be awaited. */
static bool is_killed_by_waker(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    const struct ww_process *own = ww_timeline_thread(timeline, wait->thread)->process;
    const struct ww_process *sender = ending->waker_kind == WW_WAKER_THREAD
                                          ? ww_timeline_thread(timeline, ending->waker)->process
                                          : NULL;
    return sender && sender != own && ww_process_parent(sender) != own &&
           wait->last == ww_last_sleep_before_exit(timeline, wait->thread);
}

bool ww_is_broken_off(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    if (ending->state != WW_SLEEPING || wait->call)
        return false;
    if (ending->by_signal)
        return wait->kind == WW_KIND_LOCK || wait->kind == WW_KIND_ROOM ||
               wait->kind == WW_KIND_CALL || is_killed_by_waker(timeline, wait);
    /* A runtime that shuts down wakes its deadlocked threads in order to end them. */
    if (wait->kind == WW_KIND_LOCK && ending->waker_kind == WW_WAKER_THREAD &&
        (ww_wait_detail(timeline, wait)->site.flags & WW_WAIT_DEADLOCKED))
        return true;
    return is_signalled_from_outside(timeline, wait) && is_killed_by_waker(timeline, wait);
}

bool ww_is_poll(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const char *call = ww_timeline_text(
        timeline, ww_site_call(&timeline->tables->stacks, &ww_wait_detail(timeline, wait)->site));
    return !call || strstr(call, "poll") || strstr(call, "select") || strstr(call, "io_uring");
}

static bool may_be_lock(const struct ww_wait *wait)
{
    return wait->kind == WW_KIND_THREAD || wait->kind == WW_KIND_UNCLASSED;
}

bool ww_may_share_queue(const struct ww_timeline *timeline, const struct ww_wait *a,
                        const struct ww_wait *b)
{
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    const struct ww_wait_site *first = &ww_wait_detail(timeline, a)->site;
    const struct ww_wait_site *second = &ww_wait_detail(timeline, b)->site;
    bool alike =
        a->kind == WW_KIND_LOCK ? b->kind == WW_KIND_LOCK : may_be_lock(a) && may_be_lock(b);
    return alike && first->object == second->object &&
           ww_site_call(stacks, first) == ww_site_call(stacks, second);
}

const struct ww_track_interval *ww_wait_that_it_ended(const struct ww_timeline *timeline,
                                                      const struct ww_wait *wait)
{
    enum { REACH = 16 }; /* interrupts cut a slice into several intervals */
    const struct ww_thread_track *track = ww_track_of(timeline, ww_wait_waker(timeline, wait));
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

bool ww_is_join(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    enum { GENERATIONS = 8 };
    const struct ww_thread *thread = ww_timeline_thread(timeline, wait->thread);
    const struct ww_thread *waker =
        ww_timeline_thread(timeline, ww_wait_ending(timeline, wait)->waker);
    if (!ww_exits_after(timeline, waker->index, wait->end - 1))
        return false;
    const struct ww_thread *ancestor = waker->parent;
    for (int i = 0; ancestor && i < GENERATIONS; i++, ancestor = ancestor->parent)
        if (ancestor == thread ||
            (ancestor->process == thread->process && waker->process != thread->process))
            return true;
    /* Between threads of one process it may as well be a lock, let go just before the end. */
    return waker->process && thread->process &&
           (waker->process != thread->process || thread->process->leader == thread);
}
