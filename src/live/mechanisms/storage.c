/* Waits for writeback and for a frozen file system. Who dirtied the pages is known from the disk's
 * requests, and so found only when a recording is explained. */
#include "live/freezers.h"
#include "live/mechanisms/finder.h"

#include <stdio.h>

/* A thread that freezes a file system sleeps before it shuts writers out. */
static _Thread_local struct ww_freezers freezers;

/* The function that keeps writers out is inlined, so those that call it stand for it. */
static bool waits_for_thaw(const struct ww_mechanism_search *search)
{
    static const char *const writers[] = {
        "mnt_want_write",   "sb_start_",         "vfs_write",          "vfs_iter_write",
        "vfs_fallocate",    "vfs_copy_file_ran", "do_splice",          "do_sendfile",
        "do_sys_ftruncate", "do_ftruncate",      "aio_write",          "io_write",
        "ext4_page_mkwrit", "xfs_write_fault",   "xfs_filemap_fault",  "xfs_trans_alloc",
        "btrfs_page_mkwri", "direct_splice_act", "filemap_page_mkwrit"};
    const char *caller = strstr(search->functions, "percpu_rwsem_wait");
    if (!caller)
        return false;
    while (strncmp(caller + strspn(caller, "_"), "percpu_", strlen("percpu_")) == 0)
        caller = strchr(caller, '\n') + 1;
    for (size_t i = 0; i < WW_LENGTH(writers); i++)
        if (strncmp(caller + strspn(caller, "_"), writers[i], strlen(writers[i])) == 0)
            return true;
    return false;
}

static void complete(const struct ww_mechanism_search *search, struct ww_found_mechanism *found)
{
    char device[WW_DEVICE_NAME_SIZE];
    if (ww_search_has(search, "freeze_super")) {
        ww_note_freeze(&freezers, ww_device_of(search, device, sizeof device), search->kernel_tid);
    } else if (ww_search_has(search, "thaw_super")) {
        ww_note_thaw(&freezers, ww_device_of(search, device, sizeof device), search->time);
    } else if (waits_for_thaw(search)) {
        found->mechanism = WW_MECHANISM_FROZEN_FS;
        snprintf(found->subject, sizeof found->subject, "%s", search->file ? search->file : "");
        struct ww_freezer freezer =
            ww_freezer_of(&freezers, ww_device_of(search, device, sizeof device), search->time);
        found->holder = freezer.tid;
        snprintf(found->detail, sizeof found->detail, "%s",
                 freezer.inferred ? "who froze it is inferred" : "");
    } else if (found->mechanism == WW_MECHANISM_WRITEBACK && search->noted && *search->functions &&
               !ww_search_has(search, "folio_wait_")) {
        /* The page was written before the thread slept, and this is its next wait. */
        found->mechanism = WW_NO_MECHANISM;
    }
}

const struct ww_finder ww_finder_storage = {complete};
