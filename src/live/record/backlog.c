#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for gettid and mremap */
#include "live/record/backlog.h"

#include "live/record/capture.h"
#include "model/stream.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct ww_error *ww_backlog_open(struct ww_backlog *backlog)
{
    *backlog = (struct ww_backlog){.is_open = true,
                                   .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .stop = eventfd(0, EFD_CLOEXEC),
                                   .due = epoll_create1(EPOLL_CLOEXEC),
                                   .rings_ready = epoll_create1(EPOLL_CLOEXEC),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (backlog->ready < 0 || backlog->stop < 0 || backlog->rings_ready < 0 ||
        epoll_ctl(backlog->due, EPOLL_CTL_ADD, backlog->ready,
                  &(struct epoll_event){.events = EPOLLIN}) != 0 ||
        epoll_ctl(backlog->rings_ready, EPOLL_CTL_ADD, backlog->stop,
                  &(struct epoll_event){EPOLLIN, {.fd = backlog->stop}}) != 0)
        return ww_error_errno("cannot watch the kernel's buffers; see `ulimit -n`");
    return NULL;
}

struct ww_error *ww_backlog_add(struct ww_backlog *backlog, struct ww_kernel_ring ring)
{
    /* perf's ring tells only the first that asks, so the writer leaves it to the thread. */
    struct epoll_event signal = {EPOLLIN | EPOLLET, {.fd = ring.fd}};
    if (epoll_ctl(backlog->rings_ready, EPOLL_CTL_ADD, ring.fd, &signal) != 0 ||
        (ring.of_ebpf && epoll_ctl(backlog->due, EPOLL_CTL_ADD, ring.fd, &signal) != 0))
        return ww_error_errno("cannot watch a CPU's buffer");
    backlog->most_held += ring.size;
    return WW_VEC_PUSH(&backlog->lanes, (struct ww_backlog_lane){.ring = ring})
               ? NULL
               : ww_error_no_memory();
}

/* ---- Emptying the rings, under the lock ---- */

static void set_held(struct ww_backlog *backlog, size_t held)
{
    backlog->held = held;
    if (backlog->eighths)
        __atomic_store_n(backlog->eighths, (uint32_t)(held * 8 / backlog->most_held),
                         __ATOMIC_RELAXED);
}

static size_t unread_bytes(const struct ww_kernel_ring *ring)
{
    uint64_t consumed = __atomic_load_n(ring->consumed, __ATOMIC_ACQUIRE);
    return (size_t)(__atomic_load_n(ring->produced, __ATOMIC_ACQUIRE) - consumed);
}

/* How many of the unread bytes precede the first record that is still being written. */
static size_t finished_bytes(const struct ww_kernel_ring *ring)
{
    size_t unread = unread_bytes(ring);
    uint64_t start = *ring->consumed;
    for (size_t at = 0; ring->of_ebpf && at < unread;) {
        const uint8_t *entry = ring->data + ((start + at) & (ring->size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)entry, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            return at;
        ww_prefetch_ahead(entry, 1024);
        at += ww_size_in_ring(length);
    }
    return unread;
}

/* The bytes are mapped apart from the heap: growing must not wait for a copy, nor for the lock of
 * an allocator that the writing thread uses. */
static bool make_room(struct ww_backlog_bytes *bytes, size_t size)
{
    if (size <= bytes->capacity)
        return true;
    size_t capacity = WW_MAX(size, 2 * bytes->capacity);
    void *items = bytes->items ? mremap(bytes->items, bytes->capacity, capacity, MREMAP_MAYMOVE)
                               : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (items == MAP_FAILED)
        return false;
    *bytes = (struct ww_backlog_bytes){items, bytes->count, capacity};
    return true;
}

static void unmap_bytes(struct ww_backlog_bytes *bytes)
{
    if (bytes->items)
        munmap(bytes->items, bytes->capacity);
    *bytes = (struct ww_backlog_bytes){0};
}

/* Without memory the records stay in the ring, where the kernel counts what no longer fits. */
static size_t empty_ring(struct ww_backlog_lane *lane)
{
    const struct ww_kernel_ring *ring = &lane->ring;
    size_t size = finished_bytes(ring);
    if (!size || !make_room(&lane->gathered, lane->gathered.count + size))
        return 0;
    size_t at = (size_t)(*ring->consumed & (ring->size - 1));
    size_t before_wrap = WW_MIN(size, ring->size - at);
    uint8_t *to = lane->gathered.items + lane->gathered.count;
    memcpy(to, ring->data + at, before_wrap);
    memcpy(to + before_wrap, ring->data, size - before_wrap);
    lane->gathered.count += size;
    __atomic_store_n(ring->consumed, *ring->consumed + size, __ATOMIC_RELEASE);
    return size;
}

/* Empties all rings or, for want of room, none, so that the lanes end at one time. */
static bool gather(struct ww_backlog *backlog)
{
    size_t wanted = backlog->held;
    for (size_t i = 0; i < backlog->lanes.count; i++)
        wanted += unread_bytes(&backlog->lanes.items[i].ring);
    if (backlog->held && wanted > backlog->most_held)
        return false;
    backlog->gathered_at = ww_capture_now();
    size_t held = backlog->held;
    for (size_t i = 0; i < backlog->lanes.count; i++)
        held += empty_ring(&backlog->lanes.items[i]);
    set_held(backlog, held);
    return true;
}

/* ---- The thread ---- */

/* As far as the rights allow, by 20 steps at most. */
static int raise_own_priority(int usual_nice)
{
    enum { MOST_URGENT = -20, STEPS = 20 };
    int nice = WW_MAX(usual_nice - STEPS, MOST_URGENT);
    while (nice < usual_nice && setpriority(PRIO_PROCESS, (id_t)gettid(), nice) != 0)
        nice++;
    return nice;
}

/* No thread or process that the writer starts meanwhile inherits the priority. */
static void raise_writer(struct ww_backlog *backlog)
{
    if (backlog->raised_nice == backlog->usual_nice ||
        sched_getscheduler(backlog->writer_tid) != SCHED_OTHER)
        return;
    sched_setscheduler(backlog->writer_tid, SCHED_OTHER | SCHED_RESET_ON_FORK,
                       &(struct sched_param){0});
    setpriority(PRIO_PROCESS, (id_t)backlog->writer_tid, backlog->raised_nice);
    __atomic_store_n(&backlog->writer_is_raised, true, __ATOMIC_RELEASE);
}

static void lower_writer(struct ww_backlog *backlog)
{
    if (!__atomic_exchange_n(&backlog->writer_is_raised, false, __ATOMIC_ACQUIRE))
        return;
    setpriority(PRIO_PROCESS, (id_t)backlog->writer_tid, backlog->usual_nice);
    sched_setscheduler(backlog->writer_tid, SCHED_OTHER, &(struct sched_param){0});
}

static bool writer_is_behind(const struct ww_backlog *backlog)
{
    return backlog->held > backlog->lanes.items[0].ring.size / 2;
}

static bool await_records(const struct ww_backlog *backlog)
{
    struct epoll_event events[64];
    int count = epoll_wait(backlog->rings_ready, events, WW_LENGTH(events), -1);
    for (int i = 0; i < count; i++)
        if (events[i].data.fd == backlog->stop)
            return false;
    return true;
}

static bool is_filling(const struct ww_backlog *backlog)
{
    for (size_t i = 0; i < backlog->lanes.count; i++)
        if (unread_bytes(&backlog->lanes.items[i].ring) > backlog->lanes.items[i].ring.size / 8)
            return true;
    return false;
}

/* Gives the writer time to empty the rings itself, but no CPU the time to fill one. */
static void rest(const struct ww_backlog *backlog)
{
    enum { LONGEST_NS = 4000000, BYTES_PER_NS = 2 };
    size_t ns = WW_MIN(backlog->lanes.items[0].ring.size / BYTES_PER_NS, LONGEST_NS);
    nanosleep(&(struct timespec){.tv_nsec = (long)ns}, NULL);
}

static void let_rings_wake_writer(const struct ww_backlog *backlog, bool wakes)
{
    for (size_t i = 0; i < backlog->lanes.count; i++)
        if (backlog->lanes.items[i].ring.of_ebpf)
            epoll_ctl(backlog->due, EPOLL_CTL_MOD, backlog->lanes.items[i].ring.fd,
                      &(struct epoll_event){.events = wakes ? EPOLLIN | EPOLLET : 0});
}

/* An eBPF ring also signals for each new stack. While the rings stay nearly empty, that goes
 * straight to the writer. Once one fills, only this thread is woken for a while: woken together, it
 * would often take the CPU from a writer that holds the lock. */
static void *keep_gathering(void *context)
{
    enum { BUSY_NS = 1000000000 };
    struct ww_backlog *backlog = context;
    prctl(PR_SET_NAME, "whywait-drain");
    backlog->raised_nice = raise_own_priority(backlog->usual_nice);
    int64_t busy_until = 0;
    for (bool was_calm = true; await_records(backlog);) {
        int64_t now = ww_capture_now();
        busy_until = is_filling(backlog) ? now + BUSY_NS : busy_until;
        bool is_calm = now >= busy_until;
        if (is_calm != was_calm)
            let_rings_wake_writer(backlog, was_calm = is_calm);
        if (is_calm) {
            rest(backlog);
            continue;
        }
        if (pthread_mutex_trylock(&backlog->lock) != 0) {
            raise_writer(backlog); /* it may have lost its CPU while it holds the lock */
            pthread_mutex_lock(&backlog->lock);
        }
        if (!gather(backlog) || writer_is_behind(backlog))
            raise_writer(backlog);
        pthread_mutex_unlock(&backlog->lock);
        eventfd_write(backlog->ready, 1);
    }
    return NULL;
}

struct ww_error *ww_backlog_start(struct ww_backlog *backlog, size_t most_bytes)
{
    backlog->most_held = WW_MAX(backlog->most_held, most_bytes);
    backlog->writer_tid = gettid();
    backlog->usual_nice = getpriority(PRIO_PROCESS, (id_t)backlog->writer_tid);
    backlog->has_thread = ww_start_helper(&backlog->thread, keep_gathering, backlog);
    return backlog->has_thread
               ? NULL
               : ww_error_new(WW_ERROR_SYSTEM, "cannot start a thread; see `ulimit -u`");
}

void ww_backlog_close(struct ww_backlog *backlog)
{
    if (backlog->has_thread) {
        eventfd_write(backlog->stop, 1);
        pthread_join(backlog->thread, NULL);
        lower_writer(backlog);
    }
    const int descriptors[] = {backlog->ready, backlog->due, backlog->stop, backlog->rings_ready};
    for (size_t i = 0; backlog->is_open && i < WW_LENGTH(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    for (size_t i = 0; i < backlog->lanes.count; i++) {
        unmap_bytes(&backlog->lanes.items[i].gathered);
        unmap_bytes(&backlog->lanes.items[i].claimed);
    }
    free(backlog->lanes.items);
    *backlog = (struct ww_backlog){0};
}

/* ---- The writing thread's side ---- */

bool ww_backlog_claim(struct ww_backlog *backlog)
{
    struct epoll_event signals[64];
    eventfd_read(backlog->ready, &(eventfd_t){0});
    epoll_wait(backlog->due, signals, WW_LENGTH(signals), 0); /* clears those of the rings */
    pthread_mutex_lock(&backlog->lock);
    bool is_all = gather(backlog);
    for (size_t i = 0; i < backlog->lanes.count; i++) {
        struct ww_backlog_lane *lane = &backlog->lanes.items[i];
        struct ww_backlog_bytes empty = lane->claimed;
        lane->claimed = lane->gathered;
        lane->gathered = empty;
    }
    backlog->claimed_until = backlog->gathered_at;
    pthread_mutex_unlock(&backlog->lock);
    return is_all;
}

/* A ring signals at each quarter, so memory that has grown well past that is given back. */
void ww_backlog_release(struct ww_backlog *backlog)
{
    size_t released = 0;
    for (size_t i = 0; i < backlog->lanes.count; i++) {
        struct ww_backlog_lane *lane = &backlog->lanes.items[i];
        released += lane->claimed.count;
        if (lane->claimed.count > lane->ring.size / 2)
            unmap_bytes(&lane->claimed);
        lane->claimed.count = 0;
    }
    pthread_mutex_lock(&backlog->lock);
    set_held(backlog, backlog->held - released);
    if (!writer_is_behind(backlog))
        lower_writer(backlog);
    pthread_mutex_unlock(&backlog->lock);
}
