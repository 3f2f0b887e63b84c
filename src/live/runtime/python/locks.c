/* Which waits are for locks, and who holds them. Queues, conditions and events wait in the same
 * native functions as locks do. What tells them apart is the instruction that waits. */
#include "live/runtime/python/python.h"

enum { LOOK_BACK = 48 }; /* instructions and their caches */

static bool enters_with(int minor, const uint8_t *instruction, size_t bytes_before)
{
    enum { SETUP_WITH = 143, BEFORE_WITH = 53, BEFORE_WITH_13 = 2 };
    enum { LOAD_SPECIAL_14 = 95, LOAD_SPECIAL_15 = 94 };
    if (minor >= 14)
        return bytes_before && !instruction[-1] &&
               instruction[-2] == (minor == 14 ? LOAD_SPECIAL_14 : LOAD_SPECIAL_15);
    return *instruction == (minor < 11 ? SETUP_WITH : minor < 13 ? BEFORE_WITH : BEFORE_WITH_13);
}

/* The argument of the instruction that looks up each method, or -1 if the code has no such name.
 * From 3.12 on its lowest bit is a flag. */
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
    uint64_t items = names + (python->minor >= 14 ? 32 : 24); /* after a hash, from 3.14 on */
    for (uint64_t i = 0; i < WW_MIN(count, MOST_NAMES); i++) {
        char name[WW_PY_TEXT_SIZE];
        ww_python_text(python, ww_target_word(target, items + 8 * i), name);
        int *method = strcmp(name, "acquire") == 0     ? &methods.acquire
                      : strcmp(name, "__enter__") == 0 ? &methods.enter
                      : strcmp(name, "get") == 0       ? &methods.get
                      : strcmp(name, "release") == 0   ? &methods.release
                                                       : NULL;
        if (method)
            *method = (uint8_t)(python->minor >= 12 ? 2 * i : i);
    }
    return methods;
}

static bool takes_lock(const struct ww_python *python, const struct ww_python_code *code,
                       const struct ww_chain_frame *raw, bool is_semaphore)
{
    const struct ww_target *target = python->target;
    const char *file = ww_names_text(target->names, code->frame.file);
    const char *function = ww_names_text(target->names, code->frame.function);
    bool is_library = code->frame.flags & WW_FRAME_LIBRARY;
    uint64_t offset = ww_python_offset_in(python, code->bytecode, raw) & ~1ULL;
    size_t before = WW_MIN(offset, 2 * LOOK_BACK);
    uint8_t bytes[2 * LOOK_BACK + 2];
    if (!function || offset >= code->bytecode_size ||
        !target->read(target, code->bytecode + offset - before, bytes, before + 2))
        return false;
    if (enters_with(python->minor, bytes + before, before))
        return true;
    /* Libraries also use a lock as a signal, which another thread releases. Programs do so with the
     * semaphores of multiprocessing, of which its locks are made. */
    struct methods methods = find_methods(python, raw->words[WW_PY_CODE]);
    if ((is_library || is_semaphore) && !strstr(function, "acquire") &&
        !strstr(function, "__enter__") && (methods.release < 0 || strstr(file, "/threading.py")))
        return false;
    /* SimpleQueue.get is native too. The method that was looked up last is the one called. */
    for (size_t i = before; i; i -= 2) {
        int argument = python->minor >= 12 ? bytes[i - 1] & ~1 : bytes[i - 1];
        if (bytes[i - 2] &&
            (argument == methods.acquire || argument == methods.enter || argument == methods.get))
            return argument != methods.get;
    }
    return false;
}

/* Idle workers of a pool of processes wait at the lock of their queue. That is the same class as a
 * program's own lock, so the caller of its `__enter__` decides. */
static bool is_inside_process_pool(struct ww_python *python, const struct ww_chain_frame *frames,
                                   size_t depth)
{
    for (size_t level = 0; level < depth; level++) {
        struct ww_frame frame = {0};
        if (ww_python_name_frame(python, &frames[level], level, &frame) == WW_NOT_NAMEABLE)
            return true;
        if (!frame.function)
            continue;
        const char *file = ww_names_text(python->target->names, frame.file);
        if (!(frame.flags & WW_FRAME_LIBRARY) ||
            (!strstr(file, "/multiprocessing/") && !strstr(file, "/billiard/")))
            return false;
        if (!strstr(ww_names_text(python->target->names, frame.function), "__enter__") &&
            !strstr(file, "/sharedctypes.py"))
            return true;
    }
    return true;
}

const char *ww_python_name_wait(void *state, const struct ww_native_call *call)
{
    static const char *const primitives[] = {"PyThread_acquire_lock", "PyParkingLot_Park",
                                             "sem_wait", "sem_clockwait", "sem_timedwait"};
    struct ww_python *python = state;
    bool waits = false;
    bool is_semaphore = false;
    for (size_t level = 0; level < call->count; level++) {
        const struct ww_frame *frame = &call->natives[level].frame;
        const char *function = ww_names_text(python->target->names, frame->function);
        for (size_t i = 0; i < WW_LENGTH(primitives); i++)
            waits |= strstr(function, primitives[i]) != NULL;
        is_semaphore |=
            strstr(function, "SemLock") ||
            (frame->module &&
             strstr(ww_names_text(python->target->names, frame->module), "_multiprocessing"));
    }
    if (!waits || is_inside_process_pool(python, call->chain, call->depth))
        return NULL;
    const struct ww_python_code *code = ww_python_find_code(python, call->chain);
    return code && takes_lock(python, code, call->chain, is_semaphore) ? "_thread.lock.acquire"
                                                                       : NULL;
}

static bool is_rlock(const struct ww_target *target, uint64_t object)
{
    char name[sizeof "_thread.RLock"];
    uint64_t type = ww_target_word(target, object + WW_PY_TYPE);
    return target->read(target, ww_target_word(target, type + WW_PY_TYPE_NAME), name,
                        sizeof name) &&
           memcmp(name, "_thread.RLock", sizeof name) == 0;
}

/* Until 3.13 an RLock points to the semaphore that is slept on, and the functions that wait have
 * saved its address on the stack. From 3.14 the semaphore is the thread's own, and comes just after
 * the address of the RLock's mutex. */
static uint64_t find_rlock(const struct ww_python *python, uint64_t stack_pointer, uint64_t futex)
{
    enum { LOCK = 16, STACK_WORDS = 96 };
    const struct ww_target *target = python->target;
    uint64_t words[STACK_WORDS];
    uint64_t parked_at = ww_target_word(target, futex - 8) - LOCK;
    if (python->minor >= 13 && futex - stack_pointer < sizeof words)
        return is_rlock(target, parked_at) ? parked_at : 0;
    if (!target->read(target, stack_pointer, words, sizeof words))
        return 0;
    for (size_t i = 0; i < STACK_WORDS; i++)
        if (words[i] > UINT16_MAX && words[i] % 8 == 0 &&
            ww_target_word(target, words[i] + LOCK) == futex && is_rlock(target, words[i]))
            return words[i];
    return 0;
}

int32_t ww_python_holder(void *state, const struct ww_target_thread *thread,
                         struct ww_runtime_lock *lock)
{
    enum { OWNER = 24 };
    const struct ww_python *python = state;
    uint64_t rlock = find_rlock(python, thread->stack_pointer, lock->futex);
    uint64_t owner = rlock ? ww_target_word(python->target, rlock + OWNER) : 0;
    return owner ? (int32_t)ww_python_tid_of(python->target, owner) : 0;
}
