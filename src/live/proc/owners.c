#include "live/proc/owners.h"

#include "live/proc/proc.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* A recording must end quickly, so the search has a deadline. An idle machine lists about 10,000
 * descriptors by then. That many are listed in any case, so that load does not hide an owner. */
enum { BUDGET_NS = 40000000, LEAST_DESCRIPTORS = 10000 };
static const uint64_t SEVERAL = UINT64_C(1) << 32; /* beside the latest of their pids */

/* Gets a descriptor of a process: its name in `folder`, and what that links to. Returns whether to
 * go on. */
typedef bool visitor(void *context, int32_t pid, int folder, const char *name, const char *target);

static bool visit_one(visitor *visit, void *context, int32_t pid, int folder, int32_t fd)
{
    char name[16];
    char target[PATH_MAX];
    snprintf(name, sizeof name, "%d", fd);
    ssize_t length = readlinkat(folder, name, target, sizeof target - 1);
    target[WW_MAX(length, 0)] = 0;
    return length < 0 || visit(context, pid, folder, name, target);
}

/* Goes through the processes by rising pid. Returns whether it came to the end. */
static bool visit_all(int proc, visitor *visit, void *context)
{
    int64_t deadline = ww_clock_ns(CLOCK_MONOTONIC) + BUDGET_NS;
    struct ww_proc_ids pids = {0};
    struct ww_proc_ids fds = {0};
    size_t visited = 0;
    bool goes_on = true;
    ww_error_destroy(ww_proc_list(ww_proc_file(proc, "."), &pids));
    for (size_t i = 0; i < pids.count && goes_on; i++) {
        int folder = ww_proc_file(proc, "%d/fd", pids.items[i]);
        if (folder < 0)
            continue;
        /* The list has no 0. */
        goes_on = visit_one(visit, context, pids.items[i], folder, STDIN_FILENO);
        ww_error_destroy(ww_proc_list(ww_proc_file(folder, "."), &fds));
        for (size_t j = 0; j < fds.count && goes_on; j++)
            goes_on = visit_one(visit, context, pids.items[i], folder, fds.items[j]) &&
                      (++visited < LEAST_DESCRIPTORS || ww_clock_ns(CLOCK_MONOTONIC) < deadline);
        close(folder);
    }
    free(fds.items);
    free(pids.items);
    return goes_on;
}

static bool note_owner(void *pids, int32_t pid, int folder, const char *name, const char *target)
{
    struct stat status;
    /* The link's own mode says for what the descriptor was opened. */
    bool is_pipe = strncmp(target, "pipe:[", strlen("pipe:[")) == 0 &&
                   fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                   (status.st_mode & S_IRUSR);
    if (!is_pipe && strncmp(target, "socket:[", strlen("socket:[")) != 0)
        return true;
    uint64_t key = strtoull(strchr(target, '[') + 1, NULL, 10) << 1 | is_pipe;
    uint64_t known = ww_map_get(pids, key);
    return ww_map_put(pids, key, (known && known != (uint64_t)pid ? SEVERAL : 0) | (uint64_t)pid);
}

static uint64_t owners_of(struct ww_live_owners *owners, int proc, uint64_t key)
{
    if (!owners->is_listed)
        owners->is_whole = visit_all(proc, note_owner, &owners->pids);
    owners->is_listed = true;
    return ww_map_get(&owners->pids, key);
}

int32_t ww_live_owner(struct ww_live_owners *owners, int proc, uint64_t inode, bool is_pipe)
{
    uint64_t pid = owners_of(owners, proc, inode << 1 | is_pipe);
    return pid & SEVERAL || !owners->is_whole ? 0 : (int32_t)pid;
}

int32_t ww_some_live_owner(struct ww_live_owners *owners, int proc, uint64_t socket)
{
    return (int32_t)(owners_of(owners, proc, socket << 1) & ~SEVERAL);
}

struct lock_search {
    const char *path;
    int32_t holder;
};

static bool seek_lock(void *context, int32_t pid, int folder, const char *name, const char *target)
{
    struct lock_search *search = context;
    char text[WW_PROC_TEXT_SIZE];
    if (strcmp(target, search->path) == 0 &&
        ww_proc_read(ww_proc_file(folder, "../fdinfo/%s", name), text) && strstr(text, "\nlock:"))
        search->holder = pid;
    return !search->holder;
}

int32_t ww_live_lock_heir(int proc, const char *path)
{
    struct lock_search search = {path, 0};
    visit_all(proc, seek_lock, &search);
    return search.holder;
}
