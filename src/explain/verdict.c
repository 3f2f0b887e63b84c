#include "explain/verdict.h"

/* A wake-up from the deepest idle state takes well under this. */
enum { SLOWEST_WAKEUP = 2000000 };
enum { VERDICTS = WW_VERDICT_DEADLOCK + 1 };

const char *ww_verdict_name(enum ww_verdict verdict)
{
    static const char *const names[VERDICTS] = {"contention", "inversion", "chain",   "io",
                                                "throttled",  "other",     "deadlock"};
    return (size_t)verdict < WW_LENGTH(names) ? names[verdict] : NULL;
}

const struct ww_link *ww_first_link(const struct ww_account *account, uint32_t link)
{
    return link ? &account->links.items[account->links.items[link].first] : NULL;
}

/* Few threads ever change theirs, which spares a search. */
static int priority_of(const struct ww_account *account, uint32_t thread, int64_t time)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    return ww_profile_of(account->waits, thread)->changes_priority
               ? ww_timeline_priority(timeline, thread, time)
               : ww_timeline_thread(timeline, thread)->priority;
}

/* Priorities are inverted if the subject outranks a thread that keeps the CPU from the one that it
 * waits for, and that is possible only because the latter ranks lower still. Between equals it is
 * plain queueing, unless the subject is a real-time thread and was promised better. */
static bool is_inversion(const struct ww_account *account, const struct ww_charge *charge)
{
    const struct ww_facts *facts = &ww_account_timeline(account)->facts;
    int subject = priority_of(account, account->links.items[0].thread, charge->longest_start);
    int holder = priority_of(account, ww_charge_thread(account, charge), charge->longest_start);
    int runner = priority_of(account, charge->by, charge->longest_start);
    bool real_time = ww_facts_is_real_time(facts, subject);
    /* A thread that has no work lends nobody its priority, however late its producer is. */
    if (!ww_kind_holds_up(ww_first_link(account, charge->link)->wait.kind))
        return false;
    return ww_facts_outranks(facts, subject, holder) && ww_facts_outranks(facts, subject, runner) &&
           (real_time || ww_facts_outranks(facts, runner, holder));
}

enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge)
{
    if (charge->cause == WW_CAUSE_DEADLOCK)
        return WW_VERDICT_DEADLOCK;
    if (charge->cause == WW_CAUSE_IO)
        return WW_VERDICT_IO;
    if (charge->link)
        return charge->cause == WW_CAUSE_CPU && is_inversion(account, charge) ? WW_VERDICT_INVERSION
                                                                              : WW_VERDICT_CHAIN;
    if (charge->cause == WW_CAUSE_CPU)
        return WW_VERDICT_CONTENTION;
    /* Interrupts cut the time on an idle CPU into parts, but not to less than a tenth of a tick. */
    bool slow = charge->cause == WW_CAUSE_IDLE_CPU && charge->ns >= SLOWEST_WAKEUP &&
                charge->longest >= SLOWEST_WAKEUP / 4;
    return slow || charge->cause == WW_CAUSE_THROTTLED ? WW_VERDICT_THROTTLED : WW_VERDICT_OTHER;
}

static uint32_t culprit_of(const struct ww_account *account, const struct ww_charge *charge,
                           enum ww_verdict verdict)
{
    if (verdict == WW_VERDICT_DEADLOCK && charge->link)
        return ww_first_link(account, charge->link)->thread;
    return verdict == WW_VERDICT_CHAIN ? ww_charge_thread(account, charge) : charge->by;
}

/* Finds the thread with the most time among the charges that speak for the verdict. */
static bool find_culprit(const struct ww_account *account, struct ww_finding *finding)
{
    struct ww_map blame = {0};
    uint64_t most = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (ww_charge_verdict(account, charge) != finding->verdict)
            continue;
        uint32_t culprit = culprit_of(account, charge, finding->verdict);
        uint64_t ns = ww_map_get(&blame, culprit) + (uint64_t)charge->ns;
        ok = ww_map_put(&blame, culprit, ns);
        if (ns > most) {
            most = ns;
            finding->by = culprit;
        }
    }
    ww_map_deinit(&blame);
    return ok;
}

static void find_code(const struct ww_account *account, struct ww_finding *finding)
{
    const struct ww_charge *main = finding->main;
    finding->code = ww_charge_code(account, main);
    if (finding->by == ww_charge_thread(account, main))
        finding->by_code = finding->code;
    else if (main->cause == WW_CAUSE_CPU)
        finding->by_code = ww_thread_code(account->waits, finding->by, account->window);
}

struct ww_error *ww_account_judge(const struct ww_account *account, struct ww_finding *finding)
{
    int64_t ns[VERDICTS] = {0};
    int64_t inferred_ns[VERDICTS] = {0};
    *finding = (struct ww_finding){.verdict = WW_VERDICT_OTHER};
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        enum ww_verdict verdict = ww_charge_verdict(account, charge);
        ns[verdict] += charge->ns;
        inferred_ns[verdict] += charge->inferred ? charge->ns : 0;
        if (ns[verdict] > ns[finding->verdict])
            finding->verdict = verdict;
    }
    /* A deadlock goes on for ever, so it outweighs whatever came before it. */
    finding->verdict = ns[WW_VERDICT_DEADLOCK] ? WW_VERDICT_DEADLOCK : finding->verdict;
    finding->inferred = inferred_ns[finding->verdict] * 2 > ns[finding->verdict];
    if (!find_culprit(account, finding))
        return ww_error_no_memory();
    for (size_t i = 0; !finding->main && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (ww_charge_verdict(account, charge) == finding->verdict &&
            culprit_of(account, charge, finding->verdict) == finding->by)
            finding->main = charge;
    }
    if (finding->main)
        find_code(account, finding);
    return NULL;
}
