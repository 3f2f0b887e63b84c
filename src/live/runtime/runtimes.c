#include "live/runtime/runtimes.h"

#include "live/proc/proc.h"
#include "live/proc/waits.h"

#define WW_RUNTIME(name) extern const struct ww_runtime ww_runtime_##name;
#include "runtimes.inc"
#undef WW_RUNTIME

const struct ww_runtime *const ww_all_runtimes[] = {
#define WW_RUNTIME(name) &ww_runtime_##name,
#include "runtimes.inc"
    NULL};

static void destroy(struct ww_attached_runtime *attached)
{
    if (attached && attached->state)
        attached->runtime->detach(attached->state);
    free(attached);
}

static struct ww_attached_runtime *entry_of(const struct ww_runtimes *runtimes, int32_t pid)
{
    return (struct ww_attached_runtime *)(uintptr_t)ww_map_get(&runtimes->by_pid, (uint32_t)pid);
}

void ww_runtimes_clear(struct ww_runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->by_pid.capacity; i++)
        destroy((struct ww_attached_runtime *)(uintptr_t)runtimes->by_pid.slots[i].value);
    ww_map_deinit(&runtimes->by_pid);
    ww_map_deinit(&runtimes->plain);
}

void ww_runtimes_deinit(struct ww_runtimes *runtimes)
{
    ww_runtimes_clear(runtimes);
    ww_warnings_deinit(&runtimes->notes);
}

struct ww_attached_runtime *ww_runtime_of(const struct ww_runtimes *runtimes, int32_t pid)
{
    struct ww_attached_runtime *attached = entry_of(runtimes, pid);
    return attached && attached->state ? attached : NULL;
}

/* ---- Attaching ---- */

static bool read_live(const struct ww_target *target, uint64_t address, void *to, size_t size)
{
    return address && ww_read_live_memory(target->pid, address, to, size) == size;
}

struct variables {
    const struct ww_runtimes *runtimes;
    struct ww_map distances; /* by the hash of a name: from `anchor`, which is in code */
    uint64_t anchor;
};

static uint64_t find_variable(const struct ww_target *target, const char *name)
{
    const struct variables *variables = target->context;
    uint64_t distance = variables ? ww_map_get(&variables->distances, ww_hash_text(name)) : 0;
    if (distance && variables->runtimes->spy)
        variables->runtimes->spy->note_variable(name, variables->anchor + distance);
    return distance ? variables->anchor + distance : 0;
}

static void attach(struct ww_runtimes *runtimes, struct ww_attached_runtime *attached, ww_view view,
                   uint64_t anchor)
{
    /* A runtime that is starting has not filled in its tables. Each wait is twice the last. */
    enum { MOST_ATTEMPTS = 12, FIRST_PAUSE_NS = 1000000 };
    int64_t now = ww_clock_ns(CLOCK_MONOTONIC);
    if (attached->attempts >= MOST_ATTEMPTS ||
        now - attached->attempted_at < (int64_t)FIRST_PAUSE_NS << attached->attempts)
        return;
    struct variables variables = {runtimes, .anchor = anchor};
    struct ww_symbol_search search = ww_spaces_search(runtimes->spaces);
    uint64_t offset;
    struct ww_binary *binary = ww_spaces_find(runtimes->spaces, view, anchor, &offset);
    const char *problem = NULL;
    if (binary)
        ww_binary_list_variables(binary, &search, offset, &variables.distances);
    attached->target.context = &variables;
    attached->state = attached->runtime->attach(&attached->target, &problem);
    attached->target.context = NULL;
    attached->attempts = problem ? MOST_ATTEMPTS : attached->attempts + 1;
    attached->attempted_at = now;
    ww_map_deinit(&variables.distances);
    if (problem)
        ww_warn(&runtimes->notes, "%s has only native frames: %s", attached->runtime->name,
                problem);
}

/* `only` may be NULL, for any runtime. */
static const struct ww_runtime *runtime_with(struct ww_runtimes *runtimes,
                                             const struct ww_frame *frame,
                                             const struct ww_runtime *only)
{
    const struct ww_names *names = runtimes->spaces->names;
    uint64_t key = (uint64_t)frame->module << 32 | frame->function;
    if (!frame->module || ww_map_get(&runtimes->plain, key))
        return NULL;
    for (const struct ww_runtime *const *runtime = ww_all_runtimes; *runtime; runtime++)
        if ((!only || *runtime == only) &&
            (*runtime)->recognises(ww_names_text(names, frame->module),
                                   ww_names_text(names, frame->function)))
            return *runtime;
    if (!only)
        ww_map_put(&runtimes->plain, key, 1);
    return NULL;
}

/* Returns whether the process has a runtime now. */
static bool recognise(struct ww_runtimes *runtimes, const struct ww_stack_sighting *sighting,
                      ww_view view, const struct ww_mixed_stack *stack)
{
    enum { MOST_PROCESSES = 1024 }; /* ended ones are forgotten along with all the others */
    struct ww_attached_runtime *attached = entry_of(runtimes, sighting->pid);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct ww_runtime *runtime =
            runtime_with(runtimes, &stack->frames[i].frame, attached ? attached->runtime : NULL);
        if (!runtime)
            continue;
        if (!attached && runtimes->by_pid.count >= MOST_PROCESSES)
            ww_runtimes_clear(runtimes);
        if (!attached) {
            if (!(attached = malloc(sizeof *attached)) ||
                !ww_map_put(&runtimes->by_pid, (uint32_t)sighting->pid, (uintptr_t)attached)) {
                free(attached);
                return false;
            }
            *attached = (struct ww_attached_runtime){
                runtime,
                .target = {runtimes->spaces->names, sighting->pid,
                           runtimes->spy ? runtimes->spy->read : read_live,
                           .variable = find_variable},
                .program = sighting->program};
        }
        attach(runtimes, attached, view, stack->frames[i].native->address);
        return attached->state;
    }
    return false;
}

/* ---- Frames on the native stack ---- */

struct guide {
    const struct ww_runtimes *runtimes;
    const struct ww_attached_runtime *attached;
    const struct ww_user_stack *stack;
    struct ww_mixed_stack *result;
    WW_VEC(struct guided_frame {
        size_t level;
        struct ww_frame frame; /* zero for a stub */
    })
    frames;
};

static bool guide_step(void *context, size_t level, struct ww_guided_step *registers)
{
    struct guide *guide = context;
    struct ww_runtime_step step;
    step.stack = guide->stack;
    step.registers = registers;
    step.count = step.telling_words[0] = step.telling_words[1] = 0;
    if (!guide->attached->runtime->step(guide->attached->state, &step))
        return false;
    if (registers->is_stuck)
        return true;
    if (guide->runtimes->spy)
        guide->runtimes->spy->note_step(&step);
    memcpy(guide->result->telling_words[level], step.telling_words, sizeof step.telling_words);
    for (size_t i = 0; i < WW_MAX(step.count, 1); i++)
        (void)WW_VEC_PUSH(
            &guide->frames,
            (struct guided_frame){level, i < step.count ? step.frames[i] : (struct ww_frame){0}});
    return true;
}

static void add_frame(struct ww_mixed_stack *stack, struct ww_frame frame,
                      const struct ww_unwound_frame *native)
{
    if (frame.function && stack->depth < WW_MAX_UNWOUND)
        stack->frames[stack->depth++] = (struct ww_mixed_frame){frame, native};
}

static void unwind(struct ww_runtimes *runtimes, const struct ww_stack_sighting *sighting,
                   ww_view view, struct ww_mixed_stack *result)
{
    struct guide guide = {runtimes, ww_runtime_of(runtimes, sighting->pid), sighting->stack,
                          .result = result};
    bool is_guided = guide.attached && guide.attached->runtime->step;
    if (is_guided)
        memset(result->telling_words, 0, sizeof result->telling_words);
    ww_unwind_guided(runtimes->spaces, view, sighting->stack,
                     (struct ww_unwind_guide){is_guided ? guide_step : NULL, &guide},
                     &result->native);
    if (!is_guided)
        memset(result->telling_words, 0, result->native.depth * sizeof *result->telling_words);
    result->depth = 0;
    for (size_t level = 0, next = 0; level < result->native.depth; level++) {
        const struct ww_unwound_frame *native = &result->native.frames[level];
        size_t first = next;
        for (; next < guide.frames.count && guide.frames.items[next].level == level; next++)
            add_frame(result, guide.frames.items[next].frame, next == first ? native : NULL);
        if (next > first)
            continue;
        struct ww_frame frame =
            ww_spaces_frame(runtimes->spaces, view, native->address, native->is_return);
        if (!frame.function)
            break;
        add_frame(result, frame, native);
    }
    free(guide.frames.items);
}

/* ---- Frames in a chain of their own ---- */

/* Where the threads keep their state's address near the thread pointer, a new thread has its chain
 * from its start. glibc's keys are searched before static TLS, where Python clears the address
 * while it waits. They lie above the pointer on x86-64, and below it on arm64. */
static void make_local(struct ww_attached_runtime *attached, uint64_t thread_pointer,
                       struct ww_frame_chain *chain)
{
    enum { REACH_WORDS = 256, WORDS = 2 * REACH_WORDS };
    enum { KEYS_END = (int)WW_NATIVE_MACHINE == WW_ARM64 ? REACH_WORDS : WORDS };
    uint64_t words[WORDS];
    const struct ww_target *target = &attached->target;
    if (!thread_pointer && attached->runtime->thread_pointer)
        thread_pointer = attached->runtime->thread_pointer(attached->state, chain->root);
    if (thread_pointer && !attached->local_root &&
        target->read(target, thread_pointer - sizeof words / 2, words, sizeof words))
        for (int64_t left = WORDS; left-- && !attached->local_root;) {
            int64_t i = (KEYS_END + left) % WORDS;
            attached->local_root = words[i] == chain->root ? 8 * (i - REACH_WORDS) : 0;
        }
    if (thread_pointer && attached->local_root &&
        ww_target_word(target, thread_pointer + (uint64_t)attached->local_root) == chain->root) {
        chain->root = (uint64_t)attached->local_root;
        chain->is_local = true;
    }
}

static bool has_stayed(const struct ww_target *target, const struct ww_stack_sighting *sighting)
{
    uint8_t now[2048];
    size_t size = WW_MIN(sighting->stack->size, sizeof now);
    return size &&
           ww_read_live_memory(target->pid, sighting->thread.stack_pointer, now, size) == size &&
           memcmp(now, sighting->stack->bytes, size) == 0;
}

/* Each native call of the interpreter's loop gets the frames up to the next entry. The outermost
 * call that the stack shows gets all that are left. */
static void merge_chain(const struct ww_attached_runtime *attached, struct ww_native_call call,
                        struct ww_mixed_stack *result)
{
    const struct ww_chain_frame *chain = call.chain;
    size_t depth = call.depth;
    const struct ww_runtime *runtime = attached->runtime;
    struct ww_names *names = attached->target.names;
    size_t count = result->depth;
    struct ww_mixed_frame *natives = depth ? malloc((count + 1) * sizeof *natives) : NULL;
    if (!natives)
        return;
    memcpy(natives, result->frames, count * sizeof *natives);
    size_t last_loop = count;
    for (size_t i = 0; i < count; i++)
        last_loop =
            runtime->is_loop(ww_names_text(names, natives[i].frame.function)) ? i : last_loop;
    result->depth = 0;
    call.natives = natives;
    for (size_t i = 0, level = 0; i <= count; i++) {
        bool takes =
            i == last_loop ||
            (i < count && runtime->is_loop(ww_names_text(names, natives[i].frame.function)));
        call.count = i;
        const char *wait = !level && takes && runtime->name_wait
                               ? runtime->name_wait(attached->state, &call)
                               : NULL;
        if (wait)
            add_frame(result,
                      (struct ww_frame){ww_names_add_string(names, wait),
                                        .flags = WW_FRAME_JIT | WW_FRAME_LIBRARY},
                      NULL);
        for (; takes && level < depth; level++) {
            struct ww_frame frame = {0};
            enum ww_chain_naming naming =
                runtime->name_frame(attached->state, &chain[level], level, &frame);
            if (naming == WW_NOT_NAMEABLE) {
                frame = (struct ww_frame){ww_names_add_string(names, "(unknown)"),
                                          .flags = WW_FRAME_UNNAMED};
                result->unnamed++;
            }
            add_frame(result, frame, NULL);
            takes = naming != WW_NAMED_ENTRY || i == last_loop;
        }
        if (i < count)
            add_frame(result, natives[i].frame, natives[i].native);
    }
    free(natives);
}

void ww_name_user_stack(struct ww_runtimes *runtimes, const struct ww_stack_sighting *sighting,
                        struct ww_mixed_stack *result)
{
    struct ww_attached_runtime *attached = entry_of(runtimes, sighting->pid);
    if (attached && sighting->program && attached->program &&
        attached->program != sighting->program) {
        destroy(attached);
        ww_map_remove(&runtimes->by_pid, (uint32_t)sighting->pid);
    } else if (attached && sighting->program) {
        attached->program = sighting->program;
    }
    ww_view view = ww_spaces_view(runtimes->spaces, sighting->pid, sighting->time);
    result->chain = (struct ww_frame_chain){0};
    result->unnamed = 0;
    unwind(runtimes, sighting, view, result);
    if (!ww_runtime_of(runtimes, sighting->pid) && recognise(runtimes, sighting, view, result) &&
        entry_of(runtimes, sighting->pid)->runtime->step)
        unwind(runtimes, sighting, view, result);
    if (!(attached = ww_runtime_of(runtimes, sighting->pid)) || !attached->runtime->find_chain)
        return;
    struct ww_native_call call = {sighting->chain, sighting->chain_depth,
                                  .spaces = runtimes->spaces, .view = view};
    if (sighting->chain) {
        merge_chain(attached, call, result);
        return;
    }
    struct ww_frame_chain chain = {0};
    struct ww_chain_frame frames[WW_CHAIN_FRAMES];
    if (!attached->runtime->find_chain(attached->state, &sighting->thread, &chain))
        return;
    call.chain = frames;
    call.depth = ww_read_chain(&attached->target, &chain, frames);
    if (has_stayed(&attached->target, sighting))
        merge_chain(attached, call, result);
    make_local(attached, sighting->thread.thread_pointer, &chain);
    result->chain = chain;
}
