/* Stacks, as module+offset. Each is a record of its own after the event that it belongs to, whole
 * or as keys that are defined later still. */
#include "read/etw/etw.h"

#include <inttypes.h>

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

static ww_stack name_addresses(struct ww_etw *etw, int32_t pid, int64_t time,
                               struct ww_etw_key part)
{
    const uint64_t *addresses = etw->key_addresses.items + part.first;
    uint64_t hash = ww_hash_add(ww_hash_bytes(addresses, part.count * sizeof *addresses),
                                ww_spaces_view(&etw->images, pid, time));
    ww_stack stack = (ww_stack)ww_map_get(&etw->stack_names, hash);
    if (stack)
        return stack;
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    for (size_t i = 0; i < part.count; i++)
        frames[i] = (struct ww_frame){.function = ww_etw_frame(etw, pid, time, addresses[i]),
                                      .flags = WW_FRAME_UNNAMED |
                                               (addresses[i] >> 63 ? WW_FRAME_KERNEL : 0)};
    if ((stack = ww_stacks_add(etw->source->stacks, frames, part.count)))
        ww_etw_check(etw, ww_map_put(&etw->stack_names, hash, stack));
    return stack;
}

/* A key is defined as it leaves the cache, and is used again afterwards. If that definition is
 * lost, a later one is found, which may be of the other half. */
static struct ww_etw_key resolve_key(struct ww_etw *etw, const struct ww_etw_record *record,
                                     uint64_t key)
{
    struct ww_etw_key use = {key, record->time - 1, 0, 0};
    size_t index = WW_VEC_RANK(&etw->keys, &use, by_key_and_time);
    if (index == etw->keys.count || etw->keys.items[index].key != key)
        return use;
    struct ww_etw_key part = etw->keys.items[index];
    bool in_kernel = part.count && etw->key_addresses.items[part.first] >> 63;
    if (record->pointer_size == 4 || !part.count ||
        in_kernel == (record->hook == WW_ETW_KERNEL_KEY))
        return part;
    etw->impossible_stacks++;
    return use;
}

static void take_stack(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_cursor rest = record->payload;
    uint64_t ticks = ww_cursor_u64(&rest);
    int32_t pid = (int32_t)ww_cursor_u32(&rest);
    int64_t tid = ww_cursor_u32(&rest);
    if (rest.failed || !etw->timebase.denominator)
        return;
    int64_t time = ww_etw_time(etw, ticks);
    size_t index = ww_etw_cpu(etw, record->cpu)->last_mark;
    struct ww_etw_mark *mark = index ? &etw->marks.items[index - 1] : NULL;
    if (mark && mark->time == time && mark->key < 0)
        mark->tid = tid;
    struct ww_etw_key part = {.first = etw->key_addresses.count};
    if (record->hook == WW_ETW_STACK) {
        part.count = read_addresses(etw, rest, record->pointer_size);
        etw->key_addresses.count = part.first;
    } else {
        part = resolve_key(etw, record, ww_cursor_word(&rest, record->pointer_size));
    }
    if (!part.count)
        return;
    uint64_t innermost = etw->key_addresses.items[part.first];
    struct ww_etw_stack_part kept = {tid, time, record->time, name_addresses(etw, pid, time, part),
                                     !(innermost >> (record->pointer_size * 8 - 1))};
    ww_etw_check(etw, WW_VEC_PUSH(&etw->stack_parts, kept));
}

static void add_mark(struct ww_etw *etw, uint16_t cpu, int64_t time, int64_t key, int64_t tid)
{
    ww_etw_check(etw, WW_VEC_PUSH(&etw->marks, (struct ww_etw_mark){time, key, tid, 0}));
    ww_etw_cpu(etw, cpu)->last_mark = etw->marks.count;
}

static void mark_switch(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change)
{
    if (change->to > 0)
        add_mark(etw, cpu, change->time, change->to, change->to);
}

void ww_etw_mark(struct ww_etw *etw, const struct ww_etw_record *record)
{
    if (record->hook == WW_ETW_SWITCH)
        ww_etw_read_switches(etw, record, mark_switch);
    else if (record->hook == WW_ETW_READY && ww_cursor_left(&record->payload) >= 4)
        add_mark(etw, record->cpu, record->time, -1 - (int64_t)ww_load32(record->payload.at, false),
                 record->tid);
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

static int by_half_thread_and_time(const void *left, const void *right)
{
    const struct ww_etw_stack_part *a = left;
    const struct ww_etw_stack_part *b = right;
    if (a->is_user_half != b->is_user_half)
        return WW_COMPARE(a->is_user_half, b->is_user_half);
    return a->tid != b->tid ? WW_COMPARE(a->tid, b->tid) : WW_COMPARE(a->time, b->time);
}

/* Windows often logs the user's half only on the return to user mode, on any CPU. It then has the
 * time of the first event that lacked it, and holds for all since. */
static ww_stack half_for(const struct ww_etw *etw, const struct ww_etw_mark *mark, bool is_user)
{
    const struct ww_etw_stack_part sought = {mark->tid, mark->time, 0, 0, is_user};
    size_t count = WW_VEC_RANK(&etw->stack_parts, &sought, by_half_thread_and_time);
    const struct ww_etw_stack_part *part = count ? &etw->stack_parts.items[count - 1] : NULL;
    return part && part->is_user_half == is_user && part->tid == mark->tid &&
                   (part->time == mark->time || (is_user && part->logged > mark->time))
               ? part->stack
               : 0;
}

static ww_stack join_halves(struct ww_etw *etw, ww_stack kernel, ww_stack user)
{
    struct ww_stacks *stacks = etw->source->stacks;
    uint64_t key = ww_hash_add(kernel, user);
    ww_stack whole = kernel && user ? (ww_stack)ww_map_get(&etw->stack_names, key) : kernel | user;
    if (whole || !kernel)
        return whole;
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    size_t depth = 0;
    for (; depth < ww_stack_depth(stacks, kernel); depth++)
        frames[depth] = *ww_stack_frame(stacks, kernel, depth);
    for (size_t i = 0; i < ww_stack_depth(stacks, user) && depth < WW_LENGTH(frames); i++)
        frames[depth++] = *ww_stack_frame(stacks, user, i);
    if ((whole = ww_stacks_add(stacks, frames, depth)))
        ww_etw_check(etw, ww_map_put(&etw->stack_names, key, whole));
    return whole;
}

void ww_etw_sort_marks(struct ww_etw *etw)
{
    WW_VEC_SORT(&etw->stack_parts, by_half_thread_and_time);
    for (size_t i = 0; i < etw->marks.count; i++) {
        struct ww_etw_mark *mark = &etw->marks.items[i];
        mark->stack = join_halves(etw, half_for(etw, mark, false), half_for(etw, mark, true));
    }
    WW_VEC_SORT(&etw->marks, by_owner_and_time);
    etw->cpus.count = 0;
    etw->damaged = 0;
}

ww_name ww_etw_stack_from(const struct ww_etw *etw, int64_t key, int64_t time)
{
    const struct ww_etw_mark before = {.time = time - 1, .key = key};
    size_t index = WW_VEC_RANK(&etw->marks, &before, by_owner_and_time);
    return index < etw->marks.count && etw->marks.items[index].key == key
               ? etw->marks.items[index].stack
               : 0;
}
