/* Where a JVM keeps things, and how its numbers and text are read. */
#include "live/runtime/hotspot/vm.h"

#include "live/proc/proc.h"

#include <stdio.h>

enum { BLOCK = 64, MOST_ENTRIES = 8192, OLDEST_VERSION = 11, NEWEST_VERSION = 25 };

int64_t ww_jvm_now(void)
{
    return ww_clock_ns(CLOCK_MONOTONIC_COARSE);
}

uint64_t ww_jvm_number(const struct ww_jvm *vm, uint64_t base, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    return base && base != WW_JVM_ABSENT && offset != WW_JVM_ABSENT &&
                   vm->target->read(vm->target, base + offset, &number, size)
               ? number
               : 0;
}

uint8_t ww_jvm_next_byte(struct ww_jvm_stream *stream)
{
    const struct ww_target *target = stream->vm->target;
    uint64_t block = stream->address / BLOCK * BLOCK;
    if (!stream->failed && (!block || block != stream->block_address))
        stream->failed = !target->read(target, block, stream->block, BLOCK);
    stream->block_address = block;
    return stream->failed ? 0 : stream->block[stream->address++ % BLOCK];
}

/* The UNSIGNED5 code of Pack200. Since Java 20 it leaves out the byte 0. */
uint32_t ww_jvm_next_number(struct ww_jvm_stream *stream)
{
    enum { FIRST_CONTINUING = 192 };
    uint32_t excluded = stream->vm->version >= 20;
    uint32_t number = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = ww_jvm_next_byte(stream);
        stream->failed |= byte < excluded;
        number += (byte - excluded) << 6 * i;
        if (byte < FIRST_CONTINUING)
            break;
    }
    return stream->failed ? 0 : number;
}

bool ww_jvm_text(const struct ww_jvm *vm, uint64_t address, char *text, size_t size)
{
    struct ww_jvm_stream stream = {vm, .address = address};
    size_t length = 0;
    while (length + 1 < size && (text[length] = (char)ww_jvm_next_byte(&stream)))
        length++;
    text[length] = 0;
    return !stream.failed;
}

static uint64_t exported(const struct ww_jvm *vm, const char *name)
{
    return ww_jvm_word(vm, vm->target->variable(vm->target, name), 0);
}

static void add_entry(const struct ww_jvm *vm, struct ww_map *entries, uint64_t type,
                      uint64_t field, uint64_t value)
{
    char names[2][96] = {0};
    char text[sizeof names + 2];
    if (ww_jvm_text(vm, type, names[0], sizeof names[0]) &&
        (!field || ww_jvm_text(vm, field, names[1], sizeof names[1])) && value != WW_JVM_ABSENT) {
        int size = snprintf(text, sizeof text, "%s::%s", names[0], names[1]);
        ww_map_put(entries, ww_hash_bytes(text, (size_t)size), value + 1);
    }
}

static void list_fields(const struct ww_jvm *vm, struct ww_map *entries)
{
    uint64_t entry = exported(vm, "gHotSpotVMStructs");
    uint64_t stride = exported(vm, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = exported(vm, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field = exported(vm, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t is_static = exported(vm, "gHotSpotVMStructEntryIsStaticOffset");
    uint64_t offset = exported(vm, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address = exported(vm, "gHotSpotVMStructEntryAddressOffset");
    uint64_t name;
    for (size_t i = 0; stride && i < MOST_ENTRIES && (name = ww_jvm_word(vm, entry, type));
         i++, entry += stride)
        add_entry(
            vm, entries, name, ww_jvm_word(vm, entry, field),
            ww_jvm_word(vm, entry, ww_jvm_number(vm, entry, is_static, 4) ? address : offset));
}

static void list_sizes(const struct ww_jvm *vm, struct ww_map *entries)
{
    uint64_t entry = exported(vm, "gHotSpotVMTypes");
    uint64_t stride = exported(vm, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type = exported(vm, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t size = exported(vm, "gHotSpotVMTypeEntrySizeOffset");
    uint64_t name;
    for (size_t i = 0; stride && i < MOST_ENTRIES && (name = ww_jvm_word(vm, entry, type));
         i++, entry += stride)
        add_entry(vm, entries, name, 0, ww_jvm_word(vm, entry, size));
}

static uint64_t look_up(const struct ww_map *entries, const char *const *names)
{
    uint64_t value = 0;
    for (; *names && !value; names++)
        value = ww_map_get(entries, ww_hash_bytes(*names, strlen(*names)));
    return value - 1;
}

bool ww_jvm_read_layout(struct ww_jvm *vm, const char **problem)
{
    static const struct {
        size_t place;
        bool is_needed;
        const char *names[4];
    } rows[] = {
#define ROW(name, is_needed, ...) {offsetof(struct ww_jvm_layout, name), is_needed, {__VA_ARGS__}},
#include "live/runtime/hotspot/layout.def"
#undef ROW
    };
    if (!vm->target->variable(vm->target, "gHotSpotVMStructs")) {
        *problem = "this JVM does not describe its types as HotSpot does";
        return false;
    }
    struct ww_map entries = {0};
    bool is_whole = true;
    list_fields(vm, &entries);
    list_sizes(vm, &entries);
    for (size_t i = 0; i < WW_LENGTH(rows); i++) {
        uint64_t value = look_up(&entries, rows[i].names);
        memcpy((char *)&vm->at + rows[i].place, &value, sizeof value);
        is_whole &= value != WW_JVM_ABSENT || !rows[i].is_needed;
    }
    ww_map_deinit(&entries);
    vm->version = (uint32_t)ww_jvm_number(vm, vm->at.major_version, 0, 4);
    if (vm->version && (vm->version < OLDEST_VERSION || vm->version > NEWEST_VERSION))
        *problem = "only HotSpot 11 to 25 is known";
    else if (vm->version && !is_whole)
        *problem = "this build of HotSpot has a layout that is not known";
    return vm->version && !*problem;
}

static void read_flags(struct ww_jvm *vm)
{
    bool uses_z = false;
    bool has_generations = vm->version >= 24;
    const struct {
        const char *name;
        bool *value;
    } wanted[] = {{"UseCompressedOops", &vm->has_narrow_objects},
                  {"UseCompressedClassPointers", &vm->has_narrow_classes},
                  {"UseCompactObjectHeaders", &vm->has_compact_headers},
                  {"UseZGC", &uses_z},
                  {"ZGenerational", &has_generations}};
    uint64_t flag = ww_jvm_word(vm, vm->at.flags, 0);
    uint64_t count = ww_jvm_word(vm, vm->at.flag_count, 0);
    for (size_t i = 0; i < WW_MIN(count, MOST_ENTRIES); i++, flag += vm->at.flag_size) {
        char name[32];
        ww_jvm_text(vm, ww_jvm_word(vm, flag, vm->at.flag_name), name, sizeof name);
        for (size_t j = 0; j < WW_LENGTH(wanted); j++)
            if (strcmp(name, wanted[j].name) == 0)
                *wanted[j].value =
                    ww_jvm_number(vm, ww_jvm_word(vm, flag, vm->at.flag_address), 0, 1);
    }
    vm->has_coloured_pointers = uses_z && has_generations;
}

bool ww_jvm_has_started(struct ww_jvm *vm)
{
    if (vm->heap_count)
        return true;
    const struct ww_jvm_layout *at = &vm->at;
    uint64_t queue = ww_jvm_word(vm, at->interpreter, 0);
    if (!queue || !(vm->call_stub_return = ww_jvm_word(vm, at->call_stub_return, 0)))
        return false;
    vm->interpreter = ww_jvm_word(vm, queue, at->queue_buffer);
    vm->interpreter_size = ww_jvm_number(vm, queue, at->queue_limit, 4);
    uint64_t array = ww_jvm_word(vm, at->heaps, 0);
    uint64_t count = ww_jvm_number(vm, array, at->array_length, 4);
    for (size_t i = 0; i < WW_MIN(count, WW_JVM_HEAPS); i++) {
        uint64_t heap = ww_jvm_word(vm, ww_jvm_word(vm, array, at->array_data), 8 * i);
        vm->heaps[vm->heap_count++] =
            (struct ww_code_heap){ww_jvm_word(vm, heap, at->heap_memory + at->space_low),
                                  ww_jvm_word(vm, heap, at->heap_memory + at->space_high),
                                  ww_jvm_word(vm, heap, at->heap_segment_map + at->space_low),
                                  ww_jvm_number(vm, heap, at->heap_segment_shift, 4) % 32};
    }
    if (!vm->heap_count)
        return false;
    vm->object_base = ww_jvm_word(vm, at->object_base, 0);
    vm->object_shift = ww_jvm_number(vm, at->object_shift, 0, 4) % 32;
    vm->class_base = ww_jvm_word(vm, at->class_base, 0);
    vm->class_shift = ww_jvm_number(vm, at->class_shift, 0, 4) % 32;
    read_flags(vm);
    return true;
}
