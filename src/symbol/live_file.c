#include "symbol/live_file.h"

#include "base/error.h"
#include "base/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_PATH = 4200, LONGEST_LINK = 64, HEAD_BYTES = 1024 };
enum { RETRY_NS = 100000000, JUST_NOW_NS = 10000000 };

/* A path may lead over another mount than the file's, whose hang says nothing of the file's own. */
static const uint64_t BY_PATH = 1ULL << 63;
static const uint64_t DEBUG_FILES = 1ULL << 62;

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A ctime in the future is from another clock, and says nothing. */
static bool is_after(int64_t changed_at, int64_t time)
{
    int64_t now = clock_ns(CLOCK_REALTIME);
    return time != WW_MAPPED_NOW && changed_at <= now &&
           changed_at > now - (clock_ns(CLOCK_MONOTONIC) - time);
}

static void name_mapping(const struct ww_live_file *file, char path[LONGEST_PATH])
{
    snprintf(path, LONGEST_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->pid, file->start,
             file->start + file->mapped_size);
}

/* Devices are not compared: on overlayfs and btrfs, stat gives another than the mapping has. */
static bool open_inode(struct ww_live_file *file, uint64_t place, const char *path, uint64_t inode)
{
    file->file = ww_guarded_open(file->file.guard, place, path);
    file->file.place = file->device;
    if (inode && file->file.facts.inode != inode)
        ww_guarded_close(&file->file);
    return file->file.is_open;
}

/* Empty if the process has ended. The text comes from the kernel's memory, so this cannot hang, and
 * it costs a small part of a guarded call. */
static void read_link(int32_t pid, const char *name, char text[LONGEST_LINK])
{
    char path[LONGEST_LINK];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    ssize_t length = pid ? readlink(path, text, LONGEST_LINK - 1) : 0;
    text[WW_MAX(length, 0)] = 0;
}

bool ww_live_file_has_other_root(const struct ww_live_file *file)
{
    char root[LONGEST_LINK];
    char mounts[LONGEST_LINK];
    char own_mounts[LONGEST_LINK];
    read_link(file->pid, "root", root);
    if (strcmp(root, "/") != 0)
        return *root;
    read_link(file->pid, "ns/mnt", mounts);
    read_link(getpid(), "ns/mnt", own_mounts);
    return strcmp(mounts, own_mounts) != 0;
}

static bool open_through_process(struct ww_live_file *file, uint64_t inode)
{
    char path[LONGEST_PATH];
    read_link(file->pid, "exe", path);
    if (!*path)
        return false;
    name_mapping(file, path);
    if (open_inode(file, file->device, path, inode))
        return true;
    snprintf(path, sizeof path, "/proc/%d/exe", file->pid); /* map_files needs CAP_SYS_ADMIN */
    return file->inode && !ww_guard_is_hung(file->file.guard, file->device) &&
           open_inode(file, file->device | BY_PATH, path, file->inode);
}

static bool open_by_path(struct ww_live_file *file)
{
    char path[LONGEST_PATH];
    uint64_t place = file->device | BY_PATH;
    snprintf(path, sizeof path, "/proc/%d/root%s", file->pid, file->path);
    return !ww_guard_is_hung(file->file.guard, file->device) &&
           ((ww_live_file_has_other_root(file) && open_inode(file, place, path, file->inode)) ||
            open_inode(file, place, file->path, file->inode));
}

/* 0 unless it is an ELF file. */
static uint64_t hash_head(struct ww_guarded_file *file)
{
    char head[HEAD_BYTES];
    size_t size = WW_MIN(file->facts.size, sizeof head);
    return size > 4 && ww_guarded_read(file, 0, head, size) && memcmp(head, "\177ELF", 4) == 0
               ? ww_hash_bytes(head, size) | 1
               : 0;
}

/* Removing or renaming a file also changes its ctime, and `cp -p` keeps the mtime. */
static bool is_same_build(struct ww_live_file *file)
{
    const struct ww_file_facts now = file->file.facts;
    if (now.size != file->first.size || now.modified_at != file->first.modified_at ||
        (now.changed_at != file->same_at && hash_head(&file->file) != file->head))
        return false;
    file->same_at = now.changed_at;
    return true;
}

static struct ww_live_file *create(struct ww_guard *guard, uint64_t device, const char *path)
{
    struct ww_live_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file)
        return NULL;
    file->file.guard = guard;
    file->device = device;
    file->was_used = true;
    file->checked_at = clock_ns(CLOCK_MONOTONIC);
    memcpy(file->path, path, strlen(path) + 1);
    return file;
}

static struct ww_live_file *keep_if_elf(struct ww_live_file *file)
{
    file->first = file->file.facts;
    file->same_at = file->first.changed_at;
    file->inode = file->first.inode;
    if ((file->head = hash_head(&file->file)))
        return file;
    ww_live_file_destroy(file);
    return NULL;
}

static void note_mapping(struct ww_live_file *file, int32_t pid,
                         const struct ww_live_mapping *mapping)
{
    file->pid = pid;
    file->start = mapping->start;
    file->mapped_size = mapping->size;
    file->was_used = true;
    file->retry_at = 0;
}

struct ww_live_file *ww_live_file_of_mapping(struct ww_guard *guard, int32_t pid, int64_t time,
                                             const struct ww_live_mapping *mapping)
{
    struct ww_live_file *file =
        create(guard, (uint64_t)mapping->major << 32 | mapping->minor, mapping->path);
    if (!file)
        return NULL;
    note_mapping(file, pid, mapping);
    file->inode = mapping->inode;
    if (!open_through_process(file, time == WW_MAPPED_NOW ? 0 : mapping->inode) &&
        open_by_path(file) && is_after(file->file.facts.changed_at, time))
        ww_guarded_close(&file->file);
    return keep_if_elf(file);
}

bool ww_live_file_matches(struct ww_live_file *file, int32_t pid, int64_t time,
                          const struct ww_live_mapping *mapping)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (file->failed || is_after(file->first.changed_at, time))
        return false;
    note_mapping(file, pid, mapping);
    if (file->checked_at > (time == WW_MAPPED_NOW ? now - JUST_NOW_NS : time))
        return true;
    /* Without a build id, only the ctime may tell two builds apart. */
    if (!ww_live_file_read(file, 0, NULL, 0) ||
        (file->same_at != file->first.changed_at && !is_after(file->same_at, time)))
        return false;
    file->checked_at = file->same_at == file->first.changed_at ? now : file->checked_at;
    return true;
}

struct ww_live_file *ww_live_file_for(const struct ww_live_file *binary, const char *path)
{
    struct ww_live_file *file = create(binary->file.guard, binary->device | DEBUG_FILES, path);
    if (file)
        open_by_path(file);
    return file ? keep_if_elf(file) : NULL;
}

void ww_live_file_destroy(struct ww_live_file *file)
{
    if (file)
        ww_guarded_close(&file->file);
    free(file);
}

static void open_again(struct ww_live_file *file)
{
    if (clock_ns(CLOCK_MONOTONIC) >= file->retry_at && !open_through_process(file, file->inode) &&
        !open_by_path(file))
        file->retry_at = clock_ns(CLOCK_MONOTONIC) + RETRY_NS;
}

bool ww_live_file_read(struct ww_live_file *file, uint64_t offset, void *to, size_t size)
{
    if (offset > file->first.size || size > file->first.size - offset)
        return false;
    if (!file->file.is_open)
        open_again(file);
    bool succeeded = ww_guarded_read(&file->file, offset, to, size) && is_same_build(file);
    file->was_used = true;
    file->failed |= !succeeded;
    return succeeded;
}

/* The link's text comes from the kernel's memory, so this cannot hang. */
static bool is_still_mapped(const struct ww_live_file *file)
{
    char path[LONGEST_PATH];
    char target[LONGEST_PATH];
    name_mapping(file, path);
    ssize_t length = readlink(path, target, sizeof target - 1);
    target[WW_MAX(length, 0)] = 0;
    return strstr(target, file->path) != NULL;
}

void ww_live_file_let_go(struct ww_live_file *file)
{
    if (!file)
        return;
    if (file->file.is_open && !file->was_used && !(file->pid && is_still_mapped(file)))
        ww_guarded_close(&file->file);
    file->was_used = false;
}
