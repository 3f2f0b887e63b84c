/* What has been taken from the kernel's rings and is yet to be written.
 *
 * Writing can be held up for seconds, by a large program's symbols, a slow disk or a crowded CPU.
 * So a thread that does nothing else moves the rings' records to bounded memory when they fill.
 * Where it may, it runs at a raised priority, and lends that to the writing thread while that is
 * behind. */
#ifndef WW_LIVE_RECORD_BACKLOG_H
#define WW_LIVE_RECORD_BACKLOG_H

#include "base/threads.h"
#include "base/vec.h"

#include <linux/bpf.h>

/* The two counts are bytes since the start. */
struct ww_kernel_ring {
    int fd;
    uint64_t *consumed;
    const uint64_t *produced;
    const uint8_t *data;
    size_t size;  /* a power of 2 */
    bool of_ebpf; /* its records have eBPF's headers, and the latest may be unfinished */
};

struct ww_backlog_bytes {
    uint8_t *items;
    size_t count, capacity;
};

struct ww_backlog_lane {
    struct ww_kernel_ring ring;
    struct ww_backlog_bytes gathered;
    struct ww_backlog_bytes claimed; /* whole records, which are the writing thread's */
};

/* A zeroed one is closed. */
struct ww_backlog {
    int ready;         /* readable when there is something to claim */
    int due;           /* an epoll of that, eBPF's rings and any timer that asks for a drain */
    uint32_t *eighths; /* if set, is kept at how full the backlog is */
    /* A record in one lane is claimed no sooner than the earlier ones of the lanes after it. */
    WW_VEC(struct ww_backlog_lane) lanes;
    int64_t claimed_until; /* the claims have had all that happened before this time */

    bool is_open, has_thread;
    int rings_ready, stop;
    pthread_t thread;
    int writer_tid, usual_nice, raised_nice;
    bool writer_is_raised;
    pthread_mutex_t lock; /* for `gathered` and the following */
    size_t held, most_held;
    int64_t gathered_at;
};

/* Needs ww_backlog_close in any case. */
struct ww_error *ww_backlog_open(struct ww_backlog *backlog);
struct ww_error *ww_backlog_add(struct ww_backlog *backlog, struct ww_kernel_ring ring);
/* The calling thread is the one that writes. At least the rings' own size may be held. */
struct ww_error *ww_backlog_start(struct ww_backlog *backlog, size_t most_bytes);
/* Call it before the rings go. */
void ww_backlog_close(struct ww_backlog *backlog);

/* Fills each lane's `claimed`. Returns false if the rings hold more, which the next claim has. */
bool ww_backlog_claim(struct ww_backlog *backlog);
void ww_backlog_release(struct ww_backlog *backlog);

/* The bytes that an eBPF ring's record takes, given the first word of its header. */
static inline size_t ww_size_in_ring(uint32_t length)
{
    return ((length & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT) + BPF_RINGBUF_HDR_SZ + 7) & ~7U;
}

#endif
