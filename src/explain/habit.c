#include "explain/habit.h"

#include "base/histogram.h"

enum { OUTLIER = 3 }; /* times the median */

static bool is_sleep(const struct ww_track_interval *interval)
{
    return interval->state == WW_SLEEPING && interval->waker_kind != WW_WAKER_NONE &&
           !(interval->wait_flags & WW_WAIT_FOR_WORK);
}

static struct ww_spread spread_of(struct ww_histogram *lengths)
{
    struct ww_spread spread = {0};
    if (lengths->count)
        spread = (struct ww_spread){lengths->count, ww_histogram_percentile(lengths, 25),
                                    ww_histogram_percentile(lengths, 50),
                                    ww_histogram_percentile(lengths, 90)};
    ww_histogram_deinit(lengths);
    return spread;
}

/* The only waker that can have a majority (Boyer and Moore's vote); 0 stands for no thread. */
static uint32_t leading_waker(const struct ww_thread_track *line)
{
    uint32_t leader = 0;
    size_t lead = 0;
    for (size_t i = 0; i < line->intervals.count; i++) {
        const struct ww_track_interval *interval = &line->intervals.items[i];
        uint32_t waker = interval->waker_kind == WW_WAKER_THREAD ? interval->waker : 0;
        if (!is_sleep(interval))
            continue;
        leader = lead ? leader : waker;
        lead = leader == waker ? lead + 1 : lead - 1;
    }
    return leader;
}

struct ww_error *ww_habit_learn(struct ww_habit *habit, const struct ww_timeline *timeline,
                                size_t thread, int64_t shortest)
{
    const struct ww_thread_track *line = &timeline->lines.items[thread];
    struct ww_histogram all = {0};
    struct ww_histogram own = {0};
    struct ww_histogram native = {0};
    int64_t in_state[WW_STATE_COUNT] = {0};
    int64_t longest_own = 0;
    bool after_own = false;
    bool ok = true;
    *habit = (struct ww_habit){timeline, (uint32_t)thread, .usual_waker = leading_waker(line)};
    for (size_t i = 0; i < line->intervals.count; i++) {
        const struct ww_track_interval *interval = &line->intervals.items[i];
        int64_t length = ww_track_end(line, i) - interval->start;
        in_state[interval->state] += length;
        if (!is_sleep(interval))
            continue;
        bool is_own = interval->waker_kind != WW_WAKER_THREAD;
        ok &= ww_histogram_add(&all, length);
        if (is_own || interval->waker == habit->usual_waker)
            ok &= ww_histogram_add(is_own ? &own : &native, length);
        habit->held_rounds += after_own && !is_own && length >= shortest;
        after_own = is_own;
        if (is_own && length > longest_own) {
            longest_own = length;
            habit->idle_stack = ww_track_site(line, i).stack;
        }
    }
    habit->all = spread_of(&all);
    habit->own = spread_of(&own);
    habit->native = spread_of(&native);
    if (habit->native.count * 2 <= habit->all.count)
        habit->usual_waker = 0;
    int64_t known = line->end - line->intervals.items[0].start - in_state[WW_UNKNOWN];
    habit->works = in_state[WW_RUNNING] >= known / 200;
    habit->idles_blocked = !habit->all.count && in_state[WW_BLOCKED] > known - known / 50;
    return ok ? NULL : ww_error_no_memory();
}

/* Whether the waker was the thread's child process, or woke it by ending. */
static bool is_join(const struct ww_timeline *timeline, uint32_t index,
                    const struct ww_track_interval *wait, int64_t end)
{
    enum { GENERATIONS = 8, LAST_STAYS = 16 };
    const struct ww_thread *thread = ww_timeline_thread(timeline, index);
    const struct ww_thread *waker = ww_timeline_thread(timeline, wait->waker);
    bool apart = thread->process && waker->process && thread->process != waker->process;
    const struct ww_thread *ancestor = waker->parent;
    for (int i = 0; apart && ancestor && i < GENERATIONS; i++, ancestor = ancestor->parent)
        if (ancestor == thread && waker->start >= wait->start - (end - wait->start))
            return true;

    const struct ww_thread_track *line = &timeline->lines.items[wait->waker];
    size_t place = ww_track_find(line, end - 1);
    if (waker->end == WW_NONE || waker->end > line->end ||
        place + LAST_STAYS < line->intervals.count)
        return false;
    for (; place < line->intervals.count; place++)
        if (line->intervals.items[place].state == WW_SLEEPING)
            return false;
    /* Between siblings it may as well be a lock, let go just before the end. */
    return apart || waker->parent == thread || !waker->parent ||
           (thread->process && thread->process->leader == thread);
}

/* Whether the waker was awake for most of the wait. Samples keep the cost apart from its length. */
static bool waker_was_busy(const struct ww_timeline *timeline, const struct ww_track_interval *wait,
                           int64_t end)
{
    enum { SAMPLES = 8, NEEDED = 6 };
    const struct ww_thread_track *line = &timeline->lines.items[wait->waker];
    int64_t start = WW_MAX(wait->start, timeline->window.start);
    int64_t step = (WW_MIN(end, timeline->window.end) - start) / SAMPLES;
    int busy = 0;
    for (int i = 0; i < SAMPLES && line->intervals.count; i++) {
        int64_t time = start + step * i + step / 2;
        const struct ww_track_interval *interval =
            &line->intervals.items[ww_track_find(line, time)];
        busy += interval->start <= time && interval->state != WW_SLEEPING &&
                interval->state != WW_UNKNOWN;
    }
    return busy >= NEEDED;
}

/* Whether the thread woke its waker just before it began to wait. */
static bool is_call(const struct ww_habit *habit, const struct ww_track_interval *wait)
{
    enum { REACH = 16 }; /* interrupts cut a slice into several stays */
    const struct ww_thread_track *line = &habit->timeline->lines.items[wait->waker];
    size_t place = ww_track_find(line, wait->start);
    for (size_t back = 0; back < REACH && back <= place && line->intervals.count; back++) {
        const struct ww_track_interval *interval = &line->intervals.items[place - back];
        if (interval->state == WW_SLEEPING)
            return back && interval->waker_kind == WW_WAKER_THREAD &&
                   interval->waker == habit->thread;
    }
    return false;
}

static bool stands_out(const struct ww_spread *spread, int64_t length)
{
    return length >= OUTLIER * spread->median && length > spread->high;
}

static bool is_steady(const struct ww_spread *spread)
{
    return spread->count >= 2 && spread->high <= OUTLIER * spread->low;
}

/* The place of the sleep before this one, or the same place if there is none. */
static size_t previous_sleep(const struct ww_thread_track *line, size_t place)
{
    for (size_t at = place; at--;)
        if (line->intervals.items[at].state == WW_SLEEPING)
            return at;
    return place;
}

/* Whether the waker fell asleep during the thread's last round, and slept through half the wait,
 * as one does that sleeps with a lock held. */
static bool waker_slept_on_it(const struct ww_timeline *timeline,
                              const struct ww_track_interval *wait, int64_t end,
                              int64_t round_start)
{
    const struct ww_thread_track *line = &timeline->lines.items[wait->waker];
    size_t place = ww_track_find(line, wait->start + (end - wait->start) / 2);
    if (!line->intervals.count || line->intervals.items[place].state != WW_SLEEPING)
        return false;
    int64_t start = line->intervals.items[place].start;
    return start >= round_start && ww_track_end(line, place) - start >= (end - wait->start) / 2;
}

static bool sleep_held_up(const struct ww_habit *habit, const struct ww_thread_track *line,
                          size_t place)
{
    const struct ww_track_interval *wait = &line->intervals.items[place];
    const struct ww_spread *own = &habit->own;
    int64_t end = ww_track_end(line, place);
    int64_t length = end - wait->start;
    size_t before = previous_sleep(line, place);
    ww_name stack = ww_track_site(line, place).stack;
    bool busy = waker_was_busy(habit->timeline, wait, end);
    bool call = is_call(habit, wait);
    bool outlier = habit->all.count >= 3 && length >= OUTLIER * habit->all.median;
    bool every_round = habit->held_rounds >= 2 && habit->held_rounds * 3 >= own->count * 2;
    const struct ww_thread *thread = ww_timeline_thread(habit->timeline, habit->thread);
    bool first_work = thread->born &&
                      (before == place || line->intervals.items[before].start == thread->start) &&
                      line->intervals.items[0].start == thread->start;
    if (first_work || (stack && stack == habit->idle_stack))
        return false;
    /* A caller and its server both wake the other, wait, and sleep on their own while the other
     * waits. The longer of the two waits is taken for the idle one. */
    if (every_round && call && !busy)
        return length < own->median;
    const struct ww_track_interval *last = &line->intervals.items[before];
    bool holds = busy || (before != place && is_sleep(last) &&
                          waker_slept_on_it(habit->timeline, wait, end, last->start));
    bool unusual = stands_out(own, length) || (outlier && length > own->high);
    /* It keeps time by a clock or device of its own, so a thread can only be in its way. The less
     * the waker looks like a holder, the more of a clock that takes. */
    if (is_steady(own) && (unusual || every_round)) {
        if (busy && own->count * 4 >= habit->all.count)
            return true;
        if (holds && own->count >= 3 && own->count * 5 >= habit->all.count * 2)
            return true;
        if (habit->works && own->count >= 16 && own->count * 5 >= habit->all.count * 4 &&
            !wait->inferred)
            return true;
    }
    if (!habit->works)
        return false;
    /* Another thread brings it work at a steady pace, and a third broke that. */
    if (habit->usual_waker && wait->waker != habit->usual_waker && habit->native.count >= 8 &&
        is_steady(&habit->native) && stands_out(&habit->native, length) && holds)
        return true;
    /* Input from another process comes when it comes; a thread of its own may be holding a lock. */
    bool familiar = ww_timeline_thread(habit->timeline, wait->waker)->process == thread->process;
    return busy && (call || (outlier && familiar));
}

bool ww_habit_was_held_up(const struct ww_habit *habit, size_t place)
{
    const struct ww_thread_track *line = &habit->timeline->lines.items[habit->thread];
    const struct ww_track_interval *wait = &line->intervals.items[place];
    int64_t end = ww_track_end(line, place);
    if (wait->wait_flags & (WW_WAIT_FOR_WORK | WW_WAIT_FOR_TIMER))
        return false;
    if (wait->state == WW_BLOCKED)
        return !habit->idles_blocked || wait->waker_kind == WW_WAKER_IO ||
               (wait->wait_flags & WW_WAIT_FOR_IO) ||
               (wait->waker_kind == WW_WAKER_INTERRUPT && !wait->interrupt);
    /* Windows lets a thread sleep on its own synchronous IO, and always gives a reason. */
    if (wait->waker_kind == WW_WAKER_IO && ww_track_site(line, place).reason)
        return true;
    return wait->state == WW_SLEEPING && wait->waker_kind == WW_WAKER_THREAD &&
           sleep_held_up(habit, line, place) && !is_join(habit->timeline, habit->thread, wait, end);
}
