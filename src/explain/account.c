#include "explain/account.h"

/* A thread on the chain, with the part of its time that is still to be charged. */
struct ww_visit {
    struct ww_window left;
    size_t place; /* of the stay at left.start */
    uint32_t link;
    bool inferred;
};

struct ww_thread_scratch {
    double byte_ns;
    bool on_chain;
};

const char *ww_cause_name(enum ww_cause cause)
{
    static const char *const names[] = {"running", "interrupt", "cpu",    "idle_cpu",
                                        "io",      "timer",     "unknown"};
    return (size_t)cause < WW_LENGTH(names) ? names[cause] : NULL;
}

/* False for a wait that is passed on to the thread that ended it. */
static bool find_cause(const struct ww_timeline *timeline, const struct ww_track_interval *wait,
                       ww_name reason, enum ww_cause *cause, bool *inferred)
{
    unsigned recorded = timeline->machine->facts->recorded;
    unsigned kind = wait->waker_kind;
    bool for_io = wait->wait_flags & WW_WAIT_FOR_IO;
    *inferred = false;
    /* Without the requests, the worker that completes one would only hide the disk. */
    if (kind == WW_WAKER_THREAD && !(for_io && !(recorded & WW_RECORDED_IO)))
        return false;
    if (kind == WW_WAKER_IO || for_io) {
        *cause = WW_CAUSE_IO;
    } else if (kind == WW_WAKER_TIMER || (wait->wait_flags & WW_WAIT_FOR_TIMER)) {
        *cause = WW_CAUSE_TIMER;
    } else if (kind == WW_WAKER_NONE) {
        *cause = WW_CAUSE_UNKNOWN;
    } else if (wait->interrupt || reason || (recorded & WW_RECORDED_INTERRUPTS)) {
        *cause = WW_CAUSE_INTERRUPT;
    } else { /* some interrupt, but the trace does not say which */
        *cause = wait->state == WW_BLOCKED ? WW_CAUSE_IO : WW_CAUSE_TIMER;
        *inferred = true;
    }
    return true;
}

/* `stretch` has all but its link and lengths. */
static void charge(struct ww_account *account, const struct ww_visit *visit,
                   struct ww_window window, struct ww_charge stretch)
{
    int64_t ns = window.end - window.start;
    if (ns <= 0)
        return;
    stretch.inferred |= visit->inferred;
    uint64_t key = (uint64_t)visit->link << 32 | (uint64_t)stretch.by << 4 |
                   (uint64_t)stretch.cause << 1 | stretch.inferred;
    uint64_t place = ww_map_get(&account->charge_indices, key);
    if (!place && !(WW_VEC_PUSH(&account->charges, (struct ww_charge){0}) &&
                    ww_map_put(&account->charge_indices, key, place = account->charges.count))) {
        account->failed = true;
        return;
    }
    struct ww_charge *sum = &account->charges.items[place - 1];
    sum->ns += ns;
    sum->byte_ns += stretch.byte_ns;
    sum->own_byte_ns += stretch.own_byte_ns;
    if (ns <= sum->longest)
        return;
    stretch.ns = sum->ns;
    stretch.byte_ns = sum->byte_ns;
    stretch.own_byte_ns = sum->own_byte_ns;
    stretch.link = visit->link;
    stretch.longest = ns;
    stretch.longest_start = window.start;
    *sum = stretch;
}

static void charge_unknown(struct ww_account *account, const struct ww_visit *visit, int64_t start,
                           int64_t end)
{
    charge(account, visit, (struct ww_window){start, end},
           (struct ww_charge){.cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = WW_UNKNOWN});
}

static void charge_queueing(struct ww_account *account, const struct ww_visit *visit,
                            struct ww_window window, const struct ww_track_interval *interval)
{
    const struct ww_timeline *timeline = account->timeline;
    static const struct ww_cpu_track nowhere;
    const struct ww_cpu_track *cpu =
        interval->cpu < timeline->cpus.count ? &timeline->cpus.items[interval->cpu] : &nowhere;
    struct ww_charge unknown = {
        .cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = interval->state};
    for (size_t at = ww_cpu_track_find(cpu, window.start);
         at < cpu->intervals.count && window.start < window.end; at++) {
        const struct ww_cpu_track_interval *turn = &cpu->intervals.items[at];
        int64_t start = WW_MIN(WW_MAX(turn->start, window.start), window.end);
        int64_t end = WW_MAX(WW_MIN(ww_cpu_track_end(cpu, at), window.end), start);
        struct ww_charge held = {.cause = turn->thread ? WW_CAUSE_CPU : WW_CAUSE_IDLE_CPU,
                                 .by = turn->thread,
                                 .inferred = interval->inferred,
                                 .cpu = interval->cpu,
                                 .state = interval->state};
        charge(account, visit, (struct ww_window){window.start, start}, unknown);
        charge(account, visit, (struct ww_window){start, end}, turn->known ? held : unknown);
        window.start = end;
    }
    charge(account, visit, window, unknown);
}

/* Finds the thread outside the chain that kept the disk busiest. */
static void blame_disk(struct ww_account *account, struct ww_window window,
                       const struct ww_track_interval *wait, struct ww_charge *stretch)
{
    const struct ww_timeline *timeline = account->timeline;
    const struct ww_request *requests = timeline->requests.items;
    size_t first = ww_timeline_first_request(timeline, window.start);
    size_t last = first;
    for (; last < timeline->requests.count && requests[last].start < window.end; last++) {
        const struct ww_request *request = &requests[last];
        struct ww_thread_scratch *issuer = &account->scratch.items[request->thread];
        double byte_ns = (double)request->bytes *
                         (double)ww_window_overlap(window, request->start, request->end);
        if (!request->thread || (wait->has_device && wait->device != request->device))
            continue;
        *(issuer->on_chain ? &stretch->own_byte_ns : &issuer->byte_ns) += byte_ns;
        if (issuer->byte_ns > stretch->byte_ns) {
            stretch->byte_ns = issuer->byte_ns;
            stretch->by = request->thread;
        }
    }
    for (; first < last; first++)
        account->scratch.items[requests[first].thread].byte_ns = 0;
}

static void begin_visit(struct ww_account *account, uint32_t link, struct ww_window window,
                        bool inferred)
{
    uint32_t thread = account->links.items[link].thread;
    struct ww_visit visit = {window,
                             ww_track_find(&account->timeline->lines.items[thread], window.start),
                             link, inferred};
    account->failed |= !WW_VEC_PUSH(&account->visits, visit);
    account->scratch.items[thread].on_chain = true;
}

/* Passes a wait on to the thread that ended it. This moves the visits. */
static void follow(struct ww_account *account, const struct ww_visit *visit,
                   struct ww_window window, const struct ww_track_interval *wait,
                   struct ww_wait_site where)
{
    uint64_t key = (uint64_t)visit->link << 32 | wait->waker;
    uint64_t place = ww_map_get(&account->link_indices, key);
    struct ww_link longer = {.thread = wait->waker,
                             .parent = visit->link,
                             .length = account->links.items[visit->link].length + 1};
    if (!place && !(WW_VEC_PUSH(&account->links, longer) &&
                    ww_map_put(&account->link_indices, key, place = account->links.count - 1))) {
        account->failed = true;
        return;
    }
    struct ww_link *link = &account->links.items[place];
    if (window.end - window.start > link->longest) {
        link->longest = window.end - window.start;
        link->longest_end = window.end;
        link->where = where;
    }
    begin_visit(account, (uint32_t)place, window, visit->inferred || wait->inferred);
}

static void charge_stay(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_thread_track *line, size_t place)
{
    const struct ww_track_interval *interval = &line->intervals.items[place];
    struct ww_charge stretch = {
        .cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = interval->state};
    if (ww_state_in(interval->state, WW_QUEUED_STATES)) {
        charge_queueing(account, visit, window, interval);
        return;
    }
    if (ww_state_in(interval->state, WW_ON_CPU_STATES)) {
        stretch.cause = interval->state == WW_RUNNING ? WW_CAUSE_RUNNING : WW_CAUSE_INTERRUPT;
        stretch.cpu = interval->cpu == WW_TRACK_NO_CPU ? WW_NO_CPU : interval->cpu;
    } else if (interval->state != WW_UNKNOWN) {
        enum ww_cause cause = WW_CAUSE_UNKNOWN;
        stretch.where = ww_track_site(line, place);
        /* Only a damaged trace has threads that end each other's waits at one instant. */
        if (!find_cause(account->timeline, interval, stretch.where.reason, &cause,
                        &stretch.inferred) &&
            !account->scratch.items[interval->waker].on_chain) {
            follow(account, visit, window, interval, stretch.where);
            return;
        }
        stretch.cause = (uint8_t)cause;
        if (cause == WW_CAUSE_INTERRUPT)
            stretch.interrupt = interval->interrupt;
        else if (cause == WW_CAUSE_IO)
            blame_disk(account, window, interval, &stretch);
    }
    charge(account, visit, window, stretch);
}

/* Charges the next stay of the chain's last thread, or ends its visit. */
static void step(struct ww_account *account)
{
    struct ww_visit *visit = &account->visits.items[account->visits.count - 1];
    uint32_t thread = account->links.items[visit->link].thread;
    const struct ww_thread_track *line = &account->timeline->lines.items[thread];
    struct ww_window left = visit->left;
    size_t place = visit->place++;
    if (place >= line->intervals.count || line->intervals.items[place].start >= left.end ||
        ww_track_end(line, place) <= left.start) {
        charge_unknown(account, visit, left.start, left.end);
        account->scratch.items[thread].on_chain = false;
        account->visits.count--;
        return;
    }
    struct ww_window window = {WW_MAX(line->intervals.items[place].start, left.start),
                               WW_MIN(ww_track_end(line, place), left.end)};
    charge_unknown(account, visit, left.start, window.start); /* before its birth */
    visit->left.start = window.end;
    charge_stay(account, visit, window, line, place);
}

static int longest_first(const void *left, const void *right)
{
    const struct ww_charge *a = left;
    const struct ww_charge *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns)
                          : WW_COMPARE(a->longest_start, b->longest_start);
}

static bool add_up(struct ww_account *account)
{
    size_t longest_chain = 1;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *sum = &account->charges.items[i];
        account->links.items[sum->link].ns += sum->ns;
        if (sum->cause == WW_CAUSE_UNKNOWN)
            account->unknown_ns += sum->ns;
        else if (sum->inferred)
            account->inferred_ns += sum->ns;
    }
    for (size_t i = account->links.count; --i;) {
        const struct ww_link *link = &account->links.items[i];
        account->links.items[link->parent].ns += link->ns;
        longest_chain = WW_MAX(longest_chain, link->length);
    }
    WW_VEC_SORT(&account->charges, longest_first);
    return WW_VEC_RESERVE(&account->chain, longest_chain);
}

struct ww_error *ww_attribute_time(struct ww_account *account, size_t thread,
                                   struct ww_window window)
{
    account->window = window;
    account->links.count = account->charges.count = 0;
    account->inferred_ns = account->unknown_ns = 0;
    if (account->failed || !WW_VEC_REACH(&account->scratch, account->timeline->lines.count) ||
        !WW_VEC_PUSH(&account->links, (struct ww_link){.thread = (uint32_t)thread, .length = 1}))
        return ww_error_no_memory();
    begin_visit(account, 0, window, false);
    while (account->visits.count && !account->failed)
        step(account);
    ww_map_deinit(&account->link_indices);
    ww_map_deinit(&account->charge_indices);
    return !account->failed && add_up(account) ? NULL : ww_error_no_memory();
}

int64_t *ww_account_chain(const struct ww_account *account, uint32_t link)
{
    for (size_t place = account->links.items[link].length; place--;) {
        account->chain.items[place] = account->links.items[link].thread;
        link = account->links.items[link].parent;
    }
    return account->chain.items;
}

void ww_account_deinit(struct ww_account *account)
{
    free(account->links.items);
    free(account->charges.items);
    free(account->visits.items);
    free(account->scratch.items);
    free(account->chain.items);
    *account = (struct ww_account){0};
}
