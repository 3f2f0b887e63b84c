/* live_fuse FOLDER FILE: mounts a FUSE file system in which every name leads to FILE's bytes.
 * After SIGUSR1 it takes requests and answers none, so that those who wait cannot be killed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static volatile sig_atomic_t hangs;
static int device, file;

static void hang(int number)
{
    (void)number;
    hangs = 1;
}

static void answer(const struct fuse_in_header *request, int error, void *body, size_t size)
{
    struct fuse_out_header head = {(uint32_t)(sizeof head + size), -error, request->unique};
    if (writev(device, (struct iovec[]){{&head, sizeof head}, {body, size}}, 2) < 0)
        perror("answer");
}

static struct fuse_attr attributes(uint64_t node)
{
    return (struct fuse_attr){.ino = node,
                              .size = (uint64_t)lseek(file, 0, SEEK_END),
                              .mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | 0755,
                              .nlink = 1};
}

static void serve(const struct fuse_in_header *request)
{
    static char bytes[1 << 20];
    const struct fuse_read_in *wanted = (const void *)(request + 1);
    if (request->opcode == FUSE_INIT) {
        struct fuse_init_out body = {FUSE_KERNEL_VERSION, 31, .max_write = 4096};
        answer(request, 0, &body, sizeof body);
    } else if (request->opcode == FUSE_LOOKUP) {
        uint64_t node = FUSE_ROOT_ID + *(const uint8_t *)(request + 1);
        struct fuse_entry_out body = {node, .attr = attributes(node)};
        answer(request, 0, &body, sizeof body);
    } else if (request->opcode == FUSE_GETATTR) {
        struct fuse_attr_out body = {.attr = attributes(request->nodeid)};
        answer(request, 0, &body, sizeof body);
    } else if (request->opcode == FUSE_OPEN) {
        struct fuse_open_out body = {0};
        answer(request, 0, &body, sizeof body);
    } else if (request->opcode == FUSE_STATFS) {
        struct fuse_statfs_out body = {0};
        answer(request, 0, &body, sizeof body);
    } else if (request->opcode == FUSE_READ) {
        ssize_t size = pread(file, bytes, wanted->size, (off_t)wanted->offset);
        answer(request, 0, bytes, size < 0 ? 0 : (size_t)size);
    } else if (request->opcode == FUSE_FLUSH || request->opcode == FUSE_RELEASE) {
        answer(request, 0, NULL, 0);
    } else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET) {
        answer(request, ENOSYS, NULL, 0);
    }
}

int main(int count, char **words)
{
    static uint64_t request[1 << 14];
    char options[128];
    if (count != 3)
        return 2;
    device = open("/dev/fuse", O_RDWR);
    file = open(words[2], O_RDONLY);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hang, .sa_flags = SA_RESTART}, NULL);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
             device);
    if (file < 0 || mount("live_fuse", words[1], "fuse", 0, options) != 0) {
        perror("live_fuse");
        return 1;
    }
    while (read(device, request, sizeof request) > 0)
        if (!hangs)
            serve((const void *)request);
    return 0;
}
