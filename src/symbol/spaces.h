/* What code each process had mapped at each time, and the names of addresses in it. */
#ifndef WW_SYMBOL_SPACES_H
#define WW_SYMBOL_SPACES_H

#include "base/names.h"
#include "base/warnings.h"
#include "symbol/table.h"

/* A change to a process's code. */
struct ww_mapping {
    int64_t time;
    int32_t pid;
    enum { WW_MAPS, WW_FORKED, WW_EXECS } kind;
    int32_t parent;  /* WW_FORKED: it has what this process has */
    uint32_t binary; /* WW_MAPS: from ww_spaces_binary */
    uint64_t start, size, offset;
    size_t order;
};

/* Set the first group and zero the rest. */
struct ww_spaces {
    struct ww_names *names;
    struct ww_warnings *warnings;
    const char *root; /* under which the binaries are; may be NULL */

    WW_VEC(struct ww_mapping) changes;
    WW_VEC(struct ww_binary *) binaries;
    struct ww_map binary_indices;
    WW_VEC(struct ww_build_id) listed_ids;
    struct ww_map listed_indices; /* by path */
    struct ww_map frames;         /* by binary and offset */
};

/* These three return 0 or false without memory. `id` is what was recorded, and may be empty. */
uint32_t ww_spaces_binary(struct ww_spaces *spaces, ww_name path, struct ww_build_id id);
/* For the mappings of this path that have no id of their own. */
bool ww_spaces_list_id(struct ww_spaces *spaces, ww_name path, struct ww_build_id id);
/* In any order, but all before ww_spaces_seal. */
bool ww_spaces_add(struct ww_spaces *spaces, struct ww_mapping change);
void ww_spaces_seal(struct ww_spaces *spaces);
void ww_spaces_deinit(struct ww_spaces *spaces);

/* Stands for a process's code at one time. It is 0 if nothing is known of that. */
size_t ww_spaces_view(const struct ww_spaces *spaces, int32_t pid, int64_t time);
/* The demangled function, or else "libc.so.6+0x8f3a"; 0 if nothing is mapped there. A return
 * address is looked up one byte earlier, since the call may be its function's last instruction. */
ww_name ww_spaces_frame(struct ww_spaces *spaces, size_t view, uint64_t address, bool is_return);

#endif
