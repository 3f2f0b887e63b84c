/* Stacks, as module+offset. Each is a record of its own after the event that it belongs to, whole
 * or as keys that are defined later still. */
#include "read/etw/etw.h"

#include <inttypes.h>

enum { STACK_ROOM = 32 << 10, FRAME_ROOM = 512 };

ww_name ww_etw_frame(struct ww_etw *etw, int32_t pid, int64_t time, uint64_t address)
{
    struct ww_spaces *images = &etw->images;
    ww_name frame =
        ww_spaces_frame(images, ww_spaces_view(images, pid, time), address, false).function;
    if (!frame) /* the kernel's modules have the pid 0 */
        frame = ww_spaces_frame(images, ww_spaces_view(images, 0, time), address, false).function;
    if (frame)
        return frame;
    char text[32];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return ww_names_add_string(etw->source->names, text);
}

/* Appends to the keys' addresses, and returns how many. */
static size_t read_addresses(struct ww_etw *etw, struct ww_cursor rest, size_t size)
{
    size_t count = 0;
    for (; !rest.failed && ww_cursor_left(&rest) >= size && count < WW_MAX_STACK_FRAMES; count++)
        if (!WW_VEC_PUSH(&etw->key_addresses, ww_cursor_word(&rest, size)))
            break;
    return count;
}

void ww_etw_prescan_key(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_cursor rest = record->payload;
    struct ww_etw_key key = {ww_cursor_word(&rest, record->pointer_size), record->time,
                             etw->key_addresses.count, 0};
    key.count = read_addresses(etw, rest, record->pointer_size);
    ww_etw_check(etw, WW_VEC_PUSH(&etw->keys, key));
}

static int by_key_and_time(const void *left, const void *right)
{
    const struct ww_etw_key *a = left;
    const struct ww_etw_key *b = right;
    return a->key != b->key ? WW_COMPARE(a->key, b->key) : WW_COMPARE(a->time, b->time);
}

void ww_etw_sort_keys(struct ww_etw *etw)
{
    WW_VEC_SORT(&etw->keys, by_key_and_time);
}

bool ww_etw_wants_marks(const struct ww_etw *etw)
{
    return etw->source->options->stacks && etw->switches &&
           (etw->source->facts->recorded & WW_RECORDED_STACKS);
}

/* Appends frames to the mark's stack: the user's part comes after the kernel's. */
static void extend(struct ww_etw *etw, struct ww_etw_mark *mark, int32_t pid,
                   struct ww_etw_key part)
{
    struct ww_names *names = etw->source->names;
    const uint64_t *addresses = etw->key_addresses.items + part.first;
    uint64_t hash = ww_hash_add(ww_hash_add(ww_hash_bytes(addresses, part.count * 8), mark->stack),
                                ww_spaces_view(&etw->images, pid, mark->time));
    ww_stack stack = (ww_stack)ww_map_get(&etw->stack_names, hash);
    if (!stack) {
        struct ww_stacks *stacks = etw->source->stacks;
        struct ww_frame frames[WW_MAX_STACK_FRAMES];
        size_t depth = 0;
        for (; depth < ww_stack_depth(stacks, mark->stack); depth++)
            frames[depth] = *ww_stack_frame(stacks, mark->stack, depth);
        for (size_t i = 0; i < part.count && depth < WW_LENGTH(frames); i++) {
            ww_name name = ww_etw_frame(etw, pid, mark->time, addresses[i]);
            frames[depth++] = (struct ww_frame){
                .function = name ? name : ww_names_add_string(names, "?"),
                .flags = WW_FRAME_UNNAMED | (addresses[i] >> 63 ? WW_FRAME_KERNEL : 0)};
        }
        if ((stack = ww_stacks_add(stacks, frames, depth)))
            ww_etw_check(etw, ww_map_put(&etw->stack_names, hash, stack));
    }
    mark->stack = stack;
}

static void take_stack(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_cursor rest = record->payload;
    uint64_t ticks = ww_cursor_u64(&rest);
    int32_t pid = (int32_t)ww_cursor_u32(&rest);
    int64_t tid = ww_cursor_u32(&rest);
    size_t index = ww_etw_cpu(etw, record->cpu)->last_mark;
    struct ww_etw_mark *mark = index ? &etw->marks.items[index - 1] : NULL;
    if (!mark || !etw->timebase.denominator || mark->time != ww_etw_time(etw, ticks) ||
        (mark->key >= 0 && mark->key != tid))
        return;
    struct ww_etw_key part = {.first = etw->key_addresses.count};
    if (record->hook == WW_ETW_STACK) {
        part.count = read_addresses(etw, rest, record->pointer_size);
        etw->key_addresses.count = part.first;
    } else { /* a key is defined as it leaves the cache, and is used again afterwards */
        struct ww_etw_key use = {ww_cursor_word(&rest, record->pointer_size), record->time - 1, 0,
                                 0};
        index = WW_VEC_RANK(&etw->keys, &use, by_key_and_time);
        if (index < etw->keys.count && etw->keys.items[index].key == use.key)
            part = etw->keys.items[index];
    }
    if (part.count)
        extend(etw, mark, pid, part);
}

static void add_mark(struct ww_etw *etw, uint16_t cpu, int64_t time, int64_t key)
{
    ww_etw_check(etw, WW_VEC_PUSH(&etw->marks, (struct ww_etw_mark){time, key, 0}));
    ww_etw_cpu(etw, cpu)->last_mark = etw->marks.count;
}

static void mark_switch(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change)
{
    if (change->to > 0)
        add_mark(etw, cpu, change->time, change->to);
}

void ww_etw_mark(struct ww_etw *etw, const struct ww_etw_record *record)
{
    if (record->hook == WW_ETW_SWITCH)
        ww_etw_read_switches(etw, record, mark_switch);
    else if (record->hook == WW_ETW_READY && ww_cursor_left(&record->payload) >= 4)
        add_mark(etw, record->cpu, record->time,
                 -1 - (int64_t)ww_load32(record->payload.at, false));
    else if (record->hook == WW_ETW_STACK || record->hook == WW_ETW_KERNEL_KEY ||
             record->hook == WW_ETW_USER_KEY)
        take_stack(etw, record);
}

static int by_owner_and_time(const void *left, const void *right)
{
    const struct ww_etw_mark *a = left;
    const struct ww_etw_mark *b = right;
    return a->key != b->key ? WW_COMPARE(a->key, b->key) : WW_COMPARE(a->time, b->time);
}

void ww_etw_sort_marks(struct ww_etw *etw)
{
    WW_VEC_SORT(&etw->marks, by_owner_and_time);
    etw->cpus.count = 0;
    etw->damaged = 0;
}

ww_name ww_etw_stack_from(const struct ww_etw *etw, int64_t key, int64_t time)
{
    const struct ww_etw_mark before = {time - 1, key, 0};
    size_t index = WW_VEC_RANK(&etw->marks, &before, by_owner_and_time);
    return index < etw->marks.count && etw->marks.items[index].key == key
               ? etw->marks.items[index].stack
               : 0;
}
