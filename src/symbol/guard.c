#define _GNU_SOURCE /* NOLINT: for O_PATH */
#include "symbol/guard.h"

#include "base/error.h"
#include "model/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#endif

enum { PATIENCE_MS = 1000, MOST_PATIENCE_MS = 10000, LARGEST_READ = 64 << 10 };

/* A descriptor may come with it: the file to read, or the folder in which the path starts. */
struct request {
    enum { OPEN_FILE, OPEN_FOLDER, STAT, READ } call;
    uint64_t offset, size;
    const char *path;
};

struct reply {
    bool succeeded, is_local;
    struct ww_file_facts facts;
};

static struct ww_file_facts facts_of(const struct stat *status)
{
#ifdef __APPLE__
    const struct timespec times[] = {status->st_mtimespec, status->st_ctimespec};
#else
    const struct timespec times[] = {status->st_mtim, status->st_ctim};
#endif
    const uint64_t second = 1000000000;
    return (struct ww_file_facts){
        status->st_ino, (uint64_t)status->st_size,
        (int64_t)((uint64_t)times[0].tv_sec * second + (uint64_t)times[0].tv_nsec),
        (int64_t)((uint64_t)times[1].tv_sec * second + (uint64_t)times[1].tv_nsec)};
}

/* Makes the call in this process. `flags` are those to open with. */
static struct reply perform(const struct request *request, int fd, int flags, void *to, int *opened)
{
    struct stat status = {0};
    int folder = fd < 0 ? AT_FDCWD : fd;
    bool succeeded;
    if (request->call == READ) {
        succeeded = (!request->size || pread(fd, to, request->size, (off_t)request->offset) ==
                                           (ssize_t)request->size) &&
                    fstat(fd, &status) == 0;
    } else {
        succeeded =
            fstatat(folder, request->path, &status, fd < 0 ? 0 : AT_SYMLINK_NOFOLLOW) == 0 &&
            (request->call == OPEN_FOLDER ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode));
    }
    if (succeeded && request->call < STAT) {
        mode_t kind = status.st_mode & S_IFMT;
        *opened = openat(folder, request->path, flags | O_CLOEXEC | (fd < 0 ? 0 : O_NOFOLLOW));
        succeeded =
            *opened >= 0 && fstat(*opened, &status) == 0 && (status.st_mode & S_IFMT) == kind;
    }
    return (struct reply){succeeded, true, facts_of(&status)};
}

#ifdef __linux__

union passed_descriptor {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

/* A message has a head and a body. `fd` may be -1. */
static bool send_message(int socket, struct iovec parts[2], int fd)
{
    union passed_descriptor passed = {.room = {0}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (fd >= 0) {
        passed.header.cmsg_len = CMSG_LEN(sizeof fd);
        passed.header.cmsg_level = SOL_SOCKET;
        passed.header.cmsg_type = SCM_RIGHTS;
        memcpy(passed.room + CMSG_LEN(0), &fd, sizeof fd);
        message.msg_control = &passed;
        message.msg_controllen = sizeof passed;
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) > 0;
}

static bool receive_message(int socket, struct iovec parts[2], int *fd)
{
    union passed_descriptor passed;
    struct msghdr message = {
        .msg_iov = parts, .msg_iovlen = 2, .msg_control = &passed, .msg_controllen = sizeof passed};
    *fd = -1;
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(fd, passed.room + CMSG_LEN(0), sizeof *fd);
    return true;
}

/* ---- The helper, which as the fork of a threaded program allocates nothing ---- */

/* overlayfs is not among them, since any file system may be under it. */
static bool is_local(int fd)
{
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     RAMFS_MAGIC};
    struct statfs system;
    if (fstatfs(fd, &system) != 0)
        return false;
    for (size_t i = 0; i < WW_LENGTH(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

/* Takes over a descriptor that has O_PATH. */
static int open_for_reading(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int readable = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    close(fd);
    return readable;
}

static bool serve_request(int socket)
{
    char body[LARGEST_READ];
    struct request request;
    int fd;
    int opened = -1;
    if (!receive_message(socket, (struct iovec[]){{&request, sizeof request}, {body, sizeof body}},
                         &fd))
        return false;
    request.path = body;
    if (request.call == READ && request.size)
        fd = open_for_reading(fd);
    struct reply reply = perform(&request, fd, O_PATH, body, &opened);
    reply.is_local = reply.succeeded && opened >= 0 && is_local(opened);
    if (reply.is_local && request.call == OPEN_FILE)
        reply.succeeded = (opened = open_for_reading(opened)) >= 0;
    if (fd >= 0)
        close(fd); /* before the reply, since this too may hang */
    size_t size = reply.succeeded ? request.size : 0;
    bool sent =
        send_message(socket, (struct iovec[]){{&reply, sizeof reply}, {body, size}}, opened);
    if (opened >= 0)
        close(opened);
    return sent;
}

static _Noreturn void be_helper(int socket)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, WW_FILE_HELPER_NAME);
    dup2(socket, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0) /* before Linux 5.9 */
        for (long fd = sysconf(_SC_OPEN_MAX); --fd > 0;)
            close((int)fd);
    for (bool goes_on = chdir("/") == 0; goes_on;)
        goes_on = serve_request(0);
    _exit(0);
}

/* ---- Asking it ---- */

static bool start_helper(struct ww_helper *helper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = fork();
    if (pid == 0)
        be_helper(ends[1]);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *helper = (struct ww_helper){pid, ends[0], 0};
    return pid > 0;
}

static bool is_runnable(int32_t pid)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    bool runnable = file && fgets(text, sizeof text, file) && strstr(text, ") R ");
    if (file)
        fclose(file);
    return runnable;
}

#endif

static bool has_answered(const struct ww_helper *helper, int wait_ms)
{
    struct pollfd wanted = {.fd = helper->socket, .events = POLLIN};
    int ready;
    while ((ready = poll(&wanted, 1, wait_ms)) < 0 && errno == EINTR)
        wait_ms /= 2;
    return ready > 0;
}

static void end_helper(struct ww_helper *helper, bool may_hang)
{
    if (!helper->pid)
        return;
    if (waitpid(helper->pid, NULL, WNOHANG) == 0) { /* so the pid is still the helper's */
        kill(helper->pid, SIGKILL);
        while (waitpid(helper->pid, NULL, may_hang ? WNOHANG : 0) < 0 && errno == EINTR)
            continue;
    }
    close(helper->socket);
    *helper = (struct ww_helper){0};
}

void ww_guard_deinit(struct ww_guard *guard)
{
    end_helper(&guard->helper, false);
    for (size_t i = 0; i < WW_MOST_HUNG_HELPERS; i++)
        end_helper(&guard->hung[i], true);
}

/* With too many helpers left behind, every place counts as hung. */
bool ww_guard_is_hung(struct ww_guard *guard, uint64_t place)
{
    size_t count = 0;
    bool is_hung = false;
    for (struct ww_helper *hung = guard->hung; hung < guard->hung + WW_MOST_HUNG_HELPERS; hung++) {
        if (hung->pid && has_answered(hung, 0))
            end_helper(hung, false);
        count += hung->pid != 0;
        is_hung |= hung->pid && hung->place == place;
    }
    return is_hung || count == WW_MOST_HUNG_HELPERS;
}

static struct reply ask_helper(const struct ww_guarded_file *file, struct request request, void *to,
                               int *opened)
{
    struct reply reply = {0};
#ifdef __linux__
    struct ww_guard *guard = file->guard;
    struct ww_helper *helper = &guard->helper;
    char path[8192];
    size_t length = (size_t)snprintf(path, sizeof path, "%s", request.path ? request.path : "");
    if (length >= sizeof path || ww_guard_is_hung(guard, file->place) ||
        (!helper->pid && !start_helper(helper)))
        return reply;
    bool sent = send_message(helper->socket,
                             (struct iovec[]){{&request, sizeof request}, {path, length + 1}},
                             file->is_open ? file->fd : -1);
    for (int waited = PATIENCE_MS; sent && !has_answered(helper, PATIENCE_MS);
         waited += PATIENCE_MS) {
        if (waited < MOST_PATIENCE_MS && is_runnable(helper->pid))
            continue;
        struct ww_helper *hung = guard->hung;
        while (hung->pid)
            hung++;
        *hung = (struct ww_helper){helper->pid, helper->socket, file->place};
        *helper = (struct ww_helper){0};
        guard->hangs++;
        return reply;
    }
    if (!sent ||
        !receive_message(helper->socket,
                         (struct iovec[]){{&reply, sizeof reply}, {to, request.size}}, opened))
        end_helper(helper, false);
#else
    (void)file, (void)request, (void)to, (void)opened;
#endif
    return reply;
}

/* `file` is the one to read or the folder to look in, or else closed. */
static struct reply call(const struct ww_guarded_file *file, struct request request, void *to,
                         int *opened)
{
    *opened = -1;
    return !file->guard || file->is_local
               ? perform(&request, file->is_open ? file->fd : -1, O_RDONLY | O_NONBLOCK, to, opened)
               : ask_helper(file, request, to, opened);
}

static struct ww_guarded_file open_from(const struct ww_guarded_file *start, struct request request)
{
    int fd;
    struct reply reply = call(start, request, NULL, &fd);
    struct ww_guarded_file file = {start->guard,   start->place, fd >= 0,
                                   reply.is_local, fd,           reply.facts};
    if (!reply.succeeded)
        ww_guarded_close(&file);
    return file;
}

struct ww_guarded_file ww_guarded_open(struct ww_guard *guard, uint64_t place, const char *path)
{
    return open_from(&(struct ww_guarded_file){.guard = guard, .place = place},
                     (struct request){OPEN_FILE, .path = path});
}

struct ww_guarded_file ww_guarded_open_folder(struct ww_guard *guard, uint64_t place,
                                              const char *path)
{
    return open_from(&(struct ww_guarded_file){.guard = guard, .place = place},
                     (struct request){OPEN_FOLDER, .path = path});
}

struct ww_guarded_file ww_guarded_open_in(const struct ww_guarded_file *folder, const char *name)
{
    return folder->is_open ? open_from(folder, (struct request){OPEN_FILE, .path = name})
                           : (struct ww_guarded_file){0};
}

bool ww_guarded_stat_in(const struct ww_guarded_file *folder, const char *name,
                        struct ww_file_facts *facts)
{
    int none;
    if (!folder->is_open)
        return false;
    struct reply reply = call(folder, (struct request){STAT, .path = name}, NULL, &none);
    *facts = reply.facts;
    return reply.succeeded;
}

bool ww_guarded_read(struct ww_guarded_file *file, uint64_t offset, void *to, size_t size)
{
    if (!file->is_open)
        return false;
    size_t done = 0;
    do {
        int none;
        size_t part = file->is_local ? size : WW_MIN(size - done, LARGEST_READ);
        struct reply reply = call(file, (struct request){READ, offset + done, part, NULL},
                                  part ? (char *)to + done : NULL, &none);
        if (!reply.succeeded)
            return false;
        file->facts = reply.facts;
        done += part;
    } while (done < size);
    if (file->guard)
        file->guard->bytes_read += size;
    return true;
}

void ww_guarded_close(struct ww_guarded_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = file->is_local = false;
}
