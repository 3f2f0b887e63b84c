#include "live/runtime/v8/functions.h"

enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_ID = 64 };

/* Zigzag, in groups of seven bits. */
static bool take_signed(const struct ww_v8_heap *heap, size_t *at, int64_t *number)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 56 && *at < heap->bytes.count; shift += 7) {
        uint8_t byte = heap->bytes.items[(*at)++];
        bits |= (uint64_t)(byte & 0x7f) << shift;
        *number = (int64_t)(bits >> 1 ^ -(bits & 1));
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* An entry is two differences. The sign of the first only says whether a statement starts. */
struct ww_v8_position ww_v8_find_position(struct ww_v8_heap *heap, uint64_t table, int64_t offset)
{
    uint64_t bits = 0;
    int64_t code = 0;
    int64_t source = 0;
    size_t at = ww_v8_read_bytes(heap, table) ? 0 : SIZE_MAX;
    while (take_signed(heap, &at, &code) && take_signed(heap, &at, &source) &&
           (offset -= code < 0 ? -code - 1 : code) >= 0)
        bits += (uint64_t)source;
    return ww_v8_unpack_position(bits);
}

/* V8 lists a script's lines only when it needs them itself, so they are counted in the source. */
static size_t list_lines(struct ww_v8_heap *heap, struct ww_v8_functions *functions,
                         uint64_t script)
{
    enum { LONGEST_SOURCE = 1 << 24, MOST_LINES = 1 << 20 };
    if (functions->line_ends.count > MOST_LINES) {
        functions->line_ends.count = 0;
        ww_map_deinit(&functions->scripts);
    }
    size_t first = functions->line_ends.count;
    size_t width =
        ww_v8_read_string(heap, ww_v8_field(heap, script, SCRIPT_SOURCE), LONGEST_SOURCE);
    if (!WW_VEC_PUSH(&functions->line_ends, 0))
        return 0;
    for (size_t i = 0; width && i <= heap->bytes.count; i += width) {
        const uint8_t *unit = heap->bytes.items + i;
        bool ends = i == heap->bytes.count || (*unit == '\n' && (width == 1 || !unit[1]));
        if (ends && (functions->line_ends.items[first] == MOST_LINES ||
                     !WW_VEC_PUSH(&functions->line_ends, (uint32_t)(i / width))))
            break;
        functions->line_ends.items[first] += ends;
    }
    free(heap->bytes.items); /* it may be large */
    memset(&heap->bytes, 0, sizeof heap->bytes);
    return first + 1;
}

static uint32_t line_at(struct ww_v8_heap *heap, struct ww_v8_functions *functions, uint64_t script,
                        int32_t offset)
{
    uint64_t words[SCRIPT_ID / 8 + 1];
    if (offset < 0 || !heap->target->read(heap->target, script - 1, words, sizeof words))
        return 0;
    uint64_t key = ww_hash_add(script, words[SCRIPT_ID / 8]);
    size_t first = ww_map_get(&functions->scripts, key);
    if (!first && (!(first = list_lines(heap, functions, script)) ||
                   !ww_map_put(&functions->scripts, key, first)))
        return 0;
    const uint32_t *ends = functions->line_ends.items + first;
    uint32_t low = 0;
    for (uint32_t high = ends[-1]; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (ends[middle] < (uint32_t)offset)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = low + 1LL + (int32_t)(words[SCRIPT_LINE_OFFSET / 8] >> 32);
    return low < ends[-1] && line > 0 ? (uint32_t)line : 0;
}

/* After a ScopeInfo's locals come the function's name, its slot, and the name that was inferred
 * from an assignment. */
static void read_scope(struct ww_v8_heap *heap, uint64_t scope, struct ww_v8_function *function)
{
    enum { FLAGS = 8, LOCAL_COUNT = 24, MOST_LISTED_LOCALS = 74 };
    enum { HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
    uint64_t flags = ww_v8_field(heap, scope, FLAGS);
    flags = (uint32_t)flags ? flags : flags >> 32; /* a small integer until V8 13 */
    int64_t locals = ww_v8_number(ww_v8_field(heap, scope, LOCAL_COUNT));
    if (locals < 0)
        return;
    int64_t at =
        8 * (1 + heap->layout.scope_locals + locals + (locals > MOST_LISTED_LOCALS ? 1 : locals));
    if (flags & HAS_NAME) {
        function->frame.function = ww_v8_name(heap, ww_v8_field(heap, scope, at));
        at += 16;
    }
    if ((flags & HAS_INFERRED_NAME) && !function->frame.function)
        function->frame.function = ww_v8_name(heap, ww_v8_field(heap, scope, at));
}

static void describe(struct ww_v8_heap *heap, uint64_t scope, uint64_t script,
                     struct ww_v8_function *function)
{
    static const char scheme[] = "file://";
    struct ww_names *names = heap->target->names;
    struct ww_frame *frame = &function->frame;
    read_scope(heap, scope, function);
    if (!frame->function)
        frame->function = ww_names_add_string(names, "(anonymous)");
    frame->file = ww_v8_name(heap, ww_v8_field(heap, script, SCRIPT_NAME));
    const char *file = frame->file ? ww_names_text(names, frame->file) : "";
    if (strncmp(file, scheme, strlen(scheme)) == 0)
        frame->file = ww_names_add_string(names, file + strlen(scheme));
    bool is_library =
        strncmp(file, "node:", strlen("node:")) == 0 || strstr(file, "/node_modules/");
    frame->flags = WW_FRAME_JIT | (is_library ? WW_FRAME_LIBRARY : 0);
}

struct ww_frame ww_v8_frame(struct ww_v8_heap *heap, struct ww_v8_functions *functions,
                            uint64_t shared, int32_t offset)
{
    const struct ww_v8_layout *layout = &heap->layout;
    shared = ww_v8_as(heap, shared, layout->shared_type);
    uint64_t scope = ww_v8_field(heap, shared, layout->shared_name);
    uint64_t script = ww_v8_field(heap, shared, layout->shared_script);
    uint64_t key = ww_hash_add(ww_hash_add(shared, scope), script) | 1;
    struct ww_v8_function *function = &functions->known[(key >> 32) % WW_LENGTH(functions->known)];
    if (function->key != key) {
        if (!ww_v8_as(heap, scope, layout->scope_type) ||
            !ww_v8_as(heap, script, layout->script_type))
            return (struct ww_frame){0};
        *function = (struct ww_v8_function){.key = key};
        describe(heap, scope, script, function);
    }
    struct ww_frame frame = function->frame;
    frame.line = line_at(heap, functions, script, offset);
    return frame;
}
