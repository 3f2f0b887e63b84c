/* Reading past the end of a file that has shrunk raises SIGBUS. While any file is mapped, a handler
 * puts zeros in place of what is gone, and passes other faults on to the program's own handler.
 * A signal's action belongs to the whole process, so this is the library's only global state. */
#include "input/mapping.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The handler walks these without a lock, so they are used again and never freed. */
struct ww_mapping {
    _Atomic(uint8_t *) data; /* NULL while it is unused */
    atomic_size_t size;
    atomic_bool spoiled;
    int fd; /* for copying, or -1 */
    struct ww_mapping *next;
};

static struct {
    pthread_mutex_t lock;
    _Atomic(struct ww_mapping *) first;
    size_t used, page_size;
    bool installed;
    struct sigaction before;
} guard = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool patch(struct ww_mapping *mapping, const void *address)
{
    uint8_t *data = mapping->data;
    size_t size = mapping->size;
    size_t offset = (uintptr_t)address - (uintptr_t)data;
    if (!data || offset >= size || data != mapping->data)
        return false;
    offset -= offset % guard.page_size;
    mapping->spoiled = true;
    return mmap(data + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS,
                -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    for (struct ww_mapping *mapping = guard.first; mapping; mapping = mapping->next)
        if (patch(mapping, fault->si_addr))
            return;
    if (guard.before.sa_handler == SIG_DFL || guard.before.sa_handler == SIG_IGN) {
        sigaction(number, &guard.before, NULL);
        raise(number);
    } else if (guard.before.sa_flags & SA_SIGINFO) {
        guard.before.sa_sigaction(number, fault, context);
    } else {
        guard.before.sa_handler(number);
    }
}

/* The lock is held. NULL without memory. */
static struct ww_mapping *take_unused(void)
{
    struct ww_mapping *mapping = guard.first;
    while (mapping && mapping->data)
        mapping = mapping->next;
    if (!mapping && (mapping = calloc(1, sizeof *mapping))) {
        mapping->next = guard.first;
        guard.first = mapping;
    }
    if (mapping && !guard.used++ && !guard.installed) {
        struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        guard.page_size = (size_t)sysconf(_SC_PAGESIZE);
        guard.installed = sigaction(SIGBUS, &ours, &guard.before) == 0;
    }
    return mapping;
}

/* A trace may be thousands of files, so only a low number is kept open. */
static int keep_for_copying(int fd, size_t size)
{
    enum { LEAST_SIZE = 1 << 20, MOST_DESCRIPTORS = 32 };
    int kept = size < LEAST_SIZE ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (kept < MOST_DESCRIPTORS)
        return kept;
    close(kept);
    return -1;
}

struct ww_error *ww_mapping_create(int fd, size_t size, bool writable, struct ww_mapping **mapping)
{
    void *data = writable ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                          : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return ww_error_errno("cannot map it into memory");
    pthread_mutex_lock(&guard.lock);
    if ((*mapping = take_unused())) {
        (*mapping)->spoiled = false;
        (*mapping)->size = size;
        (*mapping)->data = data;
    }
    pthread_mutex_unlock(&guard.lock);
    if (*mapping) {
        (*mapping)->fd = writable ? -1 : keep_for_copying(fd, size);
        return NULL;
    }
    munmap(data, size);
    return ww_error_no_memory();
}

void ww_mapping_destroy(struct ww_mapping *mapping)
{
    struct sigaction now;
    if (!mapping)
        return;
    if (mapping->fd >= 0)
        close(mapping->fd);
    pthread_mutex_lock(&guard.lock);
    munmap(atomic_exchange(&mapping->data, NULL), mapping->size);
    /* A handler that was installed since may pass faults on to ours, so it stays. */
    if (!--guard.used && sigaction(SIGBUS, NULL, &now) == 0 && now.sa_sigaction == on_bus_error)
        guard.installed = sigaction(SIGBUS, &guard.before, NULL) != 0;
    pthread_mutex_unlock(&guard.lock);
}

const uint8_t *ww_mapping_data(const struct ww_mapping *mapping)
{
    return mapping->data;
}

bool ww_mapping_is_spoiled(const struct ww_mapping *mapping)
{
    return mapping->spoiled;
}

bool ww_mapping_copy(const struct ww_mapping *mapping, const uint8_t *from, size_t size,
                     uint8_t *to)
{
    return mapping->fd >= 0 && pread(mapping->fd, to, size, from - mapping->data) == (ssize_t)size;
}

void ww_mapping_release(const struct ww_mapping *mapping, const uint8_t *from, const uint8_t *to)
{
#ifdef MADV_DONTNEED /* not POSIX; without it the system reclaims the pages when it needs them */
    /* A fault maps a whole folio, up to this size, and with it pages that were given back. A glance
     * at the byte before `from` does so for the folio before. */
    enum { LARGEST_FOLIO = 2 << 20 };
    uint8_t *data = mapping->data;
    size_t start = from > data ? (size_t)(from - data) - 1 : 0;
    start -= start % LARGEST_FOLIO;
    if (data + start < to)
        madvise(data + start, (size_t)(to - data) - start, MADV_DONTNEED);
#else
    (void)mapping, (void)from, (void)to;
#endif
}
