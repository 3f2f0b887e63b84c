#include "explain/cause/hot_code.h"

#include "explain/role/mechanism_functions.h"

/* Enough to tell a third from two thirds. Runs of neighbours are kept, for their order. */
enum { MOST_SAMPLES = 1024 };
enum { MOST_POOLED = 64 };       /* of an account's longest charges */
enum { MOST_LOOKED_BACK = 256 }; /* of a culprit's intervals, or of its samples */

struct candidate {
    const struct ww_frame *frame;
    uint32_t samples;    /* that it is in */
    uint32_t as_leaf;    /* that end in it, apart from the kernel and the C library */
    uint32_t last;       /* the number of the latest of those, from 1 */
    uint32_t last_visit; /* and its visit */
    uint32_t returns;    /* how often it was left and entered again within a visit */
    uint64_t levels;     /* the sum of its distances from the innermost frame */
    ww_stack stack;
};

struct tally {
    struct ww_waits *waits;
    WW_VEC(struct candidate) candidates;
    struct ww_map numbers; /* by function: its index plus 1 */
    uint32_t samples;      /* that have any named function */
    uint32_t nameless;     /* the others, as in a stripped program */
    uint32_t masked;       /* of both, those that a spinlock put off */
    struct ww_map by_call; /* how many samples are in that system call */
    ww_name commonest_call;
    ww_stack stacks[MOST_SAMPLES];
    uint32_t visits[MOST_SAMPLES];
    size_t stack_count;
};

static void count_call(struct tally *tally, ww_name call)
{
    uint64_t count = ww_map_get(&tally->by_call, call) + 1;
    if (call && ww_map_put(&tally->by_call, call, count) &&
        count >= ww_map_get(&tally->by_call, tally->commonest_call))
        tally->commonest_call = call;
}

/* Samples go through the same few frames again and again, and comparing their names is slow. */
static bool is_librarys(struct ww_waits *waits, const struct ww_frame *frame)
{
    uint64_t key = (uint64_t)frame->function << 32 | frame->module;
    if (frame->flags & WW_FRAME_UNNAMED)
        return true;
    uint64_t kept = ww_map_get(&waits->library_frames, key);
    if (!kept) {
        kept = 1 + ww_is_library_frame(&waits->timeline->tables->names, frame);
        waits->failed |= !ww_map_put(&waits->library_frames, key, kept);
    }
    return kept > 1;
}

static void add_sample(struct tally *tally, ww_stack stack, uint32_t visit)
{
    tally->visits[tally->stack_count] = visit;
    tally->stacks[tally->stack_count++] = stack;
}

static ww_name innermost_function(const struct ww_stacks *stacks, ww_stack stack)
{
    return ww_stack_depth(stacks, stack) ? ww_stack_frame(stacks, stack, 0)->function : 0;
}

/* An unwind often fails in hand-written code, such as a hash's. A stack of that one frame takes its
 * callers from the other samples in that function, if all of those have the same caller. */
static void mend_cut_stacks(struct tally *tally)
{
    const struct ww_stacks *stacks = &tally->waits->timeline->tables->stacks;
    const uint64_t disputed = UINT64_MAX;
    struct ww_map whole = {0}; /* by its innermost function */
    for (size_t i = 0; i < tally->stack_count; i++) {
        ww_stack stack = tally->stacks[i];
        if (ww_stack_depth(stacks, stack) < 2 || !innermost_function(stacks, stack))
            continue;
        uint64_t known = ww_map_get(&whole, innermost_function(stacks, stack));
        bool differs =
            known && (known == disputed || ww_stack_frame(stacks, (ww_stack)known, 1)->function !=
                                               ww_stack_frame(stacks, stack, 1)->function);
        tally->waits->failed |=
            !ww_map_put(&whole, innermost_function(stacks, stack), differs ? disputed : stack);
    }
    for (size_t i = 0; i < tally->stack_count; i++) {
        uint64_t known = ww_stack_depth(stacks, tally->stacks[i]) == 1
                             ? ww_map_get(&whole, innermost_function(stacks, tally->stacks[i]))
                             : 0;
        tally->stacks[i] = known && known != disputed ? (ww_stack)known : tally->stacks[i];
    }
    ww_map_deinit(&whole);
}

static void count_sample(struct tally *tally, ww_stack stack, uint32_t visit)
{
    const struct ww_tables *tables = tally->waits->timeline->tables;
    size_t depth = ww_stack_depth(&tables->stacks, stack);
    size_t first = ww_read_stack(&tally->waits->stacks, stack).user_level;
    bool leaf = true;
    count_call(tally, ww_stack_call(&tables->stacks, stack));
    const char *innermost =
        first ? ww_names_text(&tables->names, ww_stack_frame(&tables->stacks, stack, 0)->function)
              : NULL;
    tally->masked += innermost && ww_ends_masked_spinlock(innermost);
    /* A kernel thread has no other frames than the kernel's. */
    for (size_t level = first < depth ? first : 0; level < depth; level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        if (is_librarys(tally->waits, frame))
            continue;
        uint64_t number = ww_map_get(&tally->numbers, frame->function);
        if (!number &&
            !(WW_VEC_PUSH(&tally->candidates, (struct candidate){.frame = frame}) &&
              ww_map_put(&tally->numbers, frame->function, number = tally->candidates.count)))
            return;
        struct candidate *candidate = &tally->candidates.items[number - 1];
        tally->samples += leaf;
        candidate->as_leaf += leaf;
        leaf = false;
        if (candidate->last == tally->samples)
            continue;
        candidate->returns += candidate->last && candidate->last + 1 < tally->samples &&
                              candidate->last_visit == visit;
        candidate->samples++;
        candidate->levels += level;
        candidate->last = tally->samples;
        candidate->last_visit = visit;
    }
    tally->nameless += leaf && depth;
}

static int standing_of(const struct ww_names *names, const struct candidate *candidate)
{
    return ww_is_runtime_frame(names, candidate->frame) ? 0 : ww_frame_standing(candidate->frame);
}

/* A function in the program's own language says more than the runtime below it. Otherwise the one
 * that is further in says more. */
static bool is_better(const struct ww_names *names, const struct candidate *a,
                      const struct candidate *b)
{
    if (standing_of(names, a) != standing_of(names, b))
        return standing_of(names, a) > standing_of(names, b);
    return a->levels * b->samples < b->levels * a->samples;
}

static ww_name caller_of(const struct ww_tables *tables, const struct candidate *chosen,
                         ww_stack stack)
{
    bool passed = false;
    for (size_t level = 0; level < ww_stack_depth(&tables->stacks, stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        if (passed && frame->function != chosen->frame->function &&
            !ww_is_runtime_frame(&tables->names, frame))
            return frame->function;
        passed |= frame->function == chosen->frame->function;
    }
    return 0;
}

static ww_name function_from_root(const struct ww_stacks *stacks, ww_stack stack, size_t level)
{
    size_t depth = ww_stack_depth(stacks, stack);
    return level < depth ? ww_stack_frame(stacks, stack, depth - 1 - level)->function : 0;
}

static bool passes_through(const struct ww_stacks *stacks, ww_stack stack, ww_name function)
{
    size_t level = ww_stack_depth(stacks, stack);
    while (level && ww_stack_frame(stacks, stack, level - 1)->function != function)
        level--;
    return level;
}

/* Of the samples in a function, one that goes from the root inwards as most of them do. */
static ww_stack heaviest_stack(struct tally *tally, ww_name function)
{
    const struct ww_stacks *stacks = &tally->waits->timeline->tables->stacks;
    size_t count = 0;
    for (size_t i = 0; i < tally->stack_count; i++)
        if (passes_through(stacks, tally->stacks[i], function))
            tally->stacks[count++] = tally->stacks[i];
    ww_name next = 1;
    for (size_t level = 0; next && count > 1; level++) {
        size_t lead = 0; /* Boyer and Moore's vote finds a majority, where there is one */
        for (size_t i = 0; i < count; i++) {
            ww_name own = function_from_root(stacks, tally->stacks[i], level);
            next = lead ? next : own;
            lead = own == next ? lead + 1 : lead - 1;
        }
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (function_from_root(stacks, tally->stacks[i], level) == next)
                tally->stacks[kept++] = tally->stacks[i];
        count = kept;
    }
    return count ? tally->stacks[0] : 0;
}

/* An interpreter makes every call through these, so they say nothing of what it did. */
static bool only_dispatches(const struct ww_names *names, const struct ww_frame *frame)
{
    static const char *const parts[] = {"Vectorcall", "PyObject_Call", "PyEval_Eval", "execute_ex",
                                        "vm_exec"};
    for (size_t i = 0; i < WW_LENGTH(parts); i++)
        if (strstr(ww_names_text(names, frame->function), parts[i]))
            return true;
    return false;
}

static struct ww_code choose(struct tally *tally)
{
    /* An unwind fails now and then, which looks like a return; one in this many samples may.
     * Generated code is walked by frame pointers, which skip the caller of any stub's prologue. */
    enum { FORGIVEN = 50, FORGIVEN_IF_GENERATED = 8 };
    enum { FEWEST_MASKED = 8 };
    enum { FEWEST_IN_CALL = 3 }; /* one or two samples land in the kernel by chance */
    const struct ww_tables *tables = tally->waits->timeline->tables;
    const struct candidate *best = NULL;
    const struct candidate *leaf = NULL;
    mend_cut_stacks(tally);
    for (size_t i = 0; i < tally->stack_count; i++)
        count_sample(tally, tally->stacks[i], tally->visits[i]);
    for (size_t i = 0; i < tally->candidates.count; i++) {
        const struct candidate *candidate = &tally->candidates.items[i];
        leaf = !leaf || candidate->as_leaf > leaf->as_leaf ? candidate : leaf;
        unsigned forgiven =
            candidate->frame->flags & WW_FRAME_JIT ? FORGIVEN_IF_GENERATED : FORGIVEN;
        if (candidate->samples * 3 < tally->samples * 2 ||
            candidate->returns > candidate->samples / forgiven)
            continue;
        if (!best || is_better(&tables->names, candidate, best))
            best = candidate;
    }
    struct ww_code code = {0};
    bool leaf_leads = leaf && leaf->as_leaf * 3 >= tally->samples;
    best = best ? best : leaf_leads ? leaf : NULL;
    if (best && tally->samples >= tally->nameless) {
        ww_stack stack = heaviest_stack(tally, best->frame->function);
        bool leaf_tells =
            leaf_leads && leaf != best && !only_dispatches(&tables->names, leaf->frame);
        code = (struct ww_code){best->frame->function, caller_of(tables, best, stack),
                                leaf_tells ? leaf->frame->function : 0, .stack = stack};
    }
    uint64_t in_call = ww_map_get(&tally->by_call, tally->commonest_call);
    if (in_call >= FEWEST_IN_CALL &&
        in_call * 3 >= (uint64_t)(tally->samples + tally->nameless) * 2)
        code.call = tally->commonest_call;
    code.is_at_spinlock = tally->masked >= FEWEST_MASKED &&
                          tally->masked * 3 >= (tally->samples + tally->nameless) * 2;
    ww_map_deinit(&tally->by_call);
    free(tally->candidates.items);
    ww_map_deinit(&tally->numbers);
    return code;
}

struct ww_code ww_charge_code(const struct ww_account *account, const struct ww_charge *charge)
{
    if (charge->cause != WW_CAUSE_RUNNING) {
        ww_stack stack = ww_wait_detail(ww_account_timeline(account), &charge->wait)->site.stack;
        return (struct ww_code){.function = ww_read_stack(&account->waits->stacks, stack).code,
                                .stack = stack};
    }
    struct tally tally = {.waits = account->waits};
    /* The other threads of a pool did the same work on their chains. */
    uint64_t signature = account->links.items[charge->link].signature;
    for (size_t i = 0; i <= (account->is_path ? 0 : WW_MIN(account->charges.count, MOST_POOLED));
         i++) {
        const struct ww_charge *alike = i ? &account->charges.items[i - 1] : charge;
        if (i && (alike == charge || alike->cause != WW_CAUSE_RUNNING ||
                  account->links.items[alike->link].signature != signature))
            continue;
        struct ww_index_range range = ww_charge_samples(account, alike);
        for (size_t at = range.first; at < range.after && tally.stack_count < MOST_SAMPLES; at++)
            add_sample(&tally, account->samples.items[at].stack, account->samples.items[at].visit);
    }
    return choose(&tally);
}

struct ww_code ww_thread_code(struct ww_waits *waits, size_t thread, struct ww_window window)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    struct tally tally = {.waits = waits};
    struct ww_index_range range = ww_track_samples(track, window);
    for (size_t i = range.first; i < WW_MIN(range.after, range.first + MOST_SAMPLES); i++)
        add_sample(&tally, track->extras->samples.items[i].stack, 0);
    return choose(&tally);
}

struct ww_code ww_holder_code(const struct ww_account *account, const struct ww_link *link)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (link == account->links.items || link->queue || link->is_handover ||
        !ww_is_for_kernel_lock(account->waits, &link->wait))
        return (struct ww_code){0};
    /* No thread leaves the kernel with one of its locks, so it lets go in the call that took it. */
    ww_stack stack = link->hold.release;
    struct ww_code code = {.function = ww_read_stack(&account->waits->stacks, stack).code,
                           .call = ww_stack_call(&timeline->tables->stacks, stack),
                           .stack = stack};
    if (code.function || code.call)
        return code;
    struct ww_window window = ww_wait_window(&link->wait);
    code = ww_thread_code(account->waits, link->thread, window);
    const struct ww_thread_track *track = ww_track_of(timeline, link->thread);
    struct ww_index_range range = ww_track_range(track, window);
    for (size_t back = 1; !code.call && back <= WW_MIN(range.after - range.first, MOST_LOOKED_BACK);
         back++)
        if (track->intervals.items[range.after - back].state == WW_BLOCKED)
            code.call = ww_site_call(&timeline->tables->stacks,
                                     &ww_track_detail(timeline, track, range.after - back)->site);
    return code;
}

static bool is_call(const struct ww_timeline *timeline, ww_name call, const char *word)
{
    return call && strstr(ww_timeline_text(timeline, call), word);
}

static const struct ww_wait_site *latest_block_in(const struct ww_account *account,
                                                  const struct ww_charge *charge, const char *call)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_thread_track *track = ww_track_of(timeline, charge->by);
    size_t after = WW_MIN(ww_track_find(track, charge->longest_start + charge->longest / 2) + 1,
                          track->intervals.count);
    for (size_t back = 1; back <= WW_MIN(after, MOST_LOOKED_BACK); back++) {
        const struct ww_wait_site *site = &ww_track_detail(timeline, track, after - back)->site;
        if (track->intervals.items[after - back].state == WW_BLOCKED &&
            is_call(timeline, ww_site_call(&timeline->tables->stacks, site), call))
            return site;
    }
    return NULL;
}

const struct ww_wait_site *ww_culprit_write(const struct ww_account *account,
                                            const struct ww_charge *charge)
{
    return latest_block_in(account, charge, "write");
}

/* A sample has the C library's function for its call, or the kernel's, where it has no number. */
static bool is_sample_of_call(struct ww_waits *waits, ww_stack stack, const char *call)
{
    const struct ww_tables *tables = waits->timeline->tables;
    size_t user_level = ww_read_stack(&waits->stacks, stack).user_level;
    for (size_t level = 0; level < WW_MIN(user_level + 1, ww_stack_depth(&tables->stacks, stack));
         level++)
        if (is_call(waits->timeline, ww_stack_frame(&tables->stacks, stack, level)->function, call))
            return true;
    return is_call(waits->timeline, ww_stack_call(&tables->stacks, stack), call);
}

/* Pages may have been dirtied, or a file system frozen, long before that holds anybody up. */
static struct ww_code latest_caller_of(const struct ww_account *account,
                                       const struct ww_charge *charge, const char *call)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_thread_track *track = ww_track_of(timeline, charge->by);
    const struct ww_wait_site *site = latest_block_in(account, charge, call);
    ww_stack stack = site ? site->stack : 0;
    struct ww_index_range range = ww_track_samples(
        track, (struct ww_window){timeline->window.start, charge->longest_start + charge->longest});
    for (size_t back = 1; !stack && back <= WW_MIN(range.after - range.first, MOST_LOOKED_BACK);
         back++) {
        ww_stack sampled = track->extras->samples.items[range.after - back].stack;
        stack = is_sample_of_call(account->waits, sampled, call) ? sampled : 0;
    }
    return (struct ww_code){.function = ww_read_stack(&account->waits->stacks, stack).code,
                            .stack = stack};
}

struct ww_code ww_culprit_code(const struct ww_account *account, const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_thread_track *track = ww_track_of(timeline, charge->by);
    if (ww_mechanism_of(account->waits, &charge->wait) == WW_MECHANISM_FROZEN_FS)
        return latest_caller_of(account, charge, "ioctl");
    struct ww_code writer =
        charge->byte_ns > 0 ? latest_caller_of(account, charge, "write") : (struct ww_code){0};
    if (writer.function)
        return writer;
    size_t index = ww_track_find(track, charge->longest_start + charge->longest / 2);
    if (index >= track->intervals.count)
        return (struct ww_code){0};
    ww_stack stack = ww_track_detail(timeline, track, index)->site.stack;
    ww_name code = ww_read_stack(&account->waits->stacks, stack).code;
    return code && track->intervals.items[index].state == WW_BLOCKED
               ? (struct ww_code){.function = code, .stack = stack}
               : ww_thread_code(account->waits, charge->by, account->window);
}
