/* The FUSE or NFS mount on which a thread waits, with its daemon's name or its server. */
#include "live/mechanisms/finder.h"

#include <mntent.h>
#include <stdio.h>

enum { REMEMBERED = 32, REMEMBERED_NS = 2000000000 };

struct mount {
    uint64_t key;
    int64_t read_at;
    enum ww_mechanism mechanism; /* none for a local one */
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
    bool has_remote = false;
    snprintf(text, sizeof text, "/proc/%d/mounts", pid);
    FILE *list = setmntent(text, "re");
    while (list && getmntent_r(list, &entry, text, sizeof text)) {
        size_t size = strlen(entry.mnt_dir);
        has_remote |= mechanism_of_type(entry.mnt_type) != WW_NO_MECHANISM;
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
    return has_remote;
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
    found.key = keys[read_mount(search->pid, search->file, &found)];
    remembered[found.key % REMEMBERED] = found;
    return &remembered[found.key % REMEMBERED];
}

static void complete(const struct ww_mechanism_search *search, struct ww_found_mechanism *found)
{
    bool is_request = found->mechanism == WW_MECHANISM_FUSE || found->mechanism == WW_MECHANISM_NFS;
    /* Pages are read ahead, so the thread waits for a page and not in the request. A fault's page
     * is of another file than the system call's. */
    bool awaits_page = !found->mechanism && ww_search_has(search, "filemap_") &&
                       !ww_search_has(search, "filemap_fault");
    if (!(is_request || awaits_page) || !search->pid || !search->file || *search->file != '/')
        return;
    const struct mount *mount = mount_of(search);
    if (!mount->mechanism || (is_request && mount->mechanism != found->mechanism))
        return;
    found->mechanism = mount->mechanism;
    snprintf(found->subject, sizeof found->subject, "%s", mount->folder);
    snprintf(found->detail, sizeof found->detail, "%s", mount->source);
}

const struct ww_finder ww_finder_remote_mounts = {complete};
