#include "trace/sampled_spins.h"

#include "explain/role/mechanism_functions.h"
#include "trace/track_loader.h"

#include <stdio.h>

/* Every busy machine spins now and then, and one sample may stand for 50 ms. So they count only
 * where this many of a thread's successive samples are in a spin. */
enum { LEAST_SPINNING = 8, AMONG = 16 };

struct search {
    struct ww_timeline_loader *loader;
    WW_VEC(uint32_t) details; /* by stack: that of its spin or 0, plus 1 */
    WW_VEC(struct ww_stretch) found;
    bool failed;
};

/* NULL past the kernel's frames. */
static const char *kernel_function(const struct ww_tables *tables, ww_stack stack, size_t level)
{
    const struct ww_frame *frame = level < ww_stack_depth(&tables->stacks, stack)
                                       ? ww_stack_frame(&tables->stacks, stack, level)
                                       : NULL;
    return frame && frame->flags & WW_FRAME_KERNEL ? ww_names_text(&tables->names, frame->function)
                                                   : NULL;
}

/* The lock that a stack spins for, as an object's id; or 0. */
static uint32_t lock_of(struct ww_tables *tables, ww_stack stack)
{
    enum { REACH = 4 }; /* a guest's spin calls its hypervisor */
    const char *function;
    size_t level = 0;
    enum ww_spin spin = WW_NO_SPIN;
    for (; !spin && level < REACH && (function = kernel_function(tables, stack, level)); level++)
        spin = ww_spin_in(function);
    if (!spin)
        return 0;
    const char *taker = NULL;
    struct ww_mechanism_reading reading = {.mechanism = WW_MECHANISM_KERNEL_LOCK};
    for (; !taker && (function = kernel_function(tables, stack, level)); level++)
        taker = ww_is_part_of_locking(function) ? NULL : function;
    if (taker && spin == WW_SPINS_FOR_OWNER)
        ww_read_mechanism(&reading, taker, strlen(taker));
    char detail[128] = "";
    if (reading.mechanism == WW_MECHANISM_KERNEL_LOCK)
        snprintf(detail, sizeof detail, "%s%s%.*s",
                 spin == WW_SPINS_FOR_OWNER ? "a mutex or rwsem" : "a spinlock",
                 taker ? " taken in " : "", taker ? (int)strcspn(taker, ".") : 0,
                 taker ? taker : "");
    return ww_objects_add(
        &tables->objects,
        (struct ww_object){.kind = WW_OBJECT_MECHANISM,
                           .identity = reading.mechanism,
                           .local = *detail ? ww_names_add_string(&tables->names, detail) : 0});
}

/* The detail of the spin that a sample shows, or 0. */
static uint32_t spin_at(struct search *search, const struct ww_thread_track *track, size_t index)
{
    struct ww_tables *tables = search->loader->timeline->tables;
    struct ww_sample sample = track->extras->samples.items[index];
    uint32_t *kept = WW_VEC_AT(&search->details, sample.stack);
    ww_pager_note(track->pager, WW_PAGER_STEP);
    if (kept && !*kept) {
        struct ww_wait_detail detail = {
            .site = {.call = ww_stack_call(&tables->stacks, sample.stack),
                     .stack = sample.stack,
                     .object = lock_of(tables, sample.stack)}};
        *kept = 1 + (detail.site.object ? ww_store_detail(search->loader, &detail) : 0);
    }
    search->failed |= !kept;
    if (!kept || *kept == 1)
        return 0;
    struct ww_index_range recorded =
        ww_track_stretches(track, (struct ww_window){sample.time - 1, sample.time + 1});
    return recorded.first == recorded.after ? *kept - 1 : 0;
}

static int by_length(const void *left, const void *right)
{
    return WW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median time between these samples, which a dropped one does not change. */
static int64_t usual_gap(const struct ww_sample *samples, size_t count)
{
    int64_t gaps[AMONG];
    for (size_t i = 1; i < count; i++)
        gaps[i - 1] = samples[i].time - samples[i - 1].time;
    qsort(gaps, count - 1, sizeof *gaps, by_length);
    return gaps[(count - 1) / 2];
}

/* A sample stands for the time since the one before, as far as the thread kept its CPU. */
static void add_spin(struct search *search, const struct ww_thread_track *track, size_t index,
                     int64_t gap)
{
    const struct ww_sample *samples = track->extras->samples.items;
    struct ww_stretch spin = {.start = samples[index].time - gap,
                              .end = WW_MIN(samples[index].time, track->end),
                              .detail = spin_at(search, track, index),
                              .inferred = true};
    if (index && samples[index - 1].time > spin.start - gap / 2)
        spin.start = samples[index - 1].time;
    int64_t since = spin.end;
    for (size_t at = ww_track_find(track, spin.end - 1) + 1;
         at-- && since > spin.start &&
         ww_state_in(track->intervals.items[at].state, WW_ON_CPU_STATES);)
        since = track->intervals.items[at].start;
    spin.start = WW_MAX(spin.start, since);
    struct ww_index_range recorded =
        ww_track_stretches(track, (struct ww_window){spin.start, spin.end});
    if (recorded.first < recorded.after)
        spin.start = track->extras->stretches.items[recorded.after - 1].end;
    if (spin.start >= spin.end)
        return;
    const struct ww_wait_detail *details = search->loader->timeline->details.items;
    if (search->found.count) {
        struct ww_stretch last = search->found.items[search->found.count - 1];
        spin.continues = last.end == spin.start &&
                         details[last.detail].site.object == details[spin.detail].site.object;
    }
    search->failed |= !WW_VEC_PUSH(&search->found, spin);
}

static void search_track(struct search *search, const struct ww_thread_track *track)
{
    size_t spinning[LEAST_SPINNING]; /* the latest such samples, as a ring */
    size_t count = 0;
    size_t added = 0;
    for (size_t i = 0; i < track->extras->samples.count; i++) {
        if (!spin_at(search, track, i))
            continue;
        spinning[count++ % LEAST_SPINNING] = i;
        if (count < LEAST_SPINNING || i - spinning[count % LEAST_SPINNING] >= AMONG)
            continue;
        size_t first = spinning[count % LEAST_SPINNING];
        int64_t gap = usual_gap(&track->extras->samples.items[first], i - first + 1);
        for (added = WW_MAX(added, count - LEAST_SPINNING); added < count; added++)
            add_spin(search, track, spinning[added % LEAST_SPINNING], gap);
    }
}

static int by_start(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_stretch *)left)->start,
                      ((const struct ww_stretch *)right)->start);
}

bool ww_infer_spins(struct ww_timeline_loader *loader)
{
    struct search search = {.loader = loader};
    for (size_t i = 1; i < loader->timeline->tracks.count && !search.failed; i++) {
        const struct ww_thread_track *track = &loader->timeline->tracks.items[i];
        search.found.count = 0;
        if (track->extras && track->intervals.count)
            search_track(&search, track);
        if (!search.found.count)
            continue;
        for (size_t at = 0; at < search.found.count; at++)
            search.failed |= !WW_VEC_PUSH(&track->extras->stretches, search.found.items[at]);
        WW_VEC_SORT(&track->extras->stretches, by_start);
    }
    free(search.details.items);
    free(search.found.items);
    return !search.failed;
}
