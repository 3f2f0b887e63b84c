#include "explain/incident.h"

#include "explain/markers.h"

/* A thread on a busy CPU waits for a few other threads' turns, each of a few milliseconds. */
enum { ORDINARY_QUEUEING_NS = 20000000 };

static uint32_t thread_of(const struct ww_stall_row *row)
{
    return row->worst.group.longest.thread;
}

static uint64_t hash_of(const char *text)
{
    return text ? ww_hash_bytes(text, strlen(text)) : 0;
}

static uint64_t pool_of(const struct ww_timeline *timeline, uint32_t thread)
{
    return hash_of(ww_say_pool(timeline, thread).text);
}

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

static enum ww_incident_class class_of(const struct ww_timeline *timeline,
                                       const struct ww_worst_stall *worst)
{
    const struct ww_wait *longest = &worst->group.longest;
    if (is_housekeeping(timeline, longest->thread) || seems_a_drivers(timeline, longest))
        return WW_INCIDENT_HOUSEKEEPING;
    bool in_span = ww_work_marker_at(timeline, longest->thread, longest->start);
    return longest->kind == WW_KIND_CPU && ww_wait_length(longest) < ORDINARY_QUEUEING_NS &&
                   !worst->group.adds_up && !in_span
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
                           hash_of(ww_cgroup_path(&timeline->tables->objects, main->cgroup)));
    if (main->cause == WW_CAUSE_IDLE_CPU && !main->link)
        return cause;
    if (main->cause == WW_CAUSE_REPLY)
        return ww_hash_add(
            cause, hash_of(ww_say_object(timeline, ww_wait_object(timeline, &main->wait)).text));
    /* Without a heavier user of the disk, the cause is the program that waits for it. */
    bool own_io = is_own_io(main);
    uint32_t culprit = main->by && !own_io ? main->by : ww_charge_thread(account, main);
    if (finding->verdict == WW_VERDICT_CONTENTION)
        culprit = row->leader;
    for (uint32_t link = main->link;
         own_io && link && ww_profile_of(account->waits, culprit)->in_kernel;)
        culprit = account->links.items[link = account->links.items[link].parent].thread;
    cause = ww_hash_add(cause, pool_of(timeline, culprit));
    cause = ww_hash_add(cause,
                        hash_of(ww_process_name(&timeline->tables->names,
                                                ww_timeline_thread(timeline, culprit)->process)));
    /* What a busy thread ran differs from one sampling to the next; where one slept does not. */
    return main->cause == WW_CAUSE_TIMER
               ? ww_hash_add(cause, hash_of(ww_timeline_text(timeline, finding->code.function)))
               : cause;
}

/* The part that a thread has in another's stall. */
enum role { PASSES_IT_ON = 1, CAUSES_IT = 2 };

static bool add_role(struct ww_map *roles, uint64_t cause, uint32_t thread, enum role role)
{
    uint64_t key = ww_hash_add(cause, thread);
    return ww_map_put(roles, key, ww_map_get(roles, key) | role);
}

/* A thread that was only ahead in the same queue is a victim like those behind it. */
static bool note_roles(struct ww_map *roles, const struct ww_account *account,
                       const struct ww_charge *main, uint64_t cause)
{
    enum { MOST_HOPS = 64 };
    bool ok = !main->by || main->cause == WW_CAUSE_DEADLOCK || is_own_io(main) ||
              add_role(roles, cause, main->by, CAUSES_IT);
    const struct ww_wait *next = NULL;
    for (uint32_t index = main->link, hops = 0; index && hops < MOST_HOPS; hops++) {
        const struct ww_link *link = &account->links.items[index];
        if (!next && main->cause != WW_CAUSE_DEADLOCK && main->cause != WW_CAUSE_IO)
            ok &= add_role(roles, cause, link->thread, CAUSES_IT);
        else if (!next || !ww_may_share_queue(ww_account_timeline(account), &link->wait, next))
            ok &= add_role(roles, cause, link->thread, PASSES_IT_ON);
        next = &link->wait;
        index = link->parent;
    }
    return ok;
}

/* `roles` gets an enum role by cause and thread. */
static struct ww_error *explain_row(struct ww_incidents *incidents, struct ww_stall_row *row,
                                    struct ww_map *roles)
{
    const struct ww_account *account = &incidents->explainer->account;
    struct ww_finding finding;
    WW_TRY(ww_explain_group(incidents->explainer, &row->worst.group, &finding));
    struct ww_sentence sentence = ww_say_finding(account, &finding, &row->worst);
    if (row->class == WW_INCIDENT_QUEUEING && finding.main->cause == WW_CAUSE_THROTTLED)
        row->class = WW_INCIDENT_PROBLEM;
    row->verdict = finding.verdict;
    row->by = finding.by;
    row->by_code = finding.by_code.function;
    row->inferred = finding.inferred;
    row->hops =
        finding.verdict == WW_VERDICT_CHAIN ? account->links.items[finding.main->link].length : 0;
    row->advice = ww_advise_on_finding(account, &finding, &row->worst);
    row->idle_cpus =
        finding.verdict == WW_VERDICT_CONTENTION ? ww_contention_idle_cpus(account, &finding) : 0;
    row->explained_ns = ww_account_total(account);
    row->inferred_ns = account->inferred_ns;
    row->unknown_ns = account->unknown_ns;
    row->leader = finding.verdict == WW_VERDICT_CONTENTION ? ww_contention_leader(account) : 0;
    row->cause = cause_of(account, &finding, row);
    row->is_cpu_bound = row->worst.group.longest.kind == WW_KIND_CPU &&
                        ww_is_cpu_bound(account->waits, thread_of(row));
    row->sentence = ww_arena_text(&incidents->arena, sentence.text, sentence.used);
    /* Those that a CPU hog queues behind are no more to blame than it is. */
    return row->sentence &&
                   (row->is_cpu_bound || note_roles(roles, account, finding.main, row->cause))
               ? NULL
               : ww_error_no_memory();
}

static int most_harm_first(const void *left, const void *right)
{
    const struct ww_stall_row *a = left;
    const struct ww_stall_row *b = right;
    if (a->class != b->class)
        return WW_COMPARE(a->class, b->class);
    if (!a->deadline != !b->deadline)
        return a->deadline ? -1 : 1;
    if (a->worst.harm != b->worst.harm)
        return WW_COMPARE(b->worst.harm, a->worst.harm);
    return ww_longest_wait_first(&a->worst.group.longest, &b->worst.group.longest);
}

/* Victims come first, then threads that passed a stall on or were barely touched, then those that
 * would have used any amount of CPU, and last the culprits. */
static int standing_of(const struct ww_stall_row *row)
{
    return row->is_culprit ? 3
           : row->is_cpu_bound
               ? 2
               : row->passes_on || row->worst.harm < row->incident_harm / 4 || row->is_nearer;
}

/* In an incident, each pool is named before any is repeated. */
static int in_listed_order(const void *left, const void *right)
{
    const struct ww_stall_row *a = left;
    const struct ww_stall_row *b = right;
    if (a->incident != b->incident)
        return WW_COMPARE(a->incident, b->incident);
    if (!a->namesakes != !b->namesakes)
        return WW_COMPARE(a->namesakes, b->namesakes);
    return standing_of(a) != standing_of(b) ? WW_COMPARE(standing_of(a), standing_of(b))
                                            : most_harm_first(a, b);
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
            rows[i].deadline)
            continue;
        uint64_t victim =
            rows[i].is_cpu_bound ? ww_map_get(&victims, pool_of(timeline, thread_of(&rows[i]))) : 0;
        uint64_t hogs[] = {pool_of(timeline, rows[i].by), pool_of(timeline, rows[i].leader)};
        if (victim)
            rows[i].cause = rows[victim - 1].cause;
        for (size_t j = 0; ok && !victim && j < WW_LENGTH(hogs); j++)
            ok = ww_map_get(&victims, hogs[j]) || ww_map_put(&victims, hogs[j], i + 1);
    }
    ww_map_deinit(&victims);
    return ok;
}

static bool takes_turns(const struct ww_stall_row *row)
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
        if (!takes_turns(&rows[i]))
            continue;
        uint64_t partner = ww_map_get(&pairs, (uint64_t)rows[i].by << 32 | thread_of(&rows[i]));
        if (partner)
            rows[i].cause = rows[partner - 1].cause;
        else
            ok = ww_map_put(&pairs, (uint64_t)thread_of(&rows[i]) << 32 | rows[i].by, i + 1);
    }
    ww_map_deinit(&pairs);
    return ok;
}

static bool number_incidents(struct ww_incidents *incidents, const struct ww_map *roles)
{
    struct ww_map leads = {0};
    uint32_t count = 0;
    WW_VEC_SORT(&incidents->rows, most_harm_first);
    bool ok = join_hogs(incidents) && join_partners(incidents);
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        struct ww_stall_row *row = &incidents->rows.items[i];
        uint64_t lead = ww_map_get(&leads, row->cause);
        uint64_t role = ww_map_get(roles, ww_hash_add(row->cause, thread_of(row)));
        row->incident = lead ? incidents->rows.items[lead - 1].incident : ++count;
        row->incident_harm = incidents->rows.items[lead ? lead - 1 : i].worst.harm;
        row->passes_on = role & PASSES_IT_ON;
        row->is_culprit = role & CAUSES_IT;
        ok = lead || ww_map_put(&leads, row->cause, i + 1);
    }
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
            rows[i].is_nearer = rows[i].hops < farthest->hops;
    }
}

static bool order_rows(struct ww_incidents *incidents)
{
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    struct ww_map pools = {0};
    bool ok = true;
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    mark_nearer_rows(incidents);
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        struct ww_stall_row *row = &incidents->rows.items[i];
        uint64_t pool = ww_hash_add(row->cause, pool_of(timeline, thread_of(row)));
        row->namesakes = (uint32_t)ww_map_get(&pools, pool);
        ok = ww_map_put(&pools, pool, row->namesakes + 1U);
    }
    WW_VEC_SORT(&incidents->rows, in_listed_order);
    ww_map_deinit(&pools);
    return ok;
}

/* Linux's nice 10 and above, which is also Android's background priority, asks to queue. */
static bool queues_by_choice(const struct ww_timeline *timeline, const struct ww_wait *stall)
{
    enum { NICE_10 = 130, NICE_19 = 139 };
    int priority = ww_timeline_priority(timeline, stall->thread, stall->start);
    return stall->kind == WW_KIND_CPU && !timeline->facts.higher_priority_wins &&
           priority >= NICE_10 && priority <= NICE_19;
}

static bool add_row(struct ww_incidents *incidents, struct ww_worst_stall worst)
{
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    uint8_t class = (uint8_t)class_of(timeline, &worst);
    worst.harm /= queues_by_choice(timeline, &worst.group.longest) ? 4 : 1;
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

/* Adds up the rows that have one thread and one cause in the first of them. */
static bool merge_repeats(struct ww_incidents *incidents)
{
    struct ww_stall_row *rows = incidents->rows.items;
    struct ww_map firsts = {0};
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < incidents->rows.count; i++) {
        uint64_t key = ww_hash_add(rows[i].cause, thread_of(&rows[i]));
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

static struct ww_error *find_worst_stalls(struct ww_incidents *incidents)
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
    WW_VEC_SORT(&incidents->rows, most_harm_first);
    return NULL;
}

struct ww_error *ww_find_incidents(struct ww_incidents *incidents, size_t most)
{
    struct ww_map roles = {0};
    struct ww_error *error = find_worst_stalls(incidents);
    incidents->stalled_threads = incidents->rows.count;
    incidents->rows.count = WW_MIN(incidents->rows.count, most);
    for (size_t i = 0; !error && i < incidents->rows.count; i++)
        error = explain_row(incidents, &incidents->rows.items[i], &roles);
    if (!error && incidents->has_stall && !merge_repeats(incidents))
        error = ww_error_no_memory();
    error = error ? error : ww_add_deadline_rows(incidents);
    if (!error && !(number_incidents(incidents, &roles) && order_rows(incidents)))
        error = ww_error_no_memory();
    ww_map_deinit(&roles);
    return error;
}

void ww_limit_rows(struct ww_incidents *incidents, size_t limit)
{
    enum { NAMESAKES = 3 };
    size_t leading = 0;
    for (size_t i = 0; i < incidents->rows.count; i++)
        leading += incidents->rows.items[i].namesakes < NAMESAKES &&
                   incidents->rows.items[i].class == WW_INCIDENT_PROBLEM;
    size_t spare = limit - WW_MIN(leading, limit);
    size_t kept = 0;
    for (size_t i = 0; i < incidents->rows.count && kept < limit; i++) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        bool is_further = row->namesakes >= NAMESAKES || row->class != WW_INCIDENT_PROBLEM;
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

struct ww_words ww_say_victims(const struct ww_incidents *incidents, size_t first, size_t after)
{
    enum { NAMED = 3, ENOUGH_COLUMNS = 24 };
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    const struct ww_stall_row *rows = incidents->rows.items;
    struct ww_sentence victims = {0};
    size_t told = 0;
    size_t all = 0;
    /* A culprit is named by the sentence, unless all the rows are culprits that take turns. */
    bool with_culprits = rows[first].is_culprit;
    /* A frame or start-up is its app's, whichever of the app's threads stalled in it. */
    after = rows[first].deadline ? first + 1 : after;
    for (size_t i = first; i < after; i++)
        all += with_culprits || !rows[i].is_culprit;
    for (size_t i = first; i < WW_MIN(after, first + NAMED) && !rows[i].namesakes &&
                           (with_culprits || !rows[i].is_culprit) && victims.used < ENOUGH_COLUMNS;
         i++) {
        struct ww_words stem = ww_say_pool(timeline, thread_of(&rows[i]));
        size_t count = 1;
        bool one_name = true;
        for (size_t j = i + 1; j < after; j++) {
            if (!rows[j].namesakes || (rows[j].is_culprit && !with_culprits) ||
                strcmp(ww_say_pool(timeline, thread_of(&rows[j])).text, stem.text) != 0)
                continue;
            count++;
            one_name &= ww_timeline_name(timeline, thread_of(&rows[j])) ==
                        ww_timeline_name(timeline, thread_of(&rows[i]));
        }
        ww_sentence_add(&victims, "%s%.48s", told ? ", " : "",
                        one_name ? ww_say_thread(timeline, thread_of(&rows[i])).text : stem.text);
        if (count > 1)
            ww_sentence_add(&victims, " (%zu)", count);
        told += count;
    }
    if (told < all)
        ww_sentence_add(&victims, " +%zu", all - told);
    return ww_say_name(victims.text);
}

void ww_incidents_deinit(struct ww_incidents *incidents)
{
    free(incidents->rows.items);
    free(incidents->unclassed.items);
    ww_arena_deinit(&incidents->arena);
}
