/* Gathers the rows that have one cause into an incident, and puts both in order. */
#include "explain/incident/incident.h"

int ww_most_harm_first(const void *left, const void *right)
{
    const struct ww_stall_row *a = left;
    const struct ww_stall_row *b = right;
    if (a->class != b->class)
        return WW_COMPARE(a->class, b->class);
    if (ww_row_leads(a) != ww_row_leads(b))
        return ww_row_leads(a) ? -1 : 1;
    if (a->worst.harm != b->worst.harm)
        return WW_COMPARE(b->worst.harm, a->worst.harm);
    return ww_longest_wait_first(&a->worst.group.longest, &b->worst.group.longest);
}

/* Victims come first, then threads that passed a stall on or were barely touched, then those that
 * would have used any amount of CPU, and last the culprits. */
static int standing_of(const struct ww_stall_row *row)
{
    return row->is_culprit     ? 3
           : row->is_cpu_bound ? 2
                               : row->passes_on || row->is_slight || row->has_shorter_chain;
}

/* Requests come before threads: first those of the service that users asked, then those of the
 * services behind it, and last a proxy's. */
static int tier_of(const struct ww_stall_row *row)
{
    return !row->endpoint ? 3 : row->only_relays ? 2 : row->serves_another;
}

/* A quota stops a helper that needs 1 ms for as long as it stops the cgroup's main work, but less
 * often. Whoever waits for either comes before both. */
static int64_t claim_to_lead(const struct ww_stall_row *row)
{
    return row->is_over_quota ? row->worst.group.total_ns : INT64_MAX;
}

/* In an incident, each pool is named before any is repeated. */
static int in_listed_order(const void *left, const void *right)
{
    const struct ww_stall_row *a = left;
    const struct ww_stall_row *b = right;
    if (a->incident != b->incident)
        return WW_COMPARE(a->incident, b->incident);
    if (tier_of(a) != tier_of(b))
        return WW_COMPARE(tier_of(a), tier_of(b));
    if (a->endpoint)
        return ww_most_harm_first(a, b);
    if (!a->rank_in_pool != !b->rank_in_pool)
        return WW_COMPARE(a->rank_in_pool, b->rank_in_pool);
    if (standing_of(a) != standing_of(b))
        return WW_COMPARE(standing_of(a), standing_of(b));
    return claim_to_lead(a) != claim_to_lead(b) ? WW_COMPARE(claim_to_lead(b), claim_to_lead(a))
                                                : ww_most_harm_first(a, b);
}

/* A CPU hog queues behind its victims in turn. That is part of their incident, not a second one. */
static bool join_hogs(struct ww_incidents *incidents)
{
    struct ww_stall_row *rows = incidents->rows.items;
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    struct ww_map victims = {0}; /* by a pool in its way, the first row's index plus 1 */
    bool ok = true;
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        if (rows[i].verdict != WW_VERDICT_CONTENTION || rows[i].class != WW_INCIDENT_PROBLEM ||
            rows[i].deadline || rows[i].endpoint)
            continue;
        uint64_t victim = rows[i].is_cpu_bound
                              ? ww_map_get(&victims, ww_pool_key(timeline, ww_row_thread(&rows[i])))
                              : 0;
        uint64_t hogs[] = {ww_pool_key(timeline, rows[i].by),
                           ww_pool_key(timeline, rows[i].leader)};
        if (victim)
            rows[i].cause = rows[victim - 1].cause;
        for (size_t j = 0; ok && !victim && j < WW_LENGTH(hogs); j++)
            ok = ww_map_get(&victims, hogs[j]) || ww_map_put(&victims, hogs[j], i + 1);
    }
    ww_map_deinit(&victims);
    return ok;
}

static bool waits_for_partner(const struct ww_stall_row *row)
{
    return row->verdict == WW_VERDICT_CHAIN && row->worst.group.adds_up &&
           row->worst.group.longest.kind == WW_KIND_THREAD;
}

/* Without objects, a caller and its server look alike: each waits for the other, again and again.
 * That is one incident, of the one that waits longer. */
static bool join_partners(struct ww_incidents *incidents)
{
    struct ww_stall_row *rows = incidents->rows.items;
    struct ww_map pairs = {0}; /* by waiter and waker, the row's index plus 1 */
    bool ok = true;
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        if (!waits_for_partner(&rows[i]))
            continue;
        uint64_t partner = ww_map_get(&pairs, (uint64_t)rows[i].by << 32 | ww_row_thread(&rows[i]));
        if (partner)
            rows[i].cause = rows[partner - 1].cause;
        else
            ok = ww_map_put(&pairs, (uint64_t)ww_row_thread(&rows[i]) << 32 | rows[i].by, i + 1);
    }
    ww_map_deinit(&pairs);
    return ok;
}

/* An incident's harm is that of its worst row. A queue for a lock harms each of its waiters, so
 * theirs adds up. `harms` gets the first by cause and the second by cause and site, plus 1. */
static bool add_harm(struct ww_waits *waits, struct ww_map *harms, const struct ww_stall_row *row)
{
    enum ww_wait_kind kind = row->worst.group.longest.kind;
    uint64_t of_queue = ww_hash_add(row->cause, row->worst.group.key);
    bool queues = (kind == WW_KIND_LOCK || kind == WW_KIND_THREAD) &&
                  ww_place_of(waits, row->worst.group.longest.detail);
    uint64_t queued =
        WW_MAX(ww_map_get(harms, of_queue), 1) + (queues ? (uint64_t)row->worst.harm : 0);
    return ww_map_put(harms, of_queue, queued) &&
           ww_map_put(harms, row->cause,
                      WW_MAX(WW_MAX(ww_map_get(harms, row->cause), queued),
                             (uint64_t)row->worst.harm + 1));
}

static int worst_incident_first(const void *left, const void *right)
{
    const struct ww_stall_row *a = left;
    const struct ww_stall_row *b = right;
    bool are_alike = a->class == b->class && ww_row_leads(a) == ww_row_leads(b);
    return are_alike && a->incident_harm != b->incident_harm
               ? WW_COMPARE(b->incident_harm, a->incident_harm)
               : ww_most_harm_first(a, b);
}

static bool number_incidents(struct ww_incidents *incidents)
{
    struct ww_map harms = {0};
    struct ww_map leads = {0};
    uint32_t count = 0;
    WW_VEC_SORT(&incidents->rows, ww_most_harm_first);
    bool ok = join_hogs(incidents) && join_partners(incidents);
    for (size_t i = 0; ok && i < incidents->rows.count; i++)
        ok = add_harm(&incidents->explainer->waits, &harms, &incidents->rows.items[i]);
    for (size_t i = 0; i < incidents->rows.count; i++)
        incidents->rows.items[i].incident_harm =
            (int64_t)ww_map_get(&harms, incidents->rows.items[i].cause) - 1;
    WW_VEC_SORT(&incidents->rows, worst_incident_first);
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        struct ww_stall_row *row = &incidents->rows.items[i];
        uint64_t lead = ww_map_get(&leads, row->cause);
        uint64_t role = ww_map_get(&incidents->roles, ww_hash_add(row->cause, ww_row_thread(row)));
        row->incident = lead ? incidents->rows.items[lead - 1].incident : ++count;
        row->is_slight = lead && row->worst.harm < incidents->rows.items[lead - 1].worst.harm / 4;
        row->passes_on = role & WW_PASSES_IT_ON;
        row->is_culprit = role & WW_CAUSES_IT;
        ok = lead || ww_map_put(&leads, row->cause, i + 1);
    }
    ww_map_deinit(&harms);
    ww_map_deinit(&leads);
    return ok;
}

/* The client that asked for the slow work waits for it too. One that only came to wait behind that
 * work has the longer chain, which tells more. The rows of an incident must be together. */
static void mark_nearer_rows(struct ww_incidents *incidents)
{
    struct ww_stall_row *rows = incidents->rows.items;
    for (size_t first = 0, after; first < incidents->rows.count; first = after) {
        const struct ww_stall_row *farthest = &rows[first];
        after = ww_incident_end(incidents, first);
        for (size_t i = first; i < after; i++)
            if (!standing_of(&rows[i]) && rows[i].hops > farthest->hops &&
                rows[i].worst.group.longest.kind == WW_KIND_CALL)
                farthest = &rows[i];
        for (size_t i = first; farthest != &rows[first] && i < after; i++)
            rows[i].has_shorter_chain = rows[i].hops < farthest->hops;
    }
}

static bool order_rows(struct ww_incidents *incidents)
{
    struct ww_map pools = {0};
    bool ok = true;
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    mark_nearer_rows(incidents);
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        struct ww_stall_row *row = &incidents->rows.items[i];
        uint64_t pool = ww_hash_add(
            row->cause, ww_service_pool_key(&incidents->explainer->waits, ww_row_thread(row)));
        pool = row->endpoint ? ww_hash_add(pool, row->endpoint->service) : pool;
        row->rank_in_pool = (uint32_t)ww_map_get(&pools, pool);
        ok = ww_map_put(&pools, pool, row->rank_in_pool + 1U);
    }
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    ww_map_deinit(&pools);
    return ok;
}

bool ww_rank_rows(struct ww_incidents *incidents)
{
    return number_incidents(incidents) && order_rows(incidents);
}

void ww_limit_rows(struct ww_incidents *incidents, size_t limit)
{
    enum { ROWS_OF_POOL = 3 };
    size_t leading = 0;
    for (size_t i = 0; i < incidents->rows.count; i++)
        leading += incidents->rows.items[i].rank_in_pool < ROWS_OF_POOL &&
                   incidents->rows.items[i].class == WW_INCIDENT_PROBLEM;
    size_t spare = limit - WW_MIN(leading, limit);
    size_t kept = 0;
    for (size_t i = 0; i < incidents->rows.count && kept < limit; i++) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        bool is_further = row->rank_in_pool >= ROWS_OF_POOL || row->class != WW_INCIDENT_PROBLEM;
        if (is_further && !spare)
            continue;
        spare -= is_further;
        incidents->rows.items[kept++] = *row;
    }
    incidents->rows.count = kept;
}

size_t ww_incident_end(const struct ww_incidents *incidents, size_t row)
{
    size_t after = row;
    while (after < incidents->rows.count &&
           incidents->rows.items[after].incident == incidents->rows.items[row].incident)
        after++;
    return after;
}
