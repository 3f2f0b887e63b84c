/* One wait, or what one thread did, in words. */
#include "explain/role/goroutines.h"
#include "explain/role/markers.h"
#include "explain/role/packets.h"
#include "explain/wording/sentence_parts.h"

static const char *verb_of(const struct ww_wait *wait)
{
    return wait->open ? "still waits" : "waited";
}

static bool is_kind(const struct ww_timeline *timeline, const struct ww_wait *wait,
                    enum ww_object_kind kind)
{
    const struct ww_object *object =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, wait));
    return object && object->kind == kind;
}

static bool is_serving(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_object *object =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, wait));
    return object && object->side == WW_SIDE_ACCEPTED;
}

static bool is_in_call(const struct ww_timeline *timeline, const struct ww_wait *wait,
                       const char *start)
{
    const char *call = ww_timeline_text(
        timeline, ww_site_call(&timeline->tables->stacks, &ww_wait_detail(timeline, wait)->site));
    return call && strncmp(call, start, strlen(start)) == 0;
}

static bool is_connecting(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    return !wait->call && is_in_call(timeline, wait, "connect");
}

static bool timed_out(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    return !wait->call && ww_wait_ending(timeline, wait)->waker_kind == WW_WAKER_TIMER;
}

/* `name` is the callee's, or NULL if that is not a thread of the trace. */
static void add_call(struct ww_sentence *sentence, struct ww_waits *waits,
                     const struct ww_wait *wait, const char *name)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_words address = ww_say_object(timeline, ww_wait_object(timeline, wait));
    /* An event loop waits for all its replies in one place. */
    bool is_loop = is_in_call(timeline, wait, "epoll");
    ww_sentence_add(sentence, "%s%s%s %s",
                    timed_out(timeline, wait) ? "timed out waiting" : verb_of(wait),
                    is_loop ? "" : ww_say_code(waits, wait).text,
                    is_loop ? "" : ww_say_own_caller(waits, wait).text,
                    is_connecting(timeline, wait) ? "to connect" : "for a reply");
    if (name || *address.text)
        ww_sentence_add(sentence, " %s %s", is_connecting(timeline, wait) ? "to" : "from",
                        name ? name : address.text);
    if (name && *address.text)
        ww_sentence_add(sentence, *name && name[strlen(name) - 1] == ')' ? " at %s" : " (%s)",
                        address.text);
    const struct ww_turn *call = ww_timeline_turn(timeline, wait->turn);
    if (call && call->label)
        ww_sentence_add(sentence, " to %s", ww_say_label(timeline, call->label).text);
}

static void add_room(struct ww_sentence *sentence, struct ww_waits *waits,
                     const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_words object = ww_say_object(timeline, ww_wait_object(timeline, wait));
    ww_sentence_add(sentence, "%s%s to write to %s%s", verb_of(wait), ww_say_code(waits, wait).text,
                    !*object.text                               ? "a full pipe or socket"
                    : is_kind(timeline, wait, WW_OBJECT_SOCKET) ? "a full socket to "
                    : is_kind(timeline, wait, WW_OBJECT_DEVICE) ? "the full terminal "
                                                                : "the full ",
                    object.text);
    if (ww_packet_loss_in(timeline, wait, ww_wait_window(wait)).has_zero_window)
        ww_sentence_add(sentence, " (a zero window)");
}

/* A monitor's marker names its owner as the wait began, and others may have had it after that. */
static void add_holder(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                       const struct ww_wait *wait, const char *name)
{
    struct ww_marked_lock marked = ww_read_marked_lock(timeline, wait);
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    bool changed_hands = *marked.owner.text && marked.owner_tid > 0 &&
                         ending->waker_kind == WW_WAKER_THREAD &&
                         ww_timeline_thread(timeline, ending->waker)->tid != marked.owner_tid;
    ww_sentence_add(sentence, ", held by %s%s%s", changed_hands ? marked.owner.text : name,
                    *marked.owner_method.text ? " in " : "", marked.owner_method.text);
    if (changed_hands)
        ww_sentence_add(sentence, " and then by %s", name);
}

struct ww_sentence ww_say_wait_for(struct ww_waits *waits, const struct ww_wait *wait,
                                   const char *name, enum ww_tenure tenure)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_sentence sentence = {0};
    enum ww_mechanism mechanism = ww_mechanism_of(waits, wait);
    if (mechanism) {
        ww_add_mechanism_wait(&sentence, waits, wait);
        ww_add_mechanism_thread(&sentence, mechanism, tenure, name);
    } else if (wait->kind == WW_KIND_CALL || wait->turn) {
        add_call(&sentence, waits, wait, name);
    } else if (wait->kind == WW_KIND_LOCK) {
        ww_sentence_add(&sentence, "%s%s for %s", verb_of(wait), ww_say_code(waits, wait).text,
                        ww_say_lock(waits, wait).text);
        add_holder(&sentence, timeline, wait, name);
    } else if (wait->kind == WW_KIND_ROOM) {
        add_room(&sentence, waits, wait);
        ww_sentence_add(&sentence, ", read by %s", name);
    } else if (wait->kind == WW_KIND_STOPPED) {
        ww_sentence_add(&sentence, "was stopped until a signal from %s", name);
    } else if (is_kind(timeline, wait, WW_OBJECT_PIPE)) {
        ww_sentence_add(&sentence, "%s%s to read %s from %s", verb_of(wait),
                        ww_say_code(waits, wait).text,
                        ww_say_object(timeline, ww_wait_object(timeline, wait)).text, name);
    } else if (wait->kind == WW_KIND_IDLE && is_serving(timeline, wait)) {
        ww_sentence_add(&sentence, "%s for a request from %s", verb_of(wait), name);
    } else {
        /* Where a thread idles is plumbing: its loop, or its pool's queue. */
        bool idles = wait->kind == WW_KIND_IDLE || wait->kind == WW_KIND_CHILD;
        ww_sentence_add(&sentence, "%s%s%s for %s", verb_of(wait),
                        idles ? "" : ww_say_place(waits, wait).text,
                        idles ? "" : ww_say_locking_caller(waits, wait).text, name);
    }
    return sentence;
}

static void add_running(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_code code = ww_charge_code(account, charge);
    const struct ww_span *marker =
        charge->link && !code.function
            ? ww_work_marker_over(timeline, ww_charge_thread(account, charge),
                                  charge->longest_start + charge->longest / 2, account->window,
                                  charge->ns / 2)
            : NULL;
    if (marker) {
        ww_sentence_add(sentence, "ran %s", ww_say_function(timeline, marker->name).text);
        return;
    }
    ww_sentence_add(sentence, "ran%s%s", code.function ? " " : "",
                    ww_say_function(timeline, code.function).text);
    if (code.is_at_spinlock)
        ww_sentence_add(sentence, " (mostly holding or spinning for a spinlock in the kernel%s%s)",
                        code.call ? ", for " : "",
                        code.call ? ww_timeline_text(timeline, code.call) : "");
    else if (code.call)
        ww_sentence_add(sentence, " (mostly in the kernel, for %s)",
                        ww_timeline_text(timeline, code.call));
    else if (code.leaf)
        ww_sentence_add(sentence, " (mostly in %s)", ww_say_function(timeline, code.leaf).text);
    else if (code.caller)
        ww_sentence_add(sentence, " (from %s)", ww_say_function(timeline, code.caller).text);
}

void ww_add_throttling(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                       uint32_t id)
{
    if (!id) {
        ww_sentence_add(sentence, "probably throttled by a CPU quota");
        return;
    }
    const struct ww_cgroup *cgroup = ww_cgroup_at(&timeline->tables->objects, id);
    ww_sentence_add(sentence, "throttled by cpu.max of %s",
                    ww_say_limited_cgroup(timeline, cgroup->path).text);
    if (cgroup->quota_ns)
        ww_sentence_add(sentence, " (%g ms per %g ms)", (double)cgroup->quota_ns / 1e6,
                        (double)cgroup->period_ns / 1e6);
}

static void add_interrupt(struct ww_sentence *sentence, struct ww_waits *waits,
                          const struct ww_charge *charge)
{
    /* Linux's softirqs, by what a thread that they wake was waiting for. A thread that stands for
     * one has its CPU after a slash. */
    static const char *const meanings[][2] = {
        {"RCU", "an RCU grace period"},    {"NET_RX", "a packet from the network"},
        {"NET_TX", "a packet to be sent"}, {WW_SOME_SOFTIRQ, "a packet or a device"},
        {"TASKLET", "a device"},           {"HI", "a device"},
        {"rcuc", "an RCU grace period"}};
    const char *name = ww_timeline_text(waits->timeline, charge->interrupt);
    struct ww_words place = ww_say_place(waits, &charge->wait);
    ww_sentence_add(sentence, "waited%s for ",
                    !*place.text && charge->state == WW_BLOCKED ? " in the kernel" : place.text);
    for (size_t i = 0; name && i < WW_LENGTH(meanings); i++) {
        size_t length = strlen(meanings[i][0]);
        if (strncmp(name, meanings[i][0], length) == 0 && (!name[length] || name[length] == '/')) {
            ww_sentence_add(sentence, "%s", meanings[i][1]);
            return;
        }
    }
    ww_sentence_add(sentence, "%s%s", name ? "interrupt " : "an interrupt",
                    name ? ww_say_name(name).text : "");
}

/* For a wait that no thread, disk or interrupt is known to have ended. */
static void add_unended(struct ww_sentence *sentence, struct ww_waits *waits,
                        const struct ww_charge *charge)
{
    const struct ww_wait *wait = &charge->wait;
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_words locking_caller =
        wait->kind == WW_KIND_IDLE ? (struct ww_words){""} : ww_say_locking_caller(waits, wait);
    if (wait->kind == WW_KIND_LOCK)
        ww_sentence_add(sentence, "%s%s for %s",
                        timed_out(timeline, wait) ? "timed out waiting" : verb_of(wait),
                        ww_say_code(waits, wait).text, ww_say_lock(waits, wait).text);
    else if (wait->kind == WW_KIND_ROOM)
        add_room(sentence, waits, wait);
    else if (wait->kind == WW_KIND_STOPPED)
        ww_sentence_add(sentence,
                        wait->open ? "is stopped, by a signal or a debugger" : "was stopped");
    else if (charge->cause == WW_CAUSE_TIMER && *ww_say_code(waits, wait).text &&
             (!charge->inferred || (timed_out(timeline, wait) && !ww_is_poll(timeline, wait))))
        ww_sentence_add(sentence, "%s%s", wait->open ? "sleeps" : "slept",
                        ww_say_code(waits, wait).text);
    else if (charge->cause == WW_CAUSE_TIMER)
        ww_sentence_add(sentence, "%s on a timer", wait->open ? "sleeps" : "slept");
    else if (wait->open)
        ww_sentence_add(sentence, "%s%s%s",
                        charge->state == WW_BLOCKED  ? "is still blocked"
                        : wait->kind == WW_KIND_IDLE ? "is idle"
                                                     : "still waits",
                        ww_say_place(waits, wait).text, locking_caller.text);
    else if (ww_is_broken_off(timeline, wait))
        ww_sentence_add(sentence, "%s%s%s until it was killed",
                        wait->kind == WW_KIND_IDLE ? "was idle" : "waited",
                        ww_say_place(waits, wait).text, locking_caller.text);
    else
        ww_sentence_add(sentence, "was %s%s, with no waker recorded", ww_state_name(charge->state),
                        ww_say_place(waits, wait).text);
}

/* The goroutine's wait behind a time in which a Go server rested with a request, or NULL. */
static const struct ww_goroutine_wait *wait_inside(const struct ww_account *account,
                                                   const struct ww_charge *charge)
{
    if (charge->cause != WW_CAUSE_SET_ASIDE &&
        !(charge->cause == WW_CAUSE_TIMER && charge->inferred))
        return NULL;
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_link *link = &account->links.items[charge->link];
    const struct ww_turn *call = ww_timeline_turn(timeline, link->wait.turn);
    const struct ww_goroutine_wait *wait =
        call && (call->flags & WW_TURN_IS_CALL) ? ww_goroutine_wait_of(timeline, call->peer) : NULL;
    struct ww_window part = {charge->longest_start, charge->longest_start + charge->longest};
    return wait ? wait
                : ww_goroutine_wait_over(timeline, ww_charge_thread(account, charge), part,
                                         part.end);
}

void ww_add_charge_words(struct ww_sentence *sentence, const struct ww_account *account,
                         const struct ww_charge *charge, bool by_pool)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_wait *wait = &charge->wait;
    struct ww_words by =
        !charge->by ? (struct ww_words){""}
        : by_pool   ? ww_say_pool(timeline, charge->by)
                    : ww_say_thread_beside(timeline, charge->by, ww_charge_thread(account, charge));
    bool waited = ww_state_in(charge->state, WW_WAITING_STATES);
    const struct ww_goroutine_wait *inside = wait_inside(account, charge);
    if (ww_wait_goroutine(timeline, wait)) {
        ww_add_goroutine_stall(sentence, account->waits, wait);
    } else if (inside) {
        ww_add_goroutine_wait(sentence, timeline, inside);
        if (charge->cause == WW_CAUSE_TIMER)
            ww_sentence_add(sentence,
                            inside->holder ? ", which slept on a timer" : ", until a timer");
    } else if (charge->lost_packets) {
        if (wait->kind == WW_KIND_ROOM)
            add_room(sentence, account->waits, wait);
        else
            add_call(sentence, account->waits, wait, NULL);
        ww_add_packet_loss(sentence, account, charge);
    } else if (waited && charge->cause != WW_CAUSE_DEADLOCK &&
               ww_mechanism_of(account->waits, wait)) {
        ww_add_mechanism_charge(sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_RUNNING) {
        add_running(sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_INTERRUPT && !waited) {
        ww_sentence_add(sentence, "was interrupted");
    } else if (charge->cause == WW_CAUSE_INTERRUPT && wait->kind == WW_KIND_ROOM) {
        add_room(sentence, account->waits, wait);
    } else if (charge->cause == WW_CAUSE_INTERRUPT) {
        add_interrupt(sentence, account->waits, charge);
    } else if (charge->cause == WW_CAUSE_CPU && by_pool) {
        ww_sentence_add(
            sentence, "waited for a CPU behind %s%s", by.text,
            ww_say_home_beside(timeline, charge->by, ww_charge_thread(account, charge)).text);
    } else if (charge->cause == WW_CAUSE_CPU) {
        ww_sentence_add(sentence, "waited for CPU %u behind %s", charge->cpu, by.text);
    } else if (charge->cause == WW_CAUSE_IDLE_CPU) {
        ww_sentence_add(sentence,
                        by_pool ? "was runnable beside an idle CPU"
                                : "was runnable beside idle CPU %u",
                        charge->cpu);
    } else if (charge->cause == WW_CAUSE_THROTTLED) {
        ww_sentence_add(sentence, "was ");
        ww_add_throttling(sentence, timeline, charge->cgroup);
    } else if (charge->cause == WW_CAUSE_IO) {
        ww_sentence_add(sentence, "%s for the disk%s", verb_of(wait),
                        ww_say_place(account->waits, wait).text);
        if (!by_pool)
            ww_add_disk_user(sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_TIMER && wait->rule == WW_RULE_HELD_BACK) {
        ww_sentence_add(sentence,
                        "waited%s for data from %s that TCP held back, probably for a delayed ACK",
                        ww_say_code(account->waits, wait).text,
                        ww_say_object(timeline, ww_wait_object(timeline, wait)).text);
    } else if (charge->cause == WW_CAUSE_CLIENT) {
        if (!charge->by && is_serving(timeline, wait))
            by = ww_say_object(timeline, ww_wait_object(timeline, wait));
        ww_sentence_add(sentence, "was idle in a transaction, waiting for its client%s%s",
                        *by.text ? " " : "", by.text);
    } else if (charge->cause == WW_CAUSE_SET_ASIDE) {
        ww_sentence_add(sentence, "had set it aside, to wait for something inside the program");
    } else if (charge->cause == WW_CAUSE_REPLY) {
        add_call(sentence, account->waits, wait, NULL);
    } else if (charge->cause == WW_CAUSE_DEADLOCK) {
        ww_sentence_add(sentence, "%s",
                        ww_say_wait_for(account->waits, wait, by.text, WW_HELD_ALONE).text);
    } else if (waited) {
        add_unended(sentence, account->waits, charge);
        ww_add_sleepers_caller(sentence, account, charge);
    } else {
        ww_sentence_add(sentence, charge->state == WW_UNKNOWN
                                      ? "was out of the trace's sight"
                                      : "waited for a CPU that the trace does not show");
    }
}

struct ww_sentence ww_say_charge(const struct ww_account *account, const struct ww_charge *charge)
{
    struct ww_sentence sentence = {0};
    ww_add_charge_words(&sentence, account, charge, false);
    return sentence;
}
