/* Looking into folders. */
#ifndef WW_INPUT_FOLDER_H
#define WW_INPUT_FOLDER_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

enum ww_path_kind {
    WW_PATH_MISSING,
    WW_PATH_FILE,
    WW_PATH_FOLDER,
    WW_PATH_OTHER, /* a pipe, socket or device */
};

struct ww_paths {
    const char **items;
    size_t count, capacity;
};

/* Follows links. */
enum ww_path_kind ww_path_kind(const char *path);
/* What follows the last separator, which may be "". */
const char *ww_path_name(const char *path);
/* NULL without memory. */
const char *ww_path_join(struct ww_arena *texts, const char *folder, const char *name);
/* Whether the folder has an ordinary file of that name. */
bool ww_folder_has(const char *folder, const char *name);

/* Pushes the paths of a folder's entries on a stack, so that they come off in the order of their
 * names. Left out are hidden ones, links to folders, which could lead in a circle, and pipes and
 * devices, which could block. */
struct ww_error *ww_folder_push_entries(const char *folder, struct ww_arena *texts,
                                        struct ww_paths *stack);

#endif
