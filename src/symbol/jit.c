#include "symbol/jit.h"

#include <time.h>

enum {
    BUCKET_BITS = 14,
    LARGEST_CODE = 16 << 20,
    MOST_ENTRIES = 2 << 20, /* with MOST_BYTES, bounds the memory for one map */
    MOST_BYTES = 256 << 20,
    LONGEST_LINE = 1024,
    TAIL_BYTES = 64,
    LOOK_EVERY_MS = 20, /* where each look is a call to the helper */
};

struct ww_jit_map {
    struct ww_guarded_file folder;
    char file[32];
    struct ww_file_facts seen; /* when it was last read */
    int64_t looked_at_ms;
    bool lacks_name;
    size_t bytes, most_bytes; /* the latter is 0 without a limit */
    uint64_t *drops;
    uint64_t position; /* after the last whole line */
    uint64_t tail;     /* a hash of the bytes before that, to notice a file written anew */
    /* Each line has an entry in every bucket of addresses that it touches. */
    WW_VEC(struct entry {
        uint64_t start;
        uint32_t size, older; /* the next in the bucket, plus 1 */
        const char *name;
    })
    entries;
    struct ww_map newest; /* by bucket: an index plus 1 */
    struct ww_arena names;
};

struct ww_jit_map *ww_jit_map_create(struct ww_guarded_file folder, int32_t pid)
{
    struct ww_jit_map *map = calloc(1, sizeof *map);
    if (map) {
        map->folder = folder;
        snprintf(map->file, sizeof map->file, "perf-%d.map", pid);
    } else {
        ww_guarded_close(&folder);
    }
    return map;
}

struct ww_jit_map *ww_jit_map_under(struct ww_guard *guard, const char *root, int32_t pid)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tmp", root ? root : "");
    struct ww_guarded_file folder = ww_guarded_open_folder(guard, 0, path);
    if (!folder.is_open && root)
        folder = ww_guarded_open_folder(guard, 0, root);
    return ww_jit_map_create(folder, pid);
}

void ww_jit_map_limit(struct ww_jit_map *map, size_t most_bytes, uint64_t *drops)
{
    map->most_bytes = most_bytes;
    map->drops = drops;
}

bool ww_jit_map_is_open(const struct ww_jit_map *map)
{
    return map && map->folder.is_open;
}

static void clear(struct ww_jit_map *map)
{
    map->bytes = 0;
    map->entries.count = 0;
    ww_map_deinit(&map->newest);
    ww_arena_deinit(&map->names);
}

void ww_jit_map_destroy(struct ww_jit_map *map)
{
    if (!map)
        return;
    ww_guarded_close(&map->folder);
    clear(map);
    free(map->entries.items);
    free(map);
}

static void add_line(struct ww_jit_map *map, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t size = strtoull(rest, &rest, 16);
    if (!size || size > LARGEST_CODE || *rest != ' ')
        return;
    if (map->most_bytes && map->bytes > map->most_bytes) {
        clear(map);
        ++*map->drops;
    }
    map->bytes += strlen(rest);
    const char *name = ww_arena_text(&map->names, rest + 1, strcspn(rest + 1, "\r\n"));
    for (uint64_t bucket = start >> BUCKET_BITS;
         name && bucket <= (start + size - 1) >> BUCKET_BITS && map->entries.count < MOST_ENTRIES;
         bucket++) {
        struct entry entry = {start, (uint32_t)size, (uint32_t)ww_map_get(&map->newest, bucket),
                              name};
        map->bytes += sizeof entry;
        if (WW_VEC_PUSH(&map->entries, entry))
            ww_map_put(&map->newest, bucket, map->entries.count);
    }
}

static uint64_t hash_tail(struct ww_guarded_file *file, uint64_t end)
{
    char bytes[TAIL_BYTES];
    size_t size = WW_MIN(end, TAIL_BYTES);
    return ww_hash_bytes(bytes, ww_guarded_read(file, end - size, bytes, size) ? size : 0);
}

static bool read_new_lines(struct ww_jit_map *map, struct ww_guarded_file *file)
{
    char bytes[32 << 10];
    char line[LONGEST_LINE];
    size_t length = 0;
    uint64_t end = WW_MIN(file->facts.size, MOST_BYTES);
    if (map->tail != hash_tail(file, map->position)) {
        clear(map);
        map->position = 0;
    }
    uint64_t at = map->position;
    for (size_t size;
         at < end && ww_guarded_read(file, at, bytes, size = WW_MIN(end - at, sizeof bytes));
         at += size)
        for (size_t i = 0; i < size; i++) {
            if (length + 1 < sizeof line)
                line[length++] = bytes[i];
            if (bytes[i] != '\n')
                continue;
            line[length] = 0;
            add_line(map, line);
            map->position = at + i + 1;
            length = 0;
        }
    map->tail = hash_tail(file, map->position);
    return at >= end;
}

/* Anyone may write to the folder, so links, pipes and devices are left alone. */
static void refresh(struct ww_jit_map *map)
{
    struct ww_file_facts now;
    if (!ww_guarded_stat_in(&map->folder, map->file, &now) ||
        memcmp(&now, &map->seen, sizeof now) == 0)
        return;
    struct ww_guarded_file file = ww_guarded_open_in(&map->folder, map->file);
    if (file.is_open && read_new_lines(map, &file))
        map->seen = now;
    ww_guarded_close(&file);
}

void ww_jit_map_finish(struct ww_jit_map *map)
{
    if (map->lacks_name)
        refresh(map);
    ww_guarded_close(&map->folder);
}

static bool is_time_to_look(struct ww_jit_map *map)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (now_ms < map->looked_at_ms + LOOK_EVERY_MS)
        return false;
    map->looked_at_ms = now_ms;
    return true;
}

static const char *find_name(const struct ww_jit_map *map, uint64_t address)
{
    for (uint64_t at = ww_map_get(&map->newest, address >> BUCKET_BITS); at;) {
        const struct entry *entry = &map->entries.items[at - 1];
        if (address - entry->start < entry->size)
            return entry->name;
        at = entry->older;
    }
    return NULL;
}

struct ww_frame ww_jit_frame(struct ww_jit_map *map, struct ww_names *names, uint64_t address)
{
    if (!map)
        return (struct ww_frame){0};
    if (map->folder.is_local || is_time_to_look(map))
        refresh(map);
    const char *name = find_name(map, address);
    map->lacks_name |= !name;
    return name ? ww_jit_tidy(names, name) : (struct ww_frame){0};
}

/* Takes ":12" off the end of the text, and returns 12; or 0. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = 0;
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* "JS:*rebuildCache /srv/app.js:12:3". The mark after the colon is the compiler's tier. */
static bool tidy_v8(struct ww_names *names, char *text, struct ww_frame *frame)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    size_t kind = 0;
    while (kind < WW_LENGTH(kinds) && strncmp(text, kinds[kind], strlen(kinds[kind])) != 0)
        kind++;
    if (kind == WW_LENGTH(kinds))
        return false;
    text += strlen(kinds[kind]);
    text += strspn(text, "*~^+'");
    bool is_accessor = strncmp(text, "get ", 4) == 0 || strncmp(text, "set ", 4) == 0;
    char *space = is_accessor ? strchr(text + 4, ' ') : NULL;
    if (space || (space = strchr(text, ' '))) {
        *space = 0;
        uint32_t last = cut_number(space + 1);
        uint32_t before = cut_number(space + 1);
        frame->line = before ? before : last;
        frame->file = ww_names_add_string(names, space + 1);
    }
    frame->function = ww_names_add_string(names, *text ? text : "(anonymous)");
    return true;
}

/* "py::Cache.rebuild:/srv/app.py" */
static bool tidy_python(struct ww_names *names, char *text, struct ww_frame *frame)
{
    if (strncmp(text, "py::", 4) != 0)
        return false;
    char *colon = strchr(text + 4, ':');
    frame->function = ww_names_add(names, text + 4, strcspn(text + 4, ":"));
    frame->file = colon ? ww_names_add_string(names, colon + 1) : 0;
    return true;
}

/* The JVM's "long shop.Cart.total(int)" and .NET's "instance void [Shop] Shop.Cart::Total(int32)
 * [Optimized]": the method is the last word before the parameters. */
static bool tidy_method(struct ww_names *names, char *text, struct ww_frame *frame)
{
    char *end = strchr(text, '(');
    if (!end || end == text || end[-1] == ' ')
        return false;
    char *start = end;
    for (int depth = 0; start > text && (depth > 0 || start[-1] != ' '); start--)
        depth += (start[-1] == ']') - (start[-1] == '[');
    if (start == text || !memchr(start, strstr(start, "::") ? ':' : '.', (size_t)(end - start)))
        return false;
    frame->function = ww_names_add(names, start, (size_t)(end - start));
    return true;
}

struct ww_frame ww_jit_tidy(struct ww_names *names, const char *name)
{
    char text[LONGEST_LINE];
    struct ww_frame frame = {.flags = WW_FRAME_JIT};
    snprintf(text, sizeof text, "%s", name);
    if (!tidy_v8(names, text, &frame) && !tidy_python(names, text, &frame) &&
        !tidy_method(names, text, &frame))
        frame.function = ww_names_add_string(names, text);
    return frame;
}
