/* Functions by address, from a kernel's symbol list or from a binary. A zeroed table is empty. */
#ifndef WW_SYMBOL_TABLE_H
#define WW_SYMBOL_TABLE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "symbol/build_id.h"

struct ww_symbol {
    uint64_t address;
    uint32_t size; /* 0 if it lasts until the next */
    uint32_t rank; /* among those at one address, the lowest is kept */
    const char *name;
};

struct ww_symbol_table {
    WW_VEC(struct ww_symbol) symbols;
    WW_VEC(struct ww_segment { uint64_t offset, size, address; }) segments; /* of a binary */
    uint64_t kernel_start;                                                  /* `_text`, or 0 */
    struct ww_build_id build_id;
    struct ww_arena names;
};

/* Takes text in the form of /proc/kallsyms. Hidden addresses, which read as 0, are left out. */
struct ww_error *ww_symbols_parse_kallsyms(struct ww_symbol_table *table, const void *text,
                                           size_t size);
/* The same from a file, which may be compressed. Errors name it. */
struct ww_error *ww_symbols_load_kallsyms(struct ww_symbol_table *table, const char *path);
/* From a binary or its separate debug file. False if it cannot be read. */
bool ww_symbols_load_binary(struct ww_symbol_table *table, const char *path);
void ww_symbols_deinit(struct ww_symbol_table *table);

/* NULL if no function is there. */
const struct ww_symbol *ww_symbol_at(const struct ww_symbol_table *table, uint64_t address);
/* The same by a place in the binary's file. */
const struct ww_symbol *ww_symbol_at_offset(const struct ww_symbol_table *table, uint64_t offset);

#endif
