#include "live/proc/owners.h"

#include "live/proc/proc.h"

#include <sys/stat.h>
#include <unistd.h>

/* A recording must end quickly. This lists about 10,000 descriptors. */
enum { BUDGET_NS = 40000000 };
static const uint64_t SEVERAL = UINT64_MAX;

static void add_descriptor(struct ww_live_owners *owners, int folder, int32_t pid, int32_t fd)
{
    char name[16];
    char target[32] = "";
    struct stat status;
    snprintf(name, sizeof name, "%d", fd);
    if (readlinkat(folder, name, target, sizeof target - 1) < 0)
        return;
    /* The link's own mode says for what the descriptor was opened. */
    bool is_pipe = strncmp(target, "pipe:[", strlen("pipe:[")) == 0 &&
                   fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                   (status.st_mode & S_IRUSR);
    if (!is_pipe && strncmp(target, "socket:[", strlen("socket:[")) != 0)
        return;
    uint64_t key = strtoull(strchr(target, '[') + 1, NULL, 10) << 1 | is_pipe;
    uint64_t known = ww_map_get(&owners->pids, key);
    owners->is_whole &=
        ww_map_put(&owners->pids, key, known && known != (uint64_t)pid ? SEVERAL : (uint64_t)pid);
}

static void list(struct ww_live_owners *owners, int proc)
{
    int64_t deadline = ww_clock_ns(CLOCK_MONOTONIC) + BUDGET_NS;
    struct ww_proc_ids pids = {0};
    struct ww_proc_ids fds = {0};
    owners->is_listed = owners->is_whole = true;
    ww_error_destroy(ww_proc_list(ww_proc_file(proc, "."), &pids));
    for (size_t i = 0; i < pids.count && owners->is_whole; i++) {
        int folder = ww_proc_file(proc, "%d/fd", pids.items[i]);
        if (folder < 0)
            continue;
        add_descriptor(owners, folder, pids.items[i], STDIN_FILENO); /* the list has no 0 */
        ww_error_destroy(ww_proc_list(ww_proc_file(folder, "."), &fds));
        for (size_t j = 0; j < fds.count && owners->is_whole; j++) {
            add_descriptor(owners, folder, pids.items[i], fds.items[j]);
            owners->is_whole &= ww_clock_ns(CLOCK_MONOTONIC) < deadline;
        }
        close(folder);
    }
    free(fds.items);
    free(pids.items);
}

int32_t ww_live_owner(struct ww_live_owners *owners, int proc, uint64_t inode, bool is_pipe)
{
    if (!owners->is_listed)
        list(owners, proc);
    uint64_t pid = owners->is_whole ? ww_map_get(&owners->pids, inode << 1 | is_pipe) : 0;
    return pid == SEVERAL ? 0 : (int32_t)pid;
}
