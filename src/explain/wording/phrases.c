#include "explain/wording/phrases.h"

#include "explain/role/markers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

void ww_sentence_add(struct ww_sentence *sentence, const char *format, ...)
{
    size_t room = sizeof sentence->text - sentence->used;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(sentence->text + sentence->used, room, format, arguments);
    va_end(arguments);
    if (size >= 0 && (size_t)size < room)
        sentence->used += (size_t)size;
    sentence->text[sentence->used] = 0;
}

struct ww_words ww_say_thread(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    struct ww_words words = ww_say_name(name);
    if (!name)
        snprintf(words.text, sizeof words.text, "thread %" PRId64,
                 ww_timeline_thread(timeline, thread)->tid);
    return words;
}

struct ww_words ww_say_process(const char *name)
{
    return ww_say_name(*name == '/' ? strrchr(name, '/') + 1 : name);
}

struct ww_words ww_say_thread_fully(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    enum { LINUX_REAL_TIME = 100, LINUX_NORMAL = 120 };
    int priority = ww_timeline_priority(timeline, thread, time);
    char rank[32] = "";
    if (priority == WW_NO_PRIORITY)
        rank[0] = 0;
    else if (timeline->facts.higher_priority_wins)
        snprintf(rank, sizeof rank, ", priority %d", priority);
    else if (priority < 0)
        snprintf(rank, sizeof rank, ", deadline");
    else if (priority < LINUX_REAL_TIME) /* a trace does not tell FIFO from RR */
        snprintf(rank, sizeof rank, ", RT %d", LINUX_REAL_TIME - 1 - priority);
    else if (priority != LINUX_NORMAL)
        snprintf(rank, sizeof rank, ", nice %d", priority - LINUX_NORMAL);
    char name[96];
    const char *raw = ww_timeline_name(timeline, thread);
    ww_text_printable(name, sizeof name, raw ? raw : "thread");
    struct ww_words words;
    snprintf(words.text, sizeof words.text, "%s (%" PRId64 "%s)", name,
             ww_timeline_thread(timeline, thread)->tid, rank);
    return words;
}

struct ww_words ww_say_pool(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    return name ? ww_pool_stem(name) : ww_say_thread(timeline, thread);
}

WW_PRINTF(1, 2) static struct ww_words words_of(const char *format, ...)
{
    char raw[2 * sizeof(struct ww_words)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    return ww_say_name(raw);
}

/* The last of a path that is too long for a sentence. */
static const char *path_ending(const char *path)
{
    enum { LONGEST = 90 };
    size_t length = strlen(path);
    const char *slash = length > LONGEST ? strpbrk(path + length - LONGEST, "/\\") : NULL;
    return slash ? slash + 1 : path;
}

struct ww_words ww_say_function(const struct ww_timeline *timeline, ww_name function)
{
    /* V8 writes "JS:*name file:line", with a mark for the tier; CPython writes "py::name:file". */
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "py::"};
    enum { LONGEST = 80 };
    const char *name = function ? ww_timeline_text(timeline, function) : "";
    for (size_t i = 0; i < WW_LENGTH(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0)
            continue;
        name += strlen(prefixes[i]);
        name += strspn(name, "*~^+");
        size_t length = strcspn(name, *prefixes[i] == 'p' ? ":" : " ");
        return length ? words_of("%.*s", (int)WW_MIN(length, LONGEST), name)
                      : words_of("a function at %s", path_ending(name + (*name != 0)));
    }
    return words_of("%.*s", LONGEST, name);
}

struct ww_words ww_say_object(const struct ww_timeline *timeline, uint32_t object)
{
    const struct ww_objects *objects = &timeline->tables->objects;
    const struct ww_object *known = ww_object_at(objects, object);
    if (!known)
        return (struct ww_words){""};
    if (known->kind == WW_OBJECT_SOCKET && known->remote)
        return ww_say_name(ww_timeline_text(timeline, known->remote));
    return ww_say_name(path_ending(ww_object_text(objects, object)));
}

struct ww_words ww_say_code(struct ww_waits *waits, const struct ww_wait *wait)
{
    ww_name code =
        wait->call
            ? 0
            : ww_read_stack(&waits->stacks, ww_wait_detail(waits->timeline, wait)->site.stack).code;
    struct ww_words function = code || wait->kind != WW_KIND_LOCK
                                   ? ww_say_function(waits->timeline, code)
                                   : ww_read_marked_lock(waits->timeline, wait).waiter_method;
    return *function.text ? words_of(" in %s", function.text) : function;
}

/* The innermost kernel function that is particular to the wait, or NULL. */
static const char *kernel_function(struct ww_waits *waits, const struct ww_wait_site *site)
{
    const struct ww_timeline *timeline = waits->timeline;
    size_t depth = ww_read_stack(&waits->stacks, site->stack).user_level;
    if (site->reason)
        return ww_timeline_text(timeline, site->reason);
    for (size_t level = 0; level < depth; level++) {
        const struct ww_frame *frame =
            ww_stack_frame(&timeline->tables->stacks, site->stack, level);
        const char *function = ww_timeline_text(timeline, frame->function);
        if (!(frame->flags & WW_FRAME_UNNAMED) && !ww_is_kernel_plumbing(function))
            return function;
    }
    return NULL;
}

struct ww_words ww_say_place(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    uint32_t id = ww_wait_object(timeline, wait);
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, id);
    const char *call = ww_timeline_text(timeline, ww_site_call(&timeline->tables->stacks, site));
    struct ww_words code = ww_say_code(waits, wait);
    bool in_kernel = wait->kind == WW_KIND_DISK || wait->kind == WW_KIND_KERNEL;
    bool tells = object && object->kind != WW_OBJECT_FUTEX && object->kind != WW_OBJECT_EPOLL &&
                 object->kind != WW_OBJECT_EVENT;
    if (in_kernel && site->call)
        return words_of(" in %s%s%s%s%s%s", strcmp(call, "page fault") == 0 ? "a page fault" : call,
                        tells ? " on " : "", tells ? ww_say_object(timeline, id).text : "",
                        *code.text ? " (from" : "", *code.text ? code.text + strlen(" in") : "",
                        *code.text ? ")" : "");
    if (*code.text && !in_kernel)
        return code;
    if (site->call)
        return tells ? words_of(" in %s on %s", call, ww_say_object(timeline, id).text)
                     : (struct ww_words){""};
    if (tells && object->kind == WW_OBJECT_FILE)
        return words_of(" on %s", ww_say_object(timeline, id).text);
    /* Every lock and condition variable waits in futex, and every idle worker in its loop. */
    if ((call && strcmp(call, "futex") == 0) || (site->flags & WW_WAIT_FOR_WORK))
        return code;
    const char *function = in_kernel && call ? call : kernel_function(waits, site);
    function = function ? function : call;
    return function && strncmp(function, "0x", 2) != 0 ? words_of(" in %.90s", function) : code;
}

struct ww_words ww_say_own_caller(struct ww_waits *waits, const struct ww_wait *wait)
{
    ww_name caller =
        ww_own_caller(&waits->stacks, ww_wait_detail(waits->timeline, wait)->site.stack);
    return caller ? words_of(" (from %s)", ww_say_function(waits->timeline, caller).text)
                  : (struct ww_words){""};
}

struct ww_words ww_say_locking_caller(struct ww_waits *waits, const struct ww_wait *wait)
{
    ww_stack stack = ww_wait_detail(waits->timeline, wait)->site.stack;
    ww_name function = ww_locking_function(&waits->stacks, stack);
    return !function || function == ww_read_stack(&waits->stacks, stack).code
               ? (struct ww_words){""}
               : words_of(" (from %s)", ww_say_function(waits->timeline, function).text);
}

struct ww_words ww_say_lock(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, site->object);
    const char *lock = ww_read_site(&waits->stacks, site).lock;
    const char *name = object ? ww_timeline_text(timeline, object->name) : NULL;
    const char *call = ww_timeline_text(timeline, site->call);
    struct ww_words marked = ww_read_marked_lock(timeline, wait).lock;
    if (*marked.text)
        return marked;
    if (name && object->kind == WW_OBJECT_FILE_LOCK)
        return words_of("%s on %s", call && strcmp(call, "flock") == 0 ? "flock" : "a file lock",
                        path_ending(name));
    if (object && object->kind == WW_OBJECT_SEMAPHORE)
        return ww_say_object(timeline, site->object);
    lock = lock                                                        ? lock
           : object && object->kind == WW_OBJECT_FUTEX && site->holder ? "a mutex"
                                                                       : "a lock";
    /* A lock in a global variable goes by that variable's name. */
    if (name && object->kind == WW_OBJECT_FUTEX && strncmp(name, "0x", 2) != 0 &&
        strncmp(lock, "a ", 2) == 0)
        return words_of("the %s %s", lock + 2, name);
    if (name && object->kind == WW_OBJECT_FILE)
        return words_of("%s on %s", lock, path_ending(name));
    return ww_say_name(lock);
}

struct ww_words ww_say_label(const struct ww_timeline *timeline, ww_name label)
{
    enum { LONGEST = 100 };
    const char *text = label ? ww_timeline_text(timeline, label) : "";
    const char *space = strchr(text, ' ');
    const char *quote = space && space[1] != '/' ? "\"" : "";
    return words_of("%s%.*s%s%s", quote, LONGEST, text, strlen(text) > LONGEST ? "..." : "", quote);
}

static struct ww_words name_container(const struct ww_timeline *timeline,
                                      const struct ww_container *container)
{
    static const char *const kinds[] = {
        [WW_UNIT] = "", [WW_POD] = "pod ", [WW_CONTAINER] = "container "};
    return words_of("%s%s", kinds[container->kind],
                    ww_container_name(&timeline->tables->objects, container));
}

struct ww_words ww_say_cgroup(const struct ww_timeline *timeline, uint32_t cgroup)
{
    const struct ww_objects *objects = &timeline->tables->objects;
    const struct ww_container *container = ww_container_of(objects, cgroup);
    return container ? name_container(timeline, container)
                     : ww_say_name(cgroup ? path_ending(ww_cgroup_path(objects, cgroup)) : "");
}

struct ww_words ww_say_limited_cgroup(const struct ww_timeline *timeline, ww_name path)
{
    const char *text = ww_timeline_text(timeline, path);
    const char *rest;
    const struct ww_container *container =
        ww_container_at_path(&timeline->tables->objects, text, &rest);
    /* Under systemd, crun keeps a container's processes and limits in a cgroup of this name. */
    if (container && (!*rest || (ww_is_container(container) && strcmp(rest, "/container") == 0)))
        return name_container(timeline, container);
    return ww_is_container(container) ? words_of("%.70s in %s", strrchr(rest, '/') + 1,
                                                 name_container(timeline, container).text)
                                      : ww_say_name(text);
}

struct ww_words ww_say_container(const struct ww_timeline *timeline, uint32_t cgroup)
{
    const struct ww_container *container = ww_container_of(&timeline->tables->objects, cgroup);
    return ww_is_container(container) ? words_of(" of %s", name_container(timeline, container).text)
                                      : (struct ww_words){""};
}

static const struct ww_container *container_of(const struct ww_timeline *timeline, size_t thread)
{
    return ww_container_of(&timeline->tables->objects,
                           ww_timeline_thread(timeline, thread)->cgroup);
}

bool ww_either_is_in_container(const struct ww_timeline *timeline, size_t thread, size_t other)
{
    return ww_is_container(container_of(timeline, thread)) ||
           ww_is_container(container_of(timeline, other));
}

struct ww_words ww_say_home_beside(const struct ww_timeline *timeline, size_t thread, size_t other)
{
    const struct ww_thread *known = ww_timeline_thread(timeline, thread);
    const struct ww_container *container = container_of(timeline, thread);
    if (!known->cgroup || known->in_kernel || !ww_either_is_in_container(timeline, thread, other) ||
        container == container_of(timeline, other))
        return (struct ww_words){""};
    return strcmp(ww_cgroup_path(&timeline->tables->objects, known->cgroup), "/") == 0
               ? words_of(" of the host")
               : words_of(" of %s", ww_say_cgroup(timeline, known->cgroup).text);
}

struct ww_words ww_say_thread_beside(const struct ww_timeline *timeline, size_t thread,
                                     size_t other)
{
    return words_of("%s%s", ww_say_thread(timeline, thread).text,
                    ww_say_home_beside(timeline, thread, other).text);
}

struct ww_words ww_say_home(struct ww_waits *waits, size_t thread)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_home home = ww_home_of(waits, thread);
    if (home.cgroup && strcmp(ww_cgroup_path(&timeline->tables->objects, home.cgroup), "/") != 0)
        return words_of(" of %s", ww_say_cgroup(timeline, home.cgroup).text);
    struct ww_words container =
        ww_say_container(timeline, ww_timeline_thread(timeline, thread)->cgroup);
    return home.port ? words_of(" :%u%s", home.port, container.text) : container;
}

struct ww_words ww_say_count(int64_t count)
{
    char digits[24];
    struct ww_words words = {""};
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (int i = 0, used = 0; i < length; i++) {
        words.text[used++] = digits[i];
        if (i + 1 < length && (length - i) % 3 == 1)
            words.text[used++] = ',';
    }
    return words;
}
