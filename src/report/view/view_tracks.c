/* The intervals of every CPU and thread, packed for the page. */
#include "report/view/view.h"

enum { MERGED = 0x80, HAS_SITE = 0x40 };

static void write_base64(struct ww_out *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = (uint32_t)(bytes[at] << 16 | (at + 1 < size ? bytes[at + 1] << 8 : 0) |
                                   (at + 2 < size ? bytes[at + 2] : 0));
        char *to = ww_out_room(out, 4);
        for (size_t i = 0; i < 4; i++)
            to[i] = (char)(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=');
        ww_out_advance(out, to + 4);
    }
}

/* Only the last piece is no multiple of three bytes, so the pieces join into one base64 text. */
static void pack(struct ww_page_data *data, int flush)
{
    z_stream *packer = &data->packer;
    packer->next_in = data->plain;
    packer->avail_in = (uInt)data->plain_size;
    data->plain_size = 0;
    for (int status = Z_OK; status == Z_OK && (packer->avail_in || flush == Z_FINISH);) {
        status = deflate(packer, flush);
        if (packer->avail_out && status != Z_STREAM_END)
            continue;
        write_base64(data->out, data->packed, sizeof data->packed - packer->avail_out);
        packer->next_out = data->packed;
        packer->avail_out = sizeof data->packed;
    }
}

static inline void put(struct ww_page_data *data, uint64_t number)
{
    if (data->plain_size > sizeof data->plain - 10)
        pack(data, Z_NO_FLUSH);
    for (; number >= 0x80; number >>= 7)
        data->plain[data->plain_size++] = (uint8_t)(number | 0x80);
    data->plain[data->plain_size++] = (uint8_t)number;
}

/* A thread's or a CPU's intervals, cut to the window. */
struct track {
    const struct ww_thread_track *line;
    const struct ww_cpu_track *cpu;
    struct ww_window window;
    struct ww_index_range range;
    size_t count;
};

static inline struct ww_window extent_of(const struct track *track, size_t index)
{
    index += track->range.first;
    if (track->line)
        return ww_track_within(track->line, index, track->window);
    return ww_window_cut(track->window, track->cpu->intervals.items[index].start,
                         ww_cpu_track_end(track->cpu, index));
}

static struct track track_at(const struct ww_view *view, size_t number)
{
    const struct ww_timeline *timeline = &view->explainer.timeline;
    struct track track = {.window = timeline->window};
    if (number < timeline->cpus.count)
        track.range = ww_cpu_track_range(track.cpu = &timeline->cpus.items[number], track.window);
    else
        track.range = ww_track_range(
            track.line =
                &timeline->tracks.items[view->threads.items[number - timeline->cpus.count]],
            track.window);
    track.count = track.range.after - track.range.first;
    return track;
}

/* Intervals under the grain join their like until they reach it. Returns the index after them, and
 * sets the longest, which stands for all. */
static inline size_t merge_from(const struct track *track, size_t first, int64_t grain,
                                size_t *longest)
{
    int64_t start = extent_of(track, first).start;
    int64_t most = 0;
    size_t index = *longest = first;
    for (; index < track->count; index++) {
        struct ww_window extent = extent_of(track, index);
        if (index > first && (extent.start - start >= grain || extent.end - extent.start >= grain))
            break;
        *longest = extent.end - extent.start > most ? index : *longest;
        most = WW_MAX(most, extent.end - extent.start);
    }
    return index;
}

static size_t count_merged(const struct track *track, int64_t grain)
{
    size_t count = 0;
    for (size_t index = 0, longest; grain && index < track->count; count++)
        index = merge_from(track, index, grain, &longest);
    return grain ? count : track->count;
}

void ww_view_choose_grain(struct ww_view *view, size_t most)
{
    for (view->grain = 0; view->grain < WW_MAX_SPAN;
         view->grain = view->grain ? view->grain * 2 : 1000) {
        size_t count = 0;
        size_t tracks = view->explainer.timeline.cpus.count + view->threads.count;
        for (size_t number = 0; number < tracks; number++) {
            struct track track = track_at(view, number);
            count += count_merged(&track, view->grain);
        }
        if (count <= most + 3 * tracks)
            return;
    }
}

/* Its index among the texts, plus 1; 0 for none, and without memory. */
static uint64_t text_index(struct ww_view *view, const char *text)
{
    uint64_t index = text ? ww_map_get(&view->text_indices, (uintptr_t)text) : 0;
    if (text && !index && WW_VEC_PUSH(&view->texts, text))
        ww_map_put(&view->text_indices, (uintptr_t)text, index = view->texts.count);
    return index;
}

static void put_interval(struct ww_view *view, const struct ww_thread_track *line, size_t index,
                         unsigned merged)
{
    const struct ww_track_interval *interval = &line->intervals.items[index];
    struct ww_wait_site where = ww_track_detail(&view->explainer.timeline, line, index)->site;
    bool has_site = where.reason || where.stack;
    view->data.plain[view->data.plain_size++] =
        (uint8_t)(interval->state | interval->waker_kind << 3 | (has_site ? HAS_SITE : 0) | merged);
    if (ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES))
        put(&view->data, interval->cpu == WW_TRACK_NO_CPU ? 0 : interval->cpu + 1U);
    else if (interval->waker_kind == WW_WAKER_THREAD)
        put(&view->data, ww_view_number(view, interval->waker) * 2ULL + interval->inferred);
    if (has_site) {
        put(&view->data, text_index(view, ww_trace_text(view->job->trace, where.reason)));
        put(&view->data,
            text_index(view, ww_stack_text(&view->job->trace->tables.stacks, where.stack)));
    }
}

struct ww_error *ww_view_write_tracks(struct ww_view *view)
{
    struct ww_page_data *data = &view->data;
    data->out = view->job->out;
    data->packer.next_out = data->packed;
    data->packer.avail_out = sizeof data->packed;
    if (deflateInit(&data->packer, 2) != Z_OK)
        return ww_error_no_memory();
    for (size_t number = 0; number < view->explainer.timeline.cpus.count + view->threads.count;
         number++) {
        struct track track = track_at(view, number);
        put(data, count_merged(&track, view->grain));
        put(data, track.count ? (uint64_t)(extent_of(&track, 0).start - track.window.start) : 0);
        for (size_t index = 0, next, longest; index < track.count; index = next) {
            next = merge_from(&track, index, view->grain, &longest);
            longest += track.range.first;
            unsigned merged = next > index + 1 ? MERGED : 0;
            /* A length has at most 8 bytes, which leaves room for the byte that follows. */
            put(data, (uint64_t)(extent_of(&track, next - 1).end - extent_of(&track, index).start));
            if (track.line) {
                put_interval(view, track.line, longest, merged);
            } else {
                data->plain[data->plain_size++] =
                    (uint8_t)(track.cpu->intervals.items[longest].state | merged);
                put(data, ww_view_number(view, track.cpu->intervals.items[longest].thread));
            }
        }
    }
    pack(data, Z_FINISH);
    deflateEnd(&data->packer);
    return NULL;
}
