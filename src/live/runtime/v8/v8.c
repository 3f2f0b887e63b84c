/* JavaScript in Node. V8 keeps a frame pointer in all its frames. Below it are the context and the
 * function, or else a number that says what kind of stub it is.
 *
 * A closure is often young, and has moved by the time that a copy of the stack is read. So names go
 * by the frame's machine code or bytecode, which rarely move. */
#include "live/proc/waits.h"
#include "live/runtime/runtime.h"
#include "live/runtime/v8/baseline.h"
#include "live/runtime/v8/functions.h"

enum { FRAME_CONTEXT = 8, FRAME_FUNCTION = 16, FRAME_BYTECODE = 32, FRAME_OFFSET = 40 };
enum { CODE_STREAM = 32, CODE_START = 40 };

struct v8 {
    struct ww_v8_heap heap;
    struct ww_v8_functions functions;
    struct ww_v8_bytecode_sizes sizes;
    /* Hints, which are checked at each use. */
    struct ww_map code_by_pc, shared_by_bytecode;
};

static bool recognises(const char *module, const char *function)
{
    return strcmp(module, "node") == 0 || strncmp(module, "libnode.so", 10) == 0 ||
           strncmp(function, "node::", 6) == 0 || strncmp(function, "v8::", 4) == 0 ||
           strncmp(function, "Builtins_", 9) == 0;
}

static void *attach(const struct ww_target *target, const char **problem)
{
    struct ww_v8_layout layout = {0};
    /* A program of that name may be something else, or have V8 in a library. */
    if (!target->variable(target, "v8dbg_SmiTag"))
        return NULL;
    *problem = (int)WW_NATIVE_MACHINE == WW_X86_64 ? ww_v8_read_layout(target, &layout)
                                                   : "its frames are known only on x86-64";
    if (*problem)
        return NULL;
    struct v8 *v8 = calloc(1, sizeof *v8);
    if (!v8)
        return NULL;
    v8->heap = (struct ww_v8_heap){target, .layout = layout};
    ww_v8_read_bytecode_sizes(target, &v8->sizes);
    return v8;
}

static void detach(void *state)
{
    struct v8 *v8 = state;
    ww_map_deinit(&v8->heap.types);
    free(v8->heap.bytes.items);
    ww_map_deinit(&v8->functions.scripts);
    free(v8->functions.line_ends.items);
    ww_map_deinit(&v8->code_by_pc);
    ww_map_deinit(&v8->shared_by_bytecode);
    free(v8);
}

static void remember(struct ww_map *hints, uint64_t key, uint64_t value)
{
    enum { MOST_HINTS = 1 << 14 };
    if (hints->count >= MOST_HINTS)
        ww_map_deinit(hints);
    ww_map_put(hints, key, value);
}

/* Machine code follows a header, which names its Code and is named by it. The function does not
 * know code that replaced a running loop, or that has been deoptimised since. */
static uint64_t search_code(struct ww_v8_heap *heap, uint64_t pc)
{
    enum { BLOCK = 1024, REACH = 1 << 19 };
    uint64_t words[BLOCK / 8 + 1] = {0};
    for (uint64_t at = pc / BLOCK * BLOCK; pc - at < REACH; at -= BLOCK) {
        words[BLOCK / 8] = words[0];
        if (!heap->target->read(heap->target, at, words, BLOCK))
            break;
        for (size_t i = WW_MIN(BLOCK, pc - at) / 8; i--;)
            if (ww_v8_is_object(words[i]) &&
                ww_v8_field(heap, words[i + 1], CODE_STREAM) == at + 8 * i + 1)
                return words[i + 1];
    }
    return 0;
}

/* Where `pc` is in the instructions of `code`, or -1. */
static int64_t offset_in(struct ww_v8_heap *heap, uint64_t code, uint64_t pc)
{
    if (!ww_v8_as(heap, code, heap->layout.code_type))
        return -1;
    uint64_t offset = pc - ww_v8_field(heap, code, CODE_START);
    return offset < (uint32_t)ww_v8_field(heap, code, heap->layout.code_size) ? (int64_t)offset
                                                                              : -1;
}

static uint64_t find_code(struct v8 *v8, uint64_t pc, int64_t *offset)
{
    enum { NONE = 2 };
    uint64_t code = ww_map_get(&v8->code_by_pc, pc);
    if (code != NONE && (*offset = offset_in(&v8->heap, code, pc)) < 0) {
        code = search_code(&v8->heap, pc);
        code = (*offset = offset_in(&v8->heap, code, pc)) < 0 ? NONE : code;
        remember(&v8->code_by_pc, pc, code);
    }
    return code == NONE ? 0 : code;
}

static bool add_frame(struct v8 *v8, struct ww_runtime_step *step, uint64_t shared, int32_t offset)
{
    struct ww_frame frame = ww_v8_frame(&v8->heap, &v8->functions, shared, offset);
    if (frame.function)
        step->frames[step->count++] = frame;
    return frame.function;
}

static bool name_optimised(struct v8 *v8, struct ww_runtime_step *step, uint64_t pc)
{
    enum { WEAK = 2, WRAPPED = 8, INLINING_SIZE = 16, MOST_CALLS = 64 };
    struct ww_v8_heap *heap = &v8->heap;
    const struct ww_v8_layout *layout = &heap->layout;
    int64_t offset = 0;
    uint64_t code = find_code(v8, pc, &offset);
    uint64_t data = ww_v8_field(heap, code, layout->code_data);
    if (!data || ww_v8_as(heap, data, layout->bytecode_type)) /* baseline code has that there */
        return false;
    uint64_t shared = ww_v8_item(heap, data, layout->shared_index);
    if (!ww_v8_as(heap, shared, layout->shared_type))
        shared = ww_v8_field(heap, shared, WRAPPED);
    struct ww_v8_position position =
        ww_v8_find_position(heap, ww_v8_field(heap, code, layout->code_data + 8), offset);
    for (int calls = 0; position.inlining >= 0 && calls < MOST_CALLS; calls++) {
        size_t at = (size_t)position.inlining * INLINING_SIZE;
        if (!ww_v8_read_bytes(heap, ww_v8_item(heap, data, layout->inlinings_index)) ||
            at + INLINING_SIZE > heap->bytes.count)
            break;
        uint64_t call = ww_load64(heap->bytes.items + at, false);
        int32_t literal = (int32_t)ww_load32(heap->bytes.items + at + 8, false);
        uint64_t inlined =
            ww_v8_item(heap, ww_v8_item(heap, data, layout->literals_index), literal);
        if (step->count < WW_MOST_INLINED - 1)
            add_frame(v8, step, literal == -1 ? shared : inlined & ~(uint64_t)WEAK,
                      position.offset);
        position = ww_v8_unpack_position(call);
    }
    if (!add_frame(v8, step, shared, position.inlining < 0 ? position.offset : -1))
        step->count = 0;
    return step->count;
}

static uint64_t bytecode_of(struct ww_v8_heap *heap, uint64_t shared)
{
    uint64_t data = ww_v8_field(heap, shared, WW_V8_SHARED_DATA);
    if (ww_v8_as(heap, data, heap->layout.code_type))
        data = ww_v8_field(heap, data, heap->layout.code_data);
    return ww_v8_as(heap, data, heap->layout.interpreter_data_type) ? ww_v8_field(heap, data, 8)
                                                                    : data;
}

/* Closures of a function have its type, and those of a class one of the few after it. */
static uint64_t shared_of(struct ww_v8_heap *heap, uint64_t function)
{
    enum { FUNCTION_TYPES = 16 };
    return (uint32_t)(ww_v8_type(heap, function) - heap->layout.function_type) < FUNCTION_TYPES
               ? ww_v8_field(heap, function, heap->layout.function_shared)
               : 0;
}

static uint64_t slot(const struct ww_runtime_step *step, uint64_t below)
{
    uint64_t word;
    return ww_step_word(step, step->registers->fp - below, &word) ? word : 0;
}

/* Of the call that the frame is in, or -1. The interpreter's counts from the tagged address. */
static int32_t bytecode_offset(struct v8 *v8, struct ww_runtime_step *step, uint64_t bytecode)
{
    struct ww_v8_heap *heap = &v8->heap;
    const struct ww_guided_step *at = step->registers;
    int32_t saved = ww_v8_number(slot(step, FRAME_OFFSET));
    if (saved >= 0) {
        step->telling_words[0] = at->fp - FRAME_OFFSET;
        step->telling_words[1] = at->fp - FRAME_BYTECODE;
        return saved + 1 - heap->layout.bytecode_start;
    }
    int64_t offset = 0;
    uint64_t code = at->origin == WW_CODE_GENERATED ? find_code(v8, at->pc - 1, &offset) : 0;
    if (ww_v8_field(heap, code, heap->layout.code_data) != bytecode)
        return -1;
    return ww_v8_baseline_offset(heap, &v8->sizes, bytecode,
                                 ww_v8_field(heap, code, heap->layout.code_data + 8), offset + 1);
}

/* An interpreted or baseline frame. */
static bool name_unoptimised(struct v8 *v8, struct ww_runtime_step *step, uint64_t shared)
{
    struct ww_v8_heap *heap = &v8->heap;
    uint64_t bytecode = ww_v8_as(heap, slot(step, FRAME_BYTECODE), heap->layout.bytecode_type);
    if (!bytecode)
        return false;
    step->telling_words[0] = step->registers->fp - FRAME_BYTECODE;
    if (bytecode_of(heap, shared) == bytecode)
        remember(&v8->shared_by_bytecode, bytecode, shared);
    else if (bytecode_of(heap, shared = ww_map_get(&v8->shared_by_bytecode, bytecode)) != bytecode)
        shared = 0;
    int32_t offset = step->registers->is_return ? bytecode_offset(v8, step, bytecode) : -1;
    if (offset >= 0) { /* the table counts from the function's entry, at -1 */
        uint64_t table = ww_v8_field(heap, bytecode, heap->layout.bytecode_positions);
        offset = ww_v8_find_position(heap, table, offset + 1LL).offset;
    }
    if (!add_frame(v8, step, shared, offset))
        step->frames[step->count++] = (struct ww_frame){
            ww_names_add_string(heap->target->names, "(unknown)"), .flags = WW_FRAME_UNNAMED};
    return true;
}

/* A builtin may run without a frame of its own, on that of optimised code. */
static bool name_borrowed(struct v8 *v8, struct ww_runtime_step *step, uint64_t shared)
{
    uint64_t sp = step->registers->sp;
    uint64_t caller = 0;
    struct ww_frame frame = ww_v8_frame(&v8->heap, &v8->functions, shared, -1);
    if (!frame.function)
        return false;
    if (!step->registers->is_return && ww_step_word(step, sp, &caller) &&
        name_optimised(v8, step, caller - 1) &&
        step->frames[step->count - 1].function == frame.function) {
        step->telling_words[0] = sp;
        return true;
    }
    step->telling_words[0] = step->registers->fp - FRAME_FUNCTION;
    step->frames[0] = frame;
    step->count = 1;
    return true;
}

static bool name_frame(struct v8 *v8, struct ww_runtime_step *step)
{
    enum { MOST_MARKER = 128 };
    const struct ww_guided_step *at = step->registers;
    struct ww_v8_heap *heap = &v8->heap;
    bool is_generated = at->origin == WW_CODE_GENERATED;
    uint64_t marker = slot(step, FRAME_CONTEXT);
    if (is_generated && marker == 2 * (uint64_t)heap->layout.regexp_frame) {
        step->frames[step->count++] =
            (struct ww_frame){ww_names_add_string(heap->target->names, "(regular expression)"),
                              .flags = WW_FRAME_JIT | WW_FRAME_LIBRARY};
        return true;
    }
    if (marker && marker < MOST_MARKER && marker % 2 == 0)
        return is_generated && marker != 2 * (uint64_t)heap->layout.wasm_frame;
    if (is_generated && name_optimised(v8, step, at->pc - at->is_return)) {
        /* Between calls, the lines would be those of the last position that V8 kept. */
        for (size_t i = 0; !at->is_return && i < step->count; i++)
            step->frames[i].line = 0;
        return true;
    }
    if (!ww_v8_is_object(marker) || !ww_v8_is_object(slot(step, FRAME_FUNCTION)))
        return false;
    uint64_t shared = shared_of(heap, slot(step, FRAME_FUNCTION));
    if (name_unoptimised(v8, step, shared))
        return true;
    int32_t type = ww_v8_type(heap, marker);
    return type >= heap->layout.first_context && type <= heap->layout.last_context &&
           name_borrowed(v8, step, shared);
}

static bool step_frame(void *state, struct ww_runtime_step *step)
{
    struct ww_guided_step *at = step->registers;
    uint64_t caller_fp;
    if (at->origin == WW_CODE_WITH_RULE || at->fp % 8 || at->fp < at->sp ||
        !ww_step_word(step, at->fp, &caller_fp) || !name_frame(state, step))
        return false;
    at->caller_fp = caller_fp;
    at->return_at = at->fp + 8;
    at->caller_sp = at->fp + 16;
    return true;
}

const struct ww_runtime ww_runtime_v8 = {"Node", recognises, attach, detach, .step = step_frame};
