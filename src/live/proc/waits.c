#include "live/proc/waits.h"

#include "live/bpf/futex_owner.h"
#include "live/proc/proc.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_POLLED = 16, HOLDS_UP = WW_WAIT_FOR_REPLY | WW_WAIT_FOR_ROOM };

/* One look at one thread. */
struct look {
    struct ww_wait_reader *reader;
    struct ww_live_wait *wait;
    int32_t pid, tid;
    int folder;
    unsigned polled;
};

void ww_wait_reader_init(struct ww_wait_reader *reader, int proc, struct ww_spaces *spaces)
{
    *reader = (struct ww_wait_reader){.proc = proc, .spaces = spaces};
    ww_native_calls_init(&reader->calls);
}

void ww_wait_reader_deinit(struct ww_wait_reader *reader)
{
    ww_live_sockets_deinit(&reader->sockets);
    ww_map_deinit(&reader->lock_holders);
    ww_map_deinit(&reader->owners.pids);
}

/* Unlike /proc/PID/mem, this call leaves pages alone that the process may not read itself. */
size_t ww_read_live_memory(int32_t tid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    long got = syscall(SYS_process_vm_readv, tid, &local, 1, &remote, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

void ww_set_wait_registers(struct ww_user_stack *stack, const struct ww_live_wait *wait)
{
    stack->architecture = (int)WW_NATIVE_MACHINE;
    stack->registers[WW_NATIVE_SP] = wait->stack_pointer;
    stack->registers[WW_NATIVE_PC] = wait->instruction;
    stack->valid |= 1ULL << WW_NATIVE_SP | 1ULL << WW_NATIVE_PC;
}

static int32_t identifying_pid(const struct look *look)
{
    return look->reader->pid_in_kernel ? look->reader->pid_in_kernel : look->pid;
}

/* Returns the WW_WAIT_ bits of a wait to read from it or to write to it, or -1 if it is closed. */
static int describe_descriptor(const struct look *look, uint32_t fd, bool writes,
                               struct ww_description *object)
{
    static const char made_up[] = "anon_inode:";
    char name[32];
    char path[sizeof object->name] = "";
    struct stat status;
    snprintf(name, sizeof name, "fd/%u", fd);
    if (readlinkat(look->folder, name, path, sizeof path - 1) < 0)
        return -1;
    if (strncmp(path, made_up, strlen(made_up)) == 0) {
        ww_describe_file(object, 0, (uint64_t)identifying_pid(look) << 32 | fd,
                         path + strlen(made_up));
        return 0;
    }
    /* Only what is cached is asked for, since the file may be on a server that hangs. */
    if (!ww_proc_cached_status(look->folder, name, &status))
        return -1;
    if (!S_ISSOCK(status.st_mode)) {
        ww_describe_file(object, status.st_mode, status.st_ino, path);
        look->wait->peer_inode = status.st_ino;
        return writes && S_ISFIFO(status.st_mode) ? WW_WAIT_FOR_ROOM : 0;
    }
    const struct ww_live_socket *socket =
        ww_live_socket(&look->reader->sockets, look->folder, status.st_ino);
    ww_describe_socket(object,
                       socket ? &socket->facts : &(struct ww_probe_socket){.inode = status.st_ino});
    look->wait->peer_inode = socket ? ww_live_peer(&look->reader->sockets, &socket->facts) : 0;
    if (writes)
        return WW_WAIT_FOR_ROOM;
    return socket && socket->facts.connected && socket->has_asked ? WW_WAIT_FOR_REPLY : 0;
}

/* The wait is on the first descriptor that holds it up, or else on the first of all. */
static void add_descriptor(struct look *look, uint32_t fd, bool writes)
{
    struct ww_live_wait *wait = look->wait;
    struct ww_description object;
    wait->flags |= look->polled++ ? WW_WAIT_AMONG_OTHERS : 0;
    int flags = wait->flags & HOLDS_UP ? -1 : describe_descriptor(look, fd, writes, &object);
    if (flags > 0 || (flags == 0 && !wait->has_object)) {
        wait->object = object;
        wait->has_object = true;
        wait->flags |= (uint32_t)flags;
    }
}

static void read_poll(struct look *look, const uint64_t *arguments)
{
    struct pollfd polled[MOST_POLLED];
    size_t size = ww_read_live_memory(look->tid, arguments[0], polled,
                                      WW_MIN(arguments[1], MOST_POLLED) * sizeof *polled);
    for (size_t i = 0; i < size / sizeof *polled; i++)
        if (polled[i].fd >= 0)
            add_descriptor(look, (uint32_t)polled[i].fd,
                           (polled[i].events & (POLLIN | POLLOUT)) == POLLOUT);
}

static void read_select(struct look *look, const uint64_t *arguments)
{
    uint8_t sets[2][1024 / 8] = {{0}};
    uint32_t count = WW_MIN((uint32_t)arguments[0], 8 * sizeof sets[0]);
    for (size_t i = 0; i < 2; i++)
        ww_read_live_memory(look->tid, arguments[1 + i], sets[i], (count + 7) / 8);
    for (uint32_t fd = 0; fd < count && look->polled < MOST_POLLED; fd++)
        if ((sets[0][fd / 8] | sets[1][fd / 8]) >> fd % 8 & 1)
            add_descriptor(look, fd, !(sets[0][fd / 8] >> fd % 8 & 1));
}

/* The last number of the line NSpid, and in `*depth` how many it has; 0 if the thread is gone. */
static int32_t innermost_id(int proc, int32_t tid, unsigned *depth)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(proc, "%d/status", tid), text);
    char *at = (char *)ww_proc_value(text, "NSpid:");
    int32_t id = 0;
    for (*depth = 0; at && *at && *at != '\n'; ++*depth)
        id = (int32_t)strtol(at, &at, 10);
    return id;
}

/* Turns an id that the thread itself uses into this /proc's; 0 if no thread has it. In a container
 * only the process's own threads are searched. */
static int32_t outer_id(const struct look *look, int32_t inner, bool may_be_foreign)
{
    int proc = look->reader->proc;
    unsigned depth;
    if (inner <= 0 || !innermost_id(proc, look->tid, &depth))
        return 0;
    if (depth == 1 && may_be_foreign)
        return innermost_id(proc, inner, &depth) ? inner : 0;
    struct ww_proc_ids tids = {0};
    int32_t found = 0;
    bool is_nested = depth > 1;
    ww_error_destroy(ww_proc_list(ww_proc_file(proc, "%d/task", look->pid), &tids));
    for (size_t i = 0; i < tids.count && !found; i++)
        if ((is_nested ? innermost_id(proc, tids.items[i], &depth) : tids.items[i]) == inner)
            found = tids.items[i];
    free(tids.items);
    return found;
}

static void read_futex(const struct look *look, const uint64_t *arguments)
{
    struct ww_live_wait *wait = look->wait;
    struct ww_spaces *spaces = look->reader->spaces;
    uint32_t words[WW_FUTEX_WORDS] = {0};
    ww_read_live_memory(look->tid, arguments[0], words, sizeof words);
    struct ww_futex_owner owner =
        ww_futex_owner((uint32_t)arguments[1], (uint32_t)arguments[2], words);
    bool joins = owner.wait & WW_PROBE_IF_JOINED;
    bool is_shared = owner.wait & WW_PROBE_SHARED_FUTEX;
    wait->holder = outer_id(look, (int32_t)owner.tid, is_shared);
    wait->flags = ww_wait_flags(owner.wait, wait->holder);
    wait->has_object = true;
    ww_name variable =
        ww_spaces_variable(spaces, ww_spaces_view(spaces, look->pid, INT64_MAX), arguments[0]);
    if (joins && wait->holder)
        ww_describe_numbered(&wait->object, WW_OBJECT_CHILD, wait->holder);
    else
        ww_describe_futex(&wait->object, is_shared ? 0 : identifying_pid(look), arguments[0],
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

static void read_lock(struct look *look)
{
    struct ww_live_wait *wait = look->wait;
    add_descriptor(look, (uint32_t)wait->arguments[0], false);
    if (!wait->has_object || wait->state != 'S')
        return;
    if (!look->reader->locks_listed)
        list_locks(look->reader);
    wait->object.kind = WW_OBJECT_FILE_LOCK;
    wait->flags = WW_WAIT_FOR_LOCK;
    wait->holder = (int32_t)ww_map_get(&look->reader->lock_holders,
                                       ww_hash_add((uint64_t)look->pid, wait->object.identity));
    if (look->reader->finds_peers && !ww_proc_living_process(wait->holder))
        wait->holder = lock_heir(look->reader, &wait->object);
}

/* `pid` is the call's, and is not above 0 for any child. Then an only child is the one. */
static void read_child(const struct look *look, int32_t pid)
{
    char children[WW_PROC_TEXT_SIZE];
    char *rest;
    ww_proc_read(ww_proc_file(look->folder, "children"), children);
    long first = strtol(children, &rest, 10);
    look->wait->holder = strtol(rest, NULL, 10) ? outer_id(look, pid, true) : (int32_t)first;
    look->wait->has_object = true;
    ww_describe_numbered(&look->wait->object, WW_OBJECT_CHILD,
                         look->wait->holder ? look->wait->holder : -1);
}

static void read_path(const struct look *look, uint64_t address)
{
    char path[WW_PROBE_TEXT] = "";
    look->wait->has_object =
        ww_read_live_memory(look->tid, address, path, sizeof path - 1) && *path;
    ww_describe_file(&look->wait->object, S_IFREG, 0, path);
}

static void read_object(struct look *look, enum ww_call_class class)
{
    enum { BY_PID = 1 };
    struct ww_live_wait *wait = look->wait;
    const uint64_t *arguments = wait->arguments;
    if (class == WW_CALL_FUTEX) {
        read_futex(look, arguments);
    } else if (class == WW_CALL_POLL) {
        read_poll(look, arguments);
    } else if (class == WW_CALL_SELECT) {
        read_select(look, arguments);
    } else if (class == WW_CALL_LOCK) {
        read_lock(look);
    } else if (class == WW_CALL_WAIT4) {
        read_child(look, (int32_t)arguments[0]);
    } else if (class == WW_CALL_WAITID) {
        read_child(look, arguments[0] == BY_PID ? (int32_t)arguments[1] : 0);
    } else if (class == WW_CALL_SEMAPHORE) {
        wait->has_object = true;
        ww_describe_numbered(&wait->object, WW_OBJECT_SEMAPHORE, (uint32_t)arguments[0]);
    } else if (class == WW_CALL_PATH || class == WW_CALL_PATH_AT) {
        read_path(look, arguments[class == WW_CALL_PATH_AT]);
    } else if (class != WW_CALL_OTHER && class != WW_CALL_SLEEP) {
        add_descriptor(look, (uint32_t)arguments[0], class == WW_CALL_WRITE);
        if (class != WW_CALL_READ && class != WW_CALL_WRITE)
            wait->flags = class == WW_CALL_CONNECT ? WW_WAIT_FOR_REPLY : 0;
    }
}

/* In a process with several threads, nothing shows which of them is to answer. */
static void find_peer(const struct look *look)
{
    struct ww_live_wait *wait = look->wait;
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    int32_t pid = ww_live_owner(&look->reader->owners, look->reader->proc, wait->peer_inode,
                                wait->object.kind == WW_OBJECT_PIPE);
    if (pid && pid != look->pid &&
        ww_proc_read(ww_proc_file(look->reader->proc, "%d/stat", pid), text) &&
        ww_proc_parse_stat(text, &stat) && stat.process_threads == 1)
        wait->holder = pid;
}

/* The file has the call's number, its six arguments unless that is -1, and the two pointers. */
static void read_call(struct look *look)
{
    struct ww_live_wait *wait = look->wait;
    char text[WW_PROC_TEXT_SIZE];
    char *at = text;
    if (!ww_proc_read(ww_proc_file(look->folder, "syscall"), text) || *text == 'r')
        return;
    int32_t call = (int32_t)strtol(at, &at, 10);
    for (size_t i = 0; call >= 0 && i < WW_LENGTH(wait->arguments); i++)
        wait->arguments[i] = strtoull(at, &at, 16);
    wait->stack_pointer = strtoull(at, &at, 16);
    wait->instruction = strtoull(at, &at, 16);
    wait->call = wait->stack_pointer ? call : -1; /* a kernel thread has zeros */
    struct ww_names *names = look->reader->spaces->names;
    ww_name name = ww_system_call_numbered(&look->reader->calls, names, (uint32_t)wait->call).name;
    if (wait->state == 'S' || wait->state == 'D')
        read_object(look, ww_call_class_of(ww_names_text(names, name)));
    if (look->reader->finds_peers && (wait->flags & HOLDS_UP) && wait->peer_inode)
        find_peer(look);
}

void ww_read_live_wait(struct ww_wait_reader *reader, int32_t pid, int32_t tid,
                       struct ww_live_wait *wait)
{
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    struct look look = {reader, wait, pid, tid, ww_proc_file(reader->proc, "%d/task/%d", pid, tid),
                        0};
    *wait = (struct ww_live_wait){.call = -1};
    if (look.folder < 0)
        return;
    if (ww_proc_read(ww_proc_file(look.folder, "stat"), text) && ww_proc_parse_stat(text, &stat))
        wait->state = stat.state;
    if (wait->state && strchr("SDTt", wait->state))
        read_call(&look);
    close(look.folder);
}
