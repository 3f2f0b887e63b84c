#include "read/catalog/catalog.h"

#include "base/file.h"
#include "input/folder.h"
#include "input/pasted.h"
#include "input/unpack.h"
#include "input/utf16.h"
#include "read/catalog/parts.h"
#include "read/ctf/magic.h"

enum {
    MOST_ARCHIVES_NESTED = 3,
    /* An LTTng session has its traces as deep as SESSION/archives/CHUNK/kernel. Further down, the
     * folder was probably named by mistake. */
    MOST_FOLDERS_NESTED = 4,
    MOST_PATHS_SEARCHED = 20000,
};

/* A file, or a member of an archive, that is yet to be looked at. */
struct item {
    const char *name;
    struct ww_input input; /* borrowed */
    unsigned depth;        /* how many archives are around it */
    uint64_t offset;       /* in the scratch file of its archive */
};

struct search {
    struct ww_catalog *catalog;
    const struct ww_reader *forced;
    struct ww_warnings *warnings;
    WW_VEC(struct item) items;
    uint64_t outer_size, unpacked;
    struct ww_input outermost; /* without its compression */
    struct ww_error *refusal;  /* of the first member that is known to be something else */
};

static struct ww_error *too_many(void)
{
    return ww_error_new(WW_ERROR_LIMIT, "more than the limit of %d traces or members; split it",
                        WW_MAX_TRACES);
}

/* Hands an input over to the catalog, and leaves a borrowed one in its place. */
static struct ww_error *keep(struct search *search, struct ww_input *input)
{
    if (!WW_VEC_PUSH(&search->catalog->inputs, *input)) {
        ww_input_close(input);
        return ww_error_no_memory();
    }
    input->borrowed = true;
    return NULL;
}

static struct ww_error *add_item(struct search *search, struct item item)
{
    if (search->items.count == WW_MAX_TRACES)
        return too_many();
    return item.name && WW_VEC_PUSH(&search->items, item) ? NULL : ww_error_no_memory();
}

/* ---- Archives ---- */

struct unpacking {
    struct search *search;
    const struct item *archive;
};

static struct ww_error *choose_member(struct ww_extraction *extraction, const char *name,
                                      const uint8_t *head, size_t size, bool *wanted)
{
    const struct unpacking *unpacking = extraction->context;
    struct search *search = unpacking->search;
    *wanted = ww_is_compressed(head, size) || ww_is_archive(head, size) ||
              ww_is_utf16(head, size) || ww_is_ctf_stream(head, size) || ww_reader_for(head, size);
    if (!search->refusal && !(search->refusal = ww_refuse_bundle(name)) && !*wanted)
        search->refusal = ww_error_within(name, ww_refuse_foreign(head, size));
    if (!*wanted)
        return NULL;
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    return add_item(
        search,
        (struct item){ww_path_join(&search->catalog->arena, unpacking->archive->name, name),
                      .depth = unpacking->archive->depth + 1, .offset = extraction->written});
}

static size_t folder_length(const char *path)
{
    return strrchr(path, '/') ? (size_t)(strrchr(path, '/') - path) : 0;
}

/* Gives CTF's metadata the stream files that lie beside it. */
static struct ww_error *gather_streams(struct search *search, struct item *metadata, size_t first)
{
    size_t length = folder_length(metadata->name);
    WW_VEC(struct ww_input) streams = {0};
    bool ok = true;
    for (size_t i = first; i < search->items.count; i++) {
        const struct item *item = &search->items.items[i];
        if (folder_length(item->name) == length &&
            strncmp(item->name, metadata->name, length) == 0 &&
            ww_is_ctf_stream(item->input.data, item->input.size))
            ok &= WW_VEC_PUSH(&streams, item->input);
    }
    size_t size = streams.count * sizeof *streams.items;
    void *copy = ww_arena_alloc(&search->catalog->arena, size + 1);
    if (copy && size)
        memcpy(copy, streams.items, size);
    free(streams.items);
    metadata->input.streams = copy;
    metadata->input.stream_count = streams.count;
    metadata->name = ww_arena_text(&search->catalog->arena, metadata->name, length);
    return ok && copy && metadata->name ? NULL : ww_error_no_memory();
}

static struct ww_error *add_members(struct search *search, const struct item *archive)
{
    size_t first = search->items.count;
    struct ww_input members;
    struct ww_extraction extraction = {.outer_size = search->outer_size,
                                       .warnings = search->warnings,
                                       .choose = choose_member,
                                       .context = &(struct unpacking){search, archive}};
    WW_TRY(ww_scratch_open(&extraction.fd));
    struct ww_error *error = ww_extract(&archive->input, &extraction);
    if (!error)
        error = ww_input_map(&members, extraction.fd);
    ww_scratch_close(extraction.fd);
    ww_input_release(&archive->input);
    WW_TRY(error ? error : keep(search, &members));
    search->unpacked += members.size;
    struct item *items = search->items.items;
    for (size_t i = first; i < search->items.count; i++)
        items[i].input = ww_input_slice(&members, (size_t)items[i].offset,
                                        i + 1 < search->items.count ? (size_t)items[i + 1].offset
                                                                    : members.size);
    for (size_t i = first; i < search->items.count; i++)
        if (ww_is_ctf_metadata(items[i].input.data, items[i].input.size))
            WW_TRY(gather_streams(search, &items[i], first));
    return NULL;
}

/* ---- Files ---- */

static const struct ww_reader *reader_of(const struct search *search, const struct ww_input *input)
{
    return search->forced ? search->forced : ww_reader_for(input->data, input->size);
}

/* `number` is 0 for a trace that is all of its file. */
static struct ww_error *add_entry(struct search *search, struct ww_catalog_entry entry,
                                  size_t number)
{
    char suffix[24];
    snprintf(suffix, sizeof suffix, "%zu", number);
    if (search->catalog->entries.count == WW_MAX_TRACES)
        return too_many();
    if (number)
        entry.name = ww_path_join(&search->catalog->arena, entry.name, suffix);
    return entry.name && WW_VEC_PUSH(&search->catalog->entries, entry) ? NULL
                                                                       : ww_error_no_memory();
}

static struct ww_error *add_traces(struct search *search, const struct item *item)
{
    struct ww_input rest = item->input;
    const struct ww_reader *reader = reader_of(search, &rest);
    bool made_plain = false;
    for (size_t number = 1; reader && rest.size;) {
        bool pasted = false;
        size_t size = ww_first_trace_size(&rest, reader, &pasted);
        if (pasted && !made_plain) {
            struct ww_input text = rest;
            WW_TRY(ww_input_plain(&text, &rest));
            WW_TRY(keep(search, &rest));
            made_plain = true;
            continue;
        }
        WW_TRY(add_entry(
            search, (struct ww_catalog_entry){item->name, ww_input_slice(&rest, 0, size), reader},
            number == 1 && size == rest.size ? 0 : number));
        rest = ww_input_slice(&rest, size, rest.size);
        number++;
    }
    return ww_input_outcome(&item->input, NULL);
}

static struct ww_error *look_at(struct search *search, struct item item)
{
    struct ww_error *error = ww_input_unwrap(&item.input, NULL, false, search->warnings);
    if (!item.input.borrowed) {
        search->unpacked += item.depth ? item.input.size : 0;
        ww_error_keep(&error, keep(search, &item.input));
    }
    WW_TRY(error);
    if (!item.depth)
        search->outermost = item.input;
    if (ww_is_archive(item.input.data, item.input.size))
        return item.depth < MOST_ARCHIVES_NESTED ? add_members(search, &item) : NULL;
    if (ww_is_ctf_stream(item.input.data, item.input.size) && item.depth)
        return NULL;
    WW_TRY(search->forced ? NULL : ww_refuse_foreign(item.input.data, item.input.size));
    return add_traces(search, &item);
}

static struct ww_error *look_at_all(struct search *search)
{
    for (size_t i = 0; i < search->items.count; i++) {
        struct item item = search->items.items[i];
        struct ww_error *error = look_at(search, item);
        /* A member that cannot be unpacked need not be a trace, and does not spoil the others. */
        if (item.depth && ww_error_code(error) == WW_ERROR_INPUT) {
            ww_warn(search->warnings, "%s was skipped: %s", item.name, ww_error_message(error));
            ww_error_destroy(ww_error_take(&error));
        }
        WW_TRY(error);
        WW_TRY(ww_check_expansion(search->outer_size, search->unpacked));
    }
    if (search->catalog->entries.count)
        return NULL;
    struct ww_error *error = ww_refuse_unknown(&search->outermost);
    if (!search->refusal || ww_error_better_report(error))
        return error;
    ww_error_destroy(error);
    return ww_error_take(&search->refusal);
}

/* `folder` is NULL unless the file is the main one of a folder. */
static struct ww_error *add_file(struct search *search, const char *path, const char *folder,
                                 const char *name)
{
    struct ww_input input;
    if (!path)
        return ww_error_no_memory();
    WW_TRY(ww_input_open(&input, path, NULL, NULL));
    input.folder = folder ? strdup(folder) : NULL;
    WW_TRY(keep(search, &input));
    search->outer_size += input.size;
    return folder && !input.folder ? ww_error_no_memory()
                                   : add_item(search, (struct item){.name = name, .input = input});
}

/* ---- Folders ---- */

static bool is_ctf_folder(const char *folder)
{
    char path[4096];
    struct ww_input input;
    snprintf(path, sizeof path, "%s/metadata", folder);
    if (ww_path_kind(path) != WW_PATH_FILE)
        return false;
    struct ww_error *error = ww_input_open(&input, path, NULL, NULL);
    bool found = !error && ww_is_ctf_metadata(input.data, input.size);
    ww_input_close(&input);
    ww_error_destroy(error);
    return found;
}

bool ww_folder_is_trace(const char *folder)
{
    return (ww_folder_has(folder, "data") && ww_folder_has(folder, "data.0")) ||
           is_ctf_folder(folder);
}

static size_t count_slashes(const char *path)
{
    size_t count = 0;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

/* Finds CTF traces at any depth, and the .etl files that Windows' tools leave side by side. */
static struct ww_error *search_folder(struct search *search, const char *root,
                                      struct ww_paths *stack)
{
    struct ww_arena *arena = &search->catalog->arena;
    WW_TRY(ww_folder_push_entries(root, arena, stack));
    for (size_t searched = 0; stack->count && searched < MOST_PATHS_SEARCHED; searched++) {
        const char *path = stack->items[--stack->count];
        const char *name = path + strlen(root) + (path[strlen(root)] == '/');
        const char *ending = strrchr(name, '.');
        if (ww_path_kind(path) != WW_PATH_FOLDER) {
            if (ending && strcmp(ending, ".etl") == 0 && !count_slashes(name))
                WW_TRY(add_file(search, path, NULL, name));
        } else if (is_ctf_folder(path)) {
            WW_TRY(add_file(search, ww_path_join(arena, path, "metadata"), path, name));
        } else if (count_slashes(name) + 1 < MOST_FOLDERS_NESTED) {
            ww_error_destroy(ww_folder_push_entries(path, arena, stack));
        }
    }
    return NULL;
}

static struct ww_error *add_folder(struct search *search, const char *path)
{
    const char *main_file = is_ctf_folder(path) ? "metadata" : "data";
    if (ww_folder_has(path, main_file))
        return add_file(search, ww_path_join(&search->catalog->arena, path, main_file), path, "");
    struct ww_paths stack = {0};
    struct ww_error *error = search_folder(search, path, &stack);
    free(stack.items);
    if (error || search->items.count)
        return error;
    const char *inside = ww_path_join(&search->catalog->arena, path, "");
    WW_TRY(inside ? ww_refuse_bundle(inside) : ww_error_no_memory());
    return ww_error_new(WW_ERROR_INPUT,
                        "this is a folder, and not one from perf record --threads "
                        "or LTTng; name a trace file, or run `whywait batch` on it");
}

static struct ww_error *find_forced(struct search *search, const char *format)
{
    char known[512];
    for (size_t i = 0; (search->forced = ww_reader_at(i)); i++)
        if (strcmp(format, search->forced->name) == 0)
            return NULL;
    ww_list_readers(known, sizeof known);
    return ww_error_new(WW_ERROR_USAGE, "no input format is called '%s'; there are %s", format,
                        known);
}

struct ww_error *ww_catalog_open(struct ww_catalog *catalog, const char *path, const char *format,
                                 struct ww_warnings *warnings)
{
    struct search search = {.catalog = catalog, .warnings = warnings};
    WW_TRY(format ? find_forced(&search, format) : NULL);
    struct ww_error *error = ww_path_kind(path) == WW_PATH_FOLDER
                                 ? add_folder(&search, path)
                                 : add_file(&search, path, NULL, "");
    if (!error)
        error = look_at_all(&search);
    ww_error_destroy(search.refusal);
    free(search.items.items);
    return error;
}

void ww_catalog_deinit(struct ww_catalog *catalog)
{
    for (size_t i = 0; i < catalog->inputs.count; i++)
        ww_input_close(&catalog->inputs.items[i]);
    free(catalog->inputs.items);
    free(catalog->entries.items);
    ww_arena_deinit(&catalog->arena);
    *catalog = (struct ww_catalog){0};
}

size_t ww_catalog_path_length(const char *path)
{
    char file[4096];
    if (!strchr(path, '#') || ww_path_kind(path) != WW_PATH_MISSING)
        return strlen(path);
    for (const char *mark = path; (mark = strchr(mark, '#')); mark++) {
        snprintf(file, sizeof file, "%.*s", (int)(mark - path), path);
        if (strcmp(file, "-") == 0 || ww_path_kind(file) != WW_PATH_MISSING)
            return (size_t)(mark - path);
    }
    return strlen(path);
}
