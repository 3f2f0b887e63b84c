/* One executable or library: its names, lines and unwind rules. Each part is read when it is first
 * needed, and each answer is kept. An "offset" is a place in the file. */
#ifndef WW_SYMBOL_BINARY_H
#define WW_SYMBOL_BINARY_H

#include "base/warnings.h"
#include "model/stacks.h"
#include "symbol/debuginfod.h"
#include "symbol/eh_frame.h"
#include "symbol/index.h"
#include "symbol/lines.h"

typedef struct Dwarf_CFI_s Dwarf_CFI;
typedef struct Dwarf_Frame_s Dwarf_Frame;

/* Where binaries are looked for, and where the results go. */
struct ww_symbol_search {
    struct ww_names *names;
    struct ww_warnings *warnings; /* may be NULL */
    const char *root;             /* under which the binaries are; may be NULL */
    struct ww_fetcher *fetcher;   /* for what is not on this machine; may be NULL */
    bool saves_memory;            /* only a small file's DWARF is read */
};

struct ww_binary {
    ww_name path;
    struct ww_build_id id; /* as recorded, or else as found; may be empty */
    uint64_t inode;        /* as recorded, or 0 */
    bool is_anonymous;     /* memory in which a runtime generates code */
    bool searched;         /* `file` is open, or is not to be had */
    struct ww_elf_file file;
    struct ww_live_file *live; /* its own, if it is a running process's; else NULL */

    /* For spaces.c. */
    uint64_t key, idle_since;
    size_t users;
    bool was_read; /* its files, since spaces.c last cleared this */

    /* Private. */
    struct {
        bool layout, debug_file, dwarf, index, functions, variables, eh_frame;
    } loaded;
    WW_VEC(struct ww_segment) segments;
    struct ww_elf_file debug_file;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    struct ww_fde_list fdes;
    struct ww_symbol_index index;
    bool is_stripped;                            /* the index has only the exported symbols */
    struct ww_symbol_table functions, variables; /* then from .gnu_debugdata, or Go's */
    struct ww_line_index lines;
    WW_VEC(struct ww_frame) frames;
    WW_VEC(struct ww_unwind_rule {
        Dwarf_Frame *row; /* NULL if there is no call frame information */
        bool is_exact;    /* from .eh_frame; Go's .debug_frame ignores its switches of stacks */
        uint32_t into;    /* with `is_exact`, the bytes since the function's start */
        bool is_stub;     /* in the PLT, where nothing has been pushed yet */
    })
    rules;
    struct ww_map frame_indices, rule_indices, calls, epilogues, frame_heights; /* by offset */
};

/* NULL without memory. */
struct ww_binary *ww_binary_create(const struct ww_names *names, ww_name path,
                                   struct ww_build_id id);
void ww_binary_destroy(struct ww_binary *binary);

/* The demangled function, or else "libc.so.6+0x8f30" with the offset at which the function starts,
 * if that is known. A return address is looked up one byte earlier, since the call may be its
 * function's last instruction. */
struct ww_frame ww_binary_frame(struct ww_binary *binary, const struct ww_symbol_search *search,
                                uint64_t offset, bool is_return);
/* The global variable that lies `distance` bytes after the place where the code at `offset` is
 * mapped, or 0. The mapping has `size` bytes. */
ww_name ww_binary_variable(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, uint64_t size, uint64_t distance);
/* Adds each variable, by the hash of its name, with its distance from the code at `offset`. */
void ww_binary_list_variables(struct ww_binary *binary, const struct ww_symbol_search *search,
                              uint64_t offset, struct ww_map *distances);
struct ww_unwind_rule ww_binary_rule(struct ww_binary *binary,
                                     const struct ww_symbol_search *search, uint64_t offset);
/* False only if the instruction that ends at `offset` is known to be no call. */
bool ww_binary_follows_call(struct ww_binary *binary, const struct ww_symbol_search *search,
                            uint64_t offset);

/* Frees what was read from its files, which is read again when it is needed. */
void ww_binary_unload(struct ww_binary *binary);
/* About how much that would free. */
size_t ww_binary_loaded_bytes(const struct ww_binary *binary);
/* Reads all of a small live file now, so that it keeps its names if it is overwritten. */
void ww_binary_preload(struct ww_binary *binary);
/* Forgets the names that were given, for when its files could not be read. */
void ww_binary_forget_frames(struct ww_binary *binary);

/* ---- Between binary.c and binary_elf.c ---- */

/* The file's name without its folder. */
const char *ww_binary_module(const struct ww_binary *binary, const struct ww_names *names);
/* Fills in the function, file and line that the binary's files give. If they give no function,
 * returns the offset at which it starts, or else `offset`. */
uint64_t ww_binary_look_up(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, bool is_return, struct ww_frame *frame);
/* Unloads it, and closes its file. */
void ww_binary_close(struct ww_binary *binary);

#endif
