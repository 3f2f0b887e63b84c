/* A string pool. Events carry small ids in place of names; equal text has the same id. */
#ifndef WW_BASE_NAMES_H
#define WW_BASE_NAMES_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

#include <string.h>

/* 0 is "no name". Ids are dense from 1. */
typedef uint32_t ww_name;

enum { WW_COMM_SIZE = 16, WW_COMM_CACHE_BITS = 10 };

/* A zeroed one is empty. */
struct ww_names {
    WW_VEC(const char *) texts;
    struct ww_map by_hash;
    struct ww_arena arena;
    /* Set before a trace is read, for an output that may be passed on: see ww_names_add_command. */
    bool hides_arguments;
    struct ww_map titles; /* by hash, the texts of which only the first word is kept */
    /* The first failure. The event stream checks it, so readers need not. */
    struct ww_error *error;
    struct ww_comm_entry {
        uint64_t first, second; /* its halves */
        ww_name name;
        uint32_t unused[3]; /* a size of 32 makes it quicker to find */
    } comms[1 << WW_COMM_CACHE_BITS];
};

void ww_names_deinit(struct ww_names *names);

/* The id of the text up to its first NUL or `size` bytes. Empty text and failure give 0. */
ww_name ww_names_add(struct ww_names *names, const void *text, size_t size);

static inline ww_name ww_names_add_string(struct ww_names *names, const char *text)
{
    return ww_names_add(names, text, strlen(text));
}

/* With `hides_arguments`, a name with this text is cut to its first word, whether it was added
 * before or comes later. */
void ww_names_hide_title(struct ww_names *names, const void *text, size_t size);
/* The id of a command line, or 0 with `hides_arguments`. A process that retitles itself also names
 * its threads so, and those names are hidden as titles. */
ww_name ww_names_add_command(struct ww_names *names, const void *text, size_t size);

/* For the function below. */
__attribute__((cold)) void ww_names_cache_comm(struct ww_names *names, const uint8_t *comm,
                                               struct ww_comm_entry *entry);

/* The id for a field of exactly WW_COMM_SIZE bytes, cheap enough for every event. */
static inline ww_name ww_names_add_comm(struct ww_names *names, const void *comm)
{
    uint64_t first = ww_load64(comm, ww_host_is_big_endian());
    uint64_t second = ww_load64((const uint8_t *)comm + 8, ww_host_is_big_endian());
    uint64_t hash = (first + (second << 7 | second >> 57)) * WW_HASH_FACTOR;
    struct ww_comm_entry *entry = &names->comms[hash >> (64 - WW_COMM_CACHE_BITS)];
    if (WW_UNLIKELY(entry->first != first || entry->second != second))
        ww_names_cache_comm(names, comm, entry);
    return entry->name;
}

/* NULL for 0. The text lasts as long as the pool. */
static inline const char *ww_names_text(const struct ww_names *names, ww_name name)
{
    return name ? names->texts.items[name - 1] : NULL;
}

#endif
