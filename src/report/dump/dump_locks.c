/* Who waits for whose lock, in time that follows the size of the dump. */
#include "report/dump/dump.h"

struct linker {
    const struct ww_dump *dump;
    struct ww_lock_link *links;
    /* For one process. The first three give links. */
    struct ww_map by_vm_tid, by_monitor, by_owned, holdings;
    struct ww_map by_tid; /* links by section and tid, of all processes up to this one */
    size_t deadlocks;
    bool failed;
};

static void put(struct linker *linker, struct ww_map *map, uint64_t key, const void *value)
{
    linker->failed |= !ww_map_put(map, key, (uintptr_t)value);
}

static struct ww_lock_link *get(const struct ww_map *map, uint64_t key)
{
    return (struct ww_lock_link *)(uintptr_t)ww_map_get(map, key);
}

static uint64_t holding(const struct ww_lock_link *holder, const char *monitor)
{
    return ww_hash_add((uintptr_t)holder, (uintptr_t)monitor);
}

/* A bug report's sections were taken at different times. */
static uint64_t tid_key(const struct ww_lock_link *link, int64_t tid)
{
    return ww_hash_add((uintptr_t)link->process->section, (uint64_t)tid);
}

/* Older ART says "waiting to lock an unknown object" of its collector's thread when it is idle. */
static bool is_idle_daemon(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    return thread->holder_vm_tid <= 0 &&
           ww_dump_has_frame(dump, thread, "dalvik.system.VMRuntime.runHeapTasks");
}

static void index_thread(struct linker *linker, struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    link->awaited = ww_dump_awaited(linker->dump, thread);
    link->is_at_gate = ww_dump_is_at_gate(linker->dump, thread);
    if (link->awaited && (link->is_at_gate || is_idle_daemon(linker->dump, thread)))
        link->awaited = NULL;
    /* An ANR lists a thread twice: with its stack, and with its wait channel alone. */
    if (thread->tid > 0 &&
        (thread->line_count || thread->call || !get(&linker->by_tid, tid_key(link, thread->tid))))
        put(linker, &linker->by_tid, tid_key(link, thread->tid), link);
    if (thread->vm_tid > 0)
        put(linker, &linker->by_vm_tid, (uint64_t)thread->vm_tid, link);
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &linker->dump->lines.items[thread->first_line + i];
        /* Parking on a lock of java.util.concurrent waits for its owner, not for its monitor. */
        if (line->kind == WW_LINE_OWNED)
            put(linker, &linker->by_owned, (uintptr_t)line->text, link);
        if (line->kind != WW_LINE_LOCKED || (link->awaited && link->awaited->text == line->text))
            continue;
        put(linker, &linker->holdings, holding(link, line->text), link);
        if (*line->text == '<') /* and not "an unknown object" */
            put(linker, &linker->by_monitor, (uintptr_t)line->text, link);
    }
}

static void find_live_holder(const struct linker *linker, struct ww_lock_link *link)
{
    if (!link->holder && link->thread->holder_tid > 0 && !link->is_at_gate)
        link->holder = get(&linker->by_tid, tid_key(link, link->thread->holder_tid));
}

static void find_holder(struct linker *linker, struct ww_lock_link *link)
{
    find_live_holder(linker, link);
    if (link->awaited && link->awaited->kind == WW_LINE_PARKED) {
        int64_t named = link->thread->holder_vm_tid;
        struct ww_lock_link *owner = named > 0
                                         ? get(&linker->by_vm_tid, (uint64_t)named)
                                         : get(&linker->by_owned, (uintptr_t)link->awaited->text);
        link->holder = owner == link ? NULL : owner;
    }
    if (!link->awaited || link->awaited->kind != WW_LINE_ENTERING)
        return;
    const char *monitor = link->awaited->text;
    int64_t vm_tid = link->thread->holder_vm_tid;
    struct ww_lock_link *holder = vm_tid > 0 ? get(&linker->by_vm_tid, (uint64_t)vm_tid)
                                             : get(&linker->by_monitor, (uintptr_t)monitor);
    /* A thread that holds the monitor itself got it while it was being dumped. */
    if (!holder || holder == link)
        return;
    link->holder = holder;
    if (get(&linker->holdings, holding(holder, monitor)))
        return;
    put(linker, &linker->holdings, holding(holder, monitor), holder);
    link->next_witness = holder->first_witness;
    holder->first_witness = link;
}

static void follow(struct linker *linker, struct ww_lock_link *start)
{
    struct ww_lock_link *last = start;
    if (start->holder)
        start->holder->holds_up = true;
    for (; last->holder && !last->visited; last = last->holder)
        last->visited = true;
    if (last->holder && !last->end) {
        last->opens_deadlock = true;
        linker->deadlocks++;
        for (struct ww_lock_link *member = last; !member->end; member = member->holder) {
            member->deadlock = linker->deadlocks;
            member->end = member;
        }
    }
    for (; start != last && !start->end; start = start->holder)
        start->end = last->end ? last->end : last;
}

static void link_process(struct linker *linker, const struct ww_dump_process *process)
{
    struct ww_lock_link *links = linker->links + process->first_thread;
    for (size_t i = 0; i < process->thread_count; i++) {
        links[i].process = process;
        links[i].thread = &linker->dump->threads.items[process->first_thread + i];
        index_thread(linker, &links[i]);
    }
    for (size_t i = 0; i < process->thread_count; i++)
        find_holder(linker, &links[i]);
    ww_map_deinit(&linker->by_vm_tid);
    ww_map_deinit(&linker->by_monitor);
    ww_map_deinit(&linker->by_owned);
    ww_map_deinit(&linker->holdings);
}

struct ww_error *ww_dump_link_locks(const struct ww_dump *dump, struct ww_lock_link **links)
{
    struct linker linker = {.dump = dump, .links = calloc(dump->threads.count + 1, sizeof **links)};
    *links = linker.links;
    for (size_t i = 0; linker.links && i < dump->processes.count; i++)
        link_process(&linker, &dump->processes.items[i]);
    /* The holder of a file lock may be in a later process. */
    for (size_t i = 0; linker.links && i < dump->threads.count; i++)
        if (linker.links[i].thread)
            find_live_holder(&linker, &linker.links[i]);
    for (size_t i = 0; linker.links && i < dump->threads.count; i++)
        follow(&linker, &linker.links[i]);
    ww_map_deinit(&linker.by_tid);
    return !linker.links || linker.failed ? ww_error_no_memory() : NULL;
}
