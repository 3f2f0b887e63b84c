/* Finding which of the kernel's mechanisms a live thread waits in, with its subject and the thread
 * behind it. Each file here defines a `const struct ww_finder ww_finder_NAME`, which the build
 * finds.
 */
#ifndef WW_LIVE_MECHANISMS_FINDER_H
#define WW_LIVE_MECHANISMS_FINDER_H

#include "live/proc/descriptions.h"

/* What is known of one wait. */
struct ww_mechanism_search {
    int64_t time;
    int32_t pid, tid;   /* in this process's /proc; 0 if it is outside */
    const char *cgroup; /* its path, or NULL */
    const char *file;   /* that its system call is on, or NULL */
    /* The kernel's functions, innermost first, each followed by a newline; may be empty. */
    const char *functions;
    /* What the eBPF programs noted of it, with the text of its key and the kernel's symbol at its
     * address; each may be NULL. */
    const struct ww_noted_mechanism *noted;
    const char *noted_path, *noted_symbol;
    bool is_inferred;   /* the note is no program's, but follows from counters */
    int32_t kernel_tid; /* the waiter's, as a `holder` is given */
};

struct ww_found_mechanism {
    enum ww_mechanism mechanism;
    char subject[2 * WW_PROBE_TEXT]; /* a file, mount, cgroup or lock; may be empty */
    char detail[128];                /* such as a limit's value; may be empty */
    int32_t holder;                  /* the thread behind it, by the kernel's own tid; or 0 */
};

struct ww_finder {
    /* `found` has what the kernel's stack or the programs' note says, which may be nothing. It adds
     * what it can find out. It is called for every uninterruptible wait, so it must return quickly
     * where the wait is none of its own, and it must never block. */
    void (*complete)(const struct ww_mechanism_search *search, struct ww_found_mechanism *found);
};

/* Whether a function of the search begins so. */
bool ww_search_has(const struct ww_mechanism_search *search, const char *start);

/* Writes the block device that the search's file lies on to `device`, or "", and returns that. It
 * reads the process's list of mounts. */
const char *ww_device_of(const struct ww_mechanism_search *search, char *device, size_t size);

/* False if there is none. `*holder` is left as it is unless one is found. */
bool ww_describe_mechanism(const struct ww_mechanism_search *search, struct ww_description *object,
                           int32_t *holder);

#endif
