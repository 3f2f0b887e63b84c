#include "trace/several.h"

struct ww_error *ww_trace_create_from(const char *title, const struct ww_catalog_entry *entry,
                                      const struct ww_trace_options *options,
                                      struct ww_trace **trace)
{
    WW_TRY(ww_trace_create_with(title, entry->reader, NULL, options, trace));
    (*trace)->input = entry->input;
    return NULL;
}

static bool has_seen_a_switch(void *context)
{
    return (*(struct ww_trace **)context)->facts.has_switches;
}

/* Reads as far as the first switch. */
static struct ww_error *look_for_switches(const struct ww_catalog_entry *entry,
                                          const struct ww_trace_options *options, bool *found)
{
    struct ww_trace *trace;
    struct ww_warnings ignored = {0};
    struct ww_trace_options trial = {.read = options->read,
                                     .allow_no_switches = true,
                                     .warnings = &ignored,
                                     .cancelled = has_seen_a_switch,
                                     .context = &trace};
    trial.read.stacks = false;
    WW_TRY(ww_trace_create_from(entry->name, entry, &trial, &trace));
    struct ww_error *error = ww_error_unless_stopped(ww_trace_prescan(trace));
    *found = trace->facts.has_switches;
    ww_trace_destroy(trace);
    ww_warnings_deinit(&ignored);
    ww_input_release(&entry->input);
    return error;
}

static void keep_those_with_switches(struct ww_catalog *catalog,
                                     const struct ww_trace_options *options)
{
    struct ww_catalog_entry *entries = catalog->entries.items;
    struct ww_warnings skipped = {0};
    size_t kept = 0;
    for (size_t i = 0; i < catalog->entries.count; i++) {
        bool found = false;
        struct ww_error *error = look_for_switches(&entries[i], options, &found);
        if (found)
            entries[kept++] = entries[i];
        else if (error)
            ww_warn(&skipped, "%s", ww_error_message(error));
        ww_error_destroy(error);
    }
    /* With none kept, reading the first gives the reason. */
    for (size_t i = 0; kept && i < skipped.messages.count; i++)
        ww_warn(options->warnings, "skipped %s", skipped.messages.items[i]);
    ww_warnings_deinit(&skipped);
    catalog->entries.count = WW_MAX(kept, 1);
}

static void list_names(const struct ww_catalog *catalog, char *text, size_t size)
{
    enum { MOST_LISTED = 8 };
    *text = '\0';
    for (size_t i = 0; i < WW_MIN(catalog->entries.count, MOST_LISTED + 1); i++)
        snprintf(text + strlen(text), size - strlen(text), "%s%.100s", i ? ", " : "",
                 i == MOST_LISTED                  ? "..."
                 : *catalog->entries.items[i].name ? catalog->entries.items[i].name
                                                   : "1");
}

static bool keep_named(struct ww_catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->entries.count; i++)
        if (strcmp(catalog->entries.items[i].name, name) == 0) {
            catalog->entries.items[0] = catalog->entries.items[i];
            catalog->entries.count = 1;
            return true;
        }
    return false;
}

static struct ww_error *keep_numbered(struct ww_catalog *catalog, const char *name)
{
    char names[1024];
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    if (*end || !number || number > catalog->entries.count) {
        list_names(catalog, names, sizeof names);
        return ww_error_new(WW_ERROR_USAGE, "it holds no trace called '%s', only: %s", name, names);
    }
    catalog->entries.items[0] = catalog->entries.items[number - 1];
    catalog->entries.count = 1;
    return NULL;
}

struct ww_error *ww_find_traces(struct ww_catalog *catalog, const char *path,
                                const struct ww_trace_options *options)
{
    size_t length = ww_catalog_path_length(path);
    const char *name = path[length] ? path + length + 1 : NULL;
    const char *file = ww_arena_text(&catalog->arena, path, length);
    WW_TRY(file ? ww_catalog_open(catalog, file, options->read.format, options->warnings)
                : ww_error_no_memory());
    if (name && keep_named(catalog, name))
        return NULL;
    if (catalog->entries.count > 1)
        keep_those_with_switches(catalog, options);
    return name ? keep_numbered(catalog, name) : NULL;
}

void ww_warn_of_several(const struct ww_catalog *catalog, const char *path,
                        struct ww_warnings *warnings)
{
    char names[1024];
    if (catalog->entries.count < 2)
        return;
    list_names(catalog, names, sizeof names);
    ww_warn(warnings,
            "%s holds %zu traces (%s), and only the first was read; name another as '%s#%s', or "
            "run `whywait batch` for all",
            ww_input_title(path), catalog->entries.count, names, path,
            catalog->entries.items[1].name);
}
