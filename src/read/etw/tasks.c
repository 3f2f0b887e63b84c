/* The records of processes, threads and loaded images.
 *
 * A rundown lists what exists, at either end of a session and often seconds away from the events.
 * So a listing is kept by the prescan, and then applies from the start if it is of a task that was
 * never seen to start. */
#include "read/etw/etw.h"

#include "base/text.h"

#define PROCESS_KEY(pid) ((uint64_t)1 << 32 | (uint32_t)(pid))

ww_name ww_etw_wide_text(struct ww_etw *etw, struct ww_cursor *rest, uint32_t after)
{
    char text[1024];
    size_t used = 0;
    for (uint32_t unit; ww_cursor_left(rest) >= 2 && (unit = ww_cursor_u16(rest));) {
        uint32_t low = ww_cursor_left(rest) >= 2 ? ww_load16(rest->at, false) : 0;
        if (unit >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10)
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (ww_cursor_u16(rest) & 0x3ff));
        else if (unit >> 11 == 0xd800 >> 11)
            unit = WW_REPLACEMENT_CHARACTER;
        if (unit == after)
            used = 0;
        else if (used + 4 <= sizeof text)
            used += ww_text_encode(text + used, unit);
    }
    return ww_names_add(etw->source->names, text, used);
}

static void skip_user(struct ww_cursor *rest, size_t pointer_size)
{
    struct ww_cursor whole = *rest;
    ww_cursor_take(&whole, 2 * pointer_size);
    const uint8_t *sid = ww_cursor_take(&whole, 8);
    if (sid && sid[0] == 1 && sid[1] <= 15 && memcmp(sid + 2, "\0\0\0\0", 5) == 0) {
        ww_cursor_take(&whole, 4 * (uint64_t)sid[1]);
        *rest = whole;
    } else {
        rest->failed |= ww_cursor_u32(rest) != 0;
    }
}

static bool read_process(struct ww_etw *etw, const struct ww_etw_record *record,
                         struct ww_event *event)
{
    struct ww_cursor rest = record->payload;
    ww_event_reset(event, WW_EVENT_PROCESS_NAME, record->time, WW_NO_CPU);
    ww_cursor_take(&rest, record->pointer_size);
    int32_t pid = (int32_t)ww_cursor_u32(&rest);
    ww_cursor_take(&rest, 12 + (record->version >= 3 ? record->pointer_size : 0) +
                              (record->version >= 4 ? 4 : 0));
    skip_user(&rest, record->pointer_size);
    ww_event_set_task(event, WW_NONE, pid,
                      ww_names_add_string(etw->source->names, ww_cursor_string(&rest)));
    etw->damaged += rest.failed;
    return !rest.failed && pid > 0;
}

struct thread {
    struct ww_event describe, traits;
    uint64_t entry;
};

static bool read_thread(struct ww_etw *etw, const struct ww_etw_record *record,
                        struct thread *thread)
{
    struct ww_cursor rest = record->payload;
    size_t size = record->pointer_size;
    uint32_t ids[2];
    ids[record->version == 0] = ww_cursor_u32(&rest);
    ids[record->version != 0] = ww_cursor_u32(&rest);
    *thread = (struct thread){ww_event_at(WW_EVENT_DESCRIBE, record->time, WW_NO_CPU),
                              ww_event_at(WW_EVENT_TRAITS, record->time, WW_NO_CPU), 0};
    ww_event_set_task(&thread->describe, ids[1], (int32_t)ids[0], 0);
    thread->traits.traits.tid = ids[1];
    etw->damaged += rest.failed;
    if (rest.failed || !ids[1])
        return false;
    if (record->hook != WW_ETW_THREAD_NAME) {
        struct ww_traits *traits = &thread->traits.traits.values;
        ww_cursor_take(&rest, 4 * size);
        uint64_t fifth = ww_cursor_word(&rest, size);
        thread->entry = ww_cursor_word(&rest, size);
        ww_cursor_take(&rest, size + 4);
        const uint8_t *priorities = record->version >= 3 ? ww_cursor_take(&rest, 4) : NULL;
        if (!priorities)
            return true;
        *traits = (struct ww_traits){fifth, 0, priorities[0], priorities[1], priorities[2], true};
    }
    thread->describe.task.name = ww_etw_wide_text(etw, &rest, 0);
    return true;
}

static void prescan_image(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_cursor rest = record->payload;
    size_t size = record->pointer_size;
    /* What was unloaded, or is listed, may have been there from the start. */
    struct ww_mapping image = {.time = (record->hook & 0xff) == 10 ? record->time : 0};
    image.start = ww_cursor_word(&rest, size);
    image.size = ww_cursor_word(&rest, record->version ? size : 4);
    image.pid = record->version ? (int32_t)ww_cursor_u32(&rest) : 0;
    ww_cursor_take(&rest, record->version >= 2 ? 28 + size : 0);
    ww_name name = rest.failed ? 0 : ww_etw_wide_text(etw, &rest, '\\');
    /* A slash would make it a path on this machine. */
    if (!name || strchr(ww_names_text(etw->source->names, name), '/'))
        return;
    image.binary = ww_spaces_binary(&etw->images, name, (struct ww_build_id){0}, 0);
    ww_etw_check(etw, image.binary && ww_spaces_add(&etw->images, image));
}

static void note_start(struct ww_etw *etw, uint64_t key, int64_t time)
{
    uint64_t first = ww_map_get(&etw->first_starts, key);
    if (!first || (uint64_t)time + 1 < first)
        ww_etw_check(etw, ww_map_put(&etw->first_starts, key, (uint64_t)time + 1));
}

void ww_etw_prescan_task(struct ww_etw *etw, const struct ww_etw_record *record)
{
    unsigned life = record->hook & 0xff;
    unsigned group = record->hook - life;
    struct ww_event process;
    struct thread thread;
    if (group == WW_ETW_IMAGE || record->hook == WW_ETW_IMAGE_LOAD) {
        prescan_image(etw, record);
        return;
    }
    if (life == WW_ETW_START || life == WW_ETW_END)
        etw->latest = WW_MAX(etw->latest, record->time);
    if (group == WW_ETW_PROCESS && read_process(etw, record, &process)) {
        if (life == WW_ETW_START)
            note_start(etw, PROCESS_KEY(process.task.pid), record->time);
        else
            ww_etw_check(etw, WW_VEC_PUSH(&etw->listings, process));
    } else if (group == WW_ETW_THREAD && read_thread(etw, record, &thread)) {
        ww_etw_check(etw, ww_map_put(&etw->threads, (uint64_t)thread.describe.task.tid, 1));
        if (life == WW_ETW_START)
            note_start(etw, (uint64_t)thread.describe.task.tid, record->time);
        if (life == WW_ETW_START || record->hook == WW_ETW_THREAD_NAME)
            return;
        /* The address can be named only once all images are known. */
        thread.traits.pid = thread.describe.task.pid;
        thread.traits.traits.values.entry = (ww_name)etw->entry_addresses.count;
        ww_etw_check(etw, WW_VEC_PUSH(&etw->listings, thread.describe) &&
                              WW_VEC_PUSH(&etw->entry_addresses, thread.entry) &&
                              WW_VEC_PUSH(&etw->listings, thread.traits));
    }
}

static ww_name name_entry(struct ww_etw *etw, const struct ww_event *traits, int32_t pid,
                          uint64_t address)
{
    return address ? ww_etw_frame(etw, pid, traits->time, address) : 0;
}

void ww_etw_add_listings(struct ww_etw *etw)
{
    for (size_t i = 0; i < etw->listings.count; i++) {
        struct ww_event event = etw->listings.items[i];
        uint64_t key = event.kind == WW_EVENT_PROCESS_NAME ? PROCESS_KEY(event.task.pid)
                       : event.kind == WW_EVENT_TRAITS     ? (uint64_t)event.traits.tid
                                                           : (uint64_t)event.task.tid;
        uint64_t started = ww_map_get(&etw->first_starts, key);
        if (event.kind == WW_EVENT_TRAITS)
            event.traits.values.entry = name_entry(
                etw, &event, event.pid, etw->entry_addresses.items[event.traits.values.entry]);
        event.pid = WW_NONE;
        event.time = started && (uint64_t)event.time + 1 > started ? WW_MIN(event.time, etw->latest)
                                                                   : WW_TIMELESS;
        ww_stream_add(etw->source->stream, &event);
    }
}

void ww_etw_add_task(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_stream *stream = etw->source->stream;
    struct ww_event process;
    struct thread thread;
    bool starts = (record->hook & 0xff) == WW_ETW_START;
    if (record->hook == WW_ETW_PROCESS + WW_ETW_START ||
        record->hook == WW_ETW_PROCESS + WW_ETW_END) {
        if (!read_process(etw, record, &process))
            return;
        process.kind = starts ? WW_EVENT_PROCESS_START : WW_EVENT_PROCESS_NAME;
        process.flags = starts ? 0 : WW_PROCESS_OVER;
        ww_stream_add(stream, &process);
        return;
    }
    bool ends = record->hook == WW_ETW_THREAD + WW_ETW_END;
    starts = record->hook == WW_ETW_THREAD + WW_ETW_START;
    if (!(starts || ends || record->hook == WW_ETW_THREAD_NAME) ||
        !read_thread(etw, record, &thread))
        return;
    if (starts) {
        thread.describe.kind = WW_EVENT_FORK;
        thread.describe.tid =
            record->tid == thread.describe.task.tid || !record->tid ? WW_NONE : record->tid;
        thread.traits.traits.values.entry =
            name_entry(etw, &thread.traits, thread.describe.task.pid, thread.entry);
    } else if (ends) { /* its last switch follows this record */
        thread.describe.kind = etw->switches ? WW_EVENT_EXITING : WW_EVENT_GONE;
    }
    ww_stream_add(stream, &thread.describe);
    if (starts)
        ww_stream_add(stream, &thread.traits);
}
