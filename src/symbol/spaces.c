#include "symbol/spaces.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

struct ww_binary {
    ww_name path;
    struct ww_build_id id;
    bool tried;
    struct ww_symbol_table table;
};

uint32_t ww_spaces_binary(struct ww_spaces *spaces, ww_name path, struct ww_build_id id)
{
    uint64_t key = ww_hash_add(ww_hash_bytes(id.bytes, sizeof id.bytes), path);
    uint64_t index = ww_map_get(&spaces->binary_indices, key);
    if (index)
        return (uint32_t)index;
    struct ww_binary *binary = calloc(1, sizeof *binary);
    if (!binary || !WW_VEC_PUSH(&spaces->binaries, binary)) {
        free(binary);
        return 0;
    }
    *binary = (struct ww_binary){.path = path, .id = id};
    ww_map_put(&spaces->binary_indices, key, spaces->binaries.count);
    return (uint32_t)spaces->binaries.count;
}

bool ww_spaces_list_id(struct ww_spaces *spaces, ww_name path, struct ww_build_id id)
{
    return WW_VEC_PUSH(&spaces->listed_ids, id) &&
           ww_map_put(&spaces->listed_indices, path, spaces->listed_ids.count);
}

bool ww_spaces_add(struct ww_spaces *spaces, struct ww_mapping change)
{
    change.order = spaces->changes.count;
    return WW_VEC_PUSH(&spaces->changes, change);
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct ww_mapping *a = left;
    const struct ww_mapping *b = right;
    if (a->pid != b->pid)
        return WW_COMPARE(a->pid, b->pid);
    return a->time != b->time ? WW_COMPARE(a->time, b->time) : WW_COMPARE(a->order, b->order);
}

void ww_spaces_seal(struct ww_spaces *spaces)
{
    WW_VEC_SORT(&spaces->changes, by_process_and_time);
}

void ww_spaces_deinit(struct ww_spaces *spaces)
{
    for (size_t i = 0; i < spaces->binaries.count; i++) {
        ww_symbols_deinit(&spaces->binaries.items[i]->table);
        free(spaces->binaries.items[i]);
    }
    free(spaces->binaries.items);
    free(spaces->changes.items);
    free(spaces->listed_ids.items);
    ww_map_deinit(&spaces->binary_indices);
    ww_map_deinit(&spaces->listed_indices);
    ww_map_deinit(&spaces->frames);
}

/* A view is the index of the process's latest change, plus 1. */
size_t ww_spaces_view(const struct ww_spaces *spaces, int32_t pid, int64_t time)
{
    const struct ww_mapping now = {.time = time, .pid = pid, .order = SIZE_MAX};
    size_t low = WW_VEC_RANK(&spaces->changes, &now, by_process_and_time);
    return low && spaces->changes.items[low - 1].pid == pid ? low : 0;
}

static const struct ww_mapping *find_mapping(const struct ww_spaces *spaces, size_t view,
                                             uint64_t address)
{
    enum { MOST_STEPS = 1 << 14 }; /* far more than a process has; also ends a circle of parents */
    for (size_t steps = 0; view && steps < MOST_STEPS; steps++) {
        const struct ww_mapping *change = &spaces->changes.items[view - 1];
        if (change->kind == WW_MAPS && address - change->start < change->size)
            return change;
        if (change->kind == WW_FORKED)
            view = ww_spaces_view(spaces, change->parent, change->time);
        else
            view =
                change->kind == WW_MAPS && view > 1 && change[-1].pid == change->pid ? view - 1 : 0;
    }
    return NULL;
}

/* Keeps the file's symbols only if it is the recorded build. Says whether it was another. */
static bool try_file(struct ww_binary *binary, const char *path)
{
    bool loaded = ww_symbols_load_binary(&binary->table, path);
    bool differs =
        loaded && binary->id.size && !ww_build_id_equal(&binary->id, &binary->table.build_id);
    if (!loaded || differs)
        ww_symbols_deinit(&binary->table);
    return differs;
}

static void load(struct ww_spaces *spaces, struct ww_binary *binary)
{
    const char *recorded = ww_names_text(spaces->names, binary->path);
    const char *root = spaces->root ? spaces->root : "";
    uint64_t listed = ww_map_get(&spaces->listed_indices, binary->path);
    char path[8192];
    binary->tried = true;
    if (!binary->id.size && listed)
        binary->id = spaces->listed_ids.items[listed - 1];
    if (recorded[0] != '/' || recorded[1] == '/') /* [vdso], //anon */
        return;
    snprintf(path, sizeof path, "%s%s", root, recorded);
    bool differs = try_file(binary, path);
    snprintf(path, sizeof path, "%s%s", root, strrchr(recorded, '/'));
    if (!binary->table.segments.count && spaces->root)
        differs |= try_file(binary, path);
    struct ww_build_id_text hex = ww_build_id_hex(&binary->id);
    if (!binary->table.segments.count && binary->id.size && getenv("HOME")) { /* perf's copy */
        snprintf(path, sizeof path, "%s/.debug/.build-id/%.2s/%s/elf", getenv("HOME"), hex.text,
                 hex.text + 2);
        try_file(binary, path);
    }
    if (differs && !binary->table.segments.count)
        ww_warn(spaces->warnings,
                "%s is not the build that was recorded (build id %s), so its frames stay "
                "addresses; give the right one with --symfs",
                recorded, hex.text);
}

ww_name ww_spaces_frame(struct ww_spaces *spaces, size_t view, uint64_t address, bool is_return)
{
    const struct ww_mapping *mapping = find_mapping(spaces, view, address);
    struct ww_binary *binary = mapping ? spaces->binaries.items[mapping->binary - 1] : NULL;
    if (!binary || !binary->path)
        return 0;
    uint64_t offset = address - mapping->start + mapping->offset;
    uint64_t key = ww_hash_add(mapping->binary * 2ULL + is_return, offset);
    ww_name frame = (ww_name)ww_map_get(&spaces->frames, key);
    if (frame)
        return frame;
    if (!binary->tried)
        load(spaces, binary);
    const struct ww_symbol *symbol = ww_symbol_at_offset(&binary->table, offset - is_return);
    const char *path = ww_names_text(spaces->names, binary->path);
    char *plain = symbol ? cplus_demangle(symbol->name, DMGL_AUTO) : NULL;
    char text[512];
    if (symbol)
        snprintf(text, sizeof text, "%s", plain ? plain : symbol->name);
    else
        snprintf(text, sizeof text, "%.400s+0x%" PRIx64,
                 strrchr(path, '/') ? strrchr(path, '/') + 1 : path, offset);
    free(plain);
    if ((frame = ww_names_add(spaces->names, text, strcspn(text, "\n"))))
        ww_map_put(&spaces->frames, key, frame);
    return frame;
}
