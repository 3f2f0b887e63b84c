/* What code each process had mapped at each time, and the names of addresses in it. Changes and
 * lookups may alternate. Nothing here is safe for several threads at once. */
#ifndef WW_SYMBOL_SPACES_H
#define WW_SYMBOL_SPACES_H

#include "symbol/binary.h"
#include "symbol/jit.h"

/* A change to a process's code. */
struct ww_mapping {
    int64_t time;
    int32_t pid;
    enum { WW_MAPS, WW_FORKED, WW_EXECS } kind;
    int32_t parent;  /* WW_FORKED: it has what this process has */
    uint32_t binary; /* WW_MAPS: from ww_spaces_binary */
    uint64_t start, size, offset;
    /* Private. */
    size_t order;
    uint32_t parent_space;
};

/* Stands for a process's code at one time; 0 if nothing is known of that. It holds until that
 * process is forgotten or gets a change with an earlier time. */
typedef uint64_t ww_view;

/* Set the first group and zero the rest. */
struct ww_spaces {
    struct ww_names *names;
    struct ww_warnings *warnings; /* may be NULL */
    const char *root;             /* under which the binaries and perf maps are; may be NULL */
    struct ww_fetcher *fetcher;   /* may be NULL */
    bool saves_memory;            /* see ww_symbol_search; also bounds what is kept of all files */

    WW_VEC(struct ww_space {
        int32_t pid;
        uint32_t users; /* its pid, until that is forgotten, and each child */
        bool is_unsorted, seemed_ended;
        int64_t exited_at; /* or 0 */
        WW_VEC(struct ww_mapping) changes;
        struct ww_jit_map *jit;
    })
    processes;
    WW_VEC(struct ww_binary *) binaries; /* NULL in a free place */
    WW_VEC(uint32_t) free_processes, free_binaries;
    struct ww_map process_indices, binary_indices;
    WW_VEC(struct ww_build_id) listed_ids;
    struct ww_map listed_indices; /* by path */
    uint64_t releases;            /* how often a binary has lost its last user */
    bool is_live;                 /* the processes are this machine's */
    struct ww_guard guard;        /* for their files */
    int64_t let_go_at;
    uint64_t weighed_at; /* the guard's `bytes_read` when the binaries' memory was last added up */
    /* To save memory: symbols that were in use, and have to be read again; and the older lines of
     * a perf map, whose names are lost. */
    uint64_t evicted_binaries, cut_perf_maps;
};

void ww_spaces_deinit(struct ww_spaces *spaces);

/* These three return 0 or false without memory. `id` and `inode` are as recorded, or empty. Add
 * the binary's mapping before any process is forgotten. */
uint32_t ww_spaces_binary(struct ww_spaces *spaces, ww_name path, struct ww_build_id id,
                          uint64_t inode);
/* For the binaries of this path that are added later with no id of their own. */
bool ww_spaces_list_id(struct ww_spaces *spaces, ww_name path, struct ww_build_id id);
/* In any order of time. */
bool ww_spaces_add(struct ww_spaces *spaces, struct ww_mapping change);
/* Frees what is kept for a process. Its children keep what they inherited. Binaries that nobody
 * maps any more are closed after a while. */
void ww_spaces_forget(struct ww_spaces *spaces, int32_t pid);

/* Notes that a live process's first thread has exited. Times are those of CLOCK_MONOTONIC. */
void ww_spaces_note_exit(struct ww_spaces *spaces, int32_t pid, int64_t time);
/* Closes the files that only ended processes had. Call it often, once all that happened before
 * `now` has been looked up. */
void ww_spaces_let_go(struct ww_spaces *spaces, int64_t now);

/* Unloads the binaries that have not been read since the last call. */
void ww_spaces_unload_unused(struct ww_spaces *spaces);

/* Give INT64_MAX for the latest. */
ww_view ww_spaces_view(struct ww_spaces *spaces, int32_t pid, int64_t time);
/* As ww_binary_frame; the function is 0 if nothing is mapped there. Generated code that no perf map
 * names yet is an address, with both WW_FRAME_JIT and WW_FRAME_UNNAMED. */
struct ww_frame ww_spaces_frame(struct ww_spaces *spaces, ww_view view, uint64_t address,
                                bool is_return);
/* Asks the process's perf map again, for runtimes that write it late. The function is 0 if there is
 * still no name. This also works after the process has exited, but a container's map is out of
 * reach once the process is forgotten. */
struct ww_frame ww_spaces_jit_frame(struct ww_spaces *spaces, int32_t pid, uint64_t address,
                                    bool is_return);
/* The global or static variable that covers the address, or 0. */
ww_name ww_spaces_variable(struct ww_spaces *spaces, ww_view view, uint64_t address);

/* The rest is for this folder. */

/* NULL if no code is mapped there. */
struct ww_binary *ww_spaces_find(struct ww_spaces *spaces, ww_view view, uint64_t address,
                                 uint64_t *offset);
/* Makes the process known if it is not. NULL without memory; moves when another is added. */
struct ww_space *ww_spaces_process(struct ww_spaces *spaces, int32_t pid);
/* Takes the binary over, as the one for that key from now on. 0 without memory. */
uint32_t ww_spaces_adopt(struct ww_spaces *spaces, uint64_t key, struct ww_binary *binary);

static inline struct ww_symbol_search ww_spaces_search(const struct ww_spaces *spaces)
{
    return (struct ww_symbol_search){spaces->names, spaces->warnings, spaces->root, spaces->fetcher,
                                     spaces->saves_memory};
}

#endif
