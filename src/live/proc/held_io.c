#include "live/proc/held_io.h"

#include "base/text.h"
#include "live/bpf/limit_notes.h"
#include "live/proc/cgroup_files.h"
#include "live/proc/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool waits_for_io(const struct ww_mechanism_search *search)
{
    static const char *const waits[] = {
        "blk_io_schedule",  "iomap_dio_rw", "blkdev_direct_IO", "blockdev_direct_IO",
        "submit_bio_wait",  "bio_await",    "folio_wait_",      "wait_on_page_",
        "filemap_get_page", "filemap_read", "filemap_update_p", "wait_on_buffer"};
    const char *innermost = search->functions + strspn(search->functions, "_");
    for (size_t i = 0; i < WW_LENGTH(waits); i++)
        if (ww_starts_with(innermost, waits[i]))
            return true;
    return false;
}

static bool read_of_device(dev_t device, const char *file, char text[WW_PROC_TEXT_SIZE])
{
    return ww_proc_read(
        ww_proc_file(AT_FDCWD, "/sys/dev/block/%u:%u/%s", major(device), minor(device), file),
        text);
}

/* Limits are set on whole disks. */
static dev_t disk_of(dev_t device)
{
    char text[WW_PROC_TEXT_SIZE];
    if (!read_of_device(device, "partition", text) || !read_of_device(device, "../dev", text))
        return device;
    char *colon;
    unsigned long high = strtoul(text, &colon, 10);
    return makedev(high, strtoul(colon + 1, NULL, 10));
}

/* The bytes a second that one cgroup may move, counting a page for each IO; 0 without a limit. */
static uint64_t rate_of(const char *cgroup, dev_t disk, bool reads)
{
    struct ww_io_limit limit = ww_read_io_limit(cgroup, disk, reads);
    uint64_t by_count = limit.operations * 4096;
    return limit.bytes && by_count ? WW_MIN(limit.bytes, by_count) : limit.bytes + by_count;
}

/* The note for the lowest limit of the thread's cgroup and those above it, or 0. */
static uint64_t lowest_limit(const struct ww_mechanism_search *search, dev_t disk)
{
    bool reads = ww_search_has(search, "vfs_read") || ww_search_has(search, "do_iter_read");
    uint64_t lowest = UINT64_MAX;
    uint64_t level = 0;
    uint64_t note = 0;
    for (const char *end = search->cgroup; *end;) {
        char cgroup[2 * WW_PROBE_TEXT];
        end += 1 + strcspn(end + 1, "/");
        level++;
        snprintf(cgroup, sizeof cgroup, "%.*s", (int)(end - search->cgroup), search->cgroup);
        uint64_t rate = rate_of(cgroup, disk, reads);
        if (!rate || rate > lowest)
            continue;
        lowest = rate;
        note = (reads ? WW_LIMIT_HOLDS_READS : WW_LIMIT_HOLDS_WRITES) |
               level << WW_LIMIT_LEVEL_SHIFT | (uint64_t)major(disk) << WW_LIMIT_MAJOR_SHIFT |
               (uint64_t)minor(disk) << WW_LIMIT_MINOR_SHIFT;
    }
    return note;
}

/* The file has the numbers of reads and of writes. */
static bool is_idle(dev_t disk)
{
    char text[WW_PROC_TEXT_SIZE];
    return read_of_device(disk, "inflight", text) && !strpbrk(text, "123456789");
}

/* How often the thread has slept, or 0 if it is not blocked now. */
static uint64_t number_of_wait(int proc, int32_t tid)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(proc, "%d/status", tid), text);
    const char *state = ww_proc_value(text, "State:");
    const char *count = ww_proc_value(text, "voluntary_ctxt_switches:");
    return state && *state == 'D' && count ? strtoull(count, NULL, 10) : 0;
}

uint64_t ww_find_held_io(struct ww_held_io_finder *finder, int proc,
                         const struct ww_mechanism_search *search, dev_t device)
{
    /* An IO that has just ended must have the time to wake its thread. */
    enum { NAP_US = 10000, MOST_NAPS = 20 };
    if (!major(device) || !search->cgroup || !waits_for_io(search))
        return 0;
    dev_t disk = disk_of(device);
    uint64_t note = lowest_limit(search, disk);
    if (!note || note == finder->proven)
        return note;
    uint64_t wait = number_of_wait(proc, search->tid);
    while (wait && finder->naps < MOST_NAPS) {
        bool was_idle = is_idle(disk);
        finder->naps++;
        usleep(NAP_US);
        if (number_of_wait(proc, search->tid) != wait)
            return 0;
        if (was_idle)
            return finder->proven = note;
    }
    return 0;
}
