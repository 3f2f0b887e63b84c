/* Symbols by address, from a kernel's symbol list or from a binary. A zeroed table is empty. */
#ifndef WW_SYMBOL_TABLE_H
#define WW_SYMBOL_TABLE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "symbol/elf_file.h"

struct ww_symbol {
    uint64_t address;
    uint32_t size; /* 0 if it lasts until the next */
    uint32_t rank; /* among those at one address, the lowest is kept */
    const char *name;
};

struct ww_symbol_table {
    WW_VEC(struct ww_symbol) symbols;
    uint64_t kernel_start; /* `_text`, or 0 */
    struct ww_build_id build_id;
    struct ww_arena names;
};

/* Of several names for one function, people know the exported one without underscores. */
uint32_t ww_symbol_rank(const char *name, size_t length, bool global);
/* False without memory. Sort the table after the last. */
bool ww_symbols_add(struct ww_symbol_table *table, uint64_t address, uint64_t size, bool global,
                    const char *name, size_t length);
void ww_symbols_sort(struct ww_symbol_table *table);

/* Takes text in the form of /proc/kallsyms. Hidden addresses, which read as 0, are left out. */
struct ww_error *ww_symbols_parse_kallsyms(struct ww_symbol_table *table, const void *text,
                                           size_t size);
/* The same from a file, which may be compressed. Errors name it. */
struct ww_error *ww_symbols_load_kallsyms(struct ww_symbol_table *table, const char *path);
/* From a kernel image. */
struct ww_error *ww_symbols_load_vmlinux(struct ww_symbol_table *table, const char *path);
/* Adds the symbols of one type, STT_FUNC or STT_OBJECT, from .symtab or else .dynsym. Accepts NULL.
 */
void ww_symbols_add_elf(struct ww_symbol_table *table, Elf *elf, int type);
/* Adds the functions of a program built with Go 1.18 or later, also if it is stripped. */
void ww_symbols_add_go(struct ww_symbol_table *table, const struct ww_elf_file *file);
/* The WW_FRAME_ bits of a function if it is written in Go, or else 0. `file` may be NULL. */
uint32_t ww_go_frame_flags(const char *function, const char *file);
void ww_symbols_deinit(struct ww_symbol_table *table);

/* NULL if no symbol covers the address. */
const struct ww_symbol *ww_symbol_at(const struct ww_symbol_table *table, uint64_t address);

#endif
