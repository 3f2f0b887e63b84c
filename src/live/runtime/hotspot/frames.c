/* The frames of interpreted and compiled methods, and of the JVM's stubs, on an x86-64 stack. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for memmem */
#include "live/runtime/hotspot/vm.h"

/* What has been found out about one address in compiled code, or one bytecode. */
struct ww_java_place {
    /* Code is freed and its memory used again, so `fingerprint` is taken anew now and then. */
    int64_t checked_at;
    uint64_t blob, fingerprint;
    enum { BY_SIZE, BY_FRAME_POINTER, DEOPTIMISED } shape;
    /* From the stack pointer to the return address or, if deoptimised, to the former pc. */
    uint32_t distance;
    bool has_saved_fp;
    size_t count;
    struct ww_frame frames[WW_MOST_INLINED];
};

void ww_jvm_forget_places(struct ww_jvm *vm)
{
    for (size_t i = 0; i < vm->places.capacity; i++)
        free((void *)(uintptr_t)vm->places.slots[i].value);
    ww_map_deinit(&vm->places);
}

/* A new one is zeroed. NULL without memory. */
static struct ww_java_place *place_at(struct ww_jvm *vm, uint64_t key)
{
    enum { MOST_PLACES = 16384 };
    struct ww_java_place *place = (void *)(uintptr_t)ww_map_get(&vm->places, key);
    if (place)
        return place;
    if (vm->places.count >= MOST_PLACES)
        ww_jvm_forget_places(vm);
    if ((place = calloc(1, sizeof *place)) && ww_map_put(&vm->places, key, (uintptr_t)place))
        return place;
    free(place);
    return NULL;
}

/* Code that was on a stack is not freed before a collection has found it on none. */
static bool is_due_for_check(struct ww_java_place *place)
{
    enum { TRUSTED_NS = 20000000 };
    int64_t now = ww_jvm_now();
    if (place->fingerprint && now - place->checked_at < TRUSTED_NS)
        return false;
    place->checked_at = now;
    return true;
}

/* Of too many inlined methods, the innermost and the outermost are kept. */
static bool add_method(struct ww_jvm *vm, struct ww_java_place *place, uint64_t method,
                       int64_t bytecode_index)
{
    struct ww_frame frame;
    if (!ww_jvm_name_method(vm, method, bytecode_index, &frame))
        return false;
    if (frame.function) {
        place->count = WW_MIN(place->count + 1, WW_MOST_INLINED);
        place->frames[place->count - 1] = frame;
    }
    return true;
}

static const struct ww_code_heap *heap_of(const struct ww_jvm *vm, uint64_t pc)
{
    for (size_t i = 0; i < vm->heap_count; i++)
        if (pc >= vm->heaps[i].low && pc < vm->heaps[i].high)
            return &vm->heaps[i];
    return NULL;
}

/* ---- Compiled code ---- */

/* Each segment's byte in the map says how far back to go towards the start of its block. */
static uint64_t find_blob(const struct ww_jvm *vm, uint64_t pc)
{
    enum { FREE = 0xff, MOST_HOPS = 4096 };
    const struct ww_code_heap *heap = heap_of(vm, pc);
    uint64_t segment = heap ? (pc - heap->low) >> heap->segment_shift : 0;
    for (size_t i = 0; heap && i < MOST_HOPS; i++) {
        uint64_t back = ww_jvm_number(vm, heap->segment_map, segment, 1);
        if (back == FREE || back > segment)
            break;
        if (!back) {
            uint64_t blob = heap->low + (segment << heap->segment_shift) + vm->at.block_size;
            return pc - blob < ww_jvm_number(vm, blob, vm->at.blob_size, 4) ? blob : 0;
        }
        segment -= back;
    }
    return 0;
}

/* 0 if the blob has been freed. No two compilations have the same id. */
static uint64_t blob_fingerprint(const struct ww_jvm *vm, uint64_t blob)
{
    if (!blob || !ww_jvm_number(vm, blob - vm->at.block_size, vm->at.block_used, 1))
        return 0;
    return ww_jvm_number(vm, blob, vm->at.compile_id, 4) << 32 |
           ww_jvm_number(vm, blob, vm->at.blob_size, 4);
}

/* Java 23 turned a blob's addresses into offsets, and moved its tables out of it. */
static bool has_offsets(const struct ww_jvm *vm)
{
    return vm->at.immutable_data != WW_JVM_ABSENT;
}

static uint64_t part_of(const struct ww_jvm *vm, uint64_t blob, uint64_t field, uint64_t base)
{
    return has_offsets(vm) ? base + ww_jvm_number(vm, blob, field, 4)
                           : ww_jvm_word(vm, blob, field);
}

static uint64_t metadata_of(const struct ww_jvm *vm, uint64_t blob)
{
    const struct ww_jvm_layout *at = &vm->at;
    if (at->blob_mutable_data != WW_JVM_ABSENT)
        return ww_jvm_word(vm, blob, at->blob_mutable_data) +
               ww_jvm_number(vm, blob, at->blob_relocation_size, 4);
    if (has_offsets(vm))
        return part_of(vm, blob, at->blob_data, blob) + ww_jvm_number(vm, blob, at->metadata, 2);
    return blob + ww_jvm_number(vm, blob, at->metadata, 4);
}

/* The compiler describes only calls and safepoints. This gives the scope of the first at or after
 * `offset`, or 0. */
static uint32_t find_scope(const struct ww_jvm *vm, uint64_t blob, uint64_t tables, int64_t offset)
{
    const struct ww_jvm_layout *at = &vm->at;
    uint64_t first = ww_jvm_number(vm, blob, at->points, 4);
    uint64_t end = ww_jvm_number(vm, blob, at->points_end, 4);
    uint64_t count = end > first && at->point_size ? (end - first) / at->point_size : 0;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)ww_jvm_number(vm, tables + first + middle * at->point_size, at->point_pc, 4) <
            offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? (uint32_t)ww_jvm_number(vm, tables + first + low * at->point_size,
                                                 at->point_scope, 4)
                       : 0;
}

static bool name_compiled(struct ww_jvm *vm, struct ww_java_place *place, int64_t offset,
                          bool is_in_body)
{
    enum { MOST_SCOPES = 128 };
    uint64_t blob = place->blob;
    uint64_t outermost = ww_jvm_word(vm, blob, vm->at.compiled_method);
    uint64_t tables = has_offsets(vm) ? ww_jvm_word(vm, blob, vm->at.immutable_data) : blob;
    uint32_t scope = is_in_body ? find_scope(vm, blob, tables, offset) : 0;
    if (!scope)
        return add_method(vm, place, outermost, -1);
    uint64_t scopes = part_of(vm, blob, vm->at.scopes, tables);
    uint64_t metadata = metadata_of(vm, blob);
    uint64_t method = 0;
    for (size_t i = 0; scope && i < MOST_SCOPES; i++) {
        struct ww_jvm_stream stream = {vm, .address = scopes + scope};
        scope = ww_jvm_next_number(&stream);
        uint64_t index = ww_jvm_next_number(&stream);
        method = index ? ww_jvm_word(vm, metadata, 8 * (index - 1)) : 0;
        if (!add_method(vm, place, method, (int64_t)ww_jvm_next_number(&stream) - 1))
            return false;
    }
    return method == outermost;
}

/* Whether only the poll for a safepoint lies between this code and a `ret`. */
static bool is_about_to_return(const uint8_t *code)
{
    static const struct {
        const char *start;
        size_t size;
    } poll[] = {{"\x49\x3b\xa7", 7},
                {"\x49\x3b\x67", 4},
                {"\x0f\x87", 6}, /* cmp, ja */
                {"\x4d\x8b\x97", 7},
                {"\x41\x85\x02", 3}}; /* mov, test */
    for (size_t i = 0; i < WW_LENGTH(poll); i++)
        if (memcmp(code, poll[i].start, strlen(poll[i].start)) == 0)
            code += poll[i].size;
    return *code == 0xc3;
}

/* A thread that was interrupted may have only part of its frame. Returns whether it has all. */
static bool allow_for_partial_frame(const struct ww_jvm *vm, struct ww_java_place *place,
                                    uint64_t pc, int64_t offset, bool is_in_prologue)
{
    enum { AROUND = 48, PUSH_FP = 0x55, POP_FP = 0x5d };
    uint8_t bytes[2 * AROUND];
    const uint8_t *code = bytes + AROUND;
    if (!vm->target->read(vm->target, pc - AROUND, bytes, sizeof bytes))
        return false;
    size_t before = (size_t)WW_MIN(WW_MAX(offset, 0), AROUND);
    if (is_in_prologue && (memmem(code - before, before, "\x48\x83\xec", 3) || /* sub rsp */
                           memmem(code - before, before, "\x48\x81\xec", 3))) {
        place->has_saved_fp = memcmp(code, "\x48\x89", 2) != 0;
    } else if (is_in_prologue || is_about_to_return(code + (*code == POP_FP))) {
        place->has_saved_fp = is_in_prologue ? code[-1] == PUSH_FP : *code == POP_FP;
        place->distance = place->has_saved_fp ? 8 : 0;
    } else {
        return true;
    }
    return false;
}

static bool describe_code(struct ww_jvm *vm, struct ww_java_place *place, uint64_t pc,
                          bool is_return)
{
    const struct ww_jvm_layout *at = &vm->at;
    uint64_t blob = place->blob;
    char kind[16];
    if (!ww_jvm_text(vm, ww_jvm_word(vm, blob, at->blob_name), kind, sizeof kind))
        return false;
    bool is_method = strcmp(kind, "nmethod") == 0 || strcmp(kind, "native nmethod") == 0;
    if (is_method && is_return &&
        (pc == part_of(vm, blob, at->deopt_handler, blob) ||
         pc == part_of(vm, blob, at->deopt_handle_handler, blob))) {
        place->shape = DEOPTIMISED;
        place->distance = (uint32_t)ww_jvm_number(vm, blob, at->original_pc, 4);
        return true;
    }
    int32_t words = (int32_t)ww_jvm_number(vm, blob, at->blob_frame_words, 4);
    int64_t offset = (int64_t)(pc - part_of(vm, blob, at->blob_code, blob));
    int16_t complete_at = (int16_t)ww_jvm_number(vm, blob, at->blob_frame_complete, 2);
    bool is_in_body = words > 0;
    if (words > 0) {
        place->distance = 8 * ((uint32_t)words - 1);
        place->has_saved_fp = true;
        if (!is_return)
            is_in_body = allow_for_partial_frame(vm, place, pc, offset, offset < complete_at);
    } else if (is_return || strstr(kind, "StubRoutines")) {
        place->shape = BY_FRAME_POINTER;
    }
    if (is_method && !name_compiled(vm, place, offset + !is_return, is_in_body))
        return false;
    /* Between calls, the lines would be those of the next one. */
    for (size_t i = 0; !is_return && i < place->count; i++)
        place->frames[i].line = 0;
    return true;
}

static const struct ww_java_place *compiled_place(struct ww_jvm *vm, uint64_t pc, bool is_return)
{
    struct ww_java_place *place = place_at(vm, pc << 1 | is_return);
    if (!place || !is_due_for_check(place) ||
        (place->fingerprint && place->fingerprint == blob_fingerprint(vm, place->blob)))
        return place;
    *place = (struct ww_java_place){place->checked_at, .blob = find_blob(vm, pc)};
    uint64_t fingerprint = blob_fingerprint(vm, place->blob);
    if (!fingerprint || !describe_code(vm, place, pc, is_return))
        return NULL;
    place->fingerprint = fingerprint;
    return place;
}

static void leave_by_frame_pointer(struct ww_runtime_step *step)
{
    struct ww_guided_step *registers = step->registers;
    if (registers->fp >= registers->sp &&
        ww_step_word(step, registers->fp, &registers->caller_fp)) {
        registers->return_at = registers->fp + 8;
        registers->caller_sp = registers->fp + 16;
    }
}

static const struct ww_java_place *step_compiled(struct ww_jvm *vm, struct ww_runtime_step *step)
{
    struct ww_guided_step *registers = step->registers;
    const struct ww_java_place *place = compiled_place(vm, registers->pc, registers->is_return);
    if (place && place->shape == DEOPTIMISED) {
        uint64_t pc;
        step->telling_words[0] = registers->sp + place->distance;
        place =
            ww_step_word(step, step->telling_words[0], &pc) ? compiled_place(vm, pc, true) : NULL;
    }
    if (place && place->shape == BY_FRAME_POINTER) {
        leave_by_frame_pointer(step);
    } else if (place && place->shape == BY_SIZE) {
        registers->return_at = registers->sp + place->distance;
        registers->caller_sp = registers->return_at + 8;
        registers->caller_fp = registers->fp;
        if (place->has_saved_fp)
            ww_step_word(step, registers->return_at - 8, &registers->caller_fp);
    }
    return place;
}

/* ---- The interpreter ---- */

static const struct ww_java_place *interpreted_place(struct ww_jvm *vm, uint64_t method,
                                                     uint64_t bytecode)
{
    const struct ww_jvm_layout *at = &vm->at;
    struct ww_java_place *place = place_at(vm, ww_hash_add(method, bytecode) | 1ULL << 63);
    if (!place || !is_due_for_check(place))
        return place;
    uint64_t body = ww_jvm_word(vm, method, at->method_body);
    uint64_t pool = ww_jvm_word(vm, body, at->body_pool);
    uint64_t class_name = ww_jvm_word(vm, ww_jvm_word(vm, pool, at->pool_class), at->class_name);
    uint64_t fingerprint = ww_hash_add(ww_hash_add(body, pool), class_name) | 1;
    if (fingerprint == place->fingerprint)
        return place;
    *place = (struct ww_java_place){.checked_at = place->checked_at};
    int64_t index = (int64_t)(bytecode - body - at->body_size);
    if (!add_method(vm, place, method, bytecode ? index : -1))
        return NULL;
    place->fingerprint = fingerprint;
    return place;
}

static const struct ww_java_place *step_interpreted(struct ww_jvm *vm, struct ww_runtime_step *step)
{
    enum { CALLER_SP = 8, METHOD = 24, BYTECODE = 64 }; /* below the frame pointer */
    struct ww_guided_step *registers = step->registers;
    uint64_t method;
    uint64_t bytecode;
    if (registers->fp < registers->sp + BYTECODE ||
        !ww_step_word(step, registers->fp - METHOD, &method) ||
        !ww_step_word(step, registers->fp - BYTECODE, &bytecode)) {
        registers->return_at = registers->fp ? registers->fp + 8 : 0;
        return NULL;
    }
    /* The frame's bytecode pointer is brought up to date only for a call. */
    step->telling_words[0] = registers->is_return ? registers->fp - BYTECODE : 0;
    step->telling_words[1] = registers->fp - METHOD;
    const struct ww_java_place *place =
        interpreted_place(vm, method, registers->is_return ? bytecode : 0);
    if (place) {
        leave_by_frame_pointer(step);
        ww_step_word(step, registers->fp - CALLER_SP, &registers->caller_sp);
    }
    return place;
}

/* The JDK's native code cannot be unwound without the frame pointer, which /proc does not show. But
 * a thread notes where it left Java. */
static bool skip_native_frames(struct ww_jvm *vm, struct ww_runtime_step *step)
{
    struct ww_guided_step *registers = step->registers;
    uint64_t thread = ww_jvm_thread_at(vm, registers->sp);
    uint64_t anchor = thread ? thread + vm->at.thread_anchor : 0;
    uint64_t caller;
    registers->caller_sp = ww_jvm_word(vm, anchor, vm->at.anchor_sp);
    registers->caller_fp = ww_jvm_word(vm, anchor, vm->at.anchor_fp);
    registers->return_at = registers->caller_sp - 8;
    return registers->caller_sp > registers->sp &&
           ww_step_word(step, registers->return_at, &caller) && heap_of(vm, caller);
}

bool ww_jvm_step(void *state, struct ww_runtime_step *step)
{
    struct ww_jvm *vm = state;
    struct ww_guided_step *registers = step->registers;
    if (!ww_jvm_has_started(vm))
        return false;
    if (!heap_of(vm, registers->pc))
        return registers->is_stuck && skip_native_frames(vm, step);
    if (registers->pc == vm->call_stub_return) {
        leave_by_frame_pointer(step);
        return true;
    }
    const struct ww_java_place *place = registers->pc - vm->interpreter < vm->interpreter_size
                                            ? step_interpreted(vm, step)
                                            : step_compiled(vm, step);
    if (place) {
        step->count = place->count;
        memcpy(step->frames, place->frames, place->count * sizeof *place->frames);
    }
    /* Only the call stub returns to native code. An address beyond the copy is left for the
     * unwinder to find, so that the next copy is longer. */
    uint64_t caller;
    if (ww_step_word(step, registers->return_at, &caller) && (!place || !heap_of(vm, caller)))
        registers->return_at = 0;
    return true;
}
