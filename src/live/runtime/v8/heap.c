#include "live/runtime/v8/heap.h"

#include <stdio.h>

/* The value of the variable v8dbg_NAME, or `otherwise`. */
static int32_t constant(const struct ww_target *target, const char *name, int32_t otherwise)
{
    char whole[128];
    int32_t value;
    snprintf(whole, sizeof whole, "v8dbg_%s", name);
    uint64_t address = target->variable(target, whole);
    return address && target->read(target, address, &value, sizeof value) ? value : otherwise;
}

const char *ww_v8_read_layout(const struct ww_target *target, struct ww_v8_layout *layout)
{
    enum { ABSENT = -1 };
    /* Each has the names that V8 11, 12 and 13 give it. */
    const struct {
        int32_t *value;
        const char *names[3];
    } rows[] = {
        {&layout->function_type, {"type_JSFunction__JS_FUNCTION_TYPE"}},
        {&layout->shared_type, {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"}},
        {&layout->script_type, {"type_Script__SCRIPT_TYPE"}},
        {&layout->scope_type, {"type_ScopeInfo__SCOPE_INFO_TYPE"}},
        {&layout->code_type, {"type_Code__CODE_TYPE"}},
        {&layout->bytecode_type, {"type_BytecodeArray__BYTECODE_ARRAY_TYPE"}},
        {&layout->bytes_type, {"type_ByteArray__BYTE_ARRAY_TYPE"}},
        {&layout->trusted_bytes_type,
         {"type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", "type_ByteArray__BYTE_ARRAY_TYPE"}},
        {&layout->interpreter_data_type, {"type_InterpreterData__INTERPRETER_DATA_TYPE"}},
        {&layout->first_context, {"FirstContextType"}},
        {&layout->last_context, {"LastContextType"}},
        {&layout->function_shared, {"class_JSFunction__shared__SharedFunctionInfo"}},
        {&layout->shared_name,
         {"class_SharedFunctionInfo__name_or_scope_info__Object",
          "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
          "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"}},
        {&layout->shared_script,
         {"class_SharedFunctionInfo__script_or_debug_info__HeapObject",
          "class_SharedFunctionInfo__script__Tagged_HeapObject_"}},
        {&layout->bytecode_start, {"class_BytecodeArray__data__uintptr_t"}},
        {&layout->scope_locals, {"scopeinfo_idx_first_vars"}},
        {&layout->literals_index, {"DeoptimizationDataLiteralArrayIndex"}},
        {&layout->shared_index,
         {"DeoptimizationDataSharedFunctionInfoIndex",
          "DeoptimizationDataSharedFunctionInfoWrapperIndex",
          "DeoptimizationDataWrappedSharedFunctionInfoIndex"}},
        {&layout->inlinings_index, {"DeoptimizationDataInliningPositionsIndex"}},
        {&layout->regexp_frame, {"frametype_IrregexpFrame"}},
        {&layout->wasm_frame, {"frametype_WasmFrame"}},
    };
    if (constant(target, "TaggedSize", ABSENT) != 8)
        return "its V8 has no v8dbg_ variables, or compresses pointers";
    bool is_known = constant(target, "off_fp_function", 0) == -16 &&
                    constant(target, "off_fp_bytecode_array", 0) == -32 &&
                    constant(target, "off_fp_bytecode_offset", 0) == -40 &&
                    constant(target, "class_Script__name__Object", 0) == 16;
    for (size_t i = 0; i < WW_LENGTH(rows); i++) {
        *rows[i].value = ABSENT;
        for (size_t j = 0; j < 3 && rows[i].names[j] && *rows[i].value == ABSENT; j++)
            *rows[i].value = constant(target, rows[i].names[j], ABSENT);
        is_known &= *rows[i].value >= 0;
    }
    /* No variable gives these. */
    if (constant(target, "class_Code__instruction_start__Address", 0) == 40 &&
        constant(target, "class_BytecodeArray__wrapper__Tagged_BytecodeWrapper_", 0) == 16) {
        layout->code_data = 8;
        layout->code_size = constant(target, "class_Code__instruction_size__int", 0);
        layout->bytecode_positions = 24;
    } else if (constant(target, "class_Code__deoptimization_data__FixedArray", 0) == 16 &&
               constant(target, "class_InstructionStream__instruction_start__uintptr_t", 0) == 16) {
        layout->code_data = 16;
        layout->code_size = 56;
        layout->bytecode_positions = 32;
    }
    return is_known && layout->code_size ? NULL : "its V8 is not laid out as in Node 20 to 24";
}

int32_t ww_v8_type(struct ww_v8_heap *heap, uint64_t object)
{
    enum { INSTANCE_TYPE = 12, MOST_MAPS = 4096 };
    uint64_t map = ww_v8_field(heap, object, 0); /* untagged once the object has moved */
    uint64_t known = ww_map_get(&heap->types, map);
    uint16_t type;
    if (known)
        return (int32_t)known - 1;
    if (!ww_v8_is_object(map) ||
        !heap->target->read(heap->target, map - 1 + INSTANCE_TYPE, &type, sizeof type))
        return -1;
    /* The maps of V8's own structures are read-only, and stay where they are. */
    if (type <= heap->layout.shared_type && heap->types.count < MOST_MAPS &&
        (type < heap->layout.first_context || type > heap->layout.last_context))
        ww_map_put(&heap->types, map, type + 1U);
    return type;
}

uint64_t ww_v8_item(const struct ww_v8_heap *heap, uint64_t array, int32_t index)
{
    return index >= 0 && index < ww_v8_number(ww_v8_field(heap, array, WW_V8_LENGTH))
               ? ww_v8_field(heap, array, WW_V8_ITEMS + 8LL * index)
               : 0;
}

static bool load(struct ww_v8_heap *heap, uint64_t address, size_t size)
{
    heap->bytes.count = 0;
    if (!size || !WW_VEC_RESERVE(&heap->bytes, size) ||
        !heap->target->read(heap->target, address, heap->bytes.items, size))
        return false;
    heap->bytes.count = size;
    return true;
}

bool ww_v8_read_bytes(struct ww_v8_heap *heap, uint64_t array)
{
    enum { MOST_BYTES = 1 << 18 };
    int32_t type = ww_v8_type(heap, array);
    if (type != heap->layout.bytes_type && type != heap->layout.trusted_bytes_type &&
        type != heap->layout.bytecode_type)
        return false;
    int32_t start = type == heap->layout.bytecode_type ? heap->layout.bytecode_start : WW_V8_ITEMS;
    int32_t size = ww_v8_number(ww_v8_field(heap, array, WW_V8_LENGTH));
    return size > 0 && size <= MOST_BYTES && load(heap, array - 1 + (uint64_t)start, (size_t)size);
}

size_t ww_v8_read_string(struct ww_v8_heap *heap, uint64_t string, size_t most)
{
    enum { SEQUENTIAL, CONS, EXTERNAL, SLICED, THIN = 5, FORM = 7, ONE_BYTE = 8, UNCACHED = 16 };
    enum { LENGTH = 12, CONTENTS = 16, SECOND = 24, MOST_LINKS = 4 };
    size_t length = ww_v8_is_object(string) ? ww_target_u32(heap->target, string - 1 + LENGTH) : 0;
    size_t start = 0;
    for (int links = 0; links < MOST_LINKS && length <= most; links++) {
        int32_t type = ww_v8_type(heap, string);
        if (type < 0 || type >= WW_V8_FIRST_NONSTRING ||
            ww_target_u32(heap->target, string - 1 + LENGTH) < start + length)
            return 0; /* also a concatenation that has not been flattened into its first part */
        int form = type & FORM;
        size_t width = type & ONE_BYTE ? 1 : 2;
        if (form == SEQUENTIAL || (form == EXTERNAL && !(type & UNCACHED))) {
            uint64_t at =
                form == EXTERNAL ? ww_v8_field(heap, string, SECOND) : string - 1 + CONTENTS;
            return load(heap, at + start * width, length * width) ? width : 0;
        }
        if (form == SLICED)
            start += ww_v8_field(heap, string, SECOND) >> 32;
        else if (form != CONS && form != THIN)
            return 0;
        string = ww_v8_field(heap, string, CONTENTS);
    }
    return 0;
}

ww_name ww_v8_name(struct ww_v8_heap *heap, uint64_t string)
{
    enum { LONGEST = 1024 };
    uint8_t text[3 * LONGEST];
    size_t size = 0;
    size_t width = ww_v8_read_string(heap, string, LONGEST);
    for (size_t i = 0; width && i < heap->bytes.count; i += width) {
        const uint8_t *unit = heap->bytes.items + i;
        unsigned code = width == 1 ? *unit : ww_load16(unit, false);
        if (code < ' ')
            return 0;
        code = code >> 11 == 0x1b ? 0xfffd : code; /* half of a surrogate pair */
        int more = (code >= 0x80) + (code >= 0x800);
        text[size++] = (uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            text[size++] = 0x80 | (code >> 6 * more & 0x3f);
    }
    return ww_names_add(heap->target->names, text, size);
}
