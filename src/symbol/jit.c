#include "symbol/jit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUCKET_BITS = 14,
    LARGEST_CODE = 16 << 20,
    MOST_ENTRIES = 2 << 20, /* with MOST_BYTES, bounds the memory for one map */
    MOST_BYTES = 256 << 20,
    LONGEST_LINE = 1024,
    TAIL_BYTES = 64,
};

struct ww_jit_map {
    int folder;
    char file[32];
    struct stat seen; /* when it was last read */
    off_t position;   /* after the last whole line */
    uint64_t tail;    /* a hash of the bytes before that, to notice a file written anew */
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

struct ww_jit_map *ww_jit_map_create(int folder, int32_t pid)
{
    struct ww_jit_map *map = calloc(1, sizeof *map);
    if (map) {
        map->folder = folder;
        snprintf(map->file, sizeof map->file, "perf-%d.map", pid);
    } else if (folder >= 0) {
        close(folder);
    }
    return map;
}

struct ww_jit_map *ww_jit_map_under(const char *root, int32_t pid)
{
    char folder[4096];
    snprintf(folder, sizeof folder, "%s/tmp", root ? root : "");
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && root)
        fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return ww_jit_map_create(fd, pid);
}

static void clear(struct ww_jit_map *map)
{
    map->position = 0;
    map->entries.count = 0;
    ww_map_deinit(&map->newest);
    ww_arena_deinit(&map->names);
}

void ww_jit_map_destroy(struct ww_jit_map *map)
{
    if (!map)
        return;
    if (map->folder >= 0)
        close(map->folder);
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
    const char *name = ww_arena_text(&map->names, rest + 1, strcspn(rest + 1, "\r\n"));
    for (uint64_t bucket = start >> BUCKET_BITS;
         name && bucket <= (start + size - 1) >> BUCKET_BITS && map->entries.count < MOST_ENTRIES;
         bucket++) {
        struct entry entry = {start, (uint32_t)size, (uint32_t)ww_map_get(&map->newest, bucket),
                              name};
        if (WW_VEC_PUSH(&map->entries, entry))
            ww_map_put(&map->newest, bucket, map->entries.count);
    }
}

static uint64_t hash_tail(int fd, off_t end)
{
    char bytes[TAIL_BYTES];
    off_t size = WW_MIN(end, TAIL_BYTES);
    ssize_t got = pread(fd, bytes, (size_t)size, end - size);
    return ww_hash_bytes(bytes, (size_t)WW_MAX(got, 0));
}

static void read_new_lines(struct ww_jit_map *map, FILE *file)
{
    char line[LONGEST_LINE];
    size_t length = 0;
    if (map->tail != hash_tail(fileno(file), map->position))
        clear(map);
    fseeko(file, map->position, SEEK_SET);
    off_t at = map->position;
    for (int byte; at++ < MOST_BYTES && (byte = getc_unlocked(file)) != EOF;) {
        if (length + 1 < sizeof line)
            line[length++] = (char)byte;
        if (byte != '\n')
            continue;
        line[length] = 0;
        add_line(map, line);
        map->position = at;
        length = 0;
    }
    map->tail = hash_tail(fileno(file), map->position);
}

/* Anyone may write to the folder, so links, pipes and devices are left alone. */
static void refresh(struct ww_jit_map *map)
{
    struct stat now;
    if (map->folder < 0 || fstatat(map->folder, map->file, &now, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(now.st_mode) ||
        (now.st_ino == map->seen.st_ino && now.st_size == map->seen.st_size &&
         now.st_mtime == map->seen.st_mtime))
        return;
    int fd = openat(map->folder, map->file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (file) {
        map->seen = now;
        read_new_lines(map, file);
        fclose(file);
    } else if (fd >= 0) {
        close(fd);
    }
}

struct ww_frame ww_jit_frame(struct ww_jit_map *map, struct ww_names *names, uint64_t address)
{
    if (!map)
        return (struct ww_frame){0};
    refresh(map);
    for (uint64_t at = ww_map_get(&map->newest, address >> BUCKET_BITS); at;) {
        const struct entry *entry = &map->entries.items[at - 1];
        if (address - entry->start < entry->size)
            return ww_jit_tidy(names, entry->name);
        at = entry->older;
    }
    return (struct ww_frame){0};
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
