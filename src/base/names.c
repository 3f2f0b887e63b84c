#include "base/names.h"

#include "base/limits.h"

void ww_names_deinit(struct ww_names *names)
{
    free(names->texts.items);
    ww_map_deinit(&names->by_hash);
    ww_map_deinit(&names->titles);
    ww_arena_deinit(&names->arena);
    ww_error_destroy(names->error);
}

/* Different texts with one hash take the keys that follow it. Gives 0 with `*key` a free one. */
static ww_name find(const struct ww_names *names, const void *text, size_t length, uint64_t *key)
{
    for (ww_name known; (known = (ww_name)ww_map_get(&names->by_hash, *key)); ++*key) {
        const char *candidate = ww_names_text(names, known);
        if (strncmp(candidate, text, length) == 0 && !candidate[length])
            return known;
    }
    return 0;
}

ww_name ww_names_add(struct ww_names *names, const void *text, size_t size)
{
    size_t length = size ? strnlen(text, size) : 0;
    if (!length)
        return 0;
    if (length > WW_MAX_NAME_BYTES) {
        ww_error_keep(&names->error,
                      ww_error_new(WW_ERROR_LIMIT, "a name of %zu bytes is past the limit of %d",
                                   length, WW_MAX_NAME_BYTES));
        return 0;
    }
    uint64_t key = ww_hash_bytes(text, length);
    size_t word = names->titles.count ? (size_t)ww_map_get(&names->titles, key) : 0;
    if (word && word < length)
        key = ww_hash_bytes(text, length = word);
    ww_name known = find(names, text, length, &key);
    if (known)
        return known;
    const char *copy = ww_arena_text(&names->arena, text, length);
    if (!copy || !WW_VEC_PUSH(&names->texts, copy) ||
        !ww_map_put(&names->by_hash, key, names->texts.count)) {
        ww_error_keep(&names->error, ww_error_no_memory());
        return 0;
    }
    return (ww_name)names->texts.count;
}

void ww_names_hide_title(struct ww_names *names, const void *text, size_t size)
{
    const char *title = text;
    size_t length = names->hides_arguments && size ? strnlen(title, size) : 0;
    const char *space = length > 1 ? memchr(title + 1, ' ', length - 1) : NULL;
    /* Linux names an interrupt's thread after its device. */
    if (!space || (length > 4 && memcmp(title, "irq/", 4) == 0))
        return;
    uint64_t key = ww_hash_bytes(title, length);
    if (ww_map_get(&names->titles, key))
        return;
    size_t word = (size_t)(space - title);
    if (!ww_map_put(&names->titles, key, word))
        ww_error_keep(&names->error, ww_error_no_memory());
    ww_name known = find(names, title, length, &key);
    if (known) /* in place, since others may point to the text */
        memset((char *)names->texts.items[known - 1] + word, 0, length - word);
}

ww_name ww_names_add_command(struct ww_names *names, const void *text, size_t size)
{
    if (!names->hides_arguments)
        return ww_names_add(names, text, size);
    ww_names_hide_title(names, text, size);
    ww_names_hide_title(names, text, WW_MIN(size, WW_COMM_SIZE - 1));
    return 0;
}

void ww_names_cache_comm(struct ww_names *names, const uint8_t *comm, struct ww_comm_entry *entry)
{
    entry->first = ww_load64(comm, ww_host_is_big_endian());
    entry->second = ww_load64(comm + 8, ww_host_is_big_endian());
    entry->name = ww_names_add(names, comm, WW_COMM_SIZE);
}
