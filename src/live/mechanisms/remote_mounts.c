/* The FUSE or NFS mount on which a thread waits, with its daemon's name or its server. */
#include "live/mechanisms/finder.h"

#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

enum { REMEMBERED = 32, REMEMBERED_NS = 2000000000 };

struct mount {
    uint64_t key;
    int64_t read_at;
    enum ww_mechanism mechanism; /* none for a local one */
    bool is_only_one;            /* of its mechanism, among the process's mounts */
    char folder[256], source[96];
};

static enum ww_mechanism mechanism_of_type(const char *type)
{
    if (strcmp(type, "nfs") == 0 || strcmp(type, "nfs4") == 0)
        return WW_MECHANISM_NFS;
    return strncmp(type, "fuse", 4) == 0 && strcmp(type, "fusectl") != 0 ? WW_MECHANISM_FUSE
                                                                         : WW_NO_MECHANISM;
}

/* Returns whether the process has any remote mount. Reading the list asks no server. */
static bool read_mount(int32_t pid, const char *path, struct mount *found)
{
    char text[4096];
    struct mntent entry;
    size_t longest = 0;
    unsigned counts[WW_MECHANISM_COUNT] = {0};
    snprintf(text, sizeof text, "/proc/%d/mounts", pid);
    FILE *list = setmntent(text, "re");
    while (list && getmntent_r(list, &entry, text, sizeof text)) {
        size_t size = strlen(entry.mnt_dir);
        counts[mechanism_of_type(entry.mnt_type)]++;
        if (size < longest || strncmp(path, entry.mnt_dir, size) != 0 ||
            (size > 1 && path[size] && path[size] != '/'))
            continue;
        longest = size;
        found->mechanism = mechanism_of_type(entry.mnt_type);
        snprintf(found->folder, sizeof found->folder, "%s", entry.mnt_dir);
        snprintf(found->source, sizeof found->source, "%s", entry.mnt_fsname);
    }
    if (list)
        endmntent(list);
    found->is_only_one = counts[found->mechanism] == 1;
    return counts[WW_MECHANISM_NFS] || counts[WW_MECHANISM_FUSE];
}

const char *ww_device_of(const struct ww_mechanism_search *search, char *device, size_t size)
{
    struct mount mount = {0};
    if (search->pid && search->file && *search->file == '/')
        read_mount(search->pid, search->file, &mount);
    snprintf(device, size, "%s", *mount.source == '/' ? mount.source : "");
    return device;
}

/* The search's file, or the working folder where its path is relative. */
static const char *place_of(const struct ww_mechanism_search *search, char *folder, size_t size)
{
    char link[48];
    if (*search->file == '/')
        return search->file;
    snprintf(link, sizeof link, "/proc/%d/cwd", search->pid);
    ssize_t length = readlink(link, folder, size - 1);
    folder[WW_MAX(length, 0)] = 0;
    return folder;
}

/* A process with no remote mount is remembered as a whole, and any other by each of its files. */
static const struct mount *mount_of(const struct ww_mechanism_search *search)
{
    static _Thread_local struct mount remembered[REMEMBERED];
    uint64_t keys[2] = {(uint32_t)search->pid, (uint32_t)search->pid};
    for (const char *at = search->file; *at; at++)
        keys[1] = ww_probe_hash(keys[1], (uint8_t)*at);
    for (size_t i = 0; i < WW_LENGTH(keys); i++) {
        const struct mount *known = &remembered[keys[i] % REMEMBERED];
        if (known->key == keys[i] && search->time - known->read_at < REMEMBERED_NS)
            return known;
    }
    struct mount found = {.read_at = search->time};
    char folder[1024];
    found.key = keys[read_mount(search->pid, place_of(search, folder, sizeof folder), &found)];
    remembered[found.key % REMEMBERED] = found;
    return &remembered[found.key % REMEMBERED];
}

static void complete(const struct ww_mechanism_search *search, struct ww_found_mechanism *found)
{
    /* Direct IO and the writeback of a page wait for the server outside its request's functions. */
    if ((!found->mechanism || found->mechanism == WW_MECHANISM_WRITEBACK) &&
        ww_search_has(search, "nfs_"))
        found->mechanism = WW_MECHANISM_NFS;
    bool is_request = found->mechanism == WW_MECHANISM_FUSE || found->mechanism == WW_MECHANISM_NFS;
    /* Pages are read ahead, so the thread waits for a page and not in the request. A fault's page
     * is of another file than the system call's. */
    bool awaits_page = !found->mechanism && ww_search_has(search, "filemap_") &&
                       !ww_search_has(search, "filemap_fault");
    if (!(is_request || awaits_page) || !search->pid || !search->file)
        return;
    const struct mount *mount = mount_of(search);
    if (!mount->mechanism || (is_request && mount->mechanism != found->mechanism))
        return;
    /* A relative path may start at a descriptor instead, so no other mount must be possible. */
    if (*search->file != '/' && !(is_request && mount->is_only_one))
        return;
    found->mechanism = mount->mechanism;
    snprintf(found->subject, sizeof found->subject, "%s", mount->folder);
    snprintf(found->detail, sizeof found->detail, "%s", mount->source);
}

const struct ww_finder ww_finder_remote_mounts = {complete};
