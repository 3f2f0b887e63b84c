#include "explain/incident/incident.h"

#include "explain/role/goroutines.h"
#include "explain/role/markers.h"
#include "explain/role/owners.h"

/* A thread on a busy CPU waits for a few other threads' turns, each of a few milliseconds. */
enum { ORDINARY_QUEUEING_NS = 20000000 };

static bool is_housekeeping(const struct ww_timeline *timeline, uint32_t thread)
{
    return ww_is_kernel_thread(timeline, thread) || ww_is_recorder_thread(timeline, thread);
}

/* An Android trace without its process tree does not say which threads are the kernel's. A driver's
 * is alone in its process, writes no marker, and is blocked for a frame or two at a time. */
static bool seems_a_drivers(const struct ww_timeline *timeline, const struct ww_wait *stall)
{
    enum { LONGEST_NS = 50000000 };
    const struct ww_thread *thread = ww_timeline_thread(timeline, stall->thread);
    const struct ww_process *process = thread->process;
    return stall->kind == WW_KIND_KERNEL && ww_wait_length(stall) < LONGEST_NS &&
           ww_facts_are_androids(&timeline->facts) &&
           (timeline->facts.recorded & WW_RECORDED_SPANS) &&
           !timeline->tracks.items[stall->thread].extras &&
           (!process || (process->pid == thread->tid && !ww_process_parent(process)));
}

/* On Linux a real-time thread is to queue behind no normal one. */
static bool is_promised_a_cpu(const struct ww_timeline *timeline, const struct ww_wait *stall)
{
    return !timeline->facts.higher_priority_wins &&
           ww_facts_is_real_time(&timeline->facts,
                                 ww_timeline_priority(timeline, stall->thread, stall->start));
}

static enum ww_incident_class class_of(const struct ww_timeline *timeline,
                                       const struct ww_worst_stall *worst)
{
    const struct ww_wait *longest = &worst->group.longest;
    if (is_housekeeping(timeline, longest->thread) || seems_a_drivers(timeline, longest))
        return WW_INCIDENT_HOUSEKEEPING;
    bool in_span = ww_work_marker_at(timeline, longest->thread, longest->start);
    return longest->kind == WW_KIND_CPU && ww_wait_length(longest) < ORDINARY_QUEUEING_NS &&
                   !worst->group.adds_up && !in_span && !is_promised_a_cpu(timeline, longest)
               ? WW_INCIDENT_QUEUEING
               : WW_INCIDENT_PROBLEM;
}

/* The lowest tid in a cycle, which is the same from wherever the cycle is entered. */
static uint64_t cycle_of(const struct ww_account *account, const struct ww_charge *closing)
{
    int64_t lowest = INT64_MAX;
    for (uint32_t link = closing->link;; link = account->links.items[link].parent) {
        uint32_t thread = account->links.items[link].thread;
        lowest = WW_MIN(lowest, ww_timeline_thread(ww_account_timeline(account), thread)->tid);
        if (thread == closing->by || !link)
            return (uint64_t)lowest;
    }
}

static bool is_own_io(const struct ww_charge *charge)
{
    return charge->cause == WW_CAUSE_IO && charge->own_byte_ns >= charge->byte_ns;
}

static uint64_t cause_of(const struct ww_account *account, const struct ww_finding *finding,
                         const struct ww_stall_row *row)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_charge *main = finding->main;
    uint64_t cause = ww_hash_add(row->class, main->cause);
    if (row->class == WW_INCIDENT_QUEUEING)
        return row->class;
    if (finding->verdict == WW_VERDICT_DEADLOCK)
        return ww_hash_add(cause, cycle_of(account, main));
    if (main->cgroup)
        return ww_hash_add(cause,
                           ww_hash_text(ww_cgroup_path(&timeline->tables->objects, main->cgroup)));
    /* Both point to a quota, of a cgroup that the trace does not name. */
    if ((main->cause == WW_CAUSE_IDLE_CPU && !main->link) ||
        (main->cause == WW_CAUSE_THROTTLED && ww_state_in(main->state, WW_QUEUED_STATES)))
        return ww_hash_add(row->class, WW_CAUSE_IDLE_CPU);
    if (main->cause == WW_CAUSE_REPLY) {
        const struct ww_object *socket = ww_wait_on(timeline, &main->wait, WW_OBJECT_SOCKET);
        return ww_hash_add(cause,
                           ww_hash_text(ww_timeline_text(timeline, socket ? socket->remote : 0)));
    }
    const struct ww_object *mount = ww_wait_on(timeline, &main->wait, WW_OBJECT_MECHANISM);
    if (mount && mount->identity == WW_MECHANISM_NFS && mount->local)
        return ww_hash_add(cause, ww_hash_text(ww_timeline_text(timeline, mount->local)));
    /* Without a heavier user of the disk, the cause is the program that waits for it. */
    bool own_io = is_own_io(main);
    uint32_t culprit = main->by && !own_io && main->cause != WW_CAUSE_CLIENT
                           ? main->by
                           : ww_charge_thread(account, main);
    if (finding->verdict == WW_VERDICT_CONTENTION)
        culprit = row->leader;
    for (uint32_t link = main->link;
         own_io && link && ww_profile_of(account->waits, culprit)->in_kernel;)
        culprit = account->links.items[link = account->links.items[link].parent].thread;
    cause = ww_hash_add(cause, ww_pool_key(timeline, culprit));
    struct ww_home home = ww_home_of(account->waits, culprit);
    cause = ww_hash_add(
        cause, home.port + ww_hash_text(ww_cgroup_path(&timeline->tables->objects, home.cgroup)));
    cause = ww_hash_add(
        cause, ww_hash_text(ww_process_name(&timeline->tables->names,
                                            ww_timeline_thread(timeline, culprit)->process)));
    if (ww_wait_goroutine(timeline, &main->wait))
        return ww_hash_add(cause,
                           ww_hash_text(ww_timeline_text(timeline, finding->by_code.function)));
    /* What a busy thread ran differs from one sampling to the next; where one slept does not. */
    return main->cause == WW_CAUSE_TIMER
               ? ww_hash_add(cause,
                             ww_hash_text(ww_timeline_text(timeline, finding->code.function)))
               : cause;
}

static bool add_role(struct ww_map *roles, uint64_t cause, uint32_t thread, enum ww_part role)
{
    uint64_t key = ww_hash_add(cause, thread);
    return ww_map_put(roles, key, ww_map_get(roles, key) | role);
}

/* A thread that was only ahead in the same queue is a victim like those behind it. */
static bool note_roles(struct ww_map *roles, const struct ww_account *account,
                       const struct ww_charge *main, uint64_t cause)
{
    enum { MOST_HOPS = 64 };
    bool ok = !main->by || main->cause == WW_CAUSE_DEADLOCK || main->cause == WW_CAUSE_CLIENT ||
              is_own_io(main) || add_role(roles, cause, main->by, WW_CAUSES_IT);
    const struct ww_wait *next = NULL;
    for (uint32_t index = main->link, hops = 0; index && hops < MOST_HOPS; hops++) {
        const struct ww_link *link = &account->links.items[index];
        if (!next && main->cause != WW_CAUSE_DEADLOCK && main->cause != WW_CAUSE_IO)
            ok &= add_role(roles, cause, link->thread, WW_CAUSES_IT);
        else if (!next || !ww_may_share_queue(ww_account_timeline(account), &link->wait, next))
            ok &= add_role(roles, cause, link->thread, WW_PASSES_IT_ON);
        next = &link->wait;
        index = link->parent;
    }
    return ok;
}

static struct ww_error *take_finding(struct ww_incidents *incidents, struct ww_stall_row *row,
                                     struct ww_finding finding)
{
    const struct ww_account *account = &incidents->explainer->account;
    if (row->class == WW_INCIDENT_QUEUEING && finding.main->cause == WW_CAUSE_THROTTLED)
        row->class = WW_INCIDENT_PROBLEM;
    row->verdict = finding.verdict;
    row->mechanism = ww_finding_mechanism(account, &finding);
    row->by = finding.by;
    row->by_code = finding.by_code.function;
    row->inferred = finding.inferred;
    row->hops =
        finding.verdict == WW_VERDICT_CHAIN ? account->links.items[finding.main->link].length : 0;
    row->idle_cpus =
        finding.verdict == WW_VERDICT_CONTENTION ? ww_contention_idle_cpus(account, &finding) : 0;
    row->explained_ns = ww_account_total(account);
    row->inferred_ns = account->inferred_ns;
    row->unknown_ns = account->unknown_ns;
    row->leader = finding.verdict == WW_VERDICT_CONTENTION ? ww_contention_leader(account) : 0;
    row->cause = cause_of(account, &finding, row);
    bool is_queued = row->worst.group.longest.kind == WW_KIND_CPU;
    row->is_over_quota = is_queued && finding.main->cause == WW_CAUSE_THROTTLED;
    row->is_cpu_bound =
        is_queued && !row->is_over_quota && ww_is_cpu_bound(account->waits, ww_row_thread(row));
    /* Those that a CPU hog queues behind are no more to blame than it is. */
    return row->is_cpu_bound || note_roles(&incidents->roles, account, finding.main, row->cause)
               ? NULL
               : ww_error_no_memory();
}

struct ww_error *ww_count_recurrences(struct ww_explainer *explainer, struct ww_stall_row *row)
{
    if (!ww_row_may_recur(row))
        return NULL;
    WW_TRY(ww_find_stalls(&explainer->finder, ww_row_thread(row)));
    return ww_find_recurrences(explainer, &row->worst);
}

struct ww_error *ww_judge_row(struct ww_incidents *incidents, struct ww_stall_row *row,
                              struct ww_finding *finding)
{
    row->steps = incidents->explainer->account.steps;
    WW_TRY(ww_explain_group(incidents->explainer, &row->worst.group, finding));
    return take_finding(incidents, row, *finding);
}

/* Whether the wait is a call that became one of the requests, or lies inside one of them. */
static bool is_part_of(struct ww_waits *waits, const struct ww_wait *wait, const uint32_t *requests,
                       size_t count)
{
    const struct ww_turn *call = ww_timeline_turn(waits->timeline, wait->turn);
    uint32_t own = call ? ww_owner_of(waits, wait->turn).request
                        : ww_request_at(waits, wait->thread, wait->start);
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(waits->timeline, wait);
    for (size_t i = 0; i < count; i++)
        if (goroutine ? ww_goroutine_wait_is_behind(waits->timeline, goroutine, requests[i])
                      : requests[i] == own || (call && requests[i] == call->peer))
            return true;
    return false;
}

struct ww_error *ww_judge_requests(struct ww_incidents *incidents,
                                   const struct ww_endpoint *endpoint, struct ww_stall_row *row,
                                   struct ww_request_finding *found)
{
    struct ww_explainer *explainer = incidents->explainer;
    WW_TRY(ww_explain_slowest(explainer, endpoint, found));
    if (!found->finding.main)
        return NULL;
    *row = (struct ww_stall_row){
        .worst = {.group = {.longest = ww_wait_of_request(&explainer->timeline, &found->first),
                            .count = endpoint->slow_count,
                            .total_ns = endpoint->slow_ns},
                  .count = endpoint->slow_count,
                  .total_ns = endpoint->slow_ns,
                  .alike = found->count,
                  .period = WW_NONE,
                  .harm = ww_endpoint_harm(endpoint)},
        .endpoint = endpoint,
        .code = found->code,
        .only_relays = found->only_relays,
        .serves_another = found->serves_another};
    WW_TRY(take_finding(incidents, row, found->finding));
    /* Where the service spent the time itself, it is the cause. */
    if (!row->by && row->verdict == WW_VERDICT_OTHER) {
        row->by = ww_charge_thread(&explainer->account, found->finding.main);
        row->by_code = found->finding.code.function;
    }
    for (size_t i = 0; ww_row_leads(row) && i < incidents->rows.count; i++) {
        struct ww_stall_row *other = &incidents->rows.items[i];
        if (!other->endpoint && other->class == WW_INCIDENT_PROBLEM && !other->is_in_request &&
            is_part_of(&explainer->waits, &other->worst.group.longest, endpoint->slowest.numbers,
                       found->count)) {
            other->cause = row->cause;
            other->is_in_request = true;
        }
    }
    return NULL;
}

static bool add_row(struct ww_incidents *incidents, struct ww_worst_stall worst)
{
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    uint8_t class = (uint8_t)class_of(timeline, &worst);
    worst.harm /= worst.group.longest.kind == WW_KIND_CPU &&
                          ww_is_in_background(timeline, &worst.group.longest)
                      ? 4
                      : 1;
    return WW_VEC_PUSH(&incidents->rows, (struct ww_stall_row){.worst = worst, .class = class});
}

static bool add_each_stall(struct ww_incidents *incidents)
{
    const struct ww_stall_finder *finder = &incidents->explainer->finder;
    bool ok = true;
    for (size_t i = 0; ok && i < finder->groups.count; i++)
        if (finder->groups.items[i].adds_up)
            ok = add_row(incidents, ww_summarise_group(finder, &finder->groups.items[i]));
    for (size_t i = 0; ok && i < finder->stalls.count; i++) {
        const struct ww_wait *stall = &finder->stalls.items[i];
        const struct ww_stall_group *group = ww_group_of_stall(finder, stall);
        int64_t ns = ww_wait_length(stall);
        if (!group->adds_up && incidents->has_stall(incidents->context, stall))
            ok = add_row(incidents,
                         (struct ww_worst_stall){{group->key, *stall, .count = 1, .total_ns = ns},
                                                 .count = 1,
                                                 .total_ns = ns,
                                                 .alike = 1,
                                                 .period = WW_NONE,
                                                 .harm = ns});
    }
    return ok;
}

bool ww_merge_repeated_rows(struct ww_incidents *incidents)
{
    struct ww_stall_row *rows = incidents->rows.items;
    struct ww_map firsts = {0};
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        uint64_t key = ww_hash_add(rows[i].cause, ww_row_thread(&rows[i]));
        uint64_t first = ww_map_get(&firsts, key);
        if (first) {
            rows[first - 1].worst.count += rows[i].worst.count;
            rows[first - 1].worst.total_ns += rows[i].worst.total_ns;
        } else {
            rows[kept++] = rows[i];
            ok = ww_map_put(&firsts, key, kept);
        }
    }
    incidents->rows.count = kept;
    ww_map_deinit(&firsts);
    return ok;
}

struct ww_error *ww_find_worst_stalls(struct ww_incidents *incidents, size_t most)
{
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    struct ww_stall_finder *finder = &incidents->explainer->finder;
    for (size_t i = 1; i < timeline->tracks.count; i++) {
        if (!ww_timeline_shows(timeline, i) ||
            (incidents->has_thread &&
             !incidents->has_thread(incidents->context, ww_timeline_thread(timeline, i))))
            continue;
        incidents->threads++;
        WW_TRY(ww_find_stalls(finder, i));
        if (ww_wait_length(&finder->unclassed) && !is_housekeeping(timeline, (uint32_t)i) &&
            !WW_VEC_PUSH(&incidents->unclassed, finder->unclassed))
            return ww_error_no_memory();
        if (finder->groups.count &&
            !(incidents->has_stall ? add_each_stall(incidents)
                                   : add_row(incidents, ww_worst_of_stalls(finder))))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&incidents->unclassed, ww_longest_wait_first);
    WW_VEC_SORT(&incidents->rows, ww_most_harm_first);
    incidents->stalled_threads = incidents->rows.count;
    incidents->rows.count = WW_MIN(incidents->rows.count, most);
    return NULL;
}

void ww_incidents_deinit(struct ww_incidents *incidents)
{
    ww_endpoints_deinit(&incidents->endpoints);
    free(incidents->rows.items);
    free(incidents->unclassed.items);
    free(incidents->counted_work.items);
    ww_map_deinit(&incidents->roles);
    ww_arena_deinit(&incidents->arena);
}
