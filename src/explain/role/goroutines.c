#include "explain/role/goroutines.h"

#include "base/text.h"

enum { MOST_CANDIDATES = 4096 };

/* The index of the process's first wait that starts at or after `time`. */
static size_t first_from(const struct ww_timeline *timeline, int32_t pid, int64_t time)
{
    size_t low = 0;
    for (size_t high = timeline->goroutine_waits.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct ww_goroutine_wait *wait = &timeline->goroutine_waits.items[middle];
        if (wait->pid != pid ? wait->pid < pid : wait->start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ww_name ww_goroutine_code(const struct ww_timeline *timeline, ww_stack stack)
{
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    for (size_t level = 0; level < ww_stack_depth(stacks, stack); level++)
        if (!(ww_stack_frame(stacks, stack, level)->flags & WW_FRAME_LIBRARY))
            return ww_stack_frame(stacks, stack, level)->function;
    return 0;
}

/* Whether a library other than the runtime called the application's code, as a server calls a
 * handler. A worker or a ticker is started by the application itself. */
static bool is_handler(const struct ww_timeline *timeline, const struct ww_goroutine_wait *wait)
{
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    for (size_t level = ww_stack_depth(stacks, wait->stack); level--;) {
        const struct ww_frame *frame = ww_stack_frame(stacks, wait->stack, level);
        const char *function = ww_timeline_text(timeline, frame->function);
        if (!(frame->flags & WW_FRAME_LIBRARY))
            return false;
        if (strncmp(function, "runtime.", strlen("runtime.")) != 0)
            return true;
    }
    return false;
}

/* A goroutine goes on waiting for a lock after its client has given up. Any other wait must end by
 * the answer, and be a handler's or have a holder: idle goroutines wait in the same ways. */
static bool fits(const struct ww_timeline *timeline, const struct ww_goroutine_wait *wait,
                 struct ww_window window, int64_t answered_at)
{
    int64_t length = ww_window_length(window);
    if (WW_MIN(wait->end, window.end) - wait->start < length / 2)
        return false;
    if (wait->flags & WW_GO_BEGAN_EARLIER)
        return is_handler(timeline, wait) &&
               (ww_go_is_lock(wait->reason) ||
                (wait->holder && wait->end - answered_at < length / 2));
    return ww_go_is_lock(wait->reason) ||
           (wait->end - answered_at < length / 2 &&
            (is_handler(timeline, wait) || (wait->holder && wait->reason != WW_GO_RECEIVE)));
}

const struct ww_goroutine_wait *ww_goroutine_wait_over(const struct ww_timeline *timeline,
                                                       uint32_t thread, struct ww_window window,
                                                       int64_t answered_at)
{
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    const struct ww_goroutine_wait *best = NULL;
    int64_t least = INT64_MAX;
    size_t first = process ? first_from(timeline, process->pid, window.start) : SIZE_MAX;
    for (size_t i = first; i < timeline->goroutine_waits.count && i - first < MOST_CANDIDATES;
         i++) {
        const struct ww_goroutine_wait *wait = &timeline->goroutine_waits.items[i];
        if (wait->pid != process->pid || wait->start > window.end)
            break;
        int64_t misfit = wait->start - window.start +
                         (wait->flags & WW_GO_IS_OPEN ? 0 : llabs(window.end - wait->end));
        if (misfit < least && fits(timeline, wait, window, answered_at)) {
            least = misfit;
            best = wait;
        }
    }
    return best;
}

const struct ww_goroutine_wait *ww_goroutine_wait_of(const struct ww_timeline *timeline,
                                                     uint32_t request)
{
    const struct ww_turn *turn = ww_timeline_turn(timeline, request);
    return turn && turn->reader
               ? ww_goroutine_wait_over(timeline, turn->reader,
                                        (struct ww_window){turn->read_at, turn->answered_at},
                                        turn->answered_at)
               : NULL;
}

bool ww_goroutine_wait_has_rival(const struct ww_timeline *timeline,
                                 const struct ww_goroutine_wait *wait)
{
    size_t first = first_from(timeline, wait->pid, wait->start);
    ww_name code = ww_goroutine_code(timeline, wait->stack);
    for (size_t i = first; i < WW_MIN(timeline->goroutine_waits.count, first + MOST_CANDIDATES);
         i++) {
        const struct ww_goroutine_wait *other = &timeline->goroutine_waits.items[i];
        if (other->pid != wait->pid || other->start != wait->start)
            break;
        if (other->end == wait->end && ww_goroutine_code(timeline, other->stack) != code)
            return true;
    }
    return false;
}

static bool never_ends(const struct ww_goroutine_wait *wait)
{
    return wait->flags & (WW_GO_IS_OPEN | WW_GO_BROKEN_OFF);
}

/* The wait for a lock in which its holder stayed to the end, or NULL. */
static const struct ww_goroutine_wait *holders_lock_wait(const struct ww_timeline *timeline,
                                                         const struct ww_goroutine_wait *wait)
{
    for (size_t i = first_from(timeline, wait->pid, INT64_MIN);
         wait->holder && i < timeline->goroutine_waits.count; i++) {
        const struct ww_goroutine_wait *other = &timeline->goroutine_waits.items[i];
        if (other->pid != wait->pid)
            break;
        if (other->goroutine == wait->holder && other->stack == wait->holders_stack &&
            never_ends(other) && ww_go_is_lock(other->reason))
            return other;
    }
    return NULL;
}

size_t ww_find_go_deadlock(const struct ww_timeline *timeline, const struct ww_goroutine_wait *wait,
                           const struct ww_goroutine_wait *holders[WW_LONGEST_GO_CYCLE])
{
    for (size_t count = 0; never_ends(wait) && count < WW_LONGEST_GO_CYCLE; count++) {
        if (!(holders[count] = holders_lock_wait(timeline, count ? holders[count - 1] : wait)))
            break;
        bool closes = wait->goroutine == holders[count]->holder;
        for (size_t i = 0; i < count; i++)
            closes |= holders[i]->goroutine == holders[count]->holder;
        if (closes)
            return count + 1;
    }
    return 0;
}

bool ww_goroutine_wait_is_behind(const struct ww_timeline *timeline,
                                 const struct ww_goroutine_wait *wait, uint32_t request)
{
    const struct ww_goroutine_wait *own = ww_goroutine_wait_of(timeline, request);
    const struct ww_goroutine_wait *holders[WW_LONGEST_GO_CYCLE];
    if (!own || own->pid != wait->pid)
        return false;
    for (size_t i = ww_find_go_deadlock(timeline, own, holders); i--;)
        if (holders[i] == wait || holders[i]->goroutine == wait->holder)
            return true;
    return own->stack == wait->stack || (own->holder && own->holder == wait->holder) ||
           (ww_go_is_lock(own->reason) && is_handler(timeline, wait) && !never_ends(wait));
}

/* ---- As stalls of their own ---- */

struct ww_index_range ww_goroutine_waits_of(const struct ww_timeline *timeline, size_t thread)
{
    const struct ww_thread *known = ww_timeline_thread(timeline, thread);
    if (!known->process || known->process->pid != known->tid ||
        !ww_track_of(timeline, thread)->intervals.count)
        return (struct ww_index_range){0, 0};
    return (struct ww_index_range){first_from(timeline, known->process->pid, INT64_MIN),
                                   first_from(timeline, known->process->pid, INT64_MAX)};
}

static bool starts_with_any(const char *function, const char *const *starts)
{
    while (*starts && !ww_starts_with(function, *starts))
        starts++;
    return *starts;
}

/* Whether the holder awaits work inside the function that the waiter wants to go on in. A wait
 * within any other library than these is for a reply. */
static bool guards_pool(const struct ww_timeline *timeline, const struct ww_goroutine_wait *wait)
{
    static const char *const awaits[] = {"runtime.chanrecv",           "runtime.selectgo",
                                         "sync.(*Cond).Wait",          "internal/poll.(*FD).Read",
                                         "internal/poll.(*FD).Accept", NULL};
    static const char *const plumbing[] = {"runtime.", "sync.", "internal/", "syscall.",  "os.",
                                           "net.",     "io.",   "bufio.",    "encoding/", NULL};
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    ww_name code = ww_goroutine_code(timeline, wait->stack);
    bool rests = false;
    for (size_t level = 0; level < ww_stack_depth(stacks, wait->holders_stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(stacks, wait->holders_stack, level);
        const char *function = ww_timeline_text(timeline, frame->function);
        if (frame->function == code)
            return rests;
        if ((frame->flags & WW_FRAME_LIBRARY) && !starts_with_any(function, plumbing))
            return false;
        rests |= starts_with_any(function, awaits);
    }
    return false;
}

bool ww_goroutine_is_held_up(const struct ww_timeline *timeline, size_t thread, size_t index,
                             struct ww_wait *wait)
{
    enum { SHORTEST_NS = 100000000 }; /* the looks are too far apart to measure less */
    const struct ww_goroutine_wait *own = &timeline->goroutine_waits.items[index];
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    /* A thread of a later process may have the same id. */
    int64_t start = WW_MAX(own->start, track->intervals.items->start);
    if (!ww_go_is_lock(own->reason) || own->end - start < SHORTEST_NS || start >= track->end ||
        ww_window_overlap(timeline->window, start, own->end) <= 0 ||
        !ww_goroutine_code(timeline, own->stack) || guards_pool(timeline, own))
        return false;
    *wait = ww_with_rule((struct ww_wait){.start = start,
                                          .end = own->end,
                                          .thread = (uint32_t)thread,
                                          .first = (uint32_t)ww_track_find(track, start),
                                          .last = (uint32_t)ww_track_find(track, own->end - 1),
                                          .call = WW_CALL_OF_GOROUTINE + (uint32_t)index,
                                          .open = own->flags & WW_GO_IS_OPEN},
                         WW_RULE_LOCK);
    return true;
}
