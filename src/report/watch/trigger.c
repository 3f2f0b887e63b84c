#include "report/watch/trigger.h"

enum { HOLDS_UP = WW_WAIT_FOR_IO | WW_WAIT_FOR_LOCK | WW_WAIT_FOR_REPLY | WW_WAIT_FOR_ROOM };

/* Keeps apart the sites of waits that are learnt apart. */
enum form { ENDED, OPEN, SUMMED, QUEUED, ANSWERED };

/* What a wait's own record says of it. */
enum evidence { SEEMS_IDLE, DOUBTFUL, HELD_UP };

struct suspect {
    struct ww_window wait;
    enum form form;
    enum evidence evidence;
};

static bool is_watched(const struct ww_trigger *trigger, const struct ww_known_thread *thread)
{
    if (thread->in_kernel || thread->pid == trigger->own_pid)
        return false;
    if (!ww_choice_names_threads(trigger->choice))
        return true;
    const struct ww_known_thread *leader = ww_known_thread(trigger->threads, thread->pid);
    return ww_choice_matches(trigger->choice, thread->tid, thread->pid, thread->name,
                             leader ? leader->name : NULL) &&
           ww_choice_has_cgroup(trigger->choice,
                                thread->cgroup ? ww_defined_path(thread->cgroup) : NULL);
}

/* Processes of one program share their stacks, and so what is learnt of them. */
static struct ww_trigger_site *site_of(struct ww_trigger *trigger,
                                       const struct ww_known_thread *thread, enum form form)
{
    const struct ww_recorded_wait *wait = &thread->wait;
    uint64_t key =
        ww_hash_add(form, ww_hash_bytes(thread->name, strcspn(thread->name, "0123456789")));
    if (form < QUEUED)
        key = ww_hash_add(key, wait->stack
                                   ? wait->stack->hash
                                   : (uint64_t)wait->stack_pointer << 32 | (uint32_t)wait->call);
    struct ww_trigger_site *site = &trigger->sites[(key >> 32) % WW_TRIGGER_SITES];
    if (site->key != key)
        *site = (struct ww_trigger_site){.key = key};
    return site;
}

static enum ww_urgency urgency_of(const struct ww_trigger_site *site, struct suspect suspect)
{
    bool is_like_others = suspect.form == OPEN || suspect.form == SUMMED
                              ? site->longest_ns
                              : ww_window_length(suspect.wait) / 2 <= site->longest_ns;
    if (site->stalls || (suspect.evidence == HELD_UP && suspect.form != SUMMED))
        return is_like_others ? WW_REVIEW_IN_TIME : WW_REVIEW_SOON;
    if (suspect.evidence == SEEMS_IDLE || (is_like_others && suspect.wait.end < site->idle_until))
        return WW_REVIEW_IF_CHEAP;
    return is_like_others || suspect.form == SUMMED ? WW_REVIEW_IN_TIME : WW_REVIEW_SOON;
}

static void call_for_review(struct ww_trigger *trigger, const struct ww_known_thread *thread,
                            struct suspect suspect)
{
    if (!is_watched(trigger, thread))
        return;
    struct ww_trigger_site *site = site_of(trigger, thread, suspect.form);
    struct ww_window *calls = &trigger->calls[urgency_of(site, suspect)];
    *calls = (struct ww_window){calls->start ? calls->start : suspect.wait.end, suspect.wait.end};
    if (site->tid && ww_window_length(site->wait) >= ww_window_length(suspect.wait))
        return;
    site->tid = thread->tid;
    site->wait = suspect.wait;
    site->is_sum = suspect.form == SUMMED;
}

/* Follows the stall rule loosely: ten times the shortest stall, in a fifth of the time. */
static void add_short_wait(struct ww_trigger *trigger, struct ww_known_thread *thread,
                           struct ww_window wait)
{
    enum { MANY = 10, SHARE = 5 };
    struct ww_observer_notes *notes = &thread->notes;
    notes->sum_since = notes->sum_ns ? notes->sum_since : wait.start;
    notes->sum_ns += ww_window_length(wait);
    if (notes->sum_ns / MANY < trigger->shortest)
        return;
    if (notes->sum_ns >= (wait.end - notes->sum_since) / SHARE)
        call_for_review(trigger, thread, (struct suspect){wait, SUMMED, DOUBTFUL});
    notes->sum_ns = 0;
}

static enum evidence evidence_of(const struct ww_recorded_wait *wait, bool timed_out)
{
    if (wait->state != WW_SLEEPING || (wait->flags & HOLDS_UP))
        return HELD_UP;
    bool for_child = wait->object && ww_defined_kind(wait->object) == WW_OBJECT_CHILD;
    return timed_out || for_child ? SEEMS_IDLE : DOUBTFUL;
}

/* Of the thread's latest wait, with those at its site that timed out before it. 0 if that was
 * before the recording began. */
static int64_t start_with_retries(const struct ww_known_thread *thread)
{
    const struct ww_observer_notes *notes = &thread->notes;
    return notes->retries_since && notes->retried_site == thread->wait.stack_pointer
               ? notes->retries_since
               : (int64_t)thread->wait.since;
}

static void take_wait(struct ww_trigger *trigger, struct ww_known_thread *thread,
                      struct suspect suspect)
{
    if (ww_window_length(suspect.wait) < trigger->shortest) {
        add_short_wait(trigger, thread, suspect.wait);
        return;
    }
    if (ww_window_length(suspect.wait) >= WW_HANG_NS)
        thread->notes.long_wait = suspect.wait;
    call_for_review(trigger, thread, suspect);
}

void ww_trigger_woken(struct ww_trigger *trigger, struct ww_known_thread *thread,
                      struct ww_wait_ending ending)
{
    struct suspect suspect = {{start_with_retries(thread), ending.time},
                              ENDED,
                              ending.by_reply ? HELD_UP
                                              : evidence_of(&thread->wait, ending.by_timer)};
    thread->notes.retries_since = ending.by_timer ? suspect.wait.start : 0;
    thread->notes.retried_site = thread->wait.stack_pointer;
    if (suspect.evidence != SEEMS_IDLE)
        take_wait(trigger, thread, suspect);
    else if (ending.time - (int64_t)thread->wait.since >= trigger->shortest)
        call_for_review(trigger, thread, suspect);
}

void ww_trigger_queued(struct ww_trigger *trigger, struct ww_known_thread *thread,
                       struct ww_window wait)
{
    take_wait(trigger, thread, (struct suspect){wait, QUEUED, HELD_UP});
}

void ww_trigger_answered(struct ww_trigger *trigger, struct ww_known_thread *thread,
                         struct ww_window call)
{
    if (ww_window_length(call) >= trigger->shortest)
        call_for_review(trigger, thread, (struct suspect){call, ANSWERED, HELD_UP});
}

void ww_trigger_find_hangs(struct ww_trigger *trigger, int64_t now)
{
    int64_t least = WW_MAX(trigger->shortest, WW_HANG_NS);
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(trigger->threads, &slot));) {
        struct suspect suspect = {{thread->notes.queued_at, now}, QUEUED, HELD_UP};
        if (ww_still_waits(thread))
            suspect =
                (struct suspect){{WW_MAX(start_with_retries(thread), trigger->started_at), now},
                                 OPEN,
                                 evidence_of(&thread->wait, false)};
        if (!suspect.wait.start || thread->exited_at || ww_window_length(suspect.wait) < least ||
            thread->notes.hang_since == suspect.wait.start)
            continue;
        thread->notes.hang_since = suspect.wait.start;
        call_for_review(trigger, thread, suspect);
    }
}

int64_t ww_trigger_due(const struct ww_trigger *trigger, struct ww_review_pace pace)
{
    /* A recording shows what followed a stall for at least this long. */
    enum { AFTERMATH_NS = 500000000 };
    /* Haste is worth 1% of a CPU, and a look at what is probably idleness a quarter of that. */
    const int64_t earliest[WW_URGENCY_COUNT] = {
        pace.last_at + 100 * pace.cost_ns, pace.affordable_at, pace.last_at + 400 * pace.cost_ns};
    int64_t due = INT64_MAX;
    for (size_t urgency = 0; urgency < WW_URGENCY_COUNT; urgency++) {
        int64_t first = trigger->calls[urgency].start;
        /* What cannot be afforded soon must still be reviewed in time. */
        for (size_t as = urgency; first && as <= WW_MAX(urgency, WW_REVIEW_IN_TIME); as++)
            due =
                WW_MIN(due, WW_MAX(first + (as == WW_REVIEW_SOON ? AFTERMATH_NS : pace.held_ns / 2),
                                   earliest[as]));
    }
    return due;
}

/* A site that proves idle again and again is trusted for longer each time, up to 17 minutes. */
static void learn_of_site(struct ww_trigger_site *site, struct ww_waits *waits)
{
    enum { MOST_DOUBLINGS = 9 };
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t thread = ww_thread_with_tid(waits, site->tid, site->wait.end - 1);
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    size_t index = ww_track_find(track, site->wait.end - 1);
    if (!thread || index >= track->intervals.count)
        return;
    site->stalls = !site->is_sum &&
                   ww_state_in(track->intervals.items[index].state, WW_WAITING_STATES) &&
                   ww_kind_holds_up(ww_wait_at(waits, thread, index).kind);
    site->longest_ns = WW_MAX(site->longest_ns, ww_window_length(site->wait));
    site->idle_reviews = site->stalls ? 0 : WW_MIN(site->idle_reviews + 1, MOST_DOUBLINGS);
    site->idle_until = timeline->window.end + (2 * (int64_t)WW_HANG_NS << site->idle_reviews);
}

void ww_trigger_learn(struct ww_trigger *trigger, struct ww_waits *waits)
{
    struct ww_window window = waits->timeline->window;
    for (struct ww_trigger_site *site = trigger->sites; site < trigger->sites + WW_TRIGGER_SITES;
         site++) {
        if (!site->tid || site->wait.end > window.end)
            continue;
        if (site->wait.end > window.start)
            learn_of_site(site, waits);
        site->tid = 0;
    }
}

void ww_trigger_settle(struct ww_trigger *trigger, int64_t until)
{
    for (struct ww_window *calls = trigger->calls; calls < trigger->calls + WW_URGENCY_COUNT;
         calls++)
        *calls = calls->end <= until ? (struct ww_window){0}
                                     : (struct ww_window){WW_MAX(calls->start, until), calls->end};
}

int64_t ww_trigger_true_start(const struct ww_trigger *trigger, const struct ww_timeline *timeline,
                              const struct ww_wait *stall)
{
    const struct ww_known_thread *thread =
        stall->start <= timeline->facts.start && trigger->threads
            ? ww_known_thread(trigger->threads,
                              (int32_t)ww_timeline_thread(timeline, stall->thread)->tid)
            : NULL;
    if (!thread)
        return stall->start;
    int64_t start = stall->open && thread->notes.hang_since     ? thread->notes.hang_since
                    : thread->notes.long_wait.end == stall->end ? thread->notes.long_wait.start
                                                                : stall->start;
    return WW_MIN(WW_MAX(start, trigger->started_at), stall->start);
}
