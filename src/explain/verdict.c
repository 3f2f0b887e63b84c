#include "explain/verdict.h"

/* A wake-up from the deepest idle state takes well under this. */
enum { SLOWEST_WAKEUP = 2000000 };

const char *ww_verdict_name(enum ww_verdict verdict)
{
    static const char *const names[] = {"contention", "inversion", "chain",
                                        "io",         "throttled", "other"};
    return (size_t)verdict < WW_LENGTH(names) ? names[verdict] : NULL;
}

static bool subject_outranks(const struct ww_account *account, uint32_t thread, int64_t time)
{
    const struct ww_timeline *timeline = account->timeline;
    return ww_facts_outranks(timeline->machine->facts,
                             ww_timeline_priority(timeline, account->links.items[0].thread, time),
                             ww_timeline_priority(timeline, thread, time));
}

enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge)
{
    if (charge->cause == WW_CAUSE_IO)
        return WW_VERDICT_IO;
    if (charge->link)
        return charge->cause == WW_CAUSE_CPU &&
                       subject_outranks(account, ww_charge_thread(account, charge),
                                        charge->longest_start) &&
                       subject_outranks(account, charge->by, charge->longest_start)
                   ? WW_VERDICT_INVERSION
                   : WW_VERDICT_CHAIN;
    if (charge->cause == WW_CAUSE_CPU)
        return WW_VERDICT_CONTENTION;
    return charge->cause == WW_CAUSE_IDLE_CPU && charge->ns >= SLOWEST_WAKEUP ? WW_VERDICT_THROTTLED
                                                                              : WW_VERDICT_OTHER;
}

static uint32_t culprit_of(const struct ww_account *account, const struct ww_charge *charge,
                           enum ww_verdict verdict)
{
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
        uint32_t culprit = culprit_of(account, charge, finding->verdict);
        if (ww_charge_verdict(account, charge) != finding->verdict)
            continue;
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

struct ww_error *ww_account_judge(const struct ww_account *account, struct ww_finding *finding)
{
    int64_t ns[WW_VERDICT_OTHER + 1] = {0};
    int64_t inferred_ns[WW_VERDICT_OTHER + 1] = {0};
    *finding = (struct ww_finding){.verdict = WW_VERDICT_OTHER};
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        enum ww_verdict verdict = ww_charge_verdict(account, charge);
        ns[verdict] += charge->ns;
        inferred_ns[verdict] += charge->inferred ? charge->ns : 0;
        if (ns[verdict] > ns[finding->verdict])
            finding->verdict = verdict;
    }
    finding->inferred = inferred_ns[finding->verdict] * 2 > ns[finding->verdict];
    if (!find_culprit(account, finding))
        return ww_error_no_memory();
    for (size_t i = 0; !finding->main && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (culprit_of(account, charge, finding->verdict) == finding->by &&
            ww_charge_verdict(account, charge) == finding->verdict)
            finding->main = charge;
    }
    return NULL;
}
