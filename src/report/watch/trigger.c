#include "report/watch/trigger.h"

enum { NAMED_NEEDS = WW_WAIT_FOR_IO | WW_WAIT_FOR_LOCK | WW_WAIT_FOR_REPLY | WW_WAIT_FOR_ROOM };

/* Keeps apart the sites of waits that are learnt apart. */
enum form { ENDED, OPEN, SUMMED, QUEUED, STRETCH, REQUEST, CALL };

struct suspect {
    struct ww_window wait;
    enum form form;
    bool is_tick; /* its timer ended it, and its record names nothing else that it waited for */
    bool goes_on;
};

/* Only a review knows who serves a port. */
static bool is_watched(const struct ww_trigger *trigger, const struct ww_known_thread *thread)
{
    if (thread->in_kernel || thread->pid == trigger->own_pid)
        return false;
    if (!ww_choice_names_threads(trigger->choice))
        return true;
    const struct ww_known_thread *leader = ww_known_thread(trigger->threads, thread->pid);
    return ww_choice_has_identity(trigger->choice, thread->tid, thread->pid, thread->name,
                                  leader ? leader->name : NULL) &&
           ww_choice_has_path(
               trigger->choice, thread->cgroup ? ww_defined_path(thread->cgroup) : NULL,
               thread->cgroup ? ww_defined_host_name(trigger->threads->dictionary, thread->cgroup)
                              : NULL);
}

static struct ww_trigger_site *site_with_key(struct ww_trigger *trigger, uint64_t key)
{
    struct ww_trigger_site *site = &trigger->sites[(key >> 32) % WW_TRIGGER_SITES];
    if (site->key != key)
        *site = (struct ww_trigger_site){.key = key};
    return site;
}

/* Processes of one program share their stacks, and so what is learnt of them. Waits whose records
 * differ are learnt apart, so that idleness at a site says nothing of a lock or a disk there. */
static struct ww_trigger_site *site_of(struct ww_trigger *trigger,
                                       const struct ww_known_thread *thread, enum form form)
{
    const struct ww_recorded_wait *wait = &thread->wait;
    uint64_t key =
        ww_hash_add(form, ww_hash_bytes(thread->name, strcspn(thread->name, "0123456789")));
    if (form != QUEUED && form != STRETCH) {
        key = ww_hash_add(key, (uint64_t)wait->state << 32 | (wait->flags & NAMED_NEEDS));
        key = ww_hash_add(key, wait->stack
                                   ? wait->stack->hash
                                   : (uint64_t)wait->stack_pointer << 32 | (uint32_t)wait->call);
    }
    return site_with_key(trigger, key);
}

static struct ww_trigger_site *site_of_service(struct ww_trigger *trigger, uint64_t service,
                                               bool is_call)
{
    return site_with_key(trigger, ww_hash_add(is_call ? CALL : REQUEST, service));
}

static enum ww_urgency urgency_of(const struct ww_trigger_site *site, struct suspect suspect)
{
    bool is_like_others = suspect.goes_on || suspect.form == SUMMED
                              ? site->longest_ns
                              : ww_window_length(suspect.wait) / 2 <= site->longest_ns;
    if (!site->stalls &&
        (suspect.is_tick || (is_like_others && suspect.wait.end < site->idle_until)))
        return WW_REVIEW_IF_CHEAP;
    return is_like_others || suspect.form == SUMMED ? WW_REVIEW_IN_TIME : WW_REVIEW_SOON;
}

static void add_call(struct ww_trigger *trigger, const struct ww_trigger_site *site,
                     struct suspect suspect)
{
    struct ww_window *calls = &trigger->calls[urgency_of(site, suspect)];
    *calls = (struct ww_window){calls->start ? calls->start : suspect.wait.end, suspect.wait.end};
}

static void call_for_review(struct ww_trigger *trigger, const struct ww_known_thread *thread,
                            struct suspect suspect)
{
    if (!is_watched(trigger, thread))
        return;
    struct ww_trigger_site *site = site_of(trigger, thread, suspect.form);
    add_call(trigger, site, suspect);
    if (site->tid && ww_window_length(site->wait) >= ww_window_length(suspect.wait))
        return;
    site->tid = thread->tid;
    site->wait = suspect.wait;
    site->is_sum = suspect.form == SUMMED;
}

/* A request that nobody has read yet may be any thread's. */
static void take_long_turn(struct ww_trigger *trigger, const struct ww_known_end *turn,
                           int64_t until, bool goes_on)
{
    const struct ww_known_thread *thread =
        turn->tid ? ww_known_thread(trigger->threads, turn->tid) : NULL;
    if ((!thread || is_watched(trigger, thread)) &&
        (turn->is_call || ww_ranges_allow(&trigger->choice->ports, turn->port)))
        add_call(trigger, site_of_service(trigger, turn->service, turn->is_call),
                 (struct suspect){
                     {turn->since, until}, turn->is_call ? CALL : REQUEST, .goes_on = goes_on});
}

/* Short waits are worth a look once they could be a stall together; see settle_group in stall.c. */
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
        call_for_review(trigger, thread, (struct suspect){wait, .form = SUMMED});
    notes->sum_ns = 0;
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
    const struct ww_recorded_wait *wait = &thread->wait;
    struct suspect suspect = {{start_with_retries(thread), ending.time},
                              ENDED,
                              .is_tick = ending.by_timer && wait->state == WW_SLEEPING &&
                                         !(wait->flags & NAMED_NEEDS)};
    thread->notes.retries_since = ending.by_timer ? suspect.wait.start : 0;
    thread->notes.retried_site = thread->wait.stack_pointer;
    if (!suspect.is_tick)
        take_wait(trigger, thread, suspect);
    else if (ending.time - (int64_t)thread->wait.since >= trigger->shortest)
        call_for_review(trigger, thread, suspect);
}

void ww_trigger_queued(struct ww_trigger *trigger, struct ww_known_thread *thread,
                       struct ww_window wait)
{
    take_wait(trigger, thread, (struct suspect){wait, .form = QUEUED});
}

void ww_trigger_stretch(struct ww_trigger *trigger, struct ww_known_thread *thread,
                        struct ww_window wait)
{
    take_wait(trigger, thread, (struct suspect){wait, .form = STRETCH});
}

void ww_trigger_turn_ended(struct ww_trigger *trigger, const struct ww_known_end *turn,
                           int64_t time)
{
    if (time - turn->since >= trigger->shortest)
        take_long_turn(trigger, turn, time, false);
}

void ww_trigger_find_hangs(struct ww_trigger *trigger, int64_t now)
{
    int64_t least = WW_MAX(trigger->shortest, WW_HANG_NS);
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(trigger->threads, &slot));) {
        struct suspect suspect = {{thread->notes.queued_at, now}, .form = QUEUED};
        if (ww_still_waits(thread))
            suspect =
                (struct suspect){{WW_MAX(start_with_retries(thread), trigger->started_at), now},
                                 OPEN,
                                 .goes_on = true};
        if (!suspect.wait.start || thread->exited_at || ww_window_length(suspect.wait) < least ||
            thread->notes.hang_since == suspect.wait.start)
            continue;
        thread->notes.hang_since = suspect.wait.start;
        call_for_review(trigger, thread, suspect);
    }
    struct ww_known_end *turn;
    for (size_t slot = 0; (turn = ww_next_open_turn(trigger->turns, &slot));) {
        if (turn->is_known_hang || now - turn->since < least)
            continue;
        turn->is_known_hang = true;
        take_long_turn(trigger, turn, now, true);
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
static void learn(struct ww_trigger_site *site, bool stalls, int64_t ns, int64_t now)
{
    enum { MOST_DOUBLINGS = 9 };
    bool is_same_review = site->reviewed_at == now;
    site->reviewed_at = now;
    site->stalls = stalls || (is_same_review && site->stalls);
    site->longest_ns = WW_MAX(site->longest_ns, ns);
    site->idle_reviews =
        site->stalls ? 0 : WW_MIN(site->idle_reviews + !is_same_review, MOST_DOUBLINGS);
    site->idle_until = now + (2 * (int64_t)WW_HANG_NS << site->idle_reviews);
}

static void learn_of_services(struct ww_trigger *trigger, struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        const struct ww_turn *turn = ww_timeline_turn(timeline, number);
        int64_t ns = turn->answered_at - turn->start;
        if (ns < trigger->shortest)
            continue;
        const struct ww_connection *connection = ww_turn_connection(timeline, turn);
        const struct ww_object *socket =
            ww_object_at(&timeline->tables->objects, connection->object);
        bool is_call = turn->flags & WW_TURN_IS_CALL;
        const char *served = ww_timeline_text(timeline, is_call ? socket->remote : socket->local);
        bool stalls = !(turn->flags & WW_TURN_IS_PLUMBING) &&
                      (is_call ? ww_rule_holds_up(ww_rule_of_call(waits, number))
                               : ww_fate_of(waits, number) == WW_FATE_SERVED);
        learn(site_of_service(trigger, ww_service_key(connection->port, served), is_call), stalls,
              ns, timeline->window.end);
    }
}

static void learn_of_site(struct ww_trigger_site *site, struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t thread = ww_thread_with_tid(waits, site->tid, site->wait.end - 1);
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    size_t index = ww_track_find(track, site->wait.end - 1);
    if (!thread || index >= track->intervals.count)
        return;
    struct ww_wait wait;
    bool stalls = !site->is_sum && ww_wait_around(waits, thread, site->wait.end - 1, &wait) &&
                  ww_kind_holds_up(wait.kind);
    learn(site, stalls, ww_window_length(site->wait), timeline->window.end);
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
    learn_of_services(trigger, waits);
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
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(timeline, stall);
    if (goroutine)
        return goroutine->start;
    const struct ww_known_thread *thread =
        stall->start <= timeline->facts.start && !stall->call && trigger->threads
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
