/* The intervals of every CPU and thread, packed for the page. */
#include "report/view/view.h"

enum { MERGED = 0x80, HAS_PLACE = 0x40 };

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

/* A thread's stays or a CPU's turns, cut to the window. */
struct track {
    const struct ww_lifeline *line;
    const struct ww_cpu_line *cpu;
    struct ww_window window;
    size_t count;
};

static inline struct ww_window extent_of(const struct track *track, size_t place)
{
    int64_t start =
        track->line ? track->line->stays.items[place].start : track->cpu->turns.items[place].start;
    int64_t end = track->line ? ww_stay_end(track->line, place) : ww_turn_end(track->cpu, place);
    start = WW_MAX(start, track->window.start);
    return (struct ww_window){start, WW_MAX(WW_MIN(end, track->window.end), start)};
}

static struct track track_at(const struct ww_view *view, size_t number)
{
    const struct ww_timeline *timeline = &view->timeline;
    if (number < timeline->cpus.count)
        return (struct track){NULL, &timeline->cpus.items[number], timeline->window,
                              timeline->cpus.items[number].turns.count};
    const struct ww_lifeline *line =
        &timeline->lines.items[view->threads.items[number - timeline->cpus.count]];
    return (struct track){line, NULL, timeline->window, line->stays.count};
}

/* Intervals under the grain join their like until they reach it. Returns the place after them, and
 * sets the longest, which stands for all. */
static inline size_t merge_from(const struct track *track, size_t first, int64_t grain,
                                size_t *longest)
{
    int64_t start = extent_of(track, first).start;
    int64_t most = 0;
    size_t place = *longest = first;
    for (; place < track->count; place++) {
        struct ww_window extent = extent_of(track, place);
        if (place > first && (extent.start - start >= grain || extent.end - extent.start >= grain))
            break;
        *longest = extent.end - extent.start > most ? place : *longest;
        most = WW_MAX(most, extent.end - extent.start);
    }
    return place;
}

static size_t count_merged(const struct track *track, int64_t grain)
{
    size_t count = 0;
    for (size_t place = 0, longest; grain && place < track->count; count++)
        place = merge_from(track, place, grain, &longest);
    return grain ? count : track->count;
}

void ww_view_choose_grain(struct ww_view *view, size_t most)
{
    for (view->grain = 0; view->grain < WW_MAX_SPAN;
         view->grain = view->grain ? view->grain * 2 : 1000) {
        size_t count = 0;
        size_t tracks = view->timeline.cpus.count + view->threads.count;
        for (size_t number = 0; number < tracks; number++) {
            struct track track = track_at(view, number);
            count += count_merged(&track, view->grain);
        }
        if (count <= most + 3 * tracks)
            return;
    }
}

/* Its place among the texts, plus 1; 0 for none, and without memory. */
static uint64_t text_place(struct ww_view *view, ww_name name)
{
    uint64_t place = name ? ww_map_get(&view->text_places, name) : 0;
    if (name && !place && WW_VEC_PUSH(&view->texts, name))
        ww_map_put(&view->text_places, name, place = view->texts.count);
    return place;
}

static void put_stay(struct ww_view *view, const struct ww_lifeline *line, size_t place,
                     unsigned merged)
{
    const struct ww_stay *stay = &line->stays.items[place];
    struct ww_whereabouts where = ww_stay_whereabouts(line, place);
    bool has_place = where.reason || where.stack;
    view->data.plain[view->data.plain_size++] =
        (uint8_t)(stay->state | stay->waker_kind << 3 | (has_place ? HAS_PLACE : 0) | merged);
    if (ww_state_in(stay->state, WW_ON_CPU_STATES | WW_QUEUED_STATES))
        put(&view->data, stay->cpu == WW_LINE_NO_CPU ? 0 : stay->cpu + 1U);
    else if (stay->waker_kind == WW_WAKER_THREAD)
        put(&view->data, ww_view_place(view, stay->waker) * 2ULL + stay->inferred);
    if (has_place) {
        put(&view->data, text_place(view, where.reason));
        put(&view->data, text_place(view, where.stack));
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
    for (size_t number = 0; number < view->timeline.cpus.count + view->threads.count; number++) {
        struct track track = track_at(view, number);
        put(data, count_merged(&track, view->grain));
        put(data, track.count ? (uint64_t)(extent_of(&track, 0).start - track.window.start) : 0);
        for (size_t place = 0, next, longest; place < track.count; place = next) {
            next = merge_from(&track, place, view->grain, &longest);
            unsigned merged = next > place + 1 ? MERGED : 0;
            /* A length has at most 8 bytes, which leaves room for the byte that follows. */
            put(data, (uint64_t)(extent_of(&track, next - 1).end - extent_of(&track, place).start));
            if (track.line) {
                put_stay(view, track.line, longest, merged);
            } else {
                data->plain[data->plain_size++] =
                    (uint8_t)(track.cpu->turns.items[longest].state | merged);
                put(data, ww_view_place(view, track.cpu->turns.items[longest].thread));
            }
        }
    }
    pack(data, Z_FINISH);
    deflateEnd(&data->packer);
    return NULL;
}
