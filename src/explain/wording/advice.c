/* What to do about a finding, and what to record where there is too little to go by. */
#include "explain/role/packets.h"
#include "explain/wording/sentence_parts.h"

static bool names(const char *text, const char *part)
{
    return text && strstr(text, part);
}

static const char *lock_of(const struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_wait_site *site = &ww_wait_detail(ww_account_timeline(account), wait)->site;
    return ww_read_site(&account->waits->stacks, site).lock;
}

bool ww_ends_at_interpreters_lock(const struct ww_account *account, const struct ww_charge *main)
{
    return ww_is_interpreters_lock(lock_of(account, &account->links.items[main->link].wait));
}

static const char *advise_on_chain(const struct ww_account *account, const struct ww_charge *main,
                                   bool adds_up)
{
    const struct ww_link *last = &account->links.items[main->link];
    const struct ww_wait *first = &ww_first_link(account, main->link)->wait;
    const char *lock = lock_of(account, first);
    if ((ww_is_interpreters_lock(lock) || ww_ends_at_interpreters_lock(account, main)) &&
        !ww_state_in(main->state, WW_QUEUED_STATES))
        return "move the computing threads to processes of their own";
    if (names(lock, "safepoint") || names(lock, "garbage"))
        return "look at the GC log (-Xlog:gc,safepoint) for what asks for these pauses";
    if (first->kind == WW_KIND_CALL && adds_up && ww_wait_length(first) < WW_DEFAULT_SHORTEST_STALL)
        return "make fewer calls: batch or pipeline them";
    if (last->wait.kind == WW_KIND_LOCK &&
        (main->cause == WW_CAUSE_TIMER || main->cause == WW_CAUSE_REPLY))
        return "let go of the lock before sleeping or calling out";
    if (last->wait.kind == WW_KIND_LOCK && main->cause == WW_CAUSE_RUNNING)
        return "do less with the lock held, or split the lock";
    if ((first->kind == WW_KIND_ROOM || first->kind == WW_KIND_STARVED) &&
        main->cause == WW_CAUSE_RUNNING)
        return "that stage sets the pace: speed it up or run several";
    return main->cause == WW_CAUSE_THROTTLED ? "raise that cgroup's cpu.max" : NULL;
}

static bool is_behind_normal_thread(const struct ww_account *account, const struct ww_charge *main)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    int own = ww_timeline_priority(timeline, ww_charge_thread(account, main), main->longest_start);
    int other = ww_timeline_priority(timeline, main->by, main->longest_start);
    return ww_facts_is_real_time(&timeline->facts, own) && other != WW_NO_PRIORITY &&
           !ww_facts_is_real_time(&timeline->facts, other);
}

const char *ww_advise_on_finding(const struct ww_account *account, const struct ww_finding *finding,
                                 const struct ww_worst_stall *worst)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_charge *main = finding->main;
    bool adds_up = worst && worst->group.adds_up;
    if (main && main->wait.is_sampled)
        return "have fewer threads make that call at once, or give each its own file, socket or "
               "process";
    if (!main || finding->inferred)
        return NULL;
    if (main->lost_packets)
        return ww_advise_on_packet_loss(account, main);
    if (main->cause == WW_CAUSE_TIMER && main->wait.rule == WW_RULE_HELD_BACK)
        return "set TCP_NODELAY at the sender, or send each message in one write";
    const struct ww_wait *wait = main->link ? &account->links.items[main->link].wait : &main->wait;
    enum ww_mechanism mechanism = ww_finding_mechanism(account, finding);
    if (main->link && ww_state_in(main->state, WW_QUEUED_STATES) &&
        ww_mechanism_has_worker(ww_mechanism_of(account->waits, wait)))
        return "leave that kernel thread a CPU: look at its affinity, and at what runs there";
    /* Where the receiver is recorded, what it did says more than its window. */
    bool shows_receiver =
        mechanism == WW_MECHANISM_ZERO_WINDOW && !ww_is_behind_zero_window(timeline, &main->wait);
    if (mechanism && !shows_receiver && finding->verdict != WW_VERDICT_DEADLOCK)
        return ww_mechanisms[mechanism].advice;
    bool syncs =
        names(ww_timeline_text(timeline, ww_wait_detail(timeline, wait)->site.call), "sync") ||
        names(ww_timeline_text(timeline, ww_wait_detail(timeline, &main->wait)->site.call), "sync");
    switch (finding->verdict) {
    case WW_VERDICT_DEADLOCK:
        if (main->wait.kind == WW_KIND_CHILD && wait->kind == WW_KIND_ROOM)
            return "read the child's output before waiting for its end";
        return main->wait.kind == WW_KIND_LOCK ? "take these locks in one order everywhere" : NULL;
    case WW_VERDICT_INVERSION:
        return "give the lock priority inheritance, or raise its holder's priority";
    case WW_VERDICT_THROTTLED:
        return main->cgroup ? "raise that cgroup's cpu.max, or run fewer threads in it" : NULL;
    case WW_VERDICT_CONTENTION:
        if (is_behind_normal_thread(account, main))
            return "a real-time thread yields to a normal one only in the kernel's own code, or "
                   "past sched_rt_runtime_us";
        return ww_contention_idle_cpus(account, finding) >= 1
                   ? "other CPUs were free: look at its affinity and cpuset"
                   : NULL;
    case WW_VERDICT_IO:
        if (main->by && main->byte_ns > 4 * main->own_byte_ns &&
            !ww_is_kernel_thread(timeline, main->by))
            return "limit the other program's IO (io.max, ionice), or move it to another disk";
        return syncs && adds_up ? "sync less often: put several writes into one commit" : NULL;
    case WW_VERDICT_CHAIN: {
        const char *advice = advise_on_chain(account, main, adds_up);
        return advice || !mechanism ? advice : ww_mechanisms[mechanism].advice;
    }
    default:
        return NULL;
    }
}

static bool is_system(const struct ww_facts *facts, const char *os)
{
    return facts->os && strcmp(facts->os, os) == 0;
}

static const char *advise_on_wakeups(const struct ww_facts *facts)
{
    if (is_system(facts, "windows"))
        return "record ReadyThread too (xperf -on PROC_THREAD+LOADER+CSWITCH+DISPATCHER)";
    if (is_system(facts, "darwin"))
        return "record MACH_MAKE_RUNNABLE too, as Instruments' System Trace does";
    return ww_facts_are_androids(facts)
               ? "add the ftrace event sched/sched_waking"
               : "record sched_waking too, as `whywait record` does with tracing rights";
}

static const char *advise_on_interrupts(const struct ww_facts *facts)
{
    if (is_system(facts, "windows"))
        return "record INTERRUPT+DPC+DISK_IO+DISK_IO_INIT too";
    if (is_system(facts, "darwin"))
        return "record interrupts and disk IO too, as Instruments' System Trace does";
    if (ww_facts_are_androids(facts))
        return facts->has_reasons ? "add the ftrace events irq/* and timer/hrtimer_expire_*"
                                  : "add the ftrace events irq/*, timer/hrtimer_expire_* and "
                                    "sched/sched_blocked_reason";
    return "record irq:*, irq_vectors:local_timer_* and block:block_rq_* too, or use `whywait "
           "record`";
}

const char *ww_advise_on_doubt(const struct ww_timeline *timeline, bool inferred)
{
    const struct ww_facts *facts = &timeline->facts;
    if (inferred && timeline->quota_stops.count)
        return "look for nr_throttled in the cgroup's cpu.stat, or use `whywait record`";
    if (!(facts->recorded & WW_RECORDED_WAKEUPS))
        return advise_on_wakeups(facts);
    if (inferred && !(facts->recorded & WW_RECORDED_INTERRUPTS))
        return advise_on_interrupts(facts);
    if (inferred && ww_facts_are_androids(facts))
        return "add the ftrace events sched/sched_waking and sched/sched_migrate_task";
    if (inferred)
        return facts->higher_priority_wins || (facts->recorded & WW_RECORDED_OBJECTS)
                   ? NULL
                   : "record sched_waking, sched_migrate_task and irq:*, or use `whywait record`";
    if (facts->repairs[WW_REPAIR_LOSS])
        return "record with larger buffers, so that no events are lost";
    if (facts->partial)
        return "record all threads on all CPUs";
    return facts->repairs[WW_REPAIR_WRONG_THREAD] || (facts->recorded & WW_RECORDED_OBJECTS)
               ? NULL
               : "start the recording earlier and stop it later";
}

const char *ww_advise_on_unclassed(const struct ww_facts *facts)
{
    bool has_stacks = facts->recorded & WW_RECORDED_STACKS;
    if (!(facts->recorded & WW_RECORDED_WAKEUPS))
        return advise_on_wakeups(facts);
    if (ww_facts_are_androids(facts))
        return facts->recorded & WW_RECORDED_SPANS
                   ? NULL
                   : "record the atrace categories am, view, gfx, dalvik and binder_driver";
    if (facts->higher_priority_wins)
        return has_stacks ? NULL : "record the stacks of switches too";
    return has_stacks && (facts->recorded & WW_RECORDED_OBJECTS)
               ? NULL
               : "`whywait record` records what each wait is on";
}
