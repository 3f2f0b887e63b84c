/* The symbols of one type in an ELF file, by address. It is made in one pass, without sorting, and
 * leaves the names in the file: a compiler's take 20 MB, of which a recording needs few. */
#ifndef WW_SYMBOL_INDEX_H
#define WW_SYMBOL_INDEX_H

#include "base/map.h"
#include "base/vec.h"
#include "symbol/table.h"

/* A zeroed one is empty. */
struct ww_symbol_index {
    const struct ww_elf_file *file;
    uint64_t names, names_size; /* the string table */
    uint64_t base;              /* of the addresses; symbols 4 GB past it are left out */
    WW_VEC(struct ww_indexed_symbol {
        uint32_t address, size, name;
        uint32_t next : 31, is_global : 1; /* the next in the bucket, plus 1 */
    })
    symbols;
    uint32_t *buckets; /* each has an equal range of addresses: its first symbol, plus 1 */
    size_t bucket_count;
    unsigned shift;
};

enum { WW_LONGEST_SYMBOL = 16 << 10 };

/* Takes the symbols of a type, STT_FUNC or STT_OBJECT, from a section of a type, SHT_SYMTAB or
 * SHT_DYNSYM. False if there is no such section. The file must outlast the index. */
bool ww_index_load(struct ww_symbol_index *index, const struct ww_elf_file *file,
                   uint32_t section_type, int type, uint64_t base);
void ww_index_deinit(struct ww_symbol_index *index);
/* The symbol's name is `name`, or NULL if none covers the address. */
struct ww_symbol ww_index_find(const struct ww_symbol_index *index, uint64_t address,
                               char name[WW_LONGEST_SYMBOL]);

/* Adds each symbol, by the hash of its name, with its distance from the address `origin`. */
void ww_index_list(const struct ww_symbol_index *index, uint64_t origin, struct ww_map *distances);

static inline size_t ww_index_bytes(const struct ww_symbol_index *index)
{
    return index->symbols.count * sizeof *index->symbols.items +
           index->bucket_count * sizeof *index->buckets;
}

#endif
