#include "explain/role/functions.h"

#include "explain/role/mechanism_functions.h"
#include "explain/role/servers.h"

#include <ctype.h>
#include <strings.h>

/* A name matches from its start, after any underscores. One that begins with '*' matches anywhere.
 * The innermost match in a stack decides, so primitives that serve any purpose, such as futex_wait
 * and pthread_cond_wait, have no entry. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its rows read best in this order */
static const struct function {
    const char *name;
    enum ww_meaning meaning;
    const char *lock;
    bool innermost_only; /* it also calls the work that it waits for */
} functions[] = {
#include "explain/role/wait_functions/linux.def"
    /* glibc, musl and bionic */
    {"lll_lock_wait", WW_MEANS_LOCK, "a mutex", false},
    {"pthread_mutex_", WW_MEANS_LOCK, "a mutex", false},
    {"pthread_rwlock_", WW_MEANS_LOCK, "a reader-writer lock", false},
    {"pthread_join", WW_MEANS_CHILD, NULL, false},
    {"pthread_clockjoin", WW_MEANS_CHILD, NULL, false},
    {"std::thread::join", WW_MEANS_CHILD, NULL, false},
    /* Rust and Abseil */
    {"*Mutex::lock_contended", WW_MEANS_LOCK, "a mutex", false},
    {"*RawMutex::lock_slow", WW_MEANS_LOCK, "a mutex", false},
    {"*Mutex::LockSlow", WW_MEANS_LOCK, "a mutex", false},
    {"*RwLock::read_contended", WW_MEANS_LOCK, "a reader-writer lock", false},
    {"*RwLock::write_contended", WW_MEANS_LOCK, "a reader-writer lock", false},
    {"*RawRwLock::lock_", WW_MEANS_LOCK, "a reader-writer lock", false},
#include "explain/role/wait_functions/go.def"
#include "explain/role/wait_functions/hotspot.def"
#include "explain/role/wait_functions/python.def"
#include "explain/role/wait_functions/ruby.def"
    /* libuv */
    {"uv_cond_wait", WW_MEANS_IDLE, NULL, false},
    /* Erlang's schedulers */
    {"ethr_event_twait", WW_MEANS_IDLE, NULL, false},
    {"scheduler_wait", WW_MEANS_IDLE, NULL, false},
    /* MariaDB's pool, whose idle workers wake each other */
    {"tpool::thread_pool_generic::get_task", WW_MEANS_IDLE, NULL, false},
    /* ART and binder */
    {"art::Monitor::Lock", WW_MEANS_LOCK, "a monitor", false},
    {"art::Mutex::ExclusiveLock", WW_MEANS_LOCK, "a lock of ART's", false},
    {"art::gc::Heap::WaitForGcToComplete", WW_MEANS_LOCK, "the garbage collector", false},
    {"android::IPCThreadState::waitForResponse", WW_MEANS_CALL, NULL, false},
    {"android::IPCThreadState::getAndExecuteCommand", WW_MEANS_IDLE, NULL, false},
    {"android::Looper::pollInner", WW_MEANS_IDLE, NULL, false},
};

/* System calls that wait for one purpose only. */
static const struct {
    const char *name;
    enum ww_meaning meaning;
} calls[] = {{"nanosleep", WW_MEANS_TIMER},    {"clock_nanosleep", WW_MEANS_TIMER},
             {"flock", WW_MEANS_LOCK},         {"connect", WW_MEANS_CALL},
             {"wait4", WW_MEANS_CHILD},        {"waitid", WW_MEANS_CHILD},
             {"vfork", WW_MEANS_CHILD},        {"clone", WW_MEANS_CHILD},
             {"clone3", WW_MEANS_CHILD},       {"accept", WW_MEANS_IDLE},
             {"accept4", WW_MEANS_IDLE},       {"pause", WW_MEANS_IDLE},
             {"rt_sigsuspend", WW_MEANS_IDLE}, {"rt_sigtimedwait", WW_MEANS_IDLE},
             {"msgsnd", WW_MEANS_ROOM},        {"mq_timedsend", WW_MEANS_ROOM}};

/* Rust's newer names have their type in angle brackets, as in <std::sync::Mutex>::lock. */
static bool begins_with(const char *text, const char *start)
{
    for (; *start; text++) {
        if (*text == *start)
            start++;
        else if (*text != '>')
            return false;
    }
    return true;
}

static bool matches(const char *function, const char *pattern)
{
    if (*pattern != '*') {
        while (*function == '_' || *function == '<')
            function++;
        return begins_with(function, pattern);
    }
    while ((function = strchr(function, pattern[1])))
        if (begins_with(function++, pattern + 1))
            return true;
    return false;
}

static bool matches_any(const char *function, const char *const *patterns, size_t count)
{
    for (size_t i = 0; function && i < count; i++)
        if (matches(function, patterns[i]))
            return true;
    return false;
}

static const struct function *look_up(const char *function, bool innermost)
{
    for (size_t i = 0; i < WW_LENGTH(functions); i++)
        if ((innermost || !functions[i].innermost_only) && matches(function, functions[i].name))
            return &functions[i];
    return NULL;
}

bool ww_is_wait_function(const char *function, const char **lock)
{
    const struct function *known = look_up(function, false);
    *lock = known ? known->lock : NULL;
    return known;
}

const char *ww_lock_awaited_in(const char *function)
{
    const struct function *found = look_up(function, true);
    return found && !strstr(function, "unlock") && !strstr(function, "trylock") ? found->lock
                                                                                : NULL;
}

static bool is_tracer_or_scheduler(const char *function)
{
    static const char *const starts[] = {
        "perf_trace_", "trace_event_", "traceiter_",       "schedule", "io_schedule",
        "switch_to",   "ftrace_",      "preempt_schedule", "bpf_",     "[unknown]"};
    return matches_any(function, starts, WW_LENGTH(starts));
}

const char *ww_telling_frames(const char *stack)
{
    while (stack && is_tracer_or_scheduler(stack))
        stack = strchr(stack, '\n') ? strchr(stack, '\n') + 1 : NULL;
    return stack;
}

/* Whether the function is where a thread enters the kernel, or where a kernel thread begins. */
static bool is_kernel_entry(const char *function)
{
    static const char *const starts[] = {"entry_SYSCALL", "do_syscall_",    "x64_sys_call",
                                         "el0",           "invoke_syscall", "do_el0_",
                                         "asm_",          "ret_from_fork",  "ret_fast_syscall",
                                         "system_call"};
    return matches_any(function, starts, WW_LENGTH(starts));
}

bool ww_is_kernel_plumbing(const char *function)
{
    static const char *const starts[] = {"futex_wait",
                                         "futex_do_wait",
                                         "do_futex",
                                         "wait_woken",
                                         "x64_sys_",
                                         "arm64_sys_",
                                         "do_sys_",
                                         "se_sys_",
                                         "ksys_",
                                         "vfs_",
                                         "try_to_wake_up",
                                         "default_wake_function",
                                         "wake_up",
                                         "autoremove_wake_function",
                                         "woken_wake_function",
                                         "pollwake",
                                         "ep_autoremove",
                                         "ep_poll_callback",
                                         "common_nsleep",
                                         "hrtimer_nanosleep",
                                         "exit_to_user_mode",
                                         "syscall_exit_to",
                                         "irqentry_exit"};
    return is_tracer_or_scheduler(function) || is_kernel_entry(function) ||
           matches_any(function, starts, WW_LENGTH(starts));
}

bool ww_is_library_frame(const struct ww_names *names, const struct ww_frame *frame)
{
    static const char *const modules[] = {"libc.so",   "libc-",    "libpthread", "ld-",
                                          "libstdc++", "libc++",   "libgcc_s",   "libm.so",
                                          "[vdso]",    "libc.musl"};
    /* A static program has the library's functions in its own file. */
    static const char *const starts[] = {
        "GI_",      "libc_",  "pthread_",  "start_thread", "clone",  "sccp", "syscall_cp",
        "cp_begin", "cp_end", "timedwait", "futex4_cp",    "stdio_", "IO_",  "uflow"};
    const char *function = ww_names_text(names, frame->function);
    return (frame->flags & WW_FRAME_UNNAMED) ||
           matches_any(ww_names_text(names, frame->module), modules, WW_LENGTH(modules)) ||
           matches_any(function, starts, WW_LENGTH(starts)) ||
           (function && strcmp(function, "_start") == 0);
}

static bool is_generic_word(const char *word, size_t length)
{
    static const char words[] =
        " wait waiting event events set latch block blocking poll ppoll select pselect epoll pwait "
        "lock mutex cond condition variable sem sema semaphore futex park timed timedwait timeout "
        "acquire thread internal impl slow do read write recv recvfrom send sendto socket sock fd "
        "usleep msleep nanosleep clock syscall cancel abstimed common full safe raw io ";
    char sought[24];
    if (length + 3 > sizeof sought)
        return false;
    for (size_t i = 0; i < length; i++)
        sought[i + 1] = (char)tolower((unsigned char)word[i]);
    sought[0] = sought[length + 1] = ' ';
    sought[length + 2] = 0;
    return strstr(words, sought);
}

/* Whether every word of the name only says that it waits, as in WaitLatch or my_cond_wait. The
 * first word may be a project's short prefix. */
static bool is_wrapper(const char *function)
{
    enum { LONGEST_PREFIX = 3 };
    size_t generic = 0;
    for (const char *at = function; *at;) {
        size_t length = isalpha((unsigned char)*at) != 0;
        while (length &&
               (islower((unsigned char)at[length]) ||
                (isupper((unsigned char)at[length]) && isupper((unsigned char)at[length - 1]) &&
                 !islower((unsigned char)at[length + 1]))))
            length++;
        if (length && is_generic_word(at, length))
            generic++;
        else if (length && (at != function || length > LONGEST_PREFIX))
            return false;
        at += WW_MAX(length, 1);
    }
    return generic;
}

bool ww_is_runtime_frame(const struct ww_names *names, const struct ww_frame *frame)
{
    static const char *const modules[] = {"libjvm.so", "libjava.so", "libnio.so", "libnet.so",
                                          "libjli.so", "libuv.so",   "libart.so", "libcoreclr.so",
                                          "libpython", "python3",    "libruby"};
    static const char *const starts[] = {"Py",
                                         "py_trampoline",
                                         "runtime.",
                                         "runtime/",
                                         "syscall.",
                                         "internal/",
                                         "std::",
                                         "core::",
                                         "alloc::",
                                         "execute_ex",
                                         "zend_",
                                         "php_",
                                         "uv_",
                                         "v8::",
                                         "Builtins_",
                                         "Builtin:",
                                         "BytecodeHandler:",
                                         "Interpreter",
                                         "call_stub",
                                         "StubRoutines",
                                         "*jdk.internal.",
                                         "*java.util.concurrent.",
                                         "*java.lang.Thread.",
                                         "*java.lang.Object.",
                                         "rb_"};
    const char *function = ww_names_text(names, frame->function);
    /* Where its file lies says more than its name. */
    if ((frame->flags & (WW_FRAME_JIT | WW_FRAME_LIBRARY | WW_FRAME_UNNAMED)) == WW_FRAME_JIT &&
        frame->file && !frame->module)
        return false;
    return ww_is_library_frame(names, frame) ||
           matches_any(ww_names_text(names, frame->module), modules, WW_LENGTH(modules)) ||
           matches_any(function, starts, WW_LENGTH(starts)) || is_wrapper(function) ||
           look_up(function, false);
}

static const char *function_at(const struct ww_tables *tables, ww_stack stack, size_t level)
{
    return ww_names_text(&tables->names, ww_stack_frame(&tables->stacks, stack, level)->function);
}

/* Text does not mark the kernel's frames, but they end with one of its entry points. */
static size_t find_user_level(const struct ww_tables *tables, ww_stack stack, size_t depth)
{
    size_t level = 0;
    bool marked = false;
    for (size_t i = 0; i < depth; i++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, i);
        marked |= frame->module || frame->flags & (WW_FRAME_KERNEL | WW_FRAME_JIT);
        if ((frame->flags & WW_FRAME_KERNEL) ||
            (!marked && is_kernel_entry(function_at(tables, stack, i))))
            level = i + 1;
    }
    return level || marked ? level : depth;
}

/* Whether one of the few frames outside that level has the name. */
static bool is_called_by(const struct ww_tables *tables, ww_stack stack, size_t level,
                         const char *name)
{
    enum { REACH = 3 };
    size_t end = WW_MIN(ww_stack_depth(&tables->stacks, stack), level + 1 + REACH);
    for (size_t i = level + 1; i < end; i++)
        if (matches(function_at(tables, stack, i), name))
            return true;
    return false;
}

/* CPython uses a condition variable for nothing but its interpreter lock. In a stripped build that
 * is the only sign of a thread which had to hand the lock over. */
static bool yields_interpreter(const struct ww_tables *tables, ww_stack stack, size_t level)
{
    return matches(function_at(tables, stack, level), "pthread_cond_") &&
           is_called_by(tables, stack, level, "PyEval_");
}

/* The same as look_up, for names that come again and again. */
static const struct function *recall(struct ww_stack_reader *reader, ww_name name, bool innermost)
{
    uint64_t key = (uint64_t)name << 1 | innermost;
    uint64_t known = ww_map_get(&reader->by_function, key);
    if (known)
        return known > 1 ? &functions[known - 2] : NULL;
    const struct function *found = look_up(ww_names_text(&reader->tables->names, name), innermost);
    ww_map_put(&reader->by_function, key, found ? (uint64_t)(found - functions) + 2 : 1);
    return found;
}

/* Looks at the frames from `first` on, up to `reach` of them that say anything. */
static const struct function *find_function(struct ww_stack_reader *reader, ww_stack stack,
                                            size_t first, size_t depth, size_t reach)
{
    const struct ww_tables *tables = reader->tables;
    const struct function *retaken = NULL;
    for (size_t level = first, telling = 0; level < depth && telling < reach; level++) {
        ww_name function = ww_stack_frame(&tables->stacks, stack, level)->function;
        const struct function *found = recall(reader, function, !telling);
        /* Taking a condition's mutex back is part of the wait for a lock that is made of one. */
        if (found && found->lock && is_called_by(tables, stack, level, "pthread_cond_"))
            retaken = retaken ? retaken : found;
        else if (found)
            return retaken && !found->lock ? retaken : found;
        if (yields_interpreter(tables, stack, level))
            return look_up("take_gil", true);
        telling += !is_tracer_or_scheduler(ww_names_text(&tables->names, function));
    }
    return retaken;
}

/* The program's own language says more than the interpreter below it, so a JIT frame comes first,
 * and of those the application's before a library's.
 */
static void find_code(const struct ww_tables *tables, ww_stack stack, size_t depth,
                      struct ww_stack_reading *reading)
{
    /* Below this many frames of a runtime, `main` is an interpreter's and says nothing. */
    enum { INTERPRETER_FRAMES = 8 };
    int best = -1;
    for (size_t level = reading->user_level; level < depth; level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        if (ww_frame_standing(frame) <= best || ww_is_runtime_frame(&tables->names, frame) ||
            (level >= reading->user_level + (size_t)INTERPRETER_FRAMES &&
             strcmp(function_at(tables, stack, level), "main") == 0))
            continue;
        reading->code = frame->function;
        reading->code_level = (uint16_t)level;
        best = ww_frame_standing(frame);
    }
}

static bool is_idle_server(const struct ww_tables *tables, ww_stack stack, size_t depth,
                           const struct ww_stack_reading *reading)
{
    if (reading->meaning == WW_MEANS_LOCK && reading->code)
        return ww_waits_at_gate(function_at(tables, stack, reading->code_level));
    for (size_t level = reading->user_level; !reading->meaning && level < depth; level++)
        if (ww_awaits_news(function_at(tables, stack, level)))
            return true;
    return false;
}

static struct ww_stack_reading read_stack(struct ww_stack_reader *reader, ww_stack stack)
{
    const struct ww_tables *tables = reader->tables;
    /* A function further out than these did not wait itself, but called something that did. */
    enum { KERNEL_REACH = 5, USER_REACH = 12 };
    size_t depth = ww_stack_depth(&tables->stacks, stack);
    size_t user_level = find_user_level(tables, stack, depth);
    struct ww_stack_reading reading = {.user_level = (uint16_t)user_level, .done = true};
    const struct function *found = find_function(reader, stack, 0, user_level, KERNEL_REACH);
    found = found ? found : find_function(reader, stack, user_level, depth, USER_REACH);
    if (found) {
        reading.meaning = (uint8_t)found->meaning;
        reading.lock = found->lock;
    }
    struct ww_mechanism_reading mechanism = {0};
    for (size_t level = 0; level < user_level && !mechanism.is_settled; level++)
        ww_read_mechanism(&mechanism, function_at(tables, stack, level),
                          strlen(function_at(tables, stack, level)));
    reading.mechanism = (uint8_t)mechanism.mechanism;
    find_code(tables, stack, depth, &reading);
    if (is_idle_server(tables, stack, depth, &reading)) {
        reading.meaning = WW_MEANS_IDLE;
        reading.lock = NULL;
    }
    return reading;
}

struct ww_stack_reading ww_read_stack(struct ww_stack_reader *reader, ww_stack stack)
{
    if (!stack)
        return (struct ww_stack_reading){0};
    struct ww_stack_reading *kept = WW_VEC_AT(&reader->by_stack, stack);
    if (kept && !kept->done)
        *kept = read_stack(reader, stack);
    return kept ? *kept : read_stack(reader, stack);
}

bool ww_stack_reaches_program(struct ww_stack_reader *reader, ww_stack stack)
{
    enum { LIBRARY_FRAMES = 2 };
    struct ww_stack_reading reading = ww_read_stack(reader, stack);
    return reading.code || ww_stack_depth(&reader->tables->stacks, stack) >
                               reading.user_level + (size_t)LIBRARY_FRAMES;
}

/* "lock_row" or "LockAcquire", but not "unlock", "block" or "clock". */
static bool names_a_lock(const char *function)
{
    for (const char *at = function; at && (at = strstr(at, "ock")); at++)
        if (at > function &&
            (at[-1] == 'L' || (at[-1] == 'l' && (at == function + 1 || !strchr("bBcCn", at[-2])))))
            return true;
    return false;
}

ww_name ww_locking_function(struct ww_stack_reader *reader, ww_stack stack)
{
    enum { REACH = 3 }; /* callers further out do more than take a lock */
    const struct ww_tables *tables = reader->tables;
    struct ww_stack_reading reading = ww_read_stack(reader, stack);
    size_t end = WW_MIN(ww_stack_depth(&tables->stacks, stack), reading.code_level + 1U + REACH);
    for (size_t level = reading.code_level; reading.code && level < end; level++) {
        ww_name function = ww_stack_frame(&tables->stacks, stack, level)->function;
        if (names_a_lock(ww_names_text(&tables->names, function)))
            return function;
    }
    return 0;
}

ww_name ww_own_caller(struct ww_stack_reader *reader, ww_stack stack)
{
    const struct ww_stacks *stacks = &reader->tables->stacks;
    struct ww_stack_reading reading = ww_read_stack(reader, stack);
    for (size_t level = reading.code_level + 1U;
         reading.code && level < ww_stack_depth(stacks, stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(stacks, stack, level);
        if (ww_frame_standing(frame) == 2 && frame->file && frame->function != reading.code)
            return frame->function;
    }
    return 0;
}

struct ww_stack_reading ww_read_site(struct ww_stack_reader *reader,
                                     const struct ww_wait_site *site)
{
    struct ww_stack_reading reading = ww_read_stack(reader, site->stack);
    const struct function *found =
        !reading.meaning && site->reason ? recall(reader, site->reason, true) : NULL;
    if (found) {
        reading.meaning = (uint8_t)found->meaning;
        reading.lock = found->lock;
    }
    if (!reading.mechanism && site->reason) {
        const char *reason = ww_names_text(&reader->tables->names, site->reason);
        struct ww_mechanism_reading mechanism = {0};
        ww_read_mechanism(&mechanism, reason, strlen(reason));
        reading.mechanism = (uint8_t)mechanism.mechanism;
    }
    const char *call =
        ww_names_text(&reader->tables->names, ww_site_call(&reader->tables->stacks, site));
    for (size_t i = 0; call && !reading.meaning && i < WW_LENGTH(calls); i++)
        if (strcmp(call, calls[i].name) == 0)
            reading.meaning = (uint8_t)calls[i].meaning;
    return reading;
}

void ww_stack_reader_deinit(struct ww_stack_reader *reader)
{
    free(reader->by_stack.items);
    ww_map_deinit(&reader->by_function);
}
