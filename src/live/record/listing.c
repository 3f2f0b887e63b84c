#include "live/record/listing.h"

#include "live/proc/proc.h"
#include "symbol/live_file.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { NAME_SIZE = 16, MOST_MAPPINGS = 4096 };

struct task {
    uint32_t pid, tid;
    char name[NAME_SIZE];
    /* A leader stands for its process, and stays for as long as any of its threads. */
    uint32_t other_threads;
    bool exited;
    WW_VEC(struct ww_mapping_record *) mappings;
};

static struct task *find(const struct ww_listing *tasks, uint32_t tid)
{
    return (struct task *)(uintptr_t)ww_map_get(&tasks->by_tid, tid);
}

static void unmap_all(struct task *task)
{
    while (task->mappings.count)
        free(task->mappings.items[--task->mappings.count]);
}

static void destroy(struct task *task)
{
    unmap_all(task);
    free(task->mappings.items);
    free(task);
}

static void forget(struct ww_listing *tasks, struct task *task)
{
    ww_map_remove(&tasks->by_tid, task->tid);
    destroy(task);
}

static void end(struct ww_listing *tasks, uint32_t tid)
{
    struct task *task = find(tasks, tid);
    struct task *leader = task ? find(tasks, task->pid) : NULL;
    if (task && task != leader)
        forget(tasks, task);
    if (!leader)
        return;
    if (leader->tid == tid)
        leader->exited = true;
    else if (leader->other_threads)
        leader->other_threads--;
    if (leader->exited && !leader->other_threads)
        forget(tasks, leader);
}

/* NULL without memory. */
static struct task *find_or_add(struct ww_listing *tasks, uint32_t pid, uint32_t tid)
{
    struct task *task = find(tasks, tid);
    if (task)
        return task;
    task = calloc(1, sizeof *task);
    if (!task || !ww_map_put(&tasks->by_tid, tid, (uintptr_t)task)) {
        free(task);
        return NULL;
    }
    *task = (struct task){.pid = pid, .tid = tid};
    struct task *leader = pid == tid ? NULL : find(tasks, pid);
    if (leader)
        leader->other_threads++;
    return task;
}

/* Keeps a copy without a time. Unmapping is not recorded, so old mappings go when covered. */
static struct ww_error *map(struct task *task, const struct ww_mapping_record *record)
{
    size_t kept = 0;
    for (size_t i = 0; i < task->mappings.count; i++) {
        struct ww_mapping_record *old = task->mappings.items[i];
        if ((old->start >= record->start &&
             old->start + old->size <= record->start + record->size) ||
            i == MOST_MAPPINGS)
            free(old);
        else
            task->mappings.items[kept++] = old;
    }
    task->mappings.count = kept;
    struct ww_mapping_record *copy = calloc(1, record->header.size);
    if (!copy || !WW_VEC_PUSH(&task->mappings, copy)) {
        free(copy);
        return ww_error_no_memory();
    }
    memcpy(copy, record, record->header.size - sizeof(struct ww_record_trailer));
    copy->pid = copy->tid = task->pid;
    return NULL;
}

static struct ww_error *apply_fork(struct ww_listing *tasks, const struct ww_fork_body *fork)
{
    struct task *child = find(tasks, fork->tid);
    if (child && child->pid != fork->pid)
        forget(tasks, child);
    if (!(child = find_or_add(tasks, fork->pid, fork->tid)))
        return ww_error_no_memory();
    const struct task *creator = find(tasks, fork->parent_tid);
    const struct task *parent = find(tasks, fork->parent_pid);
    if (creator && creator != child)
        memcpy(child->name, creator->name, NAME_SIZE);
    if (fork->pid != fork->tid || !parent || parent == child)
        return NULL;
    unmap_all(child);
    for (size_t i = 0; i < parent->mappings.count; i++)
        WW_TRY(map(child, parent->mappings.items[i]));
    return NULL;
}

/* The thread that calls exec takes the leader's id, and its old id never exits. */
static void apply_exec(struct ww_listing *tasks, struct task *leader)
{
    unmap_all(leader);
    leader->exited = false;
    for (size_t i = 0; leader->other_threads && i < tasks->by_tid.capacity; i++) {
        const struct task *task = (struct task *)(uintptr_t)tasks->by_tid.slots[i].value;
        if (task && task != leader && task->pid == leader->pid)
            end(tasks, task->tid);
    }
    leader->other_threads = 0;
}

struct ww_error *ww_listing_apply(struct ww_listing *tasks, const struct perf_event_header *record)
{
    const uint32_t *ids = (const uint32_t *)(record + 1);
    if (!ids[0]) /* a task outside this pid namespace */
        return NULL;
    if (record->type == PERF_RECORD_FORK)
        return apply_fork(tasks, (const void *)ids);
    if (record->type == PERF_RECORD_EXIT) {
        end(tasks, ((const struct ww_fork_body *)ids)->tid);
        return NULL;
    }
    bool names = record->type == PERF_RECORD_COMM;
    struct task *task = find_or_add(tasks, ids[0], ids[names]);
    if (!task)
        return ww_error_no_memory();
    if (!names)
        return map(task, (const void *)record);
    snprintf(task->name, NAME_SIZE, "%s", (const char *)(ids + 2));
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        apply_exec(tasks, task);
    return NULL;
}

/* Build ids by device and inode, since most processes map the same few libraries. */
struct known_ids {
    struct ww_map indices;
    WW_VEC(struct ww_build_id) ids;
    struct ww_guard guard;
};

static struct ww_build_id build_id_of(struct known_ids *known,
                                      const struct ww_mapping_record *record, int32_t pid)
{
    uint64_t key =
        ww_hash_add(ww_hash_add(record->file.major, record->file.minor), record->file.inode);
    uint64_t index = ww_map_get(&known->indices, key);
    if (index)
        return known->ids.items[index - 1];
    struct ww_live_file *file = ww_live_file_of_mapping(
        &known->guard, pid, WW_MAPPED_NOW,
        &(struct ww_live_mapping){record->start, record->size, record->offset, record->file.major,
                                  record->file.minor, record->file.inode, record->path});
    struct ww_build_id id = ww_build_id_of_live(file);
    ww_live_file_destroy(file);
    if (id.size && WW_VEC_PUSH(&known->ids, id))
        ww_map_put(&known->indices, key, known->ids.count);
    return id;
}

/* A line reads "7f1c2000-7f1c4000 r-xp 00002000 fe:00 1234   /usr/lib/libc.so.6". */
static bool parse_mapping(char *at, struct ww_mapping_record *record)
{
    enum { READ_AND_EXECUTE = 5, PRIVATE = 2 };
    *record = (struct ww_mapping_record){.header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0},
                                         .protection = READ_AND_EXECUTE,
                                         .flags = PRIVATE};
    record->start = strtoull(at, &at, 16);
    record->size = strtoull(at + (*at != 0), &at, 16) - record->start;
    if (strlen(at) < 6 || at[3] != 'x')
        return false;
    record->offset = strtoull(at + 5, &at, 16);
    record->file.major = (uint32_t)strtoul(at, &at, 16);
    record->file.minor = (uint32_t)strtoul(at + (*at != 0), &at, 16);
    record->file.inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    at[strcspn(at, "\n")] = 0;
    strncpy(record->path, *at ? at : "//anon", PATH_MAX - 1);
    record->header.size = (uint16_t)(sizeof *record + (strlen(record->path) + 8) / 8 * 8 +
                                     sizeof(struct ww_record_trailer));
    return true;
}

static struct ww_error *scan_mappings(struct task *task, struct known_ids *known)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%u/maps", task->pid);
    FILE *file = fopen(line, "re");
    struct ww_mapping_record *record = calloc(1, sizeof *record + PATH_MAX);
    struct ww_error *error = record ? NULL : ww_error_no_memory();
    while (file && record && !error && fgets(line, sizeof line, file)) {
        if (!parse_mapping(line, record))
            continue;
        struct ww_build_id id = {0};
        if (record->file.inode)
            id = build_id_of(known, record, (int32_t)task->pid);
        if (id.size) {
            record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
            memset(&record->id, 0, sizeof record->id);
            memcpy(record->id.bytes, id.bytes, record->id.size = id.size);
        }
        error = map(task, record);
    }
    if (file)
        fclose(file);
    free(record);
    return error;
}

static struct ww_error *scan_thread(struct ww_listing *tasks, int32_t pid, int32_t tid,
                                    struct known_ids *known)
{
    char name[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/%d/task/%d/comm", pid, tid), name);
    size_t length = strlen(name);
    if (!length)
        return NULL;
    struct task *task = find_or_add(tasks, (uint32_t)pid, (uint32_t)tid);
    if (!task)
        return ww_error_no_memory();
    /* /proc adds a worker's latest queue to its name, which events never show. */
    length =
        strncmp(name, "kworker/", 8) == 0 && name[8] != 'R' ? strcspn(name, "-+\n") : length - 1;
    memcpy(task->name, name, WW_MIN(length, NAME_SIZE - 1));
    return known && pid == tid ? scan_mappings(task, known) : NULL;
}

struct ww_error *ww_listing_scan(struct ww_listing *tasks, const struct ww_capture *capture)
{
    struct ww_proc_ids everyone = {0};
    struct ww_proc_ids tids = {0};
    struct known_ids known = {0};
    bool some = capture->reach == WW_REACH_TASK_SWITCHES;
    if (!capture->task_records)
        return NULL;
    struct ww_error *error = some ? NULL : ww_proc_list(ww_proc_file(AT_FDCWD, "/proc"), &everyone);
    for (size_t i = 0; !error && i < capture->pids.count + everyone.count; i++) {
        int32_t pid = some ? capture->pids.items[i] : everyone.items[i];
        error = ww_proc_list(ww_proc_file(AT_FDCWD, "/proc/%d/task", pid), &tids);
        for (size_t j = 0; !error && j < tids.count; j++)
            error = scan_thread(tasks, pid, tids.items[j], capture->stacks ? &known : NULL);
    }
    ww_guard_deinit(&known.guard);
    ww_map_deinit(&known.indices);
    free(known.ids.items);
    free(everyone.items);
    free(tids.items);
    return error;
}

struct ww_error *ww_listing_list(const struct ww_listing *tasks, ww_span_sink *sink, void *context)
{
    for (size_t i = 0; i < tasks->by_tid.capacity; i++) {
        const struct task *task = (struct task *)(uintptr_t)tasks->by_tid.slots[i].value;
        if (!task)
            continue;
        struct {
            struct perf_event_header header;
            uint32_t pid, tid;
            char name[NAME_SIZE];
            struct ww_record_trailer trailer;
        } comm = {{PERF_RECORD_COMM, 0, sizeof comm}, task->pid, task->tid, "", {0}};
        memcpy(comm.name, task->name, NAME_SIZE);
        WW_TRY(sink(context, (const uint8_t *)&comm, sizeof comm));
        for (size_t j = 0; j < task->mappings.count; j++)
            WW_TRY(sink(context, (const uint8_t *)task->mappings.items[j],
                        task->mappings.items[j]->header.size));
    }
    return NULL;
}

void ww_listing_deinit(struct ww_listing *tasks)
{
    for (size_t i = 0; i < tasks->by_tid.capacity; i++)
        if (tasks->by_tid.slots[i].value)
            destroy((struct task *)(uintptr_t)tasks->by_tid.slots[i].value);
    ww_map_deinit(&tasks->by_tid);
}
