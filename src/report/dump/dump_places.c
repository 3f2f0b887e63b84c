/* What a thread's stack says: where it is in the program's own code, and what it called there. */
#include "explain/role/functions.h"
#include "explain/role/servers.h"
#include "report/dump/dump.h"

static bool begins(const char *text, const char *start)
{
    return *text == *start && strncmp(text, start, strlen(start)) == 0;
}

static bool begins_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (begins(text, *starts))
            return true;
    return false;
}

static bool is_javas_locking(const char *frame)
{
    static const char *const packages[] = {"jdk.internal.misc.", "sun.misc.",
                                           "java.util.concurrent.locks.", NULL};
    return begins_with_any(frame, packages);
}

/* The libraries that come with Java, Android and Go. */
static bool is_platform(const char *frame)
{
    static const char *const packages[] = {
        "java.",    "javax.",    "jdk.",          "sun.",      "com.sun.",  "kotlin.",
        "kotlinx.", "scala.",    "android.",      "androidx.", "dalvik.",   "com.android.internal.",
        "libcore.", "runtime.",  "runtime/",      "sync.",     "internal/", "syscall.",
        "time.",    "os.",       "os/",           "io.Read",   "io.Copy",   "bufio.",
        "net.(",    "net/http.", "database/sql.", NULL};
    return begins_with_any(frame, packages);
}

static bool is_libc(const char *frame)
{
    static const char *const functions[] = {"__", "pthread_", "futex_", "lll_", "??", NULL};
    return strstr(frame, "libc.so") || strstr(frame, "libpthread") || strstr(frame, "ld-musl") ||
           begins_with_any(frame, functions);
}

/* A live process's frames end with "(module)", or with "(file:line)" if they are in its own
 * language. Ruby's "<internal:" files are part of the interpreter. */
static bool has_source(const char *frame)
{
    const char *line = strrchr(frame, ':');
    size_t digits = line ? strspn(line + 1, "0123456789") : 0;
    return digits && strcmp(line + 1 + digits, ")") == 0 && !strstr(frame, " (<internal:");
}

static bool is_kernels_waiting(const char *frame)
{
    static const char *const functions[] = {
        "schedule",   "io_schedule", "switch_to",   "context_switch",
        "mutex_lock", "rt_mutex_",   "rwsem_down_", "down_read",
        "down_write", "? ",          NULL};
    return begins_with_any(frame + strspn(frame, "_"), functions);
}

struct ww_dump_place ww_dump_place_of(const struct ww_dump *dump,
                                      const struct ww_dump_thread *thread)
{
    const char *platform = NULL;
    const char *called = NULL;
    const char *native = NULL;
    const char *kernel = NULL;
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        const char *frame = line->text;
        if (!frame)
            continue;
        if (line->kind == WW_LINE_MANAGED ||
            (line->kind == WW_LINE_NATIVE && thread->call && has_source(frame))) {
            if (!is_platform(frame))
                return (struct ww_dump_place){frame, called};
            called = is_javas_locking(frame) ? NULL : frame;
            platform = platform ? platform : called;
        } else if (line->kind == WW_LINE_NATIVE && (!native || is_libc(native))) {
            native = frame;
        } else if (line->kind == WW_LINE_KERNEL && (!kernel || is_kernels_waiting(kernel))) {
            kernel = frame;
        }
    }
    return (struct ww_dump_place){platform ? platform : native ? native : kernel, NULL};
}

bool ww_dump_has_frame(const struct ww_dump *dump, const struct ww_dump_thread *thread,
                       const char *start)
{
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        if (line->kind == WW_LINE_MANAGED && line->text && begins(line->text, start))
            return true;
    }
    return false;
}

bool ww_dump_is_at_gate(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    for (size_t i = 1; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        if (line->text && line[-1].text && ww_waits_at_gate(line->text))
            return strstr(line[-1].text, "mutex_lock");
    }
    return false;
}

uint64_t ww_dump_stack_hash(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        if (line->kind < WW_LINE_LOCKED)
            hash = ww_hash_add(hash, (uintptr_t)line->text);
    }
    return hash;
}

const char *ww_dump_lock_in_stack(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    enum { DEEPEST_WAIT_FUNCTION = 8 };
    /* A goroutine waits in these without its thread, so the table has no row for them. */
    static const char *const go_locks[] = {"sync.(*Mutex).Lock", "sync.(*RWMutex).Lock",
                                           "sync.(*RWMutex).RLock", NULL};
    static const char *const running[] = {"RUNNABLE", "Runnable", "runn", NULL};
    if (*thread->state == 'R' || (thread->vm_state && begins_with_any(thread->vm_state, running)))
        return NULL;
    for (size_t i = 0; i < WW_MIN(thread->line_count, DEEPEST_WAIT_FUNCTION); i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        const char *lock = NULL;
        if (line->kind >= WW_LINE_LOCKED || !line->text)
            continue;
        if (begins_with_any(line->text, go_locks))
            return "a mutex";
        if (ww_is_wait_function(line->text, &lock))
            return lock;
    }
    return NULL;
}
