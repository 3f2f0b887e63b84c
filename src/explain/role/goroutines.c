#include "explain/role/goroutines.h"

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

const struct ww_goroutine_wait *ww_holders_lock_wait(const struct ww_timeline *timeline,
                                                     const struct ww_goroutine_wait *wait)
{
    for (size_t i = first_from(timeline, wait->pid, INT64_MIN);
         wait->holder && i < timeline->goroutine_waits.count; i++) {
        const struct ww_goroutine_wait *other = &timeline->goroutine_waits.items[i];
        if (other->pid != wait->pid)
            break;
        if (other->goroutine == wait->holder && other->stack == wait->holders_stack &&
            (other->flags & WW_GO_IS_OPEN) && ww_go_is_lock(other->reason))
            return other;
    }
    return NULL;
}
