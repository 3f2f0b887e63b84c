#include "live/proc/look.h"

#include "live/proc/proc.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_POLLED = 16, HOLDS_UP = WW_PROBE_FOR_REPLY | WW_PROBE_FOR_ROOM };

void ww_wait_reader_init(struct ww_wait_reader *reader, int proc, struct ww_spaces *spaces)
{
    *reader = (struct ww_wait_reader){.proc = proc, .spaces = spaces};
    ww_native_calls_init(&reader->calls);
}

void ww_wait_reader_deinit(struct ww_wait_reader *reader)
{
    ww_live_sockets_deinit(&reader->sockets);
    ww_map_deinit(&reader->lock_holders);
    ww_map_deinit(&reader->thread_records);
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

/* Returns the WW_PROBE_ bits of a wait to read from it or to write to it, or -1 if it is closed. */
static int describe_descriptor(const struct ww_look *look, uint32_t fd, bool writes,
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
        ww_describe_file(object, 0, (uint64_t)ww_identifying_pid(look) << 32 | fd,
                         path + strlen(made_up));
        return 0;
    }
    /* Only what is cached is asked for, since the file may be on a server that hangs. */
    if (!ww_proc_cached_status(look->folder, name, &status))
        return -1;
    if (!S_ISSOCK(status.st_mode)) {
        ww_describe_file(object, status.st_mode, status.st_ino, path);
        look->wait->peer_inode = status.st_ino;
        look->wait->device = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
        return writes && S_ISFIFO(status.st_mode) ? WW_PROBE_FOR_ROOM : 0;
    }
    const struct ww_live_socket *socket =
        ww_live_socket(&look->reader->sockets, look->folder, status.st_ino);
    ww_describe_socket(object,
                       socket ? &socket->facts : &(struct ww_probe_socket){.inode = status.st_ino});
    look->wait->peer_inode = socket ? ww_live_peer(&look->reader->sockets, &socket->facts) : 0;
    if (writes)
        return WW_PROBE_FOR_ROOM;
    return socket && socket->facts.connected ? (int)socket->asks : 0;
}

/* The wait is on the first descriptor that holds it up, or else on the first of all. */
static void add_descriptor(struct ww_look *look, uint32_t fd, bool writes)
{
    struct ww_live_wait *wait = look->wait;
    struct ww_description object;
    look->bits |= look->polled++ ? WW_PROBE_AMONG_OTHERS : 0;
    int bits = look->bits & HOLDS_UP ? -1 : describe_descriptor(look, fd, writes, &object);
    if (bits >= 0 && (bits & HOLDS_UP || !wait->has_object)) {
        wait->object = object;
        wait->has_object = true;
        look->bits |= (unsigned)bits;
    }
}

/* Whether the kernel's function in which the thread waits has this in its name. */
static bool waits_in(const struct ww_look *look, const char *part)
{
    char function[WW_PROC_TEXT_SIZE];
    return ww_proc_read(ww_proc_file(look->folder, "wchan"), function) && strstr(function, part);
}

/* For a call that moves data between two descriptors, of which splice and tee have a pipe. */
static void read_transfer(struct ww_look *look, enum ww_call_class class)
{
    const uint64_t *arguments = look->wait->arguments;
    uint32_t from = (uint32_t)arguments[class == WW_CALL_SENDFILE];
    uint32_t to = (uint32_t)arguments[class == WW_CALL_SENDFILE ? 0 : class == WW_CALL_TEE ? 1 : 2];
    struct ww_description source;
    bool writes = look->wait->state == 'S';
    if (class != WW_CALL_SENDFILE && describe_descriptor(look, from, false, &source) >= 0)
        writes = source.kind == WW_OBJECT_PIPE ? !waits_in(look, "pipe_wait_readable")
                                               : waits_in(look, "pipe_wait_writable");
    add_descriptor(look, writes ? to : from, writes);
}

static void read_poll(struct ww_look *look, const uint64_t *arguments)
{
    struct pollfd polled[MOST_POLLED];
    size_t size = ww_read_live_memory(look->tid, arguments[0], polled,
                                      WW_MIN(arguments[1], MOST_POLLED) * sizeof *polled);
    for (size_t i = 0; i < size / sizeof *polled; i++)
        if (polled[i].fd >= 0)
            add_descriptor(look, (uint32_t)polled[i].fd,
                           (polled[i].events & (POLLIN | POLLOUT)) == POLLOUT);
}

static void read_select(struct ww_look *look, const uint64_t *arguments)
{
    uint8_t sets[2][1024 / 8] = {{0}};
    uint32_t count = WW_MIN((uint32_t)arguments[0], 8 * sizeof sets[0]);
    for (size_t i = 0; i < 2; i++)
        ww_read_live_memory(look->tid, arguments[1 + i], sets[i], (count + 7) / 8);
    for (uint32_t fd = 0; fd < count && look->polled < MOST_POLLED; fd++)
        if ((sets[0][fd / 8] | sets[1][fd / 8]) >> fd % 8 & 1)
            add_descriptor(look, fd, !(sets[0][fd / 8] >> fd % 8 & 1));
}

static void read_path(const struct ww_look *look, uint64_t address)
{
    char path[WW_PROBE_TEXT] = "";
    look->wait->has_object =
        ww_read_live_memory(look->tid, address, path, sizeof path - 1) && *path;
    ww_describe_file(&look->wait->object, S_IFREG, 0, path);
}

static void read_object(struct ww_look *look, enum ww_call_class class)
{
    struct ww_live_wait *wait = look->wait;
    const uint64_t *arguments = wait->arguments;
    if (class >= WW_CALL_FUTEX && class <= WW_CALL_FUTEX_WAITV) {
        ww_look_at_futex(look, class);
    } else if (class == WW_CALL_POLL) {
        read_poll(look, arguments);
    } else if (class == WW_CALL_SELECT) {
        read_select(look, arguments);
    } else if (class == WW_CALL_LOCK) {
        add_descriptor(look, (uint32_t)arguments[0], false);
        ww_look_at_file_lock(look);
    } else if (class == WW_CALL_WAIT4 || class == WW_CALL_WAITID) {
        ww_look_at_child(look, class);
    } else if (class == WW_CALL_SEMAPHORE) {
        wait->has_object = true;
        ww_describe_numbered(&wait->object, WW_OBJECT_SEMAPHORE, (uint32_t)arguments[0]);
    } else if (class == WW_CALL_PATH || class == WW_CALL_PATH_AT) {
        read_path(look, arguments[class == WW_CALL_PATH_AT]);
    } else if (class >= WW_CALL_SPLICE && class <= WW_CALL_SENDFILE) {
        read_transfer(look, class);
    } else if (class != WW_CALL_OTHER && class != WW_CALL_SLEEP) {
        add_descriptor(look, (uint32_t)arguments[0], class == WW_CALL_WRITE);
        if (class != WW_CALL_READ && class != WW_CALL_WRITE)
            look->bits = class == WW_CALL_CONNECT ? WW_PROBE_FOR_REPLY : 0;
    }
    wait->flags = ww_wait_flags(look->bits, wait->holder);
}

/* After a stop, a wait with a timeout goes on under another number, with the arguments that it had.
 */
static int32_t restarted_call(const struct ww_look *look)
{
#ifdef SYS_poll
    if (waits_in(look, "poll"))
        return SYS_poll;
#endif
    return waits_in(look, "futex") ? SYS_futex
           : waits_in(look, "_")   ? SYS_clock_nanosleep
                                   : SYS_restart_syscall;
}

/* In a process with several threads, nothing shows which of them is to answer. */
static void find_peer(const struct ww_look *look)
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
static void read_call(struct ww_look *look)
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
    /* A kernel thread has zeros, and a 32-bit program has numbers of its own for the calls. */
    wait->call = (wait->stack_pointer | wait->instruction) >> 32 ? call : -1;
    if (wait->call == SYS_restart_syscall && wait->state == 'S')
        wait->call = restarted_call(look);
    struct ww_names *names = look->reader->spaces->names;
    ww_name name = ww_system_call_numbered(&look->reader->calls, names, (uint32_t)wait->call).name;
    if (wait->state == 'S' || wait->state == 'D')
        read_object(look, ww_call_class_of(ww_names_text(names, name)));
    if (look->reader->finds_peers && (look->bits & HOLDS_UP) && wait->peer_inode)
        find_peer(look);
}

void ww_read_live_wait(struct ww_wait_reader *reader, int32_t pid, int32_t tid,
                       struct ww_live_wait *wait)
{
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    struct ww_look look = {.reader = reader,
                           .wait = wait,
                           .pid = pid,
                           .tid = tid,
                           .folder = ww_proc_file(reader->proc, "%d/task/%d", pid, tid)};
    *wait = (struct ww_live_wait){.call = -1};
    if (look.folder < 0)
        return;
    if (ww_proc_read(ww_proc_file(look.folder, "stat"), text) && ww_proc_parse_stat(text, &stat))
        wait->state = stat.state;
    if (wait->state && strchr("SDTt", wait->state))
        read_call(&look);
    close(look.folder);
}
