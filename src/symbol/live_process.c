#include "symbol/live_process.h"

#include <sys/stat.h>

#define DELETED " (deleted)"

enum { LET_GO_EVERY_NS = 1000000000, MOST_PERF_MAP_BYTES = 8 << 20 };

static uint32_t find_binary(struct ww_spaces *spaces, int32_t pid,
                            const struct ww_live_mapping *mapping, int64_t time)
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
    struct ww_live_mapping named = *mapping;
    named.path = path ? ww_names_text(spaces->names, path) : text;
    spaces->is_live = true;
    if (known &&
        (!is_file || (known->live && ww_live_file_matches(known->live, pid, time, &named))))
        return id;
    struct ww_live_file *live =
        is_file ? ww_live_file_of_mapping(&spaces->guard, pid, time, &named) : NULL;
    if (known && !known->live && !live)
        return id;
    struct ww_binary *binary = ww_binary_create(spaces->names, path, (struct ww_build_id){0});
    if (!binary) {
        ww_live_file_destroy(live);
        return 0;
    }
    binary->live = live;
    binary->searched = !live;
    binary->is_anonymous &= !live; /* a program may run from a memfd */
    if (is_our_vdso)
        binary->file = ww_elf_own_vdso();
    if (time != WW_MAPPED_NOW)
        ww_binary_preload(binary);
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

static void open_perf_map(struct ww_spaces *spaces, struct ww_space *process)
{
    char path[64];
    struct stat mounts = {0};
    snprintf(path, sizeof path, "/proc/%d/ns/mnt", process->pid);
    if (stat(path, &mounts) != 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/root/tmp", process->pid);
    struct ww_guarded_file folder = ww_guarded_open_folder(&spaces->guard, mounts.st_ino, path);
    if (!folder.is_open)
        return;
    ww_jit_map_destroy(process->jit);
    process->jit = ww_jit_map_create(folder, innermost_pid(process->pid));
    if (process->jit && spaces->saves_memory)
        ww_jit_map_limit(process->jit, MOST_PERF_MAP_BYTES, &spaces->cut_perf_maps);
}

static bool add_mapping(struct ww_spaces *spaces, struct ww_mapping change)
{
    if (!change.binary || !ww_spaces_add(spaces, change))
        return false;
    struct ww_space *process = ww_spaces_process(spaces, change.pid);
    if (!ww_jit_map_is_open(process->jit) &&
        spaces->binaries.items[change.binary - 1]->is_anonymous)
        open_perf_map(spaces, process);
    return true;
}

static struct ww_mapping to_change(struct ww_spaces *spaces, int32_t pid,
                                   const struct ww_live_mapping *mapping, int64_t time)
{
    return (struct ww_mapping){.pid = pid,
                               .kind = WW_MAPS,
                               .binary = find_binary(spaces, pid, mapping, time),
                               .start = mapping->start,
                               .size = mapping->size,
                               .offset = mapping->offset};
}

bool ww_spaces_add_live(struct ww_spaces *spaces, int32_t pid, int64_t time,
                        const struct ww_live_mapping *mapping)
{
    struct ww_mapping change = to_change(spaces, pid, mapping, time);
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
        struct ww_mapping change = to_change(spaces, pid, &mapping, WW_MAPPED_NOW);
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

/* A process may outlive its first thread, and the record of its exit may have been lost. */
static bool has_ended(const struct ww_space *process)
{
    enum { LINKS_OF_ONE_THREAD = 3 };
    char path[64];
    struct stat threads;
    snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    return stat(path, &threads) != 0 ||
           (process->exited_at && threads.st_nlink <= LINKS_OF_ONE_THREAD);
}

/* The kernel reports neither dlclose nor munmap, so this asks /proc what is still mapped. */
void ww_spaces_let_go(struct ww_spaces *spaces, int64_t now)
{
    if (now - spaces->let_go_at < LET_GO_EVERY_NS)
        return;
    spaces->let_go_at = now;
    for (size_t i = 0; i < spaces->binaries.count; i++) {
        struct ww_binary *binary = spaces->binaries.items[i];
        if (!binary || !binary->live)
            continue;
        /* A mount that hung may be back. */
        if (binary->live->failed || (binary->debug_file.live && binary->debug_file.live->failed)) {
            ww_binary_unload(binary);
            ww_binary_forget_frames(binary);
            binary->live->failed = false;
        }
        ww_live_file_let_go(binary->live);
        ww_live_file_let_go(binary->debug_file.live);
    }
    for (size_t i = 0; i < spaces->processes.count; i++) {
        struct ww_space *process = &spaces->processes.items[i];
        bool had_ended = process->seemed_ended; /* by now its last stacks have come */
        process->seemed_ended = ww_jit_map_is_open(process->jit) && has_ended(process);
        if (had_ended && process->seemed_ended)
            ww_jit_map_finish(process->jit);
    }
}
