#include "symbol/spaces.h"

enum {
    MOST_STEPS = 1 << 14, /* far more mappings than a process has; also ends a circle of parents */
    IDLE_BINARIES = 64,   /* so many stay open for the next process, as a build's compiler must */
    MOST_LOADED_BYTES = 20 << 20, /* of all binaries, where memory is to be saved */
    WEIGH_EVERY_BYTES = 1 << 20,
};

void ww_spaces_deinit(struct ww_spaces *spaces)
{
    for (size_t i = 0; i < spaces->binaries.count; i++)
        ww_binary_destroy(spaces->binaries.items[i]);
    for (size_t i = 0; i < spaces->processes.count; i++) {
        free(spaces->processes.items[i].changes.items);
        ww_jit_map_destroy(spaces->processes.items[i].jit);
    }
    free(spaces->binaries.items);
    free(spaces->processes.items);
    free(spaces->free_binaries.items);
    free(spaces->free_processes.items);
    free(spaces->listed_ids.items);
    ww_map_deinit(&spaces->process_indices);
    ww_map_deinit(&spaces->binary_indices);
    ww_map_deinit(&spaces->listed_indices);
    ww_guard_deinit(&spaces->guard);
}

uint32_t ww_spaces_adopt(struct ww_spaces *spaces, uint64_t key, struct ww_binary *binary)
{
    uint32_t id = spaces->free_binaries.count
                      ? spaces->free_binaries.items[--spaces->free_binaries.count]
                      : (uint32_t)spaces->binaries.count + 1;
    if (!binary || !WW_VEC_REACH(&spaces->binaries, id - 1) ||
        !ww_map_put(&spaces->binary_indices, key, id)) {
        ww_binary_destroy(binary);
        return 0;
    }
    binary->key = key;
    binary->idle_since = spaces->releases;
    spaces->binaries.items[id - 1] = binary;
    return id;
}

uint32_t ww_spaces_binary(struct ww_spaces *spaces, ww_name path, struct ww_build_id id,
                          uint64_t inode)
{
    uint64_t listed = ww_map_get(&spaces->listed_indices, path);
    if (!id.size && listed)
        id = spaces->listed_ids.items[listed - 1];
    uint64_t key = ww_hash_add(id.size ? ww_hash_bytes(id.bytes, sizeof id.bytes) : inode, path);
    uint32_t known = (uint32_t)ww_map_get(&spaces->binary_indices, key);
    if (known)
        return known;
    struct ww_binary *binary = ww_binary_create(spaces->names, path, id);
    if (binary)
        binary->inode = inode;
    return ww_spaces_adopt(spaces, key, binary);
}

bool ww_spaces_list_id(struct ww_spaces *spaces, ww_name path, struct ww_build_id id)
{
    return WW_VEC_PUSH(&spaces->listed_ids, id) &&
           ww_map_put(&spaces->listed_indices, path, spaces->listed_ids.count);
}

struct ww_space *ww_spaces_process(struct ww_spaces *spaces, int32_t pid)
{
    uint32_t id = (uint32_t)ww_map_get(&spaces->process_indices, (uint32_t)pid);
    if (id)
        return &spaces->processes.items[id - 1];
    id = spaces->free_processes.count ? spaces->free_processes.items[--spaces->free_processes.count]
                                      : (uint32_t)spaces->processes.count + 1;
    if (!WW_VEC_REACH(&spaces->processes, id - 1) ||
        !ww_map_put(&spaces->process_indices, (uint32_t)pid, id))
        return NULL;
    spaces->processes.items[id - 1] = (struct ww_space){.pid = pid, .users = 1};
    return &spaces->processes.items[id - 1];
}

bool ww_spaces_add(struct ww_spaces *spaces, struct ww_mapping change)
{
    if (change.kind == WW_FORKED) {
        struct ww_space *parent = ww_spaces_process(spaces, change.parent);
        if (!parent)
            return false;
        parent->users++;
        change.parent_space = (uint32_t)(parent - spaces->processes.items) + 1;
    }
    struct ww_space *process = ww_spaces_process(spaces, change.pid);
    if (!process)
        return false;
    if (change.kind == WW_FORKED && change.time > process->exited_at)
        process->exited_at = 0;
    change.order = process->changes.count;
    if (change.order && process->changes.items[change.order - 1].time > change.time)
        process->is_unsorted = true;
    if (!WW_VEC_PUSH(&process->changes, change))
        return false;
    if (change.kind == WW_MAPS)
        spaces->binaries.items[change.binary - 1]->users++;
    return true;
}

static void close_idle_binaries(struct ww_spaces *spaces)
{
    for (uint32_t id = 1; id <= spaces->binaries.count; id++) {
        struct ww_binary *binary = spaces->binaries.items[id - 1];
        if (!binary || binary->users || spaces->releases - binary->idle_since < IDLE_BINARIES ||
            !WW_VEC_PUSH(&spaces->free_binaries, id))
            continue;
        if (ww_map_get(&spaces->binary_indices, binary->key) == id)
            ww_map_remove(&spaces->binary_indices, binary->key);
        ww_binary_destroy(binary);
        spaces->binaries.items[id - 1] = NULL;
    }
}

void ww_spaces_unload_unused(struct ww_spaces *spaces)
{
    for (size_t i = 0; i < spaces->binaries.count; i++) {
        struct ww_binary *binary = spaces->binaries.items[i];
        if (binary && binary->was_read)
            binary->was_read = false;
        else if (binary)
            ww_binary_unload(binary);
    }
}

static size_t loaded_bytes(const struct ww_spaces *spaces)
{
    size_t bytes = 0;
    for (size_t i = 0; i < spaces->binaries.count; i++)
        bytes += spaces->binaries.items[i] ? ww_binary_loaded_bytes(spaces->binaries.items[i]) : 0;
    return bytes;
}

/* Unloads the binaries at rest, and then as many others as it must. The names that they have
 * given stay. */
static void hold_memory(struct ww_spaces *spaces)
{
    if (!spaces->saves_memory || spaces->guard.bytes_read < spaces->weighed_at + WEIGH_EVERY_BYTES)
        return;
    spaces->weighed_at = spaces->guard.bytes_read;
    if (loaded_bytes(spaces) <= MOST_LOADED_BYTES)
        return;
    ww_spaces_unload_unused(spaces);
    /* The largest stays, since it would be read again for each stack. */
    struct ww_binary *largest = NULL;
    for (size_t i = 0; i < spaces->binaries.count; i++) {
        struct ww_binary *binary = spaces->binaries.items[i];
        if (binary &&
            (!largest || ww_binary_loaded_bytes(binary) > ww_binary_loaded_bytes(largest)))
            largest = binary;
    }
    size_t bytes = loaded_bytes(spaces);
    for (size_t i = 0; i < spaces->binaries.count && bytes > MOST_LOADED_BYTES; i++) {
        struct ww_binary *binary = spaces->binaries.items[i];
        size_t own = binary && binary != largest ? ww_binary_loaded_bytes(binary) : 0;
        if (!own)
            continue;
        ww_binary_unload(binary);
        bytes -= own;
        spaces->evicted_binaries++;
    }
}

/* Lets go of a process, and of the ancestors that only it has kept. */
static void release(struct ww_spaces *spaces, uint32_t id)
{
    WW_VEC(uint32_t) pending = {0};
    for (; id; id = pending.count ? pending.items[--pending.count] : 0) {
        struct ww_space *process = &spaces->processes.items[id - 1];
        if (--process->users)
            continue;
        for (size_t i = 0; i < process->changes.count; i++) {
            const struct ww_mapping *change = &process->changes.items[i];
            if (change->kind == WW_FORKED)
                (void)WW_VEC_PUSH(&pending, change->parent_space);
            else if (change->kind == WW_MAPS &&
                     !--spaces->binaries.items[change->binary - 1]->users)
                spaces->binaries.items[change->binary - 1]->idle_since = ++spaces->releases;
        }
        free(process->changes.items);
        ww_jit_map_destroy(process->jit);
        *process = (struct ww_space){0};
        (void)WW_VEC_PUSH(&spaces->free_processes, id);
    }
    free(pending.items);
}

void ww_spaces_forget(struct ww_spaces *spaces, int32_t pid)
{
    uint64_t rounds = spaces->releases / IDLE_BINARIES;
    release(spaces, (uint32_t)ww_map_get(&spaces->process_indices, (uint32_t)pid));
    ww_map_remove(&spaces->process_indices, (uint32_t)pid);
    if (spaces->releases / IDLE_BINARIES != rounds)
        close_idle_binaries(spaces);
}

static int by_time(const void *left, const void *right)
{
    const struct ww_mapping *a = left;
    const struct ww_mapping *b = right;
    return a->time != b->time ? WW_COMPARE(a->time, b->time) : WW_COMPARE(a->order, b->order);
}

/* A view has the process's id in its upper half, and the number of its changes so far below. */
static ww_view view_of(struct ww_spaces *spaces, uint64_t id, int64_t time)
{
    if (!id)
        return 0;
    struct ww_space *process = &spaces->processes.items[id - 1];
    if (process->is_unsorted)
        WW_VEC_SORT(&process->changes, by_time);
    process->is_unsorted = false;
    const struct ww_mapping now = {.time = time, .order = SIZE_MAX};
    size_t count = WW_VEC_RANK(&process->changes, &now, by_time);
    return count ? id << 32 | count : 0;
}

ww_view ww_spaces_view(struct ww_spaces *spaces, int32_t pid, int64_t time)
{
    hold_memory(spaces);
    return view_of(spaces, ww_map_get(&spaces->process_indices, (uint32_t)pid), time);
}

/* Goes through a view's mappings, newest first. */
struct walk {
    ww_view view;
    size_t steps;
};

static const struct ww_mapping *next_mapping(struct ww_spaces *spaces, struct walk *walk)
{
    while ((uint32_t)walk->view && walk->steps++ < MOST_STEPS) {
        const struct ww_space *process = &spaces->processes.items[(walk->view >> 32) - 1];
        if ((uint32_t)walk->view > process->changes.count)
            break;
        const struct ww_mapping *change = &process->changes.items[(uint32_t)--walk->view];
        if (change->kind == WW_MAPS)
            return change;
        walk->view =
            change->kind == WW_FORKED ? view_of(spaces, change->parent_space, change->time) : 0;
    }
    return NULL;
}

/* A live file that was closed is opened again through the process that needs it. */
static struct ww_binary *binary_of(struct ww_spaces *spaces, ww_view view,
                                   const struct ww_mapping *mapping)
{
    struct ww_binary *binary = spaces->binaries.items[mapping->binary - 1];
    if (binary->live) {
        binary->live->pid = spaces->processes.items[(view >> 32) - 1].pid;
        binary->live->start = mapping->start;
        binary->live->mapped_size = mapping->size;
    }
    return binary;
}

struct ww_binary *ww_spaces_find(struct ww_spaces *spaces, ww_view view, uint64_t address,
                                 uint64_t *offset)
{
    struct walk walk = {view, 0};
    for (const struct ww_mapping *mapping; (mapping = next_mapping(spaces, &walk));) {
        if (address - mapping->start >= mapping->size)
            continue;
        struct ww_binary *binary = binary_of(spaces, view, mapping);
        *offset = address - mapping->start + mapping->offset;
        return binary->path ? binary : NULL;
    }
    return NULL;
}

static struct ww_frame jit_frame(struct ww_spaces *spaces, struct ww_space *process,
                                 uint64_t address)
{
    if (!process->jit)
        process->jit =
            ww_jit_map_under(spaces->is_live ? &spaces->guard : NULL, spaces->root, process->pid);
    return ww_jit_frame(process->jit, spaces->names, address);
}

struct ww_frame ww_spaces_jit_frame(struct ww_spaces *spaces, int32_t pid, uint64_t address,
                                    bool is_return)
{
    struct ww_space *process = ww_spaces_process(spaces, pid);
    return process ? jit_frame(spaces, process, address - is_return) : (struct ww_frame){0};
}

struct ww_frame ww_spaces_frame(struct ww_spaces *spaces, ww_view view, uint64_t address,
                                bool is_return)
{
    uint64_t offset;
    struct ww_binary *binary = ww_spaces_find(spaces, view, address, &offset);
    struct ww_symbol_search search = ww_spaces_search(spaces);
    if (!binary)
        return (struct ww_frame){0};
    if (!binary->is_anonymous)
        return ww_binary_frame(binary, &search, offset, is_return);
    struct ww_frame frame =
        jit_frame(spaces, &spaces->processes.items[(view >> 32) - 1], address - is_return);
    if (!frame.function)
        frame = ww_address_frame(spaces->names, address);
    frame.flags |= WW_FRAME_JIT;
    return frame;
}

/* Only code is listed. A binary's data follows its code, so the nearest code below is asked. */
ww_name ww_spaces_variable(struct ww_spaces *spaces, ww_view view, uint64_t address)
{
    const struct ww_mapping *nearest = NULL;
    struct walk walk = {view, 0};
    for (const struct ww_mapping *mapping; (mapping = next_mapping(spaces, &walk));) {
        const struct ww_binary *binary = spaces->binaries.items[mapping->binary - 1];
        if (mapping->start <= address && (!nearest || mapping->start > nearest->start) &&
            binary->path && !binary->is_anonymous)
            nearest = mapping;
    }
    struct ww_symbol_search search = ww_spaces_search(spaces);
    return nearest ? ww_binary_variable(binary_of(spaces, view, nearest), &search, nearest->offset,
                                        nearest->size, address - nearest->start)
                   : 0;
}

void ww_spaces_note_exit(struct ww_spaces *spaces, int32_t pid, int64_t time)
{
    uint64_t id = ww_map_get(&spaces->process_indices, (uint32_t)pid);
    if (id)
        spaces->processes.items[id - 1].exited_at = time;
}
