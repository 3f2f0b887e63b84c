#include "live/proc/snapshot_waits.h"

#include "explain/role/mechanism_functions.h"
#include "live/bpf/limit_notes.h"
#include "live/mechanisms/finder.h"
#include "live/proc/proc.h"
#include "live/runtime/go/goroutines.h"
#include "live/runtime/locks.h"
#include "model/event.h"
#include "symbol/live_process.h"

#include <dirent.h>

void ww_wait_dumper_init(struct ww_wait_dumper *dumper, int proc, int32_t pid, struct ww_dump *dump)
{
    *dumper = (struct ww_wait_dumper){dump, pid, .spaces.names = &dump->names,
                                      .objects.names = &dump->names};
    ww_wait_reader_init(&dumper->reader, proc, &dumper->spaces);
    dumper->runtimes.spaces = &dumper->spaces;
    dumper->reader.finds_peers = true;
    ww_spaces_load_process(&dumper->spaces, pid);
}

void ww_wait_dumper_deinit(struct ww_wait_dumper *dumper)
{
    ww_wait_reader_deinit(&dumper->reader);
    ww_runtimes_deinit(&dumper->runtimes);
    ww_map_deinit(&dumper->outer_tids);
    ww_objects_deinit(&dumper->objects);
    ww_spaces_deinit(&dumper->spaces);
}

static const char *purpose_of(const struct ww_live_wait *wait)
{
    if (wait->has_object && wait->object.kind == WW_OBJECT_CHILD)
        return "child";
    return wait->flags & WW_WAIT_FOR_LOCK    ? "lock"
           : wait->flags & WW_WAIT_FOR_REPLY ? "reply"
           : wait->flags & WW_WAIT_FOR_ROOM  ? "room"
                                             : NULL;
}

static void add_frame(struct ww_dump *dump, struct ww_frame frame)
{
    char text[1024];
    const char *module = ww_names_text(&dump->names, frame.module);
    const char *function = ww_names_text(&dump->names, frame.function);
    const char *file = frame.flags & WW_FRAME_JIT ? ww_names_text(&dump->names, frame.file) : NULL;
    int size =
        file ? snprintf(text, sizeof text, frame.line ? "%.600s (%.400s:%u)" : "%.600s (%.400s)",
                        function, file, frame.line)
             : snprintf(text, sizeof text, "%.800s (%.200s)", function, module ? module : "?");
    ww_dump_add_line(dump, WW_LINE_NATIVE, ww_dump_text(dump, text, (size_t)size));
}

/* A kernel without pid namespaces lists none. */
static int32_t inner_tid_of(int proc, int32_t tid)
{
    unsigned depth;
    int32_t inner = ww_proc_innermost_id(proc, tid, &depth);
    return depth ? inner : tid;
}

/* The tid in this /proc of the process's thread that counts itself as `inner_tid`, or 0. */
static int32_t outer_tid_of(struct ww_wait_dumper *dumper, int32_t inner_tid)
{
    int fd =
        dumper->outer_tids.count ? -1 : ww_proc_file(dumper->reader.proc, "%d/task", dumper->pid);
    DIR *tasks = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        int32_t tid = (int32_t)strtol(task->d_name, NULL, 10);
        if (tid > 0)
            ww_map_put(&dumper->outer_tids, (uint32_t)inner_tid_of(dumper->reader.proc, tid),
                       (uint32_t)tid);
    }
    if (tasks)
        closedir(tasks);
    return (int32_t)ww_map_get(&dumper->outer_tids, (uint32_t)inner_tid);
}

static void add_runtime_lock(struct ww_wait_dumper *dumper, int32_t tid, struct ww_live_wait *wait)
{
    if (!ww_knows_holders(&dumper->runtimes, dumper->pid))
        return;
    int32_t holder =
        ww_look_at_runtime_lock(&dumper->runtimes, dumper->pid, dumper->reader.pid_in_kernel,
                                inner_tid_of(dumper->reader.proc, tid), wait);
    if (holder)
        wait->holder = outer_tid_of(dumper, holder);
}

static void add_user_stack(struct ww_wait_dumper *dumper, int32_t tid,
                           const struct ww_live_wait *wait, const uint8_t *bytes, size_t size)
{
    struct ww_user_stack stack = {.bytes = bytes, .size = size};
    struct ww_mixed_stack named;
    ww_set_wait_registers(&stack, wait);
    ww_name_user_stack(
        &dumper->runtimes,
        &(struct ww_stack_sighting){
            .pid = dumper->pid,
            .time = INT64_MAX,
            .thread = {inner_tid_of(dumper->reader.proc, tid), 0, wait->stack_pointer},
            .stack = &stack},
        &named);
    for (size_t i = 0; i < named.depth; i++)
        add_frame(dumper->dump, named.frames[i].frame);
}

/* No thread is stopped, so a copy of its stack counts only if it has stayed where it was. */
static bool still_waits(const struct ww_wait_dumper *dumper, int32_t tid, const char *before)
{
    char now[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(dumper->reader.proc, "%d/syscall", tid), now);
    return strcmp(now, before) == 0;
}

/* A line of the kernel's stack reads "[<0>] do_sys_poll+0x3a1/0x590". Only root may read it. */
static enum ww_mechanism list_kernel_functions(int proc, int32_t tid, char text[WW_PROC_TEXT_SIZE])
{
    struct ww_mechanism_reading reading = {0};
    char *end = text;
    ww_proc_read(ww_proc_file(proc, "%d/stack", tid), text);
    for (const char *at = text; (at = strstr(at, ">] "));) {
        at += strlen(">] ");
        size_t size = strcspn(at, "+\n");
        ww_read_mechanism(&reading, at, size);
        memmove(end, at, size);
        end += size;
        *end++ = '\n';
        at += size;
    }
    *end = 0;
    return reading.mechanism;
}

/* Returns the mechanism in which the kernel holds the thread up, and makes it the wait's object. */
static enum ww_mechanism add_mechanism(struct ww_wait_dumper *dumper, int32_t tid,
                                       struct ww_live_wait *wait)
{
    char functions[WW_PROC_TEXT_SIZE];
    char cgroups[WW_PROC_TEXT_SIZE];
    struct ww_noted_mechanism noted = {
        .mechanism = list_kernel_functions(dumper->reader.proc, tid, functions)};
    if (!*functions)
        return WW_NO_MECHANISM;
    ww_proc_read(ww_proc_file(dumper->reader.proc, "%d/cgroup", tid), cgroups);
    const char *file =
        wait->has_object && wait->object.kind == WW_OBJECT_FILE ? wait->object.name : NULL;
    struct ww_mechanism_search search = {
        .time = ww_clock_ns(CLOCK_MONOTONIC),
        .pid = dumper->pid,
        .tid = tid,
        .cgroup = ww_proc_cpu_cgroup(cgroups),
        .file = file,
        .functions = functions,
        .noted = noted.mechanism ? &noted : NULL,
        .noted_path = ww_mechanism_is_on_file(noted.mechanism) ? file : NULL};
    noted.value = ww_find_held_io(&dumper->held_io, dumper->reader.proc, &search, wait->device);
    if (noted.value) {
        noted.mechanism = WW_LIMIT_NOTE;
        search.noted = &noted;
        search.is_inferred = true;
    }
    struct ww_description object;
    int32_t holder = 0;
    if (!ww_describe_mechanism(&search, &object, &holder))
        return WW_NO_MECHANISM;
    wait->object = object;
    wait->has_object = true;
    wait->holder = ww_proc_in_pid_namespace() ? 0 : holder;
    return (enum ww_mechanism)object.identity;
}

void ww_dump_wait(struct ww_wait_dumper *dumper, struct ww_dump_thread *thread)
{
    struct ww_names *names = &dumper->dump->names;
    int32_t tid = (int32_t)thread->tid;
    char text[WW_PROC_TEXT_SIZE];
    uint8_t bytes[WW_PROBE_LONGEST_COPY];
    struct ww_live_wait wait;
    ww_proc_read(ww_proc_file(dumper->reader.proc, "%d/syscall", tid), text);
    ww_read_live_wait(&dumper->reader, dumper->pid, tid, &wait);
    size_t size =
        wait.stack_pointer ? ww_read_live_memory(tid, wait.stack_pointer, bytes, sizeof bytes) : 0;
    if (size && still_waits(dumper, tid, text))
        add_user_stack(dumper, tid, &wait, bytes, size);
    enum ww_mechanism mechanism = add_mechanism(dumper, tid, &wait);
    if (wait.call < 0 && !mechanism)
        return;
    if (!mechanism)
        add_runtime_lock(dumper, tid, &wait);
    else if (ww_mechanisms[mechanism].link <= WW_SERVES ||
             ww_mechanisms[mechanism].link == WW_IS_AWAY)
        wait.flags =
            ww_mechanisms[mechanism].link == WW_HOLDS ? WW_WAIT_FOR_LOCK : WW_WAIT_FOR_REPLY;
    if (wait.call >= 0)
        thread->call = ww_names_text(
            names, ww_system_call_numbered(&dumper->reader.calls, names, (uint32_t)wait.call).name);
    thread->waits_for = purpose_of(&wait);
    if (wait.has_object)
        thread->object =
            ww_object_text(&dumper->objects, ww_description_add(&wait.object, &dumper->objects));
    if (wait.holder &&
        ww_proc_read(ww_proc_file(dumper->reader.proc, "%d/comm", wait.holder), text)) {
        thread->holder_tid = wait.holder;
        thread->holder_name = ww_dump_text(dumper->dump, text, strcspn(text, "\n"));
    }
}

static void add_goroutine(struct ww_dump *dump, const struct ww_goroutine *goroutine)
{
    static const char *const states[] = {NULL, "runnable", "running", "syscall", "waiting"};
    struct ww_dump_thread *thread = ww_dump_add_thread(dump);
    char text[96];
    if (!thread)
        return;
    thread->vm_tid = (int64_t)goroutine->id;
    snprintf(text, sizeof text, "goroutine %lld", (long long)thread->vm_tid);
    thread->name = ww_dump_text(dump, text, strlen(text));
    snprintf(text, sizeof text, "%s%s%s", states[goroutine->status], goroutine->reason ? " " : "",
             goroutine->reason ? ww_go_reason_words(goroutine->reason) : "");
    thread->vm_state = ww_dump_text(dump, text, strlen(text));
    for (size_t i = 0; goroutine->stack && i < goroutine->stack->depth; i++)
        for (size_t level = 0; level < goroutine->stack->places[i]->count; level++)
            add_frame(dump, goroutine->stack->places[i]->frames[level]);
}

void ww_dump_goroutines(struct ww_wait_dumper *dumper)
{
    const struct ww_attached_runtime *attached = ww_runtime_of(&dumper->runtimes, dumper->pid);
    struct ww_goroutines *all =
        attached && attached->runtime == &ww_runtime_go ? attached->state : NULL;
    if (!all || !ww_look_at_goroutines(all, 0, NULL, NULL))
        return;
    all->inspections_left = WW_GO_MOST_GOROUTINES;
    for (size_t i = 0; i < all->list.count; i++) {
        ww_inspect_goroutine(all, &all->list.items[i]);
        if (all->list.items[i].id)
            add_goroutine(dumper->dump, &all->list.items[i]);
    }
}
