/* The sentence of a stall: its verdict, and how often it happens. */
#include "explain/role/markers.h"
#include "explain/wording/sentence_parts.h"

const char *ww_say_kind_of_cause(const struct ww_charge *charge)
{
    static const char *const words[] = {[WW_CAUSE_RUNNING] = "running",
                                        [WW_CAUSE_INTERRUPT] = "waiting for devices",
                                        [WW_CAUSE_CPU] = "queueing for a CPU",
                                        [WW_CAUSE_IDLE_CPU] = "queueing for a CPU",
                                        [WW_CAUSE_IO] = "waiting for the disk",
                                        [WW_CAUSE_TIMER] = "sleeping",
                                        [WW_CAUSE_UNKNOWN] = "of unknown cause",
                                        [WW_CAUSE_THROTTLED] = "throttling",
                                        [WW_CAUSE_REPLY] = "waiting for replies",
                                        [WW_CAUSE_DEADLOCK] = "deadlock",
                                        [WW_CAUSE_CLIENT] = "waiting for clients",
                                        [WW_CAUSE_SET_ASIDE] = "waiting inside the program"};
    return words[charge->state == WW_INTERRUPTED ? WW_CAUSE_RUNNING : charge->cause];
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
    ww_add_chain_words(sentence, account, link, false);
    ww_sentence_add(sentence, "%s%s",
                    link ? (is_guess ? "waited for a disk or device" : "waited for the disk")
                         : (is_guess ? "disk or device wait" : "disk wait"),
                    ww_say_place(account->waits, wait).text);
    if (link != main->link)
        ww_sentence_add(
            sentence, " through %s",
            ww_say_thread(ww_account_timeline(account), ww_charge_thread(account, main)).text);
    ww_add_disk_user(sentence, account, main);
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

/* As where one sleep holds up a request, and another that is queued behind it. */
static bool read_alike(const struct ww_account *account, const struct ww_charge *a,
                       const struct ww_charge *b)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    return ww_pool_key(timeline, ww_charge_thread(account, a)) ==
               ww_pool_key(timeline, ww_charge_thread(account, b)) &&
           strcmp(ww_say_charge(account, a).text, ww_say_charge(account, b).text) == 0;
}

/* Where no cause has half of the time, the next one is told too. */
static void add_largest_shares(struct ww_sentence *sentence, const struct ww_account *account,
                               const struct ww_finding *finding)
{
    int64_t total = ww_account_total(account);
    const struct ww_share *second = &finding->second;
    if (finding->is_spread)
        ww_sentence_add(sentence, "%d%% was %s in several threads, for example: ",
                        ww_percent(finding->main_ns, total), ww_say_kind_of_cause(finding->main));
    ww_sentence_add(sentence, "%s", ww_say_cause(account, finding->main, false).text);
    if (finding->main_ns >= total / 2 ||
        (second->longest && !finding->is_spread && finding->main_ns + second->ns >= total / 2 &&
         read_alike(account, finding->main, second->longest)))
        return;
    if (!finding->is_spread)
        ww_sentence_add(sentence, " (%d%% of it)", ww_percent(finding->main_ns, total));
    if (!second->longest || second->ns < total / 10)
        return;
    ww_sentence_add(sentence, "; in %d%% ", ww_percent(second->ns, total));
    if (finding->is_spread) {
        ww_sentence_add(sentence, "it was %s", ww_say_kind_of_cause(second->longest));
        return;
    }
    bool is_own = ww_is_subjects_own(account, second->longest->link);
    ww_sentence_add(sentence, "%s ",
                    is_own ? "it"
                           : ww_say_pool(ww_account_timeline(account),
                                         ww_charge_thread(account, second->longest))
                                 .text);
    ww_add_charge_words(sentence, account, second->longest, true);
}

static void add_verdict(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_finding *finding, bool regular)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_charge *main = finding->main;
    if (finding->verdict == WW_VERDICT_CONTENTION) {
        ww_say_contention(sentence, account, finding);
        ww_add_held_lock(sentence, account, main);
    } else if (finding->verdict == WW_VERDICT_INVERSION) {
        ww_sentence_add(
            sentence, "priority inversion: %s could not run behind %s",
            ww_say_thread_beside(timeline, ww_charge_thread(account, main),
                                 account->links.items->thread)
                .text,
            ww_say_thread_beside(timeline, finding->by, ww_charge_thread(account, main)).text);
        ww_add_held_lock(sentence, account, main);
    } else if (finding->verdict != WW_VERDICT_DEADLOCK &&
               ww_state_in(main->state, WW_WAITING_STATES) &&
               ww_mechanism_of(account->waits, &main->wait)) {
        ww_sentence_add(sentence, "%s", ww_say_cause(account, main, false).text);
    } else if (finding->verdict == WW_VERDICT_IO) {
        add_disk_wait(sentence, account, main);
    } else if (finding->verdict == WW_VERDICT_THROTTLED && main->cause == WW_CAUSE_THROTTLED) {
        ww_add_throttling(sentence, timeline, main->cgroup);
    } else if (finding->verdict == WW_VERDICT_THROTTLED) {
        add_idle_cpu(sentence, account, main, regular);
    } else if (finding->verdict == WW_VERDICT_DEADLOCK) {
        ww_sentence_add(sentence, "deadlock: %s", ww_say_cause(account, main, false).text);
    } else {
        add_largest_shares(sentence, account, finding);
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
        ww_sentence_add(sentence, "; %s%s times", worst->alike_is_estimate ? "about " : "",
                        ww_say_count(worst->alike).text);
    if (!group->adds_up && worst->period != WW_NONE)
        ww_sentence_add(sentence, ", every %s", ww_say_duration(worst->period).text);
    if (group->counts_short && !group->adds_up && group->count > 2 * worst->alike)
        ww_sentence_add(sentence, "; with shorter ones, %s in all",
                        ww_say_duration(group->total_ns).text);
    if (longest->open && !group->adds_up)
        ww_sentence_add(sentence, "; at least %s", ww_say_duration(ww_wait_length(longest)).text);
    else if (!group->adds_up && longest->kind != WW_KIND_UNCLASSED &&
             ww_is_broken_off(timeline, longest))
        ww_sentence_add(sentence, ww_wait_ending(timeline, longest)->by_signal
                                      ? "; ended by a signal"
                                      : "; broken off");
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
