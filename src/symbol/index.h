/* The functions and variables of an ELF file, by address. It is made in one pass, without sorting,
 * and leaves all but the addresses in the file: a compiler's symbols take 25 MB, of which a
 * recording needs few. */
#ifndef WW_SYMBOL_INDEX_H
#define WW_SYMBOL_INDEX_H

#include "base/map.h"
#include "symbol/table.h"

/* A zeroed one is empty. */
struct ww_symbol_index {
    const struct ww_elf_file *file;
    bool is_wide, big_endian;
    uint64_t table;             /* its offset in the file */
    uint64_t names, names_size; /* the string table */
    uint64_t base;              /* of the addresses */
    /* In the table's order. Each has the `shift` low bits of its address, and above them the next
     * in its bucket, plus 1. */
    uint32_t *symbols;
    size_t count;
    /* Each has an equal range of addresses: its first symbol, plus 1. Those of the functions are
     * followed by as many of the variables. */
    uint32_t *buckets;
    size_t bucket_count;
    unsigned shift;
};

enum { WW_LONGEST_SYMBOL = 16 << 10 };

/* Takes the symbols in the `size` bytes from `base`, up to 4 GB, from a section of a type,
 * SHT_SYMTAB or SHT_DYNSYM. False if there is no such section. The file must outlast the index. */
bool ww_index_load(struct ww_symbol_index *index, const struct ww_elf_file *file,
                   uint32_t section_type, uint64_t base, uint64_t size);
void ww_index_deinit(struct ww_symbol_index *index);
/* `type` is STT_FUNC or STT_OBJECT. The symbol's name is `name`, or NULL if none covers the
 * address. */
struct ww_symbol ww_index_find(const struct ww_symbol_index *index, int type, uint64_t address,
                               char name[WW_LONGEST_SYMBOL]);

/* Adds each variable, by the hash of its name, with its distance from the address `origin`. */
void ww_index_list(const struct ww_symbol_index *index, uint64_t origin, struct ww_map *distances);

static inline size_t ww_index_bytes(const struct ww_symbol_index *index)
{
    return index->count * sizeof *index->symbols + 2 * index->bucket_count * sizeof *index->buckets;
}

#endif
