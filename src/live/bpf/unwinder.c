#include "live/bpf/unwinder.h"

#include "live/proc/waits.h"

#include <stdio.h>

enum { PLACES = WW_PROBE_SITES * WW_PROBE_SITE_STACKS, MOST_UNNAMED = 1 << 16 };

/* Its place in `known` is that in the programs' table, and the low bits of its id. */
struct ww_known_stack {
    struct ww_definition *definition;
    uint32_t id;
    uint16_t kernel_depth, user_word, word_count;
    uint64_t words[];
};

void ww_unwinder_deinit(struct ww_unwinder *unwinder)
{
    for (size_t i = 0; i < PLACES; i++)
        free(unwinder->known[i]);
    ww_runtimes_deinit(&unwinder->runtimes);
    ww_map_deinit(&unwinder->tracer_addresses);
    ww_map_deinit(&unwinder->unnamed_ids);
    free(unwinder->unnamed.items);
}

void ww_stack_copy_begin(struct ww_stack_copy *copy, const struct ww_probe_stack *head)
{
    copy->head = *head;
    copy->is_there = true;
    copy->has_chain_chunk = false;
    copy->bytes.count = 0;
}

void ww_stack_copy_add(struct ww_stack_copy *copy, const struct ww_probe_chunk *chunk)
{
    if (!chunk->address) {
        memcpy(copy->chain, chunk->bytes, sizeof copy->chain);
        copy->has_chain_chunk = true;
        return;
    }
    if (!copy->bytes.count)
        copy->start = chunk->address;
    if (!copy->is_there || chunk->address != copy->start + copy->bytes.count ||
        !WW_VEC_RESERVE(&copy->bytes, copy->bytes.count + WW_PROBE_CHUNK))
        return;
    memcpy(copy->bytes.items + copy->bytes.count, chunk->bytes, WW_PROBE_CHUNK);
    copy->bytes.count += WW_PROBE_CHUNK;
}

static const union ww_field_value *frame_values(union ww_field_value values[6],
                                                const struct ww_names *names, uint32_t id,
                                                struct ww_frame frame)
{
    return memcpy(values,
                  WW_VALUES({id}, WW_TEXT(ww_names_text(names, frame.function)),
                            WW_TEXT(ww_names_text(names, frame.module)),
                            WW_TEXT(ww_names_text(names, frame.file)), {frame.line}, {frame.flags}),
                  6 * sizeof *values);
}

static struct ww_definition *push_frame(struct ww_unwinder *unwinder, struct ww_frame frame)
{
    union ww_field_value values[6];
    uint64_t key = ww_hash_bytes(&frame, sizeof frame) + unwinder->name_pool;
    struct ww_definition *definition = ww_aliased(unwinder->dictionary, key);
    if (!definition)
        definition =
            ww_set_alias(unwinder->dictionary, key,
                         ww_define(unwinder->dictionary, WW_OUT_FRAME,
                                   frame_values(values, unwinder->spaces->names, 0, frame)));
    return unwinder->frames[unwinder->depth++] = definition;
}

static void count_drop(const struct ww_unwinder *unwinder, enum ww_drop drop)
{
    ww_count_drop(unwinder->dictionary->output, drop);
}

static void push_word(struct ww_unwinder *unwinder, uint64_t word)
{
    unwinder->words[unwinder->word_count++] = word;
}

static bool is_tracer(const char *function)
{
    return !function || strncmp(function, "bpf_", 4) == 0 || strstr(function, "__bpf_") ||
           strstr(function, "__traceiter_");
}

static bool is_tracer_at(struct ww_unwinder *unwinder, uint64_t address, bool is_return)
{
    uint64_t kept = ww_map_get(&unwinder->tracer_addresses, address);
    if (!kept) {
        kept = 1 + is_tracer(ww_loader_symbol_at(unwinder->loader, address - is_return).name);
        ww_map_put(&unwinder->tracer_addresses, address, kept);
    }
    return kept > 1;
}

static void push_kernel_frames(struct ww_unwinder *unwinder, const struct ww_probe_stack *head)
{
    struct ww_names *names = unwinder->spaces->names;
    size_t count = WW_MIN(head->header.number / 8, WW_PROBE_KERNEL_FRAMES);
    if (count == WW_PROBE_KERNEL_FRAMES)
        count_drop(unwinder, WW_DROP_DEEP_KERNEL_STACK);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = head->kernel[i];
        if (!unwinder->depth && is_tracer_at(unwinder, address, i > 0))
            continue;
        struct ww_definition *known = ww_aliased(unwinder->dictionary, address);
        const char *symbol =
            known ? NULL : ww_loader_symbol_at(unwinder->loader, address - (i > 0)).name;
        if (!unwinder->depth)
            push_word(unwinder, PERF_CONTEXT_KERNEL);
        push_word(unwinder, address);
        if (known) {
            unwinder->frames[unwinder->depth++] = known;
            continue;
        }
        ww_name function = symbol ? ww_names_add_string(names, symbol) : 0;
        ww_set_alias(unwinder->dictionary, address,
                     push_frame(unwinder, ww_kernel_frame(names, function, address)));
    }
}

/* Its module tells it from the same address in another process. */
static void push_unnamed_code(struct ww_unwinder *unwinder, int32_t pid, struct ww_frame frame,
                              uint64_t address)
{
    char module[32];
    snprintf(module, sizeof module, "perf-%d.map", pid);
    frame.module = ww_names_add_string(unwinder->spaces->names, module);
    uint32_t id = ww_use(unwinder->dictionary, push_frame(unwinder, frame));
    if (!id || ww_map_get(&unwinder->unnamed_ids, id))
        return;
    if (unwinder->unnamed.count == MOST_UNNAMED)
        count_drop(unwinder, WW_DROP_LATE_NAME);
    else if (ww_map_put(&unwinder->unnamed_ids, id, 1))
        (void)WW_VEC_PUSH(&unwinder->unnamed, (struct ww_unnamed_frame){address, pid, id});
}

/* The programs may read the entry while it changes, so its root comes last. */
static void give_chain(const struct ww_unwinder *unwinder, int32_t tid, struct ww_frame_chain chain)
{
    struct ww_probe_thread *entry = &unwinder->loader->threads[tid % WW_PROBE_THREADS];
    __u64 root = chain.root;
    if (!root || (entry->tid && entry->tid != tid))
        return;
    chain.root = 0;
    entry->tid = tid;
    entry->chain = chain;
    __atomic_store_n(&entry->chain.root, root, __ATOMIC_RELEASE);
}

static void push_user_frames(struct ww_unwinder *unwinder, const struct ww_known_thread *thread,
                             struct ww_stack_sighting sighting)
{
    enum { UNNAMED_CODE = WW_FRAME_JIT | WW_FRAME_UNNAMED };
    const struct ww_unwound *unwound = &unwinder->user.native;
    sighting.pid = thread->local_pid;
    sighting.thread.inner_tid = thread->inner_tid;
    sighting.thread.stack_pointer = sighting.stack->registers[WW_NATIVE_SP];
    ww_name_user_stack(&unwinder->runtimes, &sighting, &unwinder->user);
    give_chain(unwinder, thread->tid, unwinder->user.chain);
    ww_name outermost = 0; /* its module */
    push_word(unwinder, PERF_CONTEXT_USER);
    for (size_t i = 0; i < unwinder->user.depth; i++) {
        const struct ww_unwound_frame *native = unwinder->user.frames[i].native;
        struct ww_frame frame = unwinder->user.frames[i].frame;
        outermost = frame.module;
        if (native)
            push_word(unwinder, native->address);
        if (native && (frame.flags & UNNAMED_CODE) == UNNAMED_CODE)
            push_unnamed_code(unwinder, sighting.pid, frame, native->address - native->is_return);
        else
            push_frame(unwinder, frame);
    }
    /* glibc's loader does not mark its entry point as the end of the stack. */
    const char *module = ww_names_text(unwinder->spaces->names, outermost);
    if ((unwound->end != WW_UNWIND_OUTERMOST && !(module && strstr(module, "ld-linux"))) ||
        unwinder->depth > WW_MAX_STACK_FRAMES || unwinder->user.unnamed ||
        sighting.chain_depth == WW_CHAIN_FRAMES)
        count_drop(unwinder, WW_DROP_PARTIAL_STACK);
}

static const struct ww_known_stack *find_known(const struct ww_unwinder *unwinder, uint32_t id)
{
    const struct ww_known_stack *known = unwinder->known[id % PLACES];
    if (known && known->id == id)
        return known;
    if (id)
        count_drop(unwinder, WW_DROP_EVICTED_STACK);
    return NULL;
}

struct ww_named_stack ww_known_stack(struct ww_unwinder *unwinder, uint32_t id)
{
    const struct ww_known_stack *known = find_known(unwinder, id);
    if (!known)
        return (struct ww_named_stack){0};
    return (struct ww_named_stack){known->definition, {known->words, known->word_count}};
}

static void push_known_user_frames(struct ww_unwinder *unwinder, uint32_t id)
{
    const struct ww_known_stack *known = find_known(unwinder, id);
    if (!known || !ww_use(unwinder->dictionary, known->definition))
        return;
    for (size_t i = known->user_word; i < known->word_count; i++)
        push_word(unwinder, known->words[i]);
    for (size_t i = known->kernel_depth; i < known->definition->part_count; i++)
        unwinder->frames[unwinder->depth++] = known->definition->parts[i];
}

/* The place of the same stack, or else that of the one which was used longest ago. */
static size_t place_for(const struct ww_unwinder *unwinder, uint64_t site,
                        const struct ww_definition *definition)
{
    size_t first = (site % WW_PROBE_SITES) * WW_PROBE_SITE_STACKS;
    size_t chosen = first;
    int64_t oldest = INT64_MAX;
    for (size_t way = 0; way < WW_PROBE_SITE_STACKS; way++) {
        const struct ww_known_stack *known = unwinder->known[first + way];
        int64_t used_at = known ? known->definition->used_at : 0;
        if (known && known->definition == definition &&
            unwinder->loader->sites[site % WW_PROBE_SITES].stacks[way].site == site)
            return first + way;
        if (used_at < oldest) {
            oldest = used_at;
            chosen = first + way;
        }
    }
    return chosen;
}

static void add_telling_word(struct ww_probe_known_stack *entry, const struct ww_user_stack *stack,
                             uint64_t offset)
{
    uint64_t word;
    if (offset % 8 || offset >= stack->size || offset + 8 > stack->size ||
        entry->count == WW_PROBE_STACK_WORDS)
        return;
    memcpy(&word, stack->bytes + offset, 8);
    entry->places[entry->count++] = (uint16_t)(offset / 8);
    entry->check = ww_probe_hash(entry->check, word);
}

/* The programs may read the entry while it changes; its check then fails, and they copy. */
static void teach(struct ww_unwinder *unwinder, uint64_t site, const struct ww_known_stack *head,
                  const struct ww_user_stack *stack, const struct ww_unwound *unwound)
{
    size_t place = place_for(unwinder, site, head->definition);
    struct ww_known_stack *known = unwinder->known[place];
    if (!known || known->definition != head->definition) {
        if (!(known = malloc(sizeof *head + head->word_count * sizeof(uint64_t))))
            return;
        free(unwinder->known[place]);
        unwinder->known[place] = known;
        unwinder->generation = unwinder->generation % (INT32_MAX / PLACES - 1) + 1;
        *known = *head;
        known->id = (uint32_t)(unwinder->generation * (size_t)PLACES + place);
        memcpy(known->words, unwinder->words, head->word_count * sizeof(uint64_t));
    }
    struct ww_probe_known_stack entry = {site, ww_probe_hash(site, known->id), known->id, 0, {0}};
    /* Native code is told apart by fewer frames than a runtime's, whose own come first. */
    enum { NATIVE_WORDS = 32 };
    size_t most = NATIVE_WORDS;
    for (size_t i = 0; i < unwinder->user.depth; i++)
        if (unwinder->user.frames[i].native &&
            (unwinder->user.frames[i].frame.flags & WW_FRAME_JIT))
            most = WW_PROBE_STACK_WORDS;
    for (size_t i = 0; i < unwound->depth && entry.count < most; i++) {
        add_telling_word(&entry, stack, (uint64_t)unwound->frames[i].offset);
        for (size_t j = 0; j < WW_MOST_TELLING_WORDS; j++)
            add_telling_word(&entry, stack,
                             unwinder->user.telling_words[i][j] - stack->registers[WW_NATIVE_SP]);
    }
    unwinder->loader->sites[place / WW_PROBE_SITE_STACKS].stacks[place % WW_PROBE_SITE_STACKS] =
        entry;
}

/* Later copies of this thread's stack need go no higher than its outermost frame. */
static void note_top(const struct ww_unwinder *unwinder, int32_t tid,
                     const struct ww_user_stack *stack, const struct ww_unwound *unwound)
{
    struct ww_probe_thread *entry = &unwinder->loader->threads[tid % WW_PROBE_THREADS];
    if (entry->tid == tid && unwound->end == WW_UNWIND_OUTERMOST)
        entry->stack_top = stack->registers[WW_NATIVE_SP] + unwound->needed;
    else if (entry->tid == tid && unwound->end == WW_UNWIND_SHORT_COPY)
        entry->stack_top = 0;
}

static struct ww_named_stack finish(struct ww_unwinder *unwinder)
{
    return (struct ww_named_stack){
        ww_define_stack(unwinder->dictionary, unwinder->frames, unwinder->depth),
        {unwinder->words, unwinder->word_count}};
}

struct ww_named_stack ww_name_copy(struct ww_unwinder *unwinder, struct ww_stack_copy *copy,
                                   const struct ww_known_thread *thread, int64_t time)
{
    const struct ww_probe_stack *head = &copy->head;
    unwinder->depth = unwinder->word_count = 0;
    if (!copy->is_there)
        return (struct ww_named_stack){0};
    copy->is_there = false;
    push_kernel_frames(unwinder, head);
    if (!head->has_registers || !thread || !thread->local_pid) {
        if (head->has_registers)
            count_drop(unwinder, WW_DROP_PARTIAL_STACK);
        /* Without a frame of the program's, its few samples in the kernel would pass for all. */
        if (head->has_registers && thread)
            push_frame(unwinder,
                       (struct ww_frame){.function = ww_names_add_string(unwinder->spaces->names,
                                                                         "[another pid namespace]"),
                                         .flags = WW_FRAME_UNNAMED});
        else
            push_known_user_frames(unwinder, head->user);
        return finish(unwinder);
    }
    struct ww_known_stack known = {.kernel_depth = (uint16_t)unwinder->depth,
                                   .user_word = (uint16_t)unwinder->word_count};
    struct ww_user_stack stack = {(int)WW_NATIVE_MACHINE, .valid = (2ULL << WW_NATIVE_PC) - 1};
    memcpy(stack.registers, head->registers, sizeof stack.registers);
    uint64_t skipped = stack.registers[WW_NATIVE_SP] - copy->start;
    if (skipped < copy->bytes.count) {
        stack.bytes = copy->bytes.items + skipped;
        stack.size = copy->bytes.count - skipped;
        stack.word_below = head->word_below;
    }
    const struct ww_unwound *unwound = &unwinder->user.native;
    size_t chain_depth = copy->has_chain_chunk ? WW_MIN(head->chain_depth, WW_CHAIN_FRAMES) : 0;
    push_user_frames(unwinder, thread,
                     (struct ww_stack_sighting){.time = time,
                                                .program = head->program,
                                                .thread.thread_pointer = head->thread_pointer,
                                                .stack = &stack,
                                                .chain = head->has_chain ? copy->chain : NULL,
                                                .chain_depth = chain_depth});
    note_top(unwinder, thread->tid, &stack, unwound);
    struct ww_named_stack named = finish(unwinder);
    known.definition = named.definition;
    known.word_count = (uint16_t)unwinder->word_count;
    /* A copy that a full ring cut short says nothing of the next one. */
    bool is_cut =
        (unwound->end == WW_UNWIND_SHORT_COPY && copy->bytes.count < WW_PROBE_LONGEST_COPY) ||
        chain_depth != head->chain_depth;
    if (head->site && named.definition && !is_cut && !unwinder->user.chain.root &&
        !unwinder->user.unnamed)
        teach(unwinder, head->site, &known, &stack, unwound);
    return named;
}

/* A line of the kernel's reads "[<0>] do_sys_poll+0x3a1/0x590". */
struct ww_definition *ww_name_live_stack(struct ww_unwinder *unwinder,
                                         const struct ww_known_thread *thread, char *kernel,
                                         const struct ww_user_stack *user, uint64_t thread_pointer)
{
    struct ww_names *names = unwinder->spaces->names;
    unwinder->depth = unwinder->word_count = 0;
    for (const char *at = kernel;
         unwinder->depth < WW_PROBE_KERNEL_FRAMES && (at = strstr(at, ">] "));) {
        at += strlen(">] ");
        push_frame(unwinder,
                   ww_kernel_frame(names, ww_names_add(names, at, strcspn(at, "+\n")), 0));
    }
    if (user->size)
        push_user_frames(unwinder, thread,
                         (struct ww_stack_sighting){.time = INT64_MAX,
                                                    .thread.thread_pointer = thread_pointer,
                                                    .stack = user});
    return finish(unwinder).definition;
}

struct ww_definition *ww_define_frames(struct ww_unwinder *unwinder, const struct ww_frame *frames,
                                       size_t depth)
{
    unwinder->depth = unwinder->word_count = 0;
    for (size_t i = 0; i < WW_MIN(depth, WW_DEEPEST_STACK); i++)
        push_frame(unwinder, frames[i]);
    return finish(unwinder).definition;
}

void ww_name_late_frames(struct ww_unwinder *unwinder)
{
    union ww_field_value values[6];
    for (size_t i = 0; i < unwinder->unnamed.count; i++) {
        const struct ww_unnamed_frame *unnamed = &unwinder->unnamed.items[i];
        struct ww_frame frame =
            ww_spaces_jit_frame(unwinder->spaces, unnamed->pid, unnamed->address, false);
        if (frame.function)
            ww_output_event(unwinder->dictionary->output, WW_OUT_FRAME, &(struct ww_origin){0},
                            frame_values(values, unwinder->spaces->names, unnamed->id, frame));
    }
}

void ww_unwinder_collect(struct ww_unwinder *unwinder)
{
    for (size_t i = 0; i < PLACES; i++) {
        struct ww_known_stack **known = &unwinder->known[i];
        if (*known && (*known)->definition->used_at < unwinder->dictionary->epoch_start) {
            unwinder->loader->sites[i / WW_PROBE_SITE_STACKS]
                .stacks[i % WW_PROBE_SITE_STACKS]
                .site = 0;
            free(*known);
            *known = NULL;
        }
    }
    ww_map_deinit(&unwinder->tracer_addresses);
    if (unwinder->unnamed.count == MOST_UNNAMED) {
        unwinder->dictionary->output->dropped[WW_DROP_LATE_NAME] += MOST_UNNAMED;
        unwinder->unnamed.count = 0;
        ww_map_deinit(&unwinder->unnamed_ids);
    }
}
