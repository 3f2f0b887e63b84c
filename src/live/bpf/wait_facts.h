/* How the eBPF programs and the listing from /proc say what a wait is on. */
#ifndef WW_LIVE_BPF_WAIT_FACTS_H
#define WW_LIVE_BPF_WAIT_FACTS_H

/* Where a system call's arguments say what it waits on. */
enum ww_call_class {
    WW_CALL_OTHER,
    WW_CALL_READ, /* these five take a descriptor first */
    WW_CALL_WRITE,
    WW_CALL_CONNECT,
    WW_CALL_LOCK,
    WW_CALL_DESCRIPTOR,
    WW_CALL_SPLICE,   /* from the first descriptor to the third argument's */
    WW_CALL_TEE,      /* from the first to the second */
    WW_CALL_SENDFILE, /* from the second to the first */
    WW_CALL_PATH,     /* a path first */
    WW_CALL_PATH_AT,  /* a path second */
    WW_CALL_FUTEX,
    WW_CALL_FUTEX_WAIT,
    WW_CALL_FUTEX_WAITV,
    WW_CALL_POLL,
    WW_CALL_SELECT,
    WW_CALL_EPOLL,
    WW_CALL_WAIT4,
    WW_CALL_WAITID,
    WW_CALL_SEMAPHORE,
    WW_CALL_SLEEP,
};

/* What a switch's `object` is. */
enum { WW_PROBE_NOTHING, WW_PROBE_KEY, WW_PROBE_FUTEX, WW_PROBE_CHILD, WW_PROBE_SEMAPHORE };

/* A switch's `wait` bits. */
enum {
    WW_PROBE_FOR_IO = 1,
    WW_PROBE_FOR_LOCK = 2,
    WW_PROBE_FOR_REPLY = 4,
    WW_PROBE_FOR_ROOM = 8,
    WW_PROBE_AMONG_OTHERS = 16,
    WW_PROBE_IF_HELD = 32, /* it is a lock if `holder` is a thread */
    WW_PROBE_JOINS = 64,   /* it waits for the end of `holder` */
    WW_PROBE_SHARED_FUTEX = 128,
    WW_PROBE_NAMESPACE_HOLDER = 256, /* `holder` is a number in the thread's pid namespace */
    WW_PROBE_USER_SITE = 512,        /* a user thread waits, so the rest is filled in */
    WW_PROBE_IF_ALONE = 1024, /* it is for a reply, unless other descriptors are polled too */
};

enum { WW_WAITID_PID = 1, WW_WAITID_PIDFD = 3 };

/* Whether a UDP socket that is not connected looks like one that got its port by sending. */
static inline int ww_has_senders_port(int has_address, unsigned port)
{
    enum { FIRST_EPHEMERAL = 32768, LAST_EPHEMERAL = 60999 };
    return !has_address && port >= FIRST_EPHEMERAL && port <= LAST_EPHEMERAL;
}

/* Whether a Unix socket's address has the form of those that the kernel makes up, as it does for
 * either end of a pair that sends credentials. Unless a listener has it, it counts as none. */
static inline int ww_is_automatic_address(unsigned path_size, char first_of_path)
{
    return path_size == sizeof "1a2b3" && !first_of_path;
}

/* For two connected Unix sockets that both have an address, where no listener shows which was
 * accepted. A client that binds, as sd-bus does, makes up an abstract address. */
static inline int ww_is_bound_client(char first_of_own_path, char first_of_peers_path)
{
    return !first_of_own_path && first_of_peers_path;
}

#endif
