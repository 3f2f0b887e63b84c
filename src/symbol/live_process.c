#include "symbol/live_process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

/* Changes when the file is overwritten in place. */
static uint64_t stamp_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0
               ? ww_hash_add((uint64_t)status.st_size, (uint64_t)status.st_mtime)
               : 0;
}

/* Devices are not compared: on overlayfs and btrfs, stat gives another than the mapping has. */
static int open_inode(const char *path, uint64_t inode)
{
    struct stat status;
    int fd = ww_open_regular(path);
    if (fd < 0 || !inode || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

static int open_mapped(int32_t pid, const struct ww_live_mapping *mapping, bool is_current)
{
    char path[4200];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->start + mapping->size);
    int fd = open_inode(path, is_current ? 0 : mapping->inode);
    if (fd < 0) { /* map_files needs CAP_SYS_ADMIN */
        snprintf(path, sizeof path, "/proc/%d/root%s", pid, mapping->path);
        fd = open_inode(path, mapping->inode);
    }
    if (fd < 0 && mapping->inode) {
        snprintf(path, sizeof path, "/proc/%d/exe", pid);
        fd = open_inode(path, mapping->inode);
    }
    return fd >= 0 ? fd : open_inode(mapping->path, mapping->inode);
}

static uint32_t find_binary(struct ww_spaces *spaces, int32_t pid,
                            const struct ww_live_mapping *mapping, bool is_current)
{
    const char *text = *mapping->path ? mapping->path : "//anon";
    size_t length = strlen(text);
    if (length > strlen(DELETED) && strcmp(text + length - strlen(DELETED), DELETED) == 0)
        length -= strlen(DELETED);
    ww_name path = ww_names_add(spaces->names, text, length);
    /* A 32-bit process has another vdso than ours. */
    bool is_our_vdso = strcmp(text, "[vdso]") == 0 && mapping->start > UINT32_MAX;
    uint64_t device = (uint64_t)mapping->major << 32 | mapping->minor;
    uint64_t key = ww_hash_add(ww_hash_add(device + is_our_vdso, mapping->inode), path);
    uint32_t id = (uint32_t)ww_map_get(&spaces->binary_indices, key);
    const struct ww_binary *known = id ? spaces->binaries.items[id - 1] : NULL;
    bool is_file = text[0] == '/' && text[1] != '/';
    if (known && (!is_file || (known->file.elf && known->stamp == stamp_of(known->file.fd))))
        return id;
    struct ww_elf_file file =
        is_our_vdso ? ww_elf_own_vdso()
                    : ww_elf_from_fd(is_file ? open_mapped(pid, mapping, is_current) : -1);
    if (known && !known->file.elf && !file.elf)
        return id;
    struct ww_binary *binary = ww_binary_create(spaces->names, path, (struct ww_build_id){0});
    if (!binary) {
        ww_elf_close(&file);
        return 0;
    }
    binary->searched = true;
    binary->file = file;
    binary->is_anonymous &= !file.elf; /* a program may run from a memfd */
    binary->seen_in = pid;
    binary->stamp = file.elf ? stamp_of(file.fd) : 0;
    return ww_spaces_adopt(spaces, key, binary);
}

/* The last number on the line NSpid. */
static int32_t innermost_pid(int32_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "re");
    while (status && fgets(text, sizeof text, status))
        if (strncmp(text, "NSpid:\t", 7) == 0)
            pid = (int32_t)strtol(strrchr(text, '\t'), NULL, 10);
    if (status)
        fclose(status);
    return pid;
}

static void open_perf_map(struct ww_space *process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", process->pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        process->jit = ww_jit_map_create(folder, innermost_pid(process->pid));
}

static bool add_mapping(struct ww_spaces *spaces, struct ww_mapping change)
{
    if (!change.binary || !ww_spaces_add(spaces, change))
        return false;
    struct ww_space *process = ww_spaces_process(spaces, change.pid);
    if (!process->jit && spaces->binaries.items[change.binary - 1]->is_anonymous)
        open_perf_map(process);
    return true;
}

static struct ww_mapping to_change(struct ww_spaces *spaces, int32_t pid,
                                   const struct ww_live_mapping *mapping, bool is_current)
{
    return (struct ww_mapping){.pid = pid,
                               .kind = WW_MAPS,
                               .binary = find_binary(spaces, pid, mapping, is_current),
                               .start = mapping->start,
                               .size = mapping->size,
                               .offset = mapping->offset};
}

bool ww_spaces_add_live(struct ww_spaces *spaces, int32_t pid, int64_t time,
                        const struct ww_live_mapping *mapping)
{
    struct ww_mapping change = to_change(spaces, pid, mapping, false);
    change.time = time;
    return add_mapping(spaces, change);
}

/* "7f3a1000-7f3a9000 r-xp 00026000 fe:01 1234   /usr/lib/libc.so.6". False unless it is code. */
static bool parse_mapping(char *line, struct ww_live_mapping *mapping)
{
    char *at;
    line[strcspn(line, "\n")] = 0;
    mapping->start = strtoull(line, &at, 16);
    mapping->size = strtoull(at + (*at != 0), &at, 16) - mapping->start;
    if (strlen(at) < 6 || at[3] != 'x')
        return false;
    mapping->offset = strtoull(at + 5, &at, 16);
    mapping->major = (uint32_t)strtoul(at, &at, 16);
    mapping->minor = (uint32_t)strtoul(at + (*at != 0), &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    mapping->path = at + strspn(at, " ");
    return true;
}

bool ww_spaces_load_process(struct ww_spaces *spaces, int32_t pid)
{
    char line[4400];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return false;
    WW_VEC(struct ww_mapping) changes = {0};
    for (struct ww_live_mapping mapping; fgets(line, sizeof line, maps);) {
        if (!parse_mapping(line, &mapping))
            continue;
        struct ww_mapping change = to_change(spaces, pid, &mapping, true);
        if (change.binary && WW_VEC_PUSH(&changes, change))
            spaces->binaries.items[change.binary - 1]->users++; /* to outlast the forgetting */
    }
    fclose(maps);
    struct ww_space *process = changes.count ? ww_spaces_process(spaces, pid) : NULL;
    if (process) {
        /* What has been read of the perf map still holds, unless the file is written anew. */
        struct ww_jit_map *jit = process->jit;
        process->jit = NULL;
        ww_spaces_forget(spaces, pid);
        if ((process = ww_spaces_process(spaces, pid)))
            process->jit = jit;
        else
            ww_jit_map_destroy(jit);
    }
    bool loaded = process != NULL;
    for (size_t i = 0; i < changes.count; i++) {
        loaded = loaded && add_mapping(spaces, changes.items[i]);
        spaces->binaries.items[changes.items[i].binary - 1]->users--;
    }
    free(changes.items);
    return loaded;
}
