/* The waits whose holder can be read: on a futex, for a child, and for a file lock. */
#include "live/proc/look.h"

#include "live/bpf/futex_owner.h"
#include "live/proc/proc.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Turns an id that the thread itself uses into this /proc's; 0 if no thread has it. In a container
 * only the process's own threads are searched. */
static int32_t outer_id(const struct ww_look *look, int32_t inner, bool may_be_foreign)
{
    int proc = look->reader->proc;
    unsigned depth;
    if (inner <= 0 || !ww_proc_innermost_id(proc, look->tid, &depth))
        return 0;
    if (depth == 1 && may_be_foreign)
        return ww_proc_innermost_id(proc, inner, &depth) ? inner : 0;
    struct ww_proc_ids tids = {0};
    int32_t found = 0;
    bool is_nested = depth > 1;
    ww_error_destroy(ww_proc_list(ww_proc_file(proc, "%d/task", look->pid), &tids));
    for (size_t i = 0; i < tids.count && !found; i++)
        if ((is_nested ? ww_proc_innermost_id(proc, tids.items[i], &depth) : tids.items[i]) ==
            inner)
            found = tids.items[i];
    free(tids.items);
    return found;
}

static uint64_t robust_list_of(int32_t tid)
{
    uintptr_t head = 0;
    syscall(SYS_get_robust_list, tid, &head, &(size_t){0});
    return head;
}

/* pthread_join waits on a word in glibc's record of the thread, which also holds the thread's list
 * of robust mutexes. Each record ends a page of its own. Returns that thread, or 0. */
static int32_t joined_thread(const struct ww_look *look, uint64_t address)
{
    enum { PAGE_BITS = 12, BEFORE_LIST = 16, AFTER_LIST = 1024 };
    struct ww_map *by_page = &look->reader->thread_records;
    if (!ww_map_get(by_page, ww_hash_add((uint64_t)look->pid, 0))) {
        struct ww_proc_ids tids = {0};
        ww_error_destroy(
            ww_proc_list(ww_proc_file(look->reader->proc, "%d/task", look->pid), &tids));
        for (size_t i = 0; i < tids.count; i++)
            ww_map_put(by_page,
                       ww_hash_add((uint64_t)look->pid, robust_list_of(tids.items[i]) >> PAGE_BITS),
                       (uint64_t)tids.items[i]);
        ww_map_put(by_page, ww_hash_add((uint64_t)look->pid, 0), 1);
        free(tids.items);
    }
    int32_t tid =
        (int32_t)ww_map_get(by_page, ww_hash_add((uint64_t)look->pid, address >> PAGE_BITS));
    return tid && tid != look->tid && address + BEFORE_LIST - robust_list_of(tid) < AFTER_LIST ? tid
                                                                                               : 0;
}

void ww_look_at_futex(struct ww_look *look, enum ww_call_class class)
{
    struct ww_live_wait *wait = look->wait;
    struct ww_spaces *spaces = look->reader->spaces;
    const uint64_t *given = wait->arguments;
    struct ww_listed_futex futex = {.address = given[0], .flags = (uint32_t)given[3]};
    if (class == WW_CALL_FUTEX_WAITV) {
        if (ww_read_live_memory(look->tid, given[0], &futex, sizeof futex) < sizeof futex)
            return;
        look->bits = (uint32_t)given[1] > 1 ? WW_PROBE_AMONG_OTHERS : 0;
    }
    struct ww_futex_owner owner = {0, ww_futex_sharing(futex.flags)};
    if (class == WW_CALL_FUTEX) {
        uint32_t words[WW_FUTEX_WORDS] = {0};
        ww_read_live_memory(look->tid, futex.address, words, sizeof words);
        owner = ww_futex_owner((__u64[]){given[0], given[1], given[2], given[3]}, words);
    }
    bool is_shared = owner.wait & WW_PROBE_SHARED_FUTEX;
    look->bits |= owner.wait;
    wait->has_object = true;
    if (owner.wait == WW_PROBE_SHARED_FUTEX &&
        (wait->holder = joined_thread(look, futex.address))) {
        ww_describe_numbered(&wait->object, WW_OBJECT_CHILD, wait->holder);
        return;
    }
    wait->holder = outer_id(look, (int32_t)owner.tid, is_shared);
    ww_name variable =
        ww_spaces_variable(spaces, ww_spaces_view(spaces, look->pid, INT64_MAX), futex.address);
    ww_describe_futex(&wait->object, is_shared ? 0 : ww_identifying_pid(look), futex.address,
                      ww_names_text(spaces->names, variable));
}

/* In /proc/locks a waiter's line, such as "1: -> FLOCK ADVISORY WRITE 812 fe:00:131 0 EOF", follows
 * the line of the holder, which has no arrow. */
static void list_locks(struct ww_wait_reader *reader)
{
    int fd = ww_proc_file(reader->proc, "locks");
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    long holder = 0;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        char *inode = strrchr(line, ':');
        char *mode = strstr(line, "WRITE ") ? strstr(line, "WRITE ") : strstr(line, "READ ");
        long pid = mode ? strtol(mode + strlen("READ "), NULL, 10) : 0;
        if (!strstr(line, "->"))
            holder = pid;
        else if (inode && holder > 0)
            ww_map_put(&reader->lock_holders,
                       ww_hash_add((uint64_t)pid, strtoull(inode + 1, NULL, 10)), (uint64_t)holder);
    }
    if (file)
        fclose(file);
    reader->locks_listed = true;
}

/* The search is made once for all who wait for the lock. */
static int32_t lock_heir(struct ww_wait_reader *reader, const struct ww_description *file)
{
    uint64_t key = ww_hash_add(0, file->identity);
    uint64_t known = ww_map_get(&reader->lock_holders, key);
    int32_t heir = known ? (int32_t)(known - 1) : ww_live_lock_heir(reader->proc, file->name);
    ww_map_put(&reader->lock_holders, key, (uint64_t)heir + 1);
    return heir;
}

void ww_look_at_file_lock(struct ww_look *look)
{
    struct ww_live_wait *wait = look->wait;
    if (!wait->has_object || wait->state != 'S')
        return;
    if (!look->reader->locks_listed)
        list_locks(look->reader);
    wait->object.kind = WW_OBJECT_FILE_LOCK;
    look->bits = WW_PROBE_FOR_LOCK;
    wait->holder = (int32_t)ww_map_get(&look->reader->lock_holders,
                                       ww_hash_add((uint64_t)look->pid, wait->object.identity));
    if (look->reader->finds_peers && !ww_proc_living_process(wait->holder))
        wait->holder = lock_heir(look->reader, &wait->object);
}

/* The child that the process itself knows as `inner` or, where that is 0, its only child. Each
 * thread lists the children that it made, and any thread may wait for them. */
static int32_t find_child(const struct ww_look *look, int32_t inner)
{
    int proc = look->reader->proc;
    struct ww_proc_ids tids = {0};
    int32_t found = 0;
    size_t count = 0;
    unsigned depth;
    ww_error_destroy(ww_proc_list(ww_proc_file(proc, "%d/task", look->pid), &tids));
    for (size_t i = 0; i < tids.count && count < 2; i++) {
        char children[WW_PROC_TEXT_SIZE];
        ww_proc_read(ww_proc_file(proc, "%d/task/%d/children", look->pid, tids.items[i]), children);
        char *at = children;
        for (int32_t child; (child = (int32_t)strtol(at, &at, 10));) {
            if (!inner || ww_proc_innermost_id(proc, child, &depth) == inner) {
                found = child;
                count++;
            }
        }
    }
    free(tids.items);
    return count == 1 ? found : 0;
}

void ww_look_at_child(struct ww_look *look, enum ww_call_class class)
{
    struct ww_live_wait *wait = look->wait;
    uint32_t by = class == WW_CALL_WAITID ? (uint32_t)wait->arguments[0] : WW_WAITID_PID;
    int32_t id = (int32_t)wait->arguments[class == WW_CALL_WAITID];
    if (by == WW_WAITID_PIDFD) {
        char text[WW_PROC_TEXT_SIZE];
        ww_proc_read(ww_proc_file(look->folder, "fdinfo/%d", id), text);
        const char *pid = ww_proc_value(text, "Pid:");
        wait->holder = pid ? (int32_t)WW_MAX(strtol(pid, NULL, 10), 0) : 0;
    } else {
        id = by == WW_WAITID_PID ? WW_MAX(id, 0) : 0;
        unsigned depth = 0;
        ww_proc_innermost_id(look->reader->proc, look->tid, &depth);
        wait->holder = id && depth == 1 ? id : find_child(look, id);
    }
    wait->has_object = true;
    ww_describe_numbered(&wait->object, WW_OBJECT_CHILD, wait->holder ? wait->holder : -1);
}
