/* Naming a frame, some time after it was seen. */
#include "base/text.h"
#include "live/runtime/python/python.h"

#include <stdio.h>

static bool lies_among_libraries(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
           strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
           ww_starts_with(file, "<frozen ");
}

/* The top level of `python -c`, or of an installed command, only starts what does the work. */
static bool is_launcher(const char *file)
{
    const char *folder = strstr(file, "/bin/");
    return *file == '<' || (folder && !strpbrk(folder + strlen("/bin/"), "/."));
}

/* Python's own tracebacks leave out the import system too. The other is a shim below a class's
 * __init__. */
static bool is_left_out(const char *file)
{
    return ww_starts_with(file, "<frozen importlib._bootstrap") || strcmp(file, "__init__") == 0;
}

void ww_python_forget_code(struct ww_python *python)
{
    ww_map_deinit(&python->codes);
    ww_arena_deinit(&python->code_memory);
    python->code_memory = (struct ww_arena){0};
    python->code_bytes = 0;
}

/* A frame that has not started is just before its first instruction. */
uint64_t ww_python_offset_in(const struct ww_python *python, uint64_t bytecode,
                             const struct ww_chain_frame *raw)
{
    uint64_t word = raw->words[WW_PY_INSTRUCTION];
    int64_t offset = python->minor >= 11 ? (int64_t)(word - bytecode)
                                         : (int64_t)(int32_t)word * (python->minor == 10 ? 2 : 1);
    return offset < 0 && offset >= -2 ? 0 : (uint64_t)offset;
}

/* Fills in all but the frame's names. False if the code has been freed. */
static bool read_live_code(const struct ww_python *python, const struct ww_chain_frame *raw,
                           struct ww_python_code *code, uint64_t *table, char file[WW_PY_TEXT_SIZE])
{
    enum { LONGEST_TABLE = 1 << 18 };
    const struct ww_target *target = python->target;
    const struct ww_python_layout *at = &python->at;
    uint64_t address = raw->words[WW_PY_CODE];
    /* The allocators keep a link of their free lists in place of the count of references. */
    uint64_t references = ww_target_word(target, address);
    if (!references || (python->minor < 14 && references > UINT32_MAX) ||
        !ww_python_is(python, address, python->code_type) ||
        ww_target_word(target, address + at->name) != raw->tag)
        return false;
    if (python->minor >= 11) {
        code->bytecode = address + at->bytecode;
        code->bytecode_size = 2 * ww_target_word(target, address + WW_PY_SIZE);
    } else {
        uint64_t bytes = ww_target_word(target, address + at->bytecode);
        code->bytecode = bytes + WW_PY_BYTES;
        code->bytecode_size = ww_target_word(target, bytes + WW_PY_SIZE);
    }
    *table = ww_target_word(target, address + at->line_table);
    code->table_size = WW_MIN(ww_target_word(target, *table + WW_PY_SIZE), LONGEST_TABLE);
    code->frame.line = ww_target_u32(target, address + at->first_line);
    return ww_python_is(python, *table, python->bytes_type) &&
           ww_python_offset_in(python, code->bytecode, raw) < code->bytecode_size &&
           ww_python_text(python, ww_target_word(target, address + at->file), file);
}

/* A module's code is freed as soon as it has run, but its dictionary stays. */
static bool name_module(const struct ww_python *python, const struct ww_chain_frame *raw,
                        char name[WW_PY_TEXT_SIZE], char file[WW_PY_TEXT_SIZE], bool *is_live)
{
    uint64_t dictionary = raw->words[WW_PY_LOCALS] & WW_CHAIN_UNMARKED;
    char text[WW_PY_TEXT_SIZE];
    if (ww_python_module_text(python, dictionary, "__file__", text) &&
        !(*is_live && (*file == '<' || strcmp(text, file) == 0))) {
        *is_live = false;
        memcpy(file, text, sizeof text);
    } else if (!*is_live) {
        return false;
    }
    if (!ww_python_module_text(python, dictionary, "__name__", text))
        return *is_live;
    snprintf(name, WW_PY_TEXT_SIZE, "<module %.1000s>", text);
    return true;
}

const struct ww_python_code *ww_python_find_code(struct ww_python *python,
                                                 const struct ww_chain_frame *raw)
{
    enum { MOST_BYTES = 2 << 20 };
    const struct ww_target *target = python->target;
    uint64_t key = ww_hash_add(ww_hash_add(raw->words[WW_PY_CODE] * WW_HASH_FACTOR, raw->tag),
                               raw->words[WW_PY_LOCALS] & WW_CHAIN_UNMARKED);
    struct ww_python_code *code =
        (struct ww_python_code *)(uintptr_t)ww_map_get(&python->codes, key);
    if (code)
        return code;
    struct ww_python_code head = {0};
    uint64_t table = 0;
    char name[WW_PY_TEXT_SIZE];
    char file[WW_PY_TEXT_SIZE];
    if (!ww_python_text(python, raw->tag, name))
        return NULL;
    bool is_live = read_live_code(python, raw, &head, &table, file);
    bool is_module = strcmp(name, "<module>") == 0;
    if (is_module ? !name_module(python, raw, name, file, &is_live) : !is_live)
        return NULL;
    if (!is_live)
        head = (struct ww_python_code){0};
    if (!is_left_out(file)) {
        bool is_library = lies_among_libraries(file) || (is_module && is_launcher(file));
        head.frame.function = ww_names_add_string(target->names, name);
        head.frame.file = ww_names_add_string(target->names, file);
        head.frame.flags = WW_FRAME_JIT | (is_library ? WW_FRAME_LIBRARY : 0);
    }
    if (python->code_bytes > MOST_BYTES)
        ww_python_forget_code(python);
    python->code_bytes += sizeof head + head.table_size;
    if (!(code = ww_arena_alloc(&python->code_memory, sizeof head + head.table_size)))
        return NULL;
    *code = head;
    if (head.table_size &&
        !target->read(target, table + WW_PY_BYTES, code->line_table, head.table_size))
        return NULL;
    ww_map_put(&python->codes, key, (uintptr_t)code);
    return code;
}

enum ww_chain_naming ww_python_name_frame(void *state, const struct ww_chain_frame *raw,
                                          size_t level, struct ww_frame *frame)
{
    /* Until 3.10 each frame has a native call of its own. 3.11 marks the first frame of such a
     * call, and later versions put one before it that the interpreter owns. */
    enum { OWNED_BY_INTERPRETER = 3 };
    struct ww_python *python = state;
    uint64_t mark = raw->words[WW_PY_LOCALS] >> WW_CHAIN_MARK_SHIFT;
    (void)level;
    if (python->minor >= 12 && mark >= OWNED_BY_INTERPRETER)
        return WW_NAMED_ENTRY;
    const struct ww_python_code *code = ww_python_find_code(python, raw);
    if (!code)
        return WW_NOT_NAMEABLE;
    if (code->frame.function) {
        *frame = code->frame;
        frame->line =
            ww_python_line(python->minor, code->line_table, code->table_size, code->frame.line,
                           ww_python_offset_in(python, code->bytecode, raw));
    }
    return python->minor < 11 || (python->minor == 11 && mark) ? WW_NAMED_ENTRY : WW_NAMED;
}
