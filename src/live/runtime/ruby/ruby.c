/* Ruby's frames: each fiber has an array of control frames, and each thread a current fiber. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for memmem */
#include "live/runtime/ruby/objects.h"
#include "live/runtime/runtime.h"

#include <stdio.h>

/* Offsets that all known versions share. A context is an rb_execution_context_t. */
enum {
    VM_RACTORS = 8,
    VM_MAIN_RACTOR = 32,
    VM_MAIN_THREAD = 40,
    THREAD_RACTOR = 24,
    THREAD_VM = 32,
    CONTEXT_STACK = 0,
    CONTEXT_STACK_WORDS = 8,
    CONTEXT_FRAME = 16,
    CONTEXT_FIBER = 40,
    FRAME_PC = 0,
    FRAME_CODE = 16,
    FRAME_LOCALS = 32,
    LOCALS_METHOD = -16,
    CODE_BODY = 16,
    BODY_INSTRUCTIONS = 8,
    BODY_PATH = 64,
    BODY_LABEL = 80,
    BODY_FIRST_LINE = 88,
    METHOD_DEFINITION = 16,
    METHOD_ID = 24,
    METHOD_OWNER = 32,
    DEFINITION_CODE = 8,
};

enum { MOST_THREADS = 8192 };
enum internal_kind { SPECIAL_VARIABLES = 2, METHOD = 6, CODE = 7 };

static const struct layout {
    uint32_t version;
    uint8_t thread_context, context_machine_stack, frame_size, body_lines, native_tid;
} layouts[] = {
    {301, 40, 144, 64, 120, 88}, {302, 48, 152, 64, 112, 16}, {303, 48, 152, 56, 112, 24},
    {304, 48, 144, 56, 112, 24}, {400, 48, 176, 56, 112, 24},
};

struct ruby {
    struct ww_ruby_objects objects;
    const struct layout *layout;
    uint64_t vm;
};

static bool recognises(const char *module, const char *function)
{
    (void)function;
    return strncmp(module, "libruby", 7) == 0 || strncmp(module, "ruby", 4) == 0;
}

static bool is_vm(const struct ww_target *target, uint64_t address)
{
    uint64_t thread =
        address && address % 8 == 0 ? ww_target_word(target, address + VM_MAIN_THREAD) : 0;
    return thread && ww_target_word(target, thread + THREAD_VM) == address &&
           ww_target_word(target, thread + THREAD_RACTOR) ==
               ww_target_word(target, address + VM_MAIN_RACTOR);
}

/* From 3.3 on its variable is not exported, so in a stripped build those `near` it are tried. */
static uint64_t find_vm(const struct ww_target *target, uint64_t near)
{
    enum { PAGE = 4096, REACH_PAGES = 32 };
    uint64_t vm = ww_target_word(target, target->variable(target, "ruby_current_vm_ptr"));
    if (vm)
        return is_vm(target, vm) ? vm : 0;
    uint64_t words[PAGE / 8];
    for (uint64_t i = 0; i < 2ULL * REACH_PAGES; i++) {
        uint64_t page = near / PAGE + (i % 2 ? -((i + 1) / 2) : i / 2);
        if (target->read(target, page * PAGE, words, sizeof words))
            for (size_t at = 0; at < WW_LENGTH(words); at++)
                if (is_vm(target, words[at]))
                    return words[at];
    }
    return 0;
}

static void *attach(const struct ww_target *target, const char **problem)
{
    uint32_t version[2];
    if (!target->read(target, target->variable(target, "ruby_api_version"), version,
                      sizeof version))
        return NULL;
    const struct layout *layout = NULL;
    for (size_t i = 0; i < WW_LENGTH(layouts); i++)
        layout = layouts[i].version == version[0] * 100 + version[1] ? &layouts[i] : layout;
    if (!layout) {
        *problem = "only versions 3.1 to 4.0 are known";
        return NULL;
    }
    /* Rational is among the last of the classes that Ruby makes as it starts. */
    uint64_t late_class = target->variable(target, "rb_cRational");
    if (!ww_target_word(target, late_class))
        return NULL;
    uint64_t vm = find_vm(target, late_class);
    struct ruby *ruby = vm ? malloc(sizeof *ruby) : NULL;
    if (!vm)
        *problem = "its threads are not laid out as in that version's release";
    if (ruby) {
        *ruby = (struct ruby){{target, .version = layout->version}, layout, vm};
        ww_ruby_find_names(&ruby->objects, late_class);
    }
    return ruby;
}

/* ---- Threads ---- */

/* Each ractor has a ring of threads, whose head lies within it. */
struct thread_walk {
    uint64_t first_ractor, ractor; /* their nodes in the VM's ring */
    uint64_t start, at;
    uint64_t head_distance; /* from a ractor's node to the head of its threads */
    size_t steps;
};

/* The main thread comes first. Returns 0 after the last. */
static uint64_t next_thread(const struct ruby *ruby, struct thread_walk *walk)
{
    const struct ww_target *target = ruby->objects.target;
    if (!walk->steps++) {
        walk->ractor = ww_target_word(target, ruby->vm + VM_RACTORS);
        return walk->start = walk->at = ww_target_word(target, ruby->vm + VM_MAIN_THREAD);
    }
    while (walk->at && walk->steps++ < 2 * MOST_THREADS) {
        walk->at = ww_target_word(target, walk->at);
        if (walk->at == walk->start) {
            walk->ractor = ww_target_word(target, walk->ractor);
            if (!walk->ractor || walk->ractor == ruby->vm + VM_RACTORS)
                break;
            walk->start = walk->at = walk->ractor + walk->head_distance;
        } else if (ww_target_word(target, walk->at + THREAD_VM) == ruby->vm) {
            return walk->at;
        } else if (!walk->head_distance) {
            walk->head_distance = walk->at - walk->ractor;
        }
    }
    return 0;
}

/* By its native stack, since the ID that a thread keeps is wrong after a fork in some versions. */
static uint64_t find_thread(const struct ruby *ruby, uint64_t stack_pointer)
{
    const struct ww_target *target = ruby->objects.target;
    struct thread_walk walk = {0};
    uint64_t found = 0;
    uint64_t least_depth = UINT64_MAX;
    for (uint64_t thread; (thread = next_thread(ruby, &walk));) {
        uint64_t context = ww_target_word(target, thread + ruby->layout->thread_context);
        struct {
            uint64_t start, end, size;
        } stack;
        if (target->read(target, context + ruby->layout->context_machine_stack, &stack,
                         sizeof stack) &&
            stack.start > stack_pointer &&
            stack.start - stack_pointer < WW_MIN(stack.size, least_depth)) {
            least_depth = stack.start - stack_pointer;
            found = thread;
        }
    }
    return found;
}

static bool find_chain(void *state, const struct ww_target_thread *thread,
                       struct ww_frame_chain *chain)
{
    const struct ruby *ruby = state;
    *chain = (struct ww_frame_chain){.root = find_thread(ruby, thread->stack_pointer),
                                     .holder = ruby->layout->thread_context,
                                     .top = CONTEXT_FRAME,
                                     .next = WW_CHAIN_UNUSED,
                                     .array = CONTEXT_STACK,
                                     .array_words = CONTEXT_STACK_WORDS,
                                     .frame_size = ruby->layout->frame_size,
                                     .words = {FRAME_LOCALS, FRAME_PC, FRAME_CODE},
                                     .tag = LOCALS_METHOD,
                                     .starts_with_locals = true};
    return chain->root;
}

/* ---- Frames ---- */

static bool is_internal(const struct ww_target *target, uint64_t object, enum internal_kind kind)
{
    uint64_t flags = object % 8 ? 0 : ww_target_word(target, object);
    return (flags & WW_RUBY_TYPE_BITS) == WW_RUBY_INTERNAL && (flags >> 12 & 15) == kind;
}

/* How many entries of the line table begin at or before this word of the instructions. The first
 * words have their counts in 7 bits each. Each later block has the count before it, those before
 * each 64 words of it in 9 bits each, and a bit for each word. */
static uint64_t count_entries(const struct ww_target *target, uint64_t index, uint64_t word)
{
    enum { DIRECT = 54, BLOCK_WORDS = 512 };
    struct {
        uint32_t before;
        uint64_t before_part, bits[BLOCK_WORDS / 64];
    } block;
    if (word < DIRECT)
        return ww_target_word(target, index + word / 9 * 8) >> (word % 9 * 7) & 127;
    word -= DIRECT;
    if (!target->read(target, index + (uint64_t)DIRECT / 9 * 8 + word / BLOCK_WORDS * sizeof block,
                      &block, sizeof block))
        return 0;
    uint64_t part = word % BLOCK_WORDS / 64;
    return block.before + (part ? block.before_part >> (part - 1) * 9 & 511 : 0) +
           (uint64_t)__builtin_popcountll(block.bits[part] << (63 - word % 64));
}

static uint32_t find_line(const struct ww_target *target, const uint64_t *lines, uint64_t word)
{
    enum { ENTRIES = 0, COUNT = 2, INDEX = 3, ENTRY_SIZE = 12 };
    uint32_t count = (uint32_t)lines[COUNT];
    uint64_t rank = count == 1 ? 1 : count_entries(target, lines[INDEX], word);
    uint32_t line =
        rank && rank <= count ? ww_target_u32(target, lines[ENTRIES] + (rank - 1) * ENTRY_SIZE) : 0;
    return line <= INT32_MAX ? line : 0;
}

static bool is_library(const char *file)
{
    static const char *const folders[] = {"/gems/",         "/lib/ruby/", "/lib64/ruby/",
                                          "/share/ruby",    "-gnu/ruby/", "/vendor_ruby/",
                                          "/local/bundle/", "<internal:"};
    for (size_t i = 0; i < WW_LENGTH(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return strncmp(file, "/usr/bin/", 9) == 0; /* a packaged gem's command */
}

static ww_name name_method(const struct ruby *ruby, uint64_t method, const char *label)
{
    const struct ww_target *target = ruby->objects.target;
    char prefix[WW_RUBY_TEXT + 1] = "";
    char whole[2 * WW_RUBY_TEXT + 1];
    if (method)
        ww_ruby_method_prefix(&ruby->objects, ww_target_word(target, method + METHOD_OWNER),
                              prefix);
    snprintf(whole, sizeof whole, "%s%s", prefix, label);
    return ww_names_add_string(target->names, whole);
}

/* The method that a frame's locals point to, if it is the one with this code. A block has none. */
static uint64_t method_of(const struct ww_target *target, uint64_t method, uint64_t code)
{
    if (is_internal(target, method, SPECIAL_VARIABLES))
        method = ww_target_word(target, method + 8);
    if (!is_internal(target, method, METHOD))
        return 0;
    uint64_t definition = ww_target_word(target, method + METHOD_DEFINITION);
    return ww_target_word(target, definition + DEFINITION_CODE) == code ? method : 0;
}

/* Ruby calls all blocks in a method alike, but waits in two of them are not in one place. */
static ww_name name_code(const struct ruby *ruby, const struct ww_chain_frame *raw,
                         const uint64_t *body, const char *label)
{
    const struct ww_target *target = ruby->objects.target;
    const char *within = strncmp(label, "block ", 6) == 0 ? strstr(label, " in ") : NULL;
    if (!within)
        return name_method(ruby, method_of(target, raw->tag, raw->words[2]), label);
    /* In 3.1 it is a Ruby integer, with a flag in its lowest bit. */
    uint32_t line = (uint32_t)body[BODY_FIRST_LINE / 8] >> (ruby->layout->version < 302);
    char whole[2 * WW_RUBY_TEXT];
    snprintf(whole, sizeof whole, "block at line %u%s", line, within);
    return ww_names_add_string(target->names, whole);
}

static enum ww_chain_naming name_frame(void *state, const struct ww_chain_frame *raw, size_t level,
                                       struct ww_frame *frame)
{
    enum { BODY_WORDS = 19 };
    const struct ruby *ruby = state;
    const struct ww_ruby_objects *objects = &ruby->objects;
    const struct ww_target *target = objects->target;
    uint64_t pc = raw->words[1];
    uint64_t code = raw->words[2];
    char label[WW_RUBY_TEXT];
    char file[WW_RUBY_TEXT];
    /* Of built-in methods only the innermost is shown, so Mutex#synchronize means a wait for it. */
    if (!level && !code && is_internal(target, raw->tag, METHOD) &&
        ww_ruby_symbol(objects, ww_target_word(target, raw->tag + METHOD_ID), label))
        *frame = (struct ww_frame){name_method(ruby, raw->tag, label),
                                   .flags = WW_FRAME_JIT | WW_FRAME_LIBRARY};
    if (!pc || !code)
        return WW_NAMED;
    uint64_t body[BODY_WORDS];
    if (!is_internal(target, code, CODE) ||
        !target->read(target, ww_target_word(target, code + CODE_BODY), body, sizeof body))
        return WW_NOT_NAMEABLE;
    uint64_t length = body[0] >> 32;
    uint64_t word = (pc - body[BODY_INSTRUCTIONS / 8]) / 8;
    if (!length || (level && !word))
        return WW_NAMED; /* the placeholder below the main program */
    /* The path is a string, or a pair of it as given and, if there is such a file, in full. */
    uint64_t path = body[BODY_PATH / 8];
    if (word > length || !ww_ruby_string(objects, body[BODY_LABEL / 8], label) ||
        !(ww_ruby_string(objects, path, file) ||
          ww_ruby_string(objects, ww_ruby_element(objects, path, 1), file) ||
          ww_ruby_string(objects, ww_ruby_element(objects, path, 0), file)))
        return WW_NOT_NAMEABLE;
    if (level && strncmp(file, "<internal:", 10) == 0 && !strstr(file, "/"))
        return WW_NAMED;
    *frame = (struct ww_frame){
        name_code(ruby, raw, body, label), .file = ww_names_add_string(target->names, file),
        /* The counter has passed the instruction that runs. */
        .line = find_line(target, &body[ruby->layout->body_lines / 8], word ? word - 1 : 0),
        .flags = WW_FRAME_JIT | (is_library(file) ? WW_FRAME_LIBRARY : 0)};
    return WW_NAMED;
}

static bool is_loop(const char *function)
{
    return strcmp(function, "rb_vm_exec") == 0 || strncmp(function, "vm_exec", 7) == 0;
}

/* ---- Locks ---- */

/* Until 3.2 a thread that waits for the GVL times its holder's turn, which without symbols looks
 * like a sleep. Its function is known by the length of a turn, 100 ms in nanoseconds, in its code.
 */
static const char *name_wait(void *state, const struct ww_native_call *call)
{
    enum { MOST_LEVELS = 5, REACH = 1024 };
    const uint32_t turn_ns = 100000000;
    const struct ruby *ruby = state;
    const struct ww_target *target = ruby->objects.target;
    bool waits = false;
    for (size_t level = 0; ruby->layout->version <= 302 && level < WW_MIN(call->count, MOST_LEVELS);
         level++) {
        const struct ww_mixed_frame *caller = &call->natives[level];
        uint8_t code[2 * REACH];
        waits |=
            strstr(ww_names_text(target->names, caller->frame.function), "pthread_cond_") != NULL;
        if (!waits || !caller->native || !(caller->frame.flags & WW_FRAME_UNNAMED) ||
            !target->read(target, caller->native->address - REACH, code, sizeof code))
            continue;
        for (const uint8_t *at = code;
             (at = memmem(at, (size_t)(code + sizeof code - at), &turn_ns, sizeof turn_ns)); at++)
            if (ww_spaces_frame(call->spaces, call->view,
                                caller->native->address - REACH + (uint64_t)(at - code), false)
                    .function == caller->frame.function)
                return "gvl_acquire";
    }
    return NULL;
}

/* The rb_mutex_t that a thread waits for, as for a Monitor too. Its place among the thread's words
 * differs between builds, and no other of them is a Mutex. */
static uint64_t awaited_mutex(const struct ruby *ruby, uint64_t thread)
{
    enum { THREAD_WORDS = 48, FIRST = 16, DATA = 4 };
    const struct ww_target *target = ruby->objects.target;
    size_t data_type = ruby->layout->version < 400 ? 2 : 3;
    uint64_t words[THREAD_WORDS];
    for (size_t i = target->read(target, thread, words, sizeof words) ? FIRST : THREAD_WORDS;
         i < THREAD_WORDS; i++) {
        uint64_t object[DATA + 1];
        char name[sizeof "mutex"];
        if (target->read(target, words[i], object, sizeof object) &&
            (object[0] & WW_RUBY_TYPE_BITS) == WW_RUBY_DATA &&
            target->read(target, ww_target_word(target, object[data_type]), name, sizeof name) &&
            memcmp(name, "mutex", sizeof name) == 0)
            return object[DATA];
    }
    return 0;
}

static int32_t holder(void *state, const struct ww_target_thread *waiter,
                      struct ww_runtime_lock *lock)
{
    enum { THREAD_NATIVE = 40 };
    const struct ruby *ruby = state;
    const struct ww_target *target = ruby->objects.target;
    uint64_t waiting = find_thread(ruby, waiter->stack_pointer);
    lock->address = waiting ? awaited_mutex(ruby, waiting) : 0;
    /* A Mutex points to the fiber that holds it, and from 4.0 on to the thread. */
    bool has_thread = ruby->layout->version >= 400;
    uint64_t owner =
        lock->address ? ww_target_word(target, lock->address + (has_thread ? 8 : 0)) : 0;
    struct thread_walk walk = {0};
    for (uint64_t thread; owner && (thread = next_thread(ruby, &walk));) {
        uint64_t context = ww_target_word(target, thread + ruby->layout->thread_context);
        if (thread == waiting ||
            owner != (has_thread ? thread : ww_target_word(target, context + CONTEXT_FIBER)))
            continue;
        uint64_t native =
            ruby->layout->version < 302 ? thread : ww_target_word(target, thread + THREAD_NATIVE);
        return (int32_t)ww_target_u32(target, native + ruby->layout->native_tid);
    }
    return 0;
}

const struct ww_runtime ww_runtime_ruby = {.name = "Ruby",
                                           .recognises = recognises,
                                           .attach = attach,
                                           .detach = free,
                                           .find_chain = find_chain,
                                           .name_frame = name_frame,
                                           .is_loop = is_loop,
                                           .name_wait = name_wait,
                                           .holder = holder};
