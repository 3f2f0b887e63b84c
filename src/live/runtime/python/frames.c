/* Naming a frame, some time after it was seen, and telling whether it waits for a lock. */
#include "live/runtime/python/python.h"

#include <stdio.h>

struct code {
    struct ww_frame frame; /* its line is the first; zero for code that is left out */
    uint64_t bytecode, bytecode_size;
    size_t table_size;
    uint8_t line_table[];
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool lies_among_libraries(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
           strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
           starts_with(file, "<frozen ");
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
    return starts_with(file, "<frozen importlib._bootstrap") || strcmp(file, "__init__") == 0;
}

void ww_python_forget_code(struct ww_python *python)
{
    ww_map_deinit(&python->codes);
    ww_arena_deinit(&python->code_memory);
    python->code_memory = (struct ww_arena){0};
    python->code_bytes = 0;
}

/* Of the current instruction, in bytes. A frame that has not started is just before its first. */
static uint64_t offset_in(const struct ww_python *python, uint64_t bytecode,
                          const struct ww_chain_frame *raw)
{
    uint64_t word = raw->words[WW_PY_INSTRUCTION];
    int64_t offset = python->minor >= 11 ? (int64_t)(word - bytecode)
                                         : (int64_t)(int32_t)word * (python->minor == 10 ? 2 : 1);
    return offset < 0 && offset >= -2 ? 0 : (uint64_t)offset;
}

/* Fills in all but the frame's names. False if the code has been freed. */
static bool read_live_code(const struct ww_python *python, const struct ww_chain_frame *raw,
                           struct code *code, uint64_t *table, char file[WW_PY_TEXT_SIZE])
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
           offset_in(python, code->bytecode, raw) < code->bytecode_size &&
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

static const struct code *find_code(struct ww_python *python, const struct ww_chain_frame *raw)
{
    enum { MOST_BYTES = 2 << 20 };
    const struct ww_target *target = python->target;
    uint64_t key = ww_hash_add(ww_hash_add(raw->words[WW_PY_CODE] * WW_HASH_FACTOR, raw->tag),
                               raw->words[WW_PY_LOCALS] & WW_CHAIN_UNMARKED);
    struct code *code = (struct code *)(uintptr_t)ww_map_get(&python->codes, key);
    if (code)
        return code;
    struct code head = {0};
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
        head = (struct code){0};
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
    const struct code *code = find_code(python, raw);
    if (!code)
        return WW_NOT_NAMEABLE;
    if (code->frame.function) {
        *frame = code->frame;
        frame->line = ww_python_line(python->minor, code->line_table, code->table_size,
                                     code->frame.line, offset_in(python, code->bytecode, raw));
    }
    return python->minor < 11 || (python->minor == 11 && mark) ? WW_NAMED_ENTRY : WW_NAMED;
}

/* ---- Locks ----
 * Queues, conditions and events wait in the same native functions as locks do. What tells them
 * apart is the instruction that waits. */

enum { LOOK_BACK = 48 }; /* instructions and their caches */

static bool enters_with(int minor, const uint8_t *instruction, size_t bytes_before)
{
    enum { SETUP_WITH = 143, BEFORE_WITH = 53, BEFORE_WITH_13 = 2, LOAD_SPECIAL = 95 };
    if (minor >= 14)
        return bytes_before && instruction[-2] == LOAD_SPECIAL && !instruction[-1];
    return *instruction == (minor < 11 ? SETUP_WITH : minor < 13 ? BEFORE_WITH : BEFORE_WITH_13);
}

/* The argument of the instruction that looks up each method, or -1 if the code has no such name. */
struct methods {
    int acquire, enter, get, release;
};

static struct methods find_methods(const struct ww_python *python, uint64_t code)
{
    enum { MOST_NAMES = 256 };
    const struct ww_target *target = python->target;
    struct methods methods = {-1, -1, -1, -1};
    uint64_t names = ww_target_word(target, code + python->at.names);
    uint64_t count = ww_target_word(target, names + WW_PY_SIZE);
    for (uint64_t i = 0; i < WW_MIN(count, MOST_NAMES); i++) {
        char name[WW_PY_TEXT_SIZE];
        ww_python_text(python, ww_target_word(target, names + WW_PY_TUPLE_ITEMS + 8 * i), name);
        int *method = strcmp(name, "acquire") == 0     ? &methods.acquire
                      : strcmp(name, "__enter__") == 0 ? &methods.enter
                      : strcmp(name, "get") == 0       ? &methods.get
                      : strcmp(name, "release") == 0   ? &methods.release
                                                       : NULL;
        if (method)
            *method = (uint8_t)(python->minor >= 12 ? 2 * i + 1 : i);
    }
    return methods;
}

static bool takes_lock(const struct ww_python *python, const struct code *code,
                       const struct ww_chain_frame *raw)
{
    const struct ww_target *target = python->target;
    const char *file = ww_names_text(target->names, code->frame.file);
    const char *function = ww_names_text(target->names, code->frame.function);
    bool is_library = code->frame.flags & WW_FRAME_LIBRARY;
    uint64_t offset = offset_in(python, code->bytecode, raw) & ~1ULL;
    size_t before = WW_MIN(offset, 2 * LOOK_BACK);
    uint8_t bytes[2 * LOOK_BACK + 2];
    /* Idle workers of a pool of processes wait at the lock of their queue. */
    if (!function || offset >= code->bytecode_size ||
        (is_library && (strstr(file, "/multiprocessing/") || strstr(file, "/billiard/"))) ||
        !target->read(target, code->bytecode + offset - before, bytes, before + 2))
        return false;
    if (enters_with(python->minor, bytes + before, before))
        return true;
    /* Libraries also use a lock as a signal, which another thread releases. */
    struct methods methods = find_methods(python, raw->words[WW_PY_CODE]);
    if (is_library && !strstr(function, "acquire") && !strstr(function, "__enter__") &&
        (methods.release < 0 || strstr(file, "/threading.py")))
        return false;
    /* SimpleQueue.get is native too. The method that was looked up last is the one called. */
    for (size_t i = before; i && bytes[i - 1] != methods.get; i -= 2)
        if (bytes[i - 2] && (bytes[i - 1] == methods.acquire || bytes[i - 1] == methods.enter))
            return true;
    return false;
}

const char *ww_python_name_wait(void *state, const struct ww_chain_frame *innermost,
                                const char *native_function)
{
    static const char *const primitives[] = {"PyThread_acquire_lock", "PyParkingLot_Park",
                                             "sem_wait", "sem_clockwait", "sem_timedwait"};
    for (size_t i = 0; i < WW_LENGTH(primitives); i++) {
        if (!strstr(native_function, primitives[i]))
            continue;
        const struct code *code = find_code(state, innermost);
        return code && takes_lock(state, code, innermost) ? "_thread.lock.acquire" : NULL;
    }
    return NULL;
}
