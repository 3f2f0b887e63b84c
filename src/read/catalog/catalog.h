/* The traces that a path holds. Mostly that is one, but an archive, a folder or files that were
 * joined may hold several. */
#ifndef WW_READ_CATALOG_CATALOG_H
#define WW_READ_CATALOG_CATALOG_H

#include "base/arena.h"
#include "read/reader.h"

struct ww_catalog_entry {
    const char *name;      /* its path in the archive or folder, its number, or both; else "" */
    struct ww_input input; /* borrowed from the catalog */
    const struct ww_reader *reader;
};

/* A zeroed one is empty. */
struct ww_catalog {
    WW_VEC(struct ww_catalog_entry) entries;
    WW_VEC(struct ww_input) inputs; /* that the entries lie in */
    struct ww_arena arena;
};

/* Fails if there is no trace, with what the file is instead. `format` is a reader's name, or NULL
 * to tell by content. Errors do not name the file. The catalog needs ww_catalog_deinit in any case.
 */
struct ww_error *ww_catalog_open(struct ww_catalog *catalog, const char *path, const char *format,
                                 struct ww_warnings *warnings);
void ww_catalog_deinit(struct ww_catalog *catalog);

/* Whether the folder's files make up one trace. */
bool ww_folder_is_trace(const char *folder);

/* "run.zip#2" names one trace of run.zip, unless a file has that very name. Returns the length of
 * the path before the "#", or of all of it. */
size_t ww_catalog_path_length(const char *path);

#endif
