#include "live/proc/call_classes.h"

#include <sys/utsname.h>

void ww_native_calls_init(struct ww_system_calls *calls)
{
    struct utsname system = {0};
    uname(&system);
    *calls = (struct ww_system_calls){.architecture = ww_architecture_named(system.machine)};
}

enum ww_call_class ww_call_class_of(const char *name)
{
    static const char *const members[] = {
        [WW_CALL_READ] = " read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg ",
        [WW_CALL_WRITE] = (" write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg "
                           "vmsplice "),
        [WW_CALL_CONNECT] = " connect ",
        [WW_CALL_LOCK] = " flock fcntl ",
        [WW_CALL_DESCRIPTOR] = (" accept accept4 fsync fdatasync syncfs sync_file_range ftruncate "
                                "fallocate getdents64 ioctl copy_file_range fstat "
                                "readahead fadvise64 io_uring_enter mq_timedreceive mq_timedsend "),
        [WW_CALL_SPLICE] = " splice ",
        [WW_CALL_TEE] = " tee ",
        [WW_CALL_SENDFILE] = " sendfile ",
        [WW_CALL_PATH] = " open creat stat lstat access unlink rename mkdir rmdir truncate execve ",
        [WW_CALL_PATH_AT] = (" openat openat2 newfstatat statx faccessat faccessat2 unlinkat "
                             "renameat renameat2 mkdirat "),
        [WW_CALL_FUTEX] = " futex ",
        [WW_CALL_FUTEX_WAIT] = " futex_wait ",
        [WW_CALL_FUTEX_WAITV] = " futex_waitv ",
        [WW_CALL_POLL] = " poll ppoll ",
        [WW_CALL_SELECT] = " select pselect6 ",
        [WW_CALL_EPOLL] = " epoll_wait epoll_pwait epoll_pwait2 ",
        [WW_CALL_WAIT4] = " wait4 ",
        [WW_CALL_WAITID] = " waitid ",
        [WW_CALL_SEMAPHORE] = " semop semtimedop ",
        [WW_CALL_SLEEP] = " nanosleep clock_nanosleep "};
    char word[40];
    snprintf(word, sizeof word, " %s ", name ? name : "");
    for (size_t i = WW_CALL_OTHER + 1; i < WW_LENGTH(members); i++)
        if (strstr(members[i], word))
            return (enum ww_call_class)i;
    return WW_CALL_OTHER;
}
