#include "explain/sentence.h"

#include "explain/markers.h"

#include <inttypes.h>

/* A longer chain is told by its first threads and its last one. */
enum { MOST_HOPS = 4 };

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
    return is_in_call(timeline, wait, "connect");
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
    ww_sentence_add(sentence, "%s%s %s",
                    timed_out(timeline, wait) ? "timed out waiting" : verb_of(wait),
                    is_loop ? "" : ww_say_code(waits, wait).text,
                    is_connecting(timeline, wait) ? "to connect" : "for a reply");
    if (name || *address.text)
        ww_sentence_add(sentence, " %s %s", is_connecting(timeline, wait) ? "to" : "from",
                        name ? name : address.text);
    if (name && *address.text)
        ww_sentence_add(sentence, *name && name[strlen(name) - 1] == ')' ? " at %s" : " (%s)",
                        address.text);
}

static void add_room(struct ww_sentence *sentence, struct ww_waits *waits,
                     const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_words object = ww_say_object(timeline, ww_wait_object(timeline, wait));
    ww_sentence_add(sentence, "%s%s to write to %s%s", verb_of(wait), ww_say_code(waits, wait).text,
                    !*object.text                               ? "a full pipe or socket"
                    : is_kind(timeline, wait, WW_OBJECT_SOCKET) ? "a full socket to "
                                                                : "the full ",
                    object.text);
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
                                   const char *name)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_sentence sentence = {0};
    if (wait->kind == WW_KIND_CALL) {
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

static void add_disk_user(struct ww_sentence *sentence, const struct ww_account *account,
                          const struct ww_charge *charge)
{
    if (charge->own_byte_ns > charge->byte_ns)
        ww_sentence_add(sentence, "; its own requests had %s in flight",
                        ww_say_bytes(ww_charge_bytes(charge, charge->own_byte_ns)).text);
    else if (charge->by)
        ww_sentence_add(sentence, "; %s had %s in flight",
                        ww_say_thread(ww_account_timeline(account), charge->by).text,
                        ww_say_bytes(ww_charge_bytes(charge, charge->byte_ns)).text);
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
    if (code.leaf)
        ww_sentence_add(sentence, " (mostly in %s)", ww_say_function(timeline, code.leaf).text);
    else if (code.caller)
        ww_sentence_add(sentence, " (from %s)", ww_say_function(timeline, code.caller).text);
}

static void add_throttling(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                           uint32_t id)
{
    const struct ww_cgroup *cgroup = ww_cgroup_at(&timeline->tables->objects, id);
    ww_sentence_add(sentence, "throttled by cpu.max of %s",
                    ww_say_name(ww_timeline_text(timeline, cgroup->path)).text);
    if (cgroup->quota_ns)
        ww_sentence_add(sentence, " (%g ms per %g ms)", (double)cgroup->quota_ns / 1e6,
                        (double)cgroup->period_ns / 1e6);
}

static void add_interrupt(struct ww_sentence *sentence, struct ww_waits *waits,
                          const struct ww_charge *charge)
{
    /* Linux's softirqs, by what a thread that they wake was waiting for. */
    static const char *const meanings[][2] = {
        {"RCU", "an RCU grace period"},    {"NET_RX", "a packet from the network"},
        {"NET_TX", "a packet to be sent"}, {WW_SOME_SOFTIRQ, "a packet or a device"},
        {"TASKLET", "a device"},           {"HI", "a device"}};
    const char *name = ww_timeline_text(waits->timeline, charge->interrupt);
    struct ww_words place = ww_say_place(waits, &charge->wait);
    ww_sentence_add(sentence, "waited%s for ",
                    !*place.text && charge->state == WW_BLOCKED ? " in the kernel" : place.text);
    for (size_t i = 0; name && i < WW_LENGTH(meanings); i++) {
        if (strcmp(name, meanings[i][0]) == 0) {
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
    if (wait->kind == WW_KIND_LOCK)
        ww_sentence_add(sentence, "%s%s for %s",
                        timed_out(timeline, wait) ? "timed out waiting" : verb_of(wait),
                        ww_say_code(waits, wait).text, ww_say_lock(waits, wait).text);
    else if (wait->kind == WW_KIND_ROOM)
        add_room(sentence, waits, wait);
    else if (wait->kind == WW_KIND_STOPPED)
        ww_sentence_add(sentence,
                        wait->open ? "is stopped, by a signal or a debugger" : "was stopped");
    else if (charge->cause == WW_CAUSE_TIMER && *ww_say_code(waits, wait).text && !charge->inferred)
        ww_sentence_add(sentence, "%s%s", wait->open ? "sleeps" : "slept",
                        ww_say_code(waits, wait).text);
    else if (charge->cause == WW_CAUSE_TIMER)
        ww_sentence_add(sentence, "%s on a timer", wait->open ? "sleeps" : "slept");
    else if (wait->open)
        ww_sentence_add(sentence, "%s%s",
                        charge->state == WW_BLOCKED  ? "is still blocked"
                        : wait->kind == WW_KIND_IDLE ? "is idle"
                                                     : "still waits",
                        ww_say_place(waits, wait).text);
    else
        ww_sentence_add(sentence, "was %s%s, with no waker recorded", ww_state_name(charge->state),
                        ww_say_place(waits, wait).text);
}

static void add_charge(struct ww_sentence *sentence, const struct ww_account *account,
                       const struct ww_charge *charge, bool by_pool)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_wait *wait = &charge->wait;
    struct ww_words by = !charge->by ? (struct ww_words){""}
                         : by_pool   ? ww_say_pool(timeline, charge->by)
                                     : ww_say_thread(timeline, charge->by);
    bool waited = ww_state_in(charge->state, WW_WAITING_STATES);
    if (charge->cause == WW_CAUSE_RUNNING) {
        add_running(sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_INTERRUPT && !waited) {
        ww_sentence_add(sentence, "was interrupted");
    } else if (charge->cause == WW_CAUSE_INTERRUPT && wait->kind == WW_KIND_ROOM) {
        add_room(sentence, account->waits, wait);
    } else if (charge->cause == WW_CAUSE_INTERRUPT) {
        add_interrupt(sentence, account->waits, charge);
    } else if (charge->cause == WW_CAUSE_CPU && by_pool) {
        ww_sentence_add(sentence, "waited for a CPU behind %s", by.text);
    } else if (charge->cause == WW_CAUSE_CPU) {
        ww_sentence_add(sentence, "waited for CPU %u behind %s", charge->cpu, by.text);
    } else if (charge->cause == WW_CAUSE_IDLE_CPU) {
        ww_sentence_add(sentence,
                        by_pool ? "was runnable beside an idle CPU"
                                : "was runnable beside idle CPU %u",
                        charge->cpu);
    } else if (charge->cause == WW_CAUSE_THROTTLED) {
        ww_sentence_add(sentence, "was ");
        add_throttling(sentence, timeline, charge->cgroup);
    } else if (charge->cause == WW_CAUSE_IO) {
        ww_sentence_add(sentence, "%s for the disk%s", verb_of(wait),
                        ww_say_place(account->waits, wait).text);
        if (!by_pool)
            add_disk_user(sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_REPLY) {
        add_call(sentence, account->waits, wait, NULL);
    } else if (charge->cause == WW_CAUSE_DEADLOCK) {
        ww_sentence_add(sentence, "%s", ww_say_wait_for(account->waits, wait, by.text).text);
    } else if (waited) {
        add_unended(sentence, account->waits, charge);
    } else {
        ww_sentence_add(sentence, charge->state == WW_UNKNOWN
                                      ? "was out of the trace's sight"
                                      : "waited for a CPU that the trace does not show");
    }
}

struct ww_sentence ww_say_charge(const struct ww_account *account, const struct ww_charge *charge)
{
    struct ww_sentence sentence = {0};
    add_charge(&sentence, account, charge, false);
    return sentence;
}

/* A step of a chain as it is told: a wait, and the thread that it is put down to. */
struct hop {
    const struct ww_wait *wait;
    uint32_t thread;
};

struct chain {
    struct hop hops[MOST_HOPS]; /* the last one first */
    size_t count;
    size_t skipped; /* before the last one */
};

/* Whether the thread in the middle was only ahead in the same queue, or handed work to a namesake.
 */
static bool only_passes_on(const struct ww_account *account, const struct ww_link *link,
                           struct hop next)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_wait_site *site = &ww_wait_detail(timeline, &link->wait)->site;
    const struct ww_wait_site *next_site = &ww_wait_detail(timeline, next.wait)->site;
    if (link->wait.kind == WW_KIND_IDLE && next.wait->kind == WW_KIND_IDLE && !next.wait->open)
        return ww_timeline_name(timeline, link->thread) ==
                   ww_timeline_name(timeline, next.thread) &&
               ww_timeline_name(timeline, next.thread);
    if (next.wait->open)
        return false;
    ww_name code = ww_read_stack(&account->waits->stacks, site->stack).code;
    bool at_one_site =
        (site->stack && site->stack == next_site->stack) ||
        (code && code == ww_read_stack(&account->waits->stacks, next_site->stack).code);
    if (at_one_site && link->wait.kind == next.wait->kind &&
        (link->wait.kind == WW_KIND_LOCK || link->wait.kind == WW_KIND_THREAD))
        return true;
    if (!ww_may_share_queue(timeline, &link->wait, next.wait))
        return false;
    if (site->object)
        return true;
    /* "Held by" would be false if they were two locks, but "waited for" holds either way. With no
     * stacks, the sign of one queue is that these threads come in another order at other times. */
    return link->wait.kind != WW_KIND_LOCK &&
           (ww_site_call(&timeline->tables->stacks, site) ||
            ww_has_woken(account->waits, next.thread, link->wait.thread) ||
            strcmp(ww_say_pool(timeline, link->wait.thread).text,
                   ww_say_pool(timeline, link->thread).text) == 0);
}

static struct chain chain_to(const struct ww_account *account, uint32_t index)
{
    struct chain chain = {0};
    for (; index; index = account->links.items[index].parent) {
        const struct ww_link *link = &account->links.items[index];
        if (chain.count && only_passes_on(account, link, chain.hops[chain.count - 1])) {
            chain.hops[chain.count - 1].wait = &link->wait;
            continue;
        }
        if (chain.count == MOST_HOPS) {
            memmove(&chain.hops[1], &chain.hops[2], (--chain.count - 1) * sizeof *chain.hops);
            chain.skipped++;
        }
        chain.hops[chain.count++] = (struct hop){&link->wait, link->thread};
    }
    return chain;
}

/* Its name, with its tid if the subject or another thread of the chain has that name too. */
static struct ww_words name_in_chain(const struct ww_account *account, const struct chain *chain,
                                     uint32_t thread)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const char *name = ww_timeline_name(timeline, thread);
    uint32_t subject = account->links.items->thread;
    bool shared = subject != thread && name == ww_timeline_name(timeline, subject);
    for (size_t i = 0; i < chain->count; i++)
        shared |= chain->hops[i].thread != thread &&
                  name == ww_timeline_name(timeline, chain->hops[i].thread);
    struct ww_words words = ww_say_thread(timeline, thread);
    size_t used = strlen(words.text);
    if (name && shared)
        snprintf(words.text + used, sizeof words.text - used, " %" PRId64,
                 ww_timeline_thread(timeline, thread)->tid);
    return words;
}

/* On Android the process is what a caller knows: "system_server (binder:1858_B)". */
static struct ww_words with_process(const struct ww_timeline *timeline, const struct hop *hop,
                                    struct ww_words name)
{
    const struct ww_thread *thread = ww_timeline_thread(timeline, hop->thread);
    const char *process = ww_process_name(&timeline->tables->names, thread->process);
    struct ww_words words;
    if (!ww_facts_are_androids(&timeline->facts) || !thread->process ||
        thread->process == ww_timeline_thread(timeline, hop->wait->thread)->process ||
        !(process || hop->wait->kind == WW_KIND_CALL) || ww_is_kernel_thread(timeline, hop->thread))
        return name;
    if (!process)
        snprintf(words.text, sizeof words.text, "process %d (%.60s)", thread->process->pid,
                 name.text);
    else if (thread->process->leader == thread)
        words = ww_say_process(process);
    else
        snprintf(words.text, sizeof words.text, "%.80s (%.40s)", ww_say_process(process).text,
                 name.text);
    return words;
}

/* "waited for a, which waited for b, which ". It adds nothing for link 0. */
static void add_chain(struct ww_sentence *sentence, const struct ww_account *account, uint32_t link,
                      bool by_pool)
{
    struct chain chain = chain_to(account, link);
    for (size_t i = chain.count; i--;) {
        const struct hop *hop = &chain.hops[i];
        struct ww_words name = by_pool ? ww_say_pool(ww_account_timeline(account), hop->thread)
                                       : name_in_chain(account, &chain, hop->thread);
        name = with_process(ww_account_timeline(account), hop, name);
        if (chain.skipped && i == 0)
            ww_sentence_add(sentence, ", and through %zu more thread%s for %s", chain.skipped,
                            chain.skipped > 1 ? "s" : "", name.text);
        else
            ww_sentence_add(sentence, "%s%s", i + 1 == chain.count ? "" : ", which ",
                            ww_say_wait_for(account->waits, hop->wait, name.text).text);
    }
    ww_sentence_add(sentence, "%s", link ? ", which " : "");
}

struct ww_sentence ww_say_cause(const struct ww_account *account, const struct ww_charge *charge,
                                bool by_pool)
{
    struct ww_sentence sentence = {0};
    add_chain(&sentence, account, charge->link, by_pool);
    add_charge(&sentence, account, charge, by_pool);
    return sentence;
}

/* A program's disk wait often goes on in the kernel's threads. It is told where the program waits.
 */
static void add_disk_wait(struct ww_sentence *sentence, const struct ww_account *account,
                          const struct ww_charge *main)
{
    const struct ww_wait *wait = &main->wait;
    uint32_t link = main->link;
    for (const struct ww_link *last;
         link &&
         ((last = &account->links.items[link])->wait.kind == WW_KIND_DISK ||
          last->wait.kind == WW_KIND_KERNEL || last->wait.kind == WW_KIND_IDLE) &&
         (last->wait.kind != WW_KIND_IDLE ||
          ww_profile_of(account->waits, last->wait.thread)->in_kernel);
         link = last->parent)
        wait = &last->wait;
    bool is_guess = main->inferred && main->wait.kind != WW_KIND_DISK;
    add_chain(sentence, account, link, false);
    ww_sentence_add(sentence, "%s%s",
                    link ? (is_guess ? "waited for a disk or device" : "waited for the disk")
                         : (is_guess ? "disk or device wait" : "disk wait"),
                    ww_say_place(account->waits, wait).text);
    if (link != main->link)
        ww_sentence_add(
            sentence, " through %s",
            ww_say_thread(ww_account_timeline(account), ww_charge_thread(account, main)).text);
    add_disk_user(sentence, account, main);
}

static void add_idle_cpu(struct ww_sentence *sentence, const struct ww_account *account,
                         const struct ww_charge *main, bool regular)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    int priority =
        ww_timeline_priority(timeline, ww_charge_thread(account, main), main->longest_start);
    ww_sentence_add(sentence, "runnable beside an idle CPU");
    if (ww_cpu_track_stolen(&timeline->cpus.items[main->cpu], account->window) >= main->ns / 2)
        ww_sentence_add(sentence, ": the host took the virtual CPU");
    else if (ww_facts_is_real_time(&timeline->facts, priority)) /* which cpu.max does not limit */
        ww_sentence_add(sentence, main->state != WW_PREEMPTED && !regular
                                      ? " that was slow to wake, or held to sched_rt_runtime_us"
                                  : priority < 0 ? ": its deadline task had used up its runtime"
                                                 : ": probably the kernel's limit on real-time "
                                                   "threads, sched_rt_runtime_us");
    else if (timeline->facts.recorded & WW_RECORDED_CGROUPS)
        ww_sentence_add(sentence, " that was slow to wake; no quota was in force");
    else if (!timeline->facts.higher_priority_wins)
        ww_sentence_add(sentence, regular ? ": probably a CPU quota"
                                  : timeline->facts.recorded & WW_RECORDED_MIGRATIONS
                                      ? ": a CPU quota, or a host that took the virtual CPU"
                                      : ": a CPU quota, a slow wake-up, or an unrecorded move from "
                                        "a busy CPU");
}

static void add_verdict(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_finding *finding, bool regular)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_charge *main = finding->main;
    if (finding->verdict == WW_VERDICT_CONTENTION) {
        ww_say_contention(sentence, account, finding);
    } else if (finding->verdict == WW_VERDICT_INVERSION) {
        ww_sentence_add(sentence, "priority inversion: %s could not run behind %s",
                        ww_say_thread(timeline, ww_charge_thread(account, main)).text,
                        ww_say_thread(timeline, finding->by).text);
    } else if (finding->verdict == WW_VERDICT_IO) {
        add_disk_wait(sentence, account, main);
    } else if (finding->verdict == WW_VERDICT_THROTTLED && main->cgroup) {
        add_throttling(sentence, timeline, main->cgroup);
    } else if (finding->verdict == WW_VERDICT_THROTTLED) {
        add_idle_cpu(sentence, account, main, regular);
    } else if (finding->verdict == WW_VERDICT_DEADLOCK) {
        ww_sentence_add(sentence, "deadlock: %s", ww_say_cause(account, main, false).text);
    } else {
        *sentence = ww_say_cause(account, main, false);
        if (main->ns < ww_account_total(account) / 2)
            ww_sentence_add(sentence, " (%.0f%% of it)",
                            100.0 * (double)main->ns / (double)ww_account_total(account));
    }
}

static void add_recurrence(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                           const struct ww_worst_stall *worst)
{
    const struct ww_stall_group *group = &worst->group;
    const struct ww_wait *longest = &group->longest;
    const struct ww_span *span = ww_work_marker_at(timeline, longest->thread, longest->start);
    if (span && !group->adds_up)
        ww_sentence_add(sentence, ", during %s", ww_say_function(timeline, span->name).text);
    if (group->adds_up)
        ww_sentence_add(sentence, "; %s %s of up to %s", ww_say_count(group->count).text,
                        longest->kind == WW_KIND_CALL ? "calls" : "waits",
                        ww_say_duration(ww_wait_length(longest)).text);
    else if (worst->alike > 1)
        ww_sentence_add(sentence, "; %s times", ww_say_count(worst->alike).text);
    if (!group->adds_up && worst->period != WW_NONE)
        ww_sentence_add(sentence, ", every %s", ww_say_duration(worst->period).text);
    if (group->counts_short && !group->adds_up && group->count > 2 * worst->alike)
        ww_sentence_add(sentence, "; with shorter ones, %s in all",
                        ww_say_duration(group->total_ns).text);
    if (longest->open && !group->adds_up)
        ww_sentence_add(sentence, "; at least %s", ww_say_duration(ww_wait_length(longest)).text);
}

struct ww_sentence ww_say_finding(const struct ww_account *account,
                                  const struct ww_finding *finding,
                                  const struct ww_worst_stall *worst)
{
    struct ww_sentence sentence = {0};
    if (!finding->main)
        return sentence;
    add_verdict(&sentence, account, finding, worst && worst->period != WW_NONE);
    if (finding->inferred)
        ww_sentence_add(&sentence, " (inferred)");
    if (worst)
        add_recurrence(&sentence, ww_account_timeline(account), worst);
    return sentence;
}
