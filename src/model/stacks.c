#include "model/stacks.h"

#include "base/limits.h"

#include <inttypes.h>

void ww_stacks_deinit(struct ww_stacks *stacks)
{
    free(stacks->frames.items);
    free(stacks->entries.items);
    free(stacks->by_text.items);
    ww_map_deinit(&stacks->frame_ids);
    ww_map_deinit(&stacks->stack_ids);
    ww_arena_deinit(&stacks->arena);
}

static ww_stack out_of_memory(struct ww_stacks *stacks)
{
    ww_error_keep(&stacks->names->error, ww_error_no_memory());
    return 0;
}

struct ww_frame ww_address_frame(struct ww_names *names, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return (struct ww_frame){.function = ww_names_add_string(names, text),
                             .flags = WW_FRAME_UNNAMED};
}

struct ww_frame ww_kernel_frame(struct ww_names *names, ww_name function, uint64_t address)
{
    struct ww_frame frame =
        function ? (struct ww_frame){.function = function} : ww_address_frame(names, address);
    frame.flags |= WW_FRAME_KERNEL;
    return frame;
}

/* Returns its index plus 1, or 0 without memory. */
static uint32_t add_frame(struct ww_stacks *stacks, const struct ww_frame *frame)
{
    uint64_t key = ww_hash_bytes(frame, sizeof *frame);
    uint64_t id = ww_map_get(&stacks->frame_ids, key);
    if (!id && WW_VEC_PUSH(&stacks->frames, *frame))
        ww_map_put(&stacks->frame_ids, key, id = stacks->frames.count);
    return (uint32_t)id;
}

void ww_stacks_rename_frame(struct ww_stacks *stacks, const struct ww_frame *old,
                            const struct ww_frame *frame)
{
    uint32_t id = add_frame(stacks, old);
    if (id)
        stacks->frames.items[id - 1] = *frame;
}

/* How many of the innermost frames may be the kernel's. Some formats do not say which are. */
static size_t kernel_depth(const struct ww_stacks *stacks, const uint32_t *indices, size_t depth)
{
    for (; depth; depth--) {
        const struct ww_frame *frame = &stacks->frames.items[indices[depth - 1]];
        if ((frame->flags & WW_FRAME_KERNEL) || !(frame->module || (frame->flags & WW_FRAME_JIT)))
            break;
    }
    return depth;
}

/* Linux enters each system call through a function that is named after it. */
static ww_name find_call(struct ww_stacks *stacks, const uint32_t *indices, size_t depth)
{
    static const char *const prefixes[] = {"__x64_sys_",   "__arm64_sys_", "__ia32_sys_",
                                           "__s390x_sys_", "__riscv_sys_", "__do_sys_",
                                           "__se_sys_",    "SyS_"};
    for (size_t level = 0; level < depth; level++) {
        const char *function =
            ww_names_text(stacks->names, stacks->frames.items[indices[level]].function);
        for (size_t i = 0; i < WW_LENGTH(prefixes); i++)
            if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
                return ww_names_add_string(stacks->names, function + strlen(prefixes[i]));
    }
    return 0;
}

static bool is_among(const char *function, const char *list)
{
    size_t length = strcspn(function, "."); /* without a compiler's suffix */
    for (const char *at = list; *at; at += strcspn(at, " ") + 1)
        if (strncmp(at, function, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

/* Looks for Linux's functions that call a handler. Those further out prove nothing, since a thread
 * does work of its own on the way back from an interrupt. */
static struct ww_stack_context find_context(struct ww_stacks *stacks, const uint32_t *indices,
                                            size_t depth)
{
    enum { REACH = 64 };
    struct ww_stack_context found = {0, WW_IN_INTERRUPT};
    const char *inner = "";
    for (size_t level = 0; level < WW_MIN(depth, REACH); level++) {
        const struct ww_frame *frame = &stacks->frames.items[indices[level]];
        const char *function = ww_names_text(stacks->names, frame->function);
        if (is_among(function, "blk_update_request blk_mq_end_request blk_mq_end_request_batch "))
            found.kind = WW_IN_DISK;
        else if (is_among(function, "hrtimer_wakeup process_timeout timerfd_tmrproc "))
            found.kind = WW_IN_TIMER;
        if (!is_among(function, "__handle_irq_event_percpu handle_irq_event_percpu __do_softirq "
                                "handle_softirqs __softirqentry_text_start hrtimer_interrupt ")) {
            inner = function;
            found.interrupt = frame->function;
            continue;
        }
        if (is_among(function, "hrtimer_interrupt "))
            found.kind = WW_IN_TIMER;
        if (is_among(inner, "rcu_core rcu_core_si "))
            found.interrupt = ww_names_add_string(stacks->names, "RCU");
        if (!is_among(inner, "net_rx_action "))
            return found;
        for (size_t outer = level + 1; outer < WW_MIN(depth, level + 5); outer++)
            if (is_among(
                    ww_names_text(stacks->names, stacks->frames.items[indices[outer]].function),
                    "__local_bh_enable_ip "))
                found.kind = WW_IN_SENDER;
        found.interrupt = ww_names_add_string(stacks->names, "NET_RX");
        return found;
    }
    return (struct ww_stack_context){0};
}

static ww_stack add_indices(struct ww_stacks *stacks, const uint32_t *indices, size_t depth)
{
    uint64_t key = ww_hash_bytes(indices, depth * sizeof *indices);
    ww_stack known = (ww_stack)ww_map_get(&stacks->stack_ids, key);
    if (known)
        return known;
    size_t inner = kernel_depth(stacks, indices, depth);
    uint32_t *kept = ww_arena_alloc(&stacks->arena, depth * sizeof *indices);
    if (!kept || !WW_VEC_PUSH(&stacks->entries,
                              (struct ww_stack_entry){kept, (uint32_t)depth,
                                                      find_call(stacks, indices, inner), NULL,
                                                      find_context(stacks, indices, inner)}))
        return out_of_memory(stacks);
    memcpy(kept, indices, depth * sizeof *indices);
    return ww_map_put(&stacks->stack_ids, key, stacks->entries.count)
               ? (ww_stack)stacks->entries.count
               : out_of_memory(stacks);
}

ww_stack ww_stacks_add(struct ww_stacks *stacks, const struct ww_frame *frames, size_t depth)
{
    uint32_t indices[WW_MAX_STACK_FRAMES];
    size_t count = 0;
    for (size_t i = 0; i < depth && count < WW_MAX_STACK_FRAMES; i++) {
        if (!frames[i].function)
            continue;
        uint32_t id = add_frame(stacks, &frames[i]);
        if (!id)
            return out_of_memory(stacks);
        indices[count++] = id - 1;
    }
    return count ? add_indices(stacks, indices, count) : 0;
}

/* "0x7f3a", "libc.so.6+0x8f3a", "[unknown]" and "?" are how the formats write such a frame. */
static bool is_unnamed(const char *function)
{
    return strncmp(function, "0x", 2) == 0 || strstr(function, "+0x") || *function == '[' ||
           *function == '?';
}

ww_stack ww_stacks_add_text(struct ww_stacks *stacks, ww_name text)
{
    if (!text)
        return 0;
    if (!WW_VEC_REACH(&stacks->by_text, text))
        return out_of_memory(stacks);
    if (stacks->by_text.items[text])
        return stacks->by_text.items[text];
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    size_t depth = 0;
    for (const char *at = ww_names_text(stacks->names, text); *at && depth < WW_LENGTH(frames);) {
        size_t length = strcspn(at, "\n");
        ww_name function = ww_names_add(stacks->names, at, length);
        bool unnamed = function && is_unnamed(ww_names_text(stacks->names, function));
        frames[depth++] =
            (struct ww_frame){.function = function, .flags = unnamed ? WW_FRAME_UNNAMED : 0};
        at += length + (at[length] != 0);
    }
    return stacks->by_text.items[text] = ww_stacks_add(stacks, frames, depth);
}

static const char *function_at(const struct ww_stacks *stacks, ww_stack stack, size_t level)
{
    return ww_names_text(stacks->names, ww_stack_frame(stacks, stack, level)->function);
}

const char *ww_stack_text(struct ww_stacks *stacks, ww_stack stack)
{
    struct ww_stack_entry *entry = stack ? &stacks->entries.items[stack - 1] : NULL;
    if (!entry || entry->text)
        return entry ? entry->text : NULL;
    size_t size = 0;
    size_t depth = 0;
    while (depth < entry->depth && size < WW_MAX_NAME_BYTES)
        size += strlen(function_at(stacks, stack, depth++)) + 1;
    char *text = ww_arena_alloc(&stacks->arena, size);
    char *to = text;
    for (size_t level = 0; text && level < depth; level++) {
        size_t length = strlen(function_at(stacks, stack, level));
        memcpy(to, function_at(stacks, stack, level), length);
        to += length;
        *to++ = level + 1 < depth ? '\n' : 0;
    }
    return entry->text = text;
}
