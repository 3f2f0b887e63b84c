#include "report/view/tracks.h"

#include "report/view/image.h"

enum { WAKER_SHIFT = 3, CONTINUES_BLOCK = 0x08, HAS_DETAIL = 0x40, MERGED = 0x80 };

/* A thread's or a CPU's intervals, cut to a window. */
struct track {
    const struct ww_thread_track *thread; /* NULL for a CPU */
    const struct ww_cpu_track *cpu;
    struct ww_window window;
    struct ww_index_range range;
    bool is_thread;
};

/* The CPUs come first, and then the threads by index. */
static struct track track_at(const struct ww_timeline *timeline, size_t number,
                             struct ww_window window)
{
    if (number < timeline->cpus.count) {
        const struct ww_cpu_track *cpu = &timeline->cpus.items[number];
        return (struct track){NULL, cpu, window, ww_cpu_track_range(cpu, window), false};
    }
    const struct ww_thread_track *thread = &timeline->tracks.items[number - timeline->cpus.count];
    return (struct track){thread, NULL, window, ww_track_range(thread, window), true};
}

static inline struct ww_window extent_of(const struct track *track, size_t index)
{
    if (track->is_thread)
        return ww_track_within(track->thread, index, track->window);
    return ww_window_cut(track->window, track->cpu->intervals.items[index].start,
                         ww_cpu_track_end(track->cpu, index));
}

/* Intervals under the grain join their like until they reach it. Returns the index after them. */
static inline size_t block_end(const struct track *track, size_t first, int64_t grain)
{
    size_t index = first + 1;
    for (; grain && index < track->range.after; index++) {
        struct ww_window extent = extent_of(track, index);
        if (extent.start - extent_of(track, first).start >= grain ||
            ww_window_length(extent) >= grain)
            break;
    }
    return index;
}

size_t ww_count_intervals(const struct ww_timeline *timeline, struct ww_window window,
                          int64_t grain)
{
    size_t count = 0;
    for (size_t number = 0; number < timeline->cpus.count + timeline->tracks.count; number++) {
        struct track track = track_at(timeline, number, window);
        count += grain ? 0 : track.range.after - track.range.first;
        for (size_t index = track.range.first; grain && index < track.range.after; count++)
            index = block_end(&track, index, grain);
    }
    return count;
}

static inline void write_part(struct ww_out *out, int64_t ns, unsigned kind, uint64_t link)
{
    ww_out_varint(out, (uint64_t)ns);
    ww_out_char(out, (char)kind);
    ww_out_varint(out, link);
}

static void write_interval(struct ww_out *out, const struct track *track, size_t index)
{
    int64_t ns = ww_window_length(extent_of(track, index));
    if (!track->is_thread) {
        write_part(out, ns, track->cpu->intervals.items[index].state,
                   track->cpu->intervals.items[index].thread);
        return;
    }
    const struct ww_track_interval *interval = &track->thread->intervals.items[index];
    uint32_t detail = ww_track_detail_index(track->thread, index);
    uint64_t link = 0;
    if (ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES))
        link = interval->cpu == WW_TRACK_NO_CPU ? 0 : interval->cpu + 1U;
    else if (interval->waker_kind == WW_WAKER_THREAD)
        link = interval->waker * 2ULL + interval->inferred;
    write_part(out, ns,
               interval->state | interval->waker_kind << WAKER_SHIFT | (detail ? HAS_DETAIL : 0),
               link);
    if (detail)
        ww_out_varint(out, detail);
}

/* A block keeps the time of each state, so that sums over it stay exact. */
static void write_block(struct ww_out *out, const struct track *track, struct ww_index_range block)
{
    int64_t ns[WW_STATE_COUNT] = {0};
    int64_t longest_run = 0;
    uint32_t runner = 0;
    for (size_t i = block.first; i < block.after; i++) {
        int64_t length = ww_window_length(extent_of(track, i));
        unsigned state = track->is_thread ? track->thread->intervals.items[i].state
                                          : track->cpu->intervals.items[i].state;
        ns[state] += length;
        if (!track->is_thread && state == WW_CPU_RUN && length > longest_run) {
            longest_run = length;
            runner = track->cpu->intervals.items[i].thread;
        }
    }
    unsigned flags = MERGED;
    for (unsigned state = 0; state < WW_STATE_COUNT; state++) {
        if (!ns[state])
            continue;
        write_part(out, ns[state], state | flags, runner);
        flags |= CONTINUES_BLOCK;
    }
}

void ww_write_tracks(struct ww_out *out, const struct ww_timeline *timeline, int64_t grain)
{
    for (size_t number = 0; number < timeline->cpus.count + timeline->tracks.count; number++) {
        struct track track = track_at(timeline, number, timeline->window);
        struct ww_index_range range = track.range;
        ww_out_varint(out,
                      range.first < range.after
                          ? (uint64_t)(extent_of(&track, range.first).start - track.window.start)
                          : 0);
        for (size_t index = range.first, after; index < range.after; index = after) {
            after = block_end(&track, index, grain);
            if (after == index + 1)
                write_interval(out, &track, index);
            else
                write_block(out, &track, (struct ww_index_range){index, after});
        }
        ww_out_varint(out, 0);
    }
}
