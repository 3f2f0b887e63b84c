#include "explain/cause/verdict.h"

#include "explain/cause/walk.h"
#include "explain/role/goroutines.h"
#include "explain/role/holds.h"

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

struct ww_packet_loss ww_charge_loss(const struct ww_account *account,
                                     const struct ww_charge *charge)
{
    return ww_packet_loss_in(
        ww_account_timeline(account), &charge->wait,
        (struct ww_window){charge->longest_start, charge->longest_start + charge->longest});
}

static enum ww_mechanism packet_mechanism(const struct ww_account *account,
                                          const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (!timeline->packet_facts.count)
        return WW_NO_MECHANISM;
    if (charge->lost_packets) {
        struct ww_packet_loss loss = ww_charge_loss(account, charge);
        return ww_loss_mechanism(&loss);
    }
    bool is_shut_out = ww_is_behind_zero_window(timeline, &charge->wait);
    for (uint32_t at = charge->link; at && !is_shut_out; at = account->links.items[at].parent)
        is_shut_out = ww_is_behind_zero_window(timeline, &account->links.items[at].wait);
    return is_shut_out ? WW_MECHANISM_ZERO_WINDOW : WW_NO_MECHANISM;
}

enum ww_mechanism ww_finding_mechanism(const struct ww_account *account,
                                       const struct ww_finding *finding)
{
    const struct ww_charge *main = finding->main;
    if (!main)
        return WW_NO_MECHANISM;
    const struct ww_link *first = ww_first_link(account, main->link);
    enum ww_mechanism own = first ? ww_mechanism_of(account->waits, &first->wait) : WW_NO_MECHANISM;
    enum ww_mechanism found = own ? own : ww_mechanism_of(account->waits, &main->wait);
    return found ? found : packet_mechanism(account, main);
}

bool ww_is_subjects_own(const struct ww_account *account, uint32_t link)
{
    const struct ww_link *last = &account->links.items[link];
    return !link || (last->is_handover && !last->parent && !last->signature);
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
    /* A thread that has no work lends nobody its priority, however late its producer is. */
    if (!ww_facts_outranks(facts, subject, holder) ||
        !ww_kind_holds_up(ww_first_link(account, charge->link)->wait.kind))
        return false;
    int runner = priority_of(account, charge->by, charge->longest_start);
    return ww_facts_outranks(facts, subject, runner) &&
           (ww_facts_is_real_time(facts, subject) || ww_facts_outranks(facts, runner, holder));
}

enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge)
{
    if (charge->cause == WW_CAUSE_DEADLOCK)
        return WW_VERDICT_DEADLOCK;
    if (charge->cause == WW_CAUSE_IO)
        return WW_VERDICT_IO;
    if (!ww_is_subjects_own(account, charge->link)) {
        if (charge->cause != WW_CAUSE_CPU)
            return WW_VERDICT_CHAIN;
        /* Any tier that queues for a CPU says the same of a request: the machine is full. One that
         * queues behind its own kind has too much to do. */
        bool is_for_request =
            (ww_first_link(account, charge->link)->wait.turn || account->links.items->request) &&
            !ww_queues_behind_own_pool(account, charge);
        return is_inversion(account, charge) ? WW_VERDICT_INVERSION
               : is_for_request              ? WW_VERDICT_CONTENTION
                                             : WW_VERDICT_CHAIN;
    }
    if (charge->cause == WW_CAUSE_CPU)
        return WW_VERDICT_CONTENTION;
    /* Interrupts cut the time on an idle CPU into parts, but not to less than a tenth of a tick. */
    bool slow = charge->cause == WW_CAUSE_IDLE_CPU && charge->ns >= SLOWEST_WAKEUP &&
                charge->longest >= SLOWEST_WAKEUP / 4;
    return slow || charge->cause == WW_CAUSE_THROTTLED ? WW_VERDICT_THROTTLED : WW_VERDICT_OTHER;
}

/* A program that keeps one of the kernel's locks while it waits for the kernel's own threads is the
 * one to change. Returns its link, or NULL. */
static const struct ww_link *holder_above_kernel(const struct ww_account *account,
                                                 const struct ww_charge *charge)
{
    const struct ww_link *links = account->links.items;
    uint32_t at = charge->link;
    while (at && ww_profile_of(account->waits, links[at].thread)->in_kernel)
        at = links[at].parent;
    return at && at != charge->link && ww_is_for_kernel_lock(account->waits, &links[at].wait)
               ? &links[at]
               : NULL;
}

static uint32_t culprit_of(const struct ww_account *account, const struct ww_charge *charge,
                           enum ww_verdict verdict)
{
    if (verdict == WW_VERDICT_DEADLOCK && charge->link)
        return ww_first_link(account, charge->link)->thread;
    /* Who keeps one of the kernel's locks while it waits for a disk passes that wait on. */
    if (verdict == WW_VERDICT_IO && !charge->by && !ww_is_subjects_own(account, charge->link) &&
        ww_mechanism_of(account->waits, &account->links.items[charge->link].wait))
        return ww_charge_thread(account, charge);
    if (verdict != WW_VERDICT_CHAIN)
        return charge->by;
    const struct ww_link *holder = holder_above_kernel(account, charge);
    return holder ? holder->thread : ww_charge_thread(account, charge);
}

/* Finds the thread with the most time among the charges that speak for the verdict. */
static void find_culprit(const struct ww_account *account, struct ww_finding *finding)
{
    struct ww_thread_scratch *scratch = account->scratch.items;
    int64_t most = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        scratch[culprit_of(account, charge, finding->verdict)].blamed_ns = 0;
    }
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (ww_charge_verdict(account, charge) != finding->verdict)
            continue;
        uint32_t culprit = culprit_of(account, charge, finding->verdict);
        if ((scratch[culprit].blamed_ns += charge->ns) > most) {
            most = scratch[culprit].blamed_ns;
            finding->by = culprit;
        }
    }
}

/* A server whose workers queue behind each other is slow for what they run. */
static bool is_crowded_out(const struct ww_account *account, const struct ww_charge *charge)
{
    return charge->cause == WW_CAUSE_CPU && charge->link &&
           (account->links.items->request || ww_first_link(account, charge->link)->wait.turn) &&
           ww_queues_behind_own_pool(account, charge);
}

static uint64_t share_key(const struct ww_account *account, const struct ww_charge *charge,
                          bool by_pool)
{
    /* Being interrupted is part of running, and a CPU's waking part of queueing. */
    enum ww_cause cause = charge->state == WW_INTERRUPTED || is_crowded_out(account, charge)
                              ? WW_CAUSE_RUNNING
                          : charge->cause == WW_CAUSE_IDLE_CPU ? WW_CAUSE_CPU
                                                               : charge->cause;
    return by_pool ? ww_hash_add(ww_pool_of(account, ww_charge_thread(account, charge)),
                                 cause * 2U + ww_is_subjects_own(account, charge->link))
                   : cause;
}

/* Differs from every share's key, with which it shares a map. */
static uint64_t way_key(const struct ww_account *account, const struct ww_charge *charge,
                        uint64_t share)
{
    uint64_t place = charge->wait.call ? 0 : ww_place_of(account->waits, charge->wait.detail);
    return ww_hash_add(ww_hash_add(~share, account->links.items[charge->link].signature), place);
}

static bool add_to(struct ww_map *sums, uint64_t key, int64_t ns)
{
    return ww_map_put(sums, key, ww_map_get(sums, key) + (uint64_t)ns);
}

/* The largest share that speaks for the verdict, and the largest of the others. With `by_pool` off,
 * they go by the kind of cause alone. */
static bool find_shares(const struct ww_account *account, bool by_pool, enum ww_verdict verdict,
                        struct ww_share shares[2])
{
    const struct ww_charge *charges = account->charges.items;
    struct ww_map sums = {0};
    struct {
        uint64_t share, way;
    } *keys = malloc((account->charges.count + 1) * sizeof *keys);
    bool ok = keys;
    for (size_t i = 0; ok && i < account->charges.count; i++) {
        keys[i].share = share_key(account, &charges[i], by_pool);
        keys[i].way = way_key(account, &charges[i], keys[i].share);
        ok = add_to(&sums, keys[i].share, charges[i].ns) &&
             add_to(&sums, keys[i].way, charges[i].ns);
    }
    for (size_t place = 0; ok && place < 2; place++) {
        int64_t most_on_way = 0;
        shares[place] = (struct ww_share){0};
        for (size_t i = 0; i < account->charges.count; i++) {
            int64_t ns = (int64_t)ww_map_get(&sums, keys[i].share);
            int64_t on_way = (int64_t)ww_map_get(&sums, keys[i].way);
            if (ns < shares[place].ns || (ns == shares[place].ns && on_way <= most_on_way) ||
                (place ? !shares->longest || keys[i].share == keys[shares->longest - charges].share
                       : ww_charge_verdict(account, &charges[i]) != verdict))
                continue;
            on_way = is_crowded_out(account, &charges[i]) ? 0 : on_way;
            if (ns > shares[place].ns || on_way > most_on_way) {
                shares[place] = (struct ww_share){&charges[i], ns};
                most_on_way = on_way;
            }
        }
    }
    free(keys);
    ww_map_deinit(&sums);
    return ok;
}

/* For the verdicts that have no sum of their own to tell. */
static bool take_largest_share(const struct ww_account *account, struct ww_finding *finding)
{
    struct ww_share shares[2];
    if (!find_shares(account, true, finding->verdict, shares))
        return false;
    finding->is_spread = shares->ns < ww_account_total(account) / 4;
    if (finding->is_spread && !find_shares(account, false, finding->verdict, shares))
        return false;
    finding->main = shares->longest;
    finding->main_ns = shares->ns;
    finding->second = shares[1];
    finding->by = finding->main ? culprit_of(account, finding->main, finding->verdict) : 0;
    return true;
}

static void find_code(const struct ww_account *account, struct ww_finding *finding)
{
    const struct ww_charge *main = finding->main;
    finding->code = ww_charge_code(account, main);
    const struct ww_goroutine_wait *goroutine =
        ww_wait_goroutine(ww_account_timeline(account), &main->wait);
    const struct ww_link *holder = holder_above_kernel(account, main);
    if (goroutine)
        finding->by_code.function =
            ww_goroutine_code(ww_account_timeline(account), goroutine->holders_stack);
    else if (holder && finding->by == holder->thread)
        finding->by_code = ww_holder_code(account, holder);
    else if (finding->by == ww_charge_thread(account, main))
        finding->by_code = finding->code;
    else if (main->by && ww_mechanism_of(account->waits, &main->wait))
        finding->by_code = ww_culprit_code(account, main);
    else if (main->cause == WW_CAUSE_CPU)
        finding->by_code = ww_thread_code(account->waits, finding->by, account->window);
    if (finding->by == ww_charge_thread(account, main) && !finding->by_code.function &&
        ww_state_in(main->state, WW_QUEUED_STATES))
        finding->by_code = ww_holder_code(account, &account->links.items[main->link]);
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
    if (account->blames_cpus && ns[WW_VERDICT_CONTENTION])
        finding->verdict = WW_VERDICT_CONTENTION;
    /* A deadlock goes on for ever, so it outweighs whatever came before it. */
    finding->verdict = ns[WW_VERDICT_DEADLOCK] ? WW_VERDICT_DEADLOCK : finding->verdict;
    finding->inferred = inferred_ns[finding->verdict] * 2 > ns[finding->verdict];
    finding->main_ns = ns[finding->verdict];
    bool is_summed = finding->verdict != WW_VERDICT_CHAIN && finding->verdict != WW_VERDICT_OTHER;
    if (is_summed)
        find_culprit(account, finding);
    else if (!take_largest_share(account, finding))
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
