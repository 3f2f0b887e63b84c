#include "symbol/index.h"

#include "base/cursor.h"
#include "symbol/elfutils.h"

enum { SYMBOLS_PER_READ = 2048, MOST_SYMBOLS = 1 << 26 };

static inline GElf_Sym decode(const uint8_t *table, size_t number, bool is_wide, bool big_endian)
{
    const uint8_t *at = table + number * (is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    const uint8_t *info =
        at + (is_wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));
    return (GElf_Sym){
        .st_name = ww_load32(at, big_endian),
        .st_info = *info,
        .st_shndx = ww_load16(info + 2, big_endian),
        .st_value = is_wide ? ww_load64(at + 8, big_endian) : ww_load32(at + 4, big_endian),
        .st_size = is_wide ? ww_load64(at + 16, big_endian) : ww_load32(at + 8, big_endian)};
}

static size_t symbol_size(const struct ww_symbol_index *index)
{
    return index->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/* libelf would read the whole section at once, and keep it. */
static bool read_symbols(const struct ww_symbol_index *index, size_t first, size_t count,
                         uint8_t *to)
{
    size_t size = symbol_size(index);
    return ww_elf_read(index->file, index->table + first * size, to, count * size);
}

static bool is_defined(const GElf_Sym *symbol, int type)
{
    return GELF_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_name;
}

static uint32_t *buckets_of(const struct ww_symbol_index *index, int type)
{
    return index->buckets + (type == STT_OBJECT ? index->bucket_count : 0);
}

static uint32_t low_bits(const struct ww_symbol_index *index, uint64_t word)
{
    return (uint32_t)word & ((1U << index->shift) - 1);
}

/* Backwards, so that a bucket lists its symbols in the table's order. */
static inline void add_to_buckets(struct ww_symbol_index index, const uint8_t *bytes, size_t first,
                                  size_t count, bool is_wide, bool big_endian)
{
    while (count--) {
        GElf_Sym symbol = decode(bytes, count, is_wide, big_endian);
        int type = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT ? STT_OBJECT : STT_FUNC;
        uint64_t address = symbol.st_value - index.base;
        if (!is_defined(&symbol, type) || address >> index.shift >= index.bucket_count)
            continue;
        uint32_t *bucket = &buckets_of(&index, type)[address >> index.shift];
        index.symbols[first + count] = *bucket << index.shift | low_bits(&index, address);
        *bucket = (uint32_t)(first + count + 1);
    }
}

static bool fill_buckets(struct ww_symbol_index *index, uint64_t highest)
{
    uint8_t bytes[SYMBOLS_PER_READ * sizeof(Elf64_Sym)];
    /* About a bucket for each symbol, with room above the shift for a symbol's number. */
    while (highest >> index->shift > index->count &&
           (uint64_t)WW_MAX(index->count, 1) << (index->shift + 1) <= UINT32_MAX)
        index->shift++;
    index->bucket_count = (highest >> index->shift) + 1;
    /* A table that claims to be larger than the file gets no memory. */
    if (!index->count || !read_symbols(index, index->count - 1, 1, bytes) ||
        !(index->buckets = calloc(2 * index->bucket_count, sizeof *index->buckets)) ||
        !(index->symbols = malloc(index->count * sizeof *index->symbols)))
        return false;
    for (size_t first = index->count, count; (count = WW_MIN(first, SYMBOLS_PER_READ));) {
        if (!read_symbols(index, first -= count, count, bytes))
            return false;
        if (index->is_wide && !index->big_endian) /* the usual case gets a loop of its own */
            add_to_buckets(*index, bytes, first, count, true, false);
        else
            add_to_buckets(*index, bytes, first, count, index->is_wide, index->big_endian);
    }
    return true;
}

bool ww_index_load(struct ww_symbol_index *index, const struct ww_elf_file *file,
                   uint32_t section_type, uint64_t base, uint64_t size)
{
    GElf_Shdr section;
    GElf_Shdr names;
    if (!ww_elf_section_of_type(file->elf, section_type, &section) ||
        !gelf_getshdr(elf_getscn(file->elf, section.sh_link), &names))
        return false;
    *index = (struct ww_symbol_index){.file = file,
                                      .is_wide = gelf_getclass(file->elf) == ELFCLASS64,
                                      .big_endian =
                                          elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2MSB,
                                      .table = section.sh_offset,
                                      .names = names.sh_offset,
                                      .names_size = names.sh_size,
                                      .base = base};
    index->count = WW_MIN(section.sh_size / symbol_size(index), MOST_SYMBOLS);
    if (!fill_buckets(index, WW_MIN(size, UINT32_MAX)))
        ww_index_deinit(index);
    return true;
}

void ww_index_deinit(struct ww_symbol_index *index)
{
    free(index->symbols);
    free(index->buckets);
    *index = (struct ww_symbol_index){0};
}

/* Leaves out the version after an @. Returns the length, which is 0 on failure. */
static size_t read_name(const struct ww_symbol_index *index, uint32_t offset,
                        char name[WW_LONGEST_SYMBOL])
{
    enum { USUAL = 512 };
    size_t most = offset < index->names_size ? index->names_size - offset : 0;
    size_t size = WW_MIN(most, USUAL);
    if (!ww_elf_read(index->file, index->names + offset, name, size))
        return 0;
    if (!memchr(name, 0, size) && !ww_elf_read(index->file, index->names + offset, name,
                                               size = WW_MIN(most, WW_LONGEST_SYMBOL - 1)))
        return 0;
    name[size] = 0;
    name[size = strcspn(name, "@")] = 0;
    return size;
}

struct variables {
    WW_VEC(GElf_Sym) all;
};

static struct variables read_variables(const struct ww_symbol_index *index)
{
    uint8_t bytes[SYMBOLS_PER_READ * sizeof(Elf64_Sym)];
    struct variables variables = {0};
    for (size_t first = 0, count; (count = WW_MIN(index->count - first, SYMBOLS_PER_READ)) &&
                                  read_symbols(index, first, count, bytes);
         first += count)
        for (size_t i = 0; i < count; i++) {
            GElf_Sym symbol = decode(bytes, i, index->is_wide, index->big_endian);
            if (is_defined(&symbol, STT_OBJECT) && symbol.st_value - index->base <= UINT32_MAX)
                (void)WW_VEC_PUSH(&variables.all, symbol);
        }
    return variables;
}

void ww_index_list(const struct ww_symbol_index *index, uint64_t origin, struct ww_map *distances)
{
    enum { PIECE = 1 << 20, LONGEST_NAME = 256 };
    struct variables variables = read_variables(index);
    char *names = malloc(PIECE + LONGEST_NAME + 1);
    for (uint64_t first = 0; names && first < index->names_size; first += PIECE) {
        size_t size = WW_MIN(index->names_size - first, PIECE + LONGEST_NAME);
        if (!ww_elf_read(index->file, index->names + first, names, size))
            break;
        names[size] = 0;
        for (size_t i = 0; i < variables.all.count; i++) {
            const GElf_Sym *symbol = &variables.all.items[i];
            if (symbol->st_name - first >= WW_MIN(size, PIECE))
                continue;
            const char *name = names + (symbol->st_name - first);
            uint64_t key = ww_hash_bytes(name, strcspn(name, "@"));
            if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL || !ww_map_get(distances, key))
                ww_map_put(distances, key, symbol->st_value - origin);
        }
    }
    free(names);
    free(variables.all.items);
}

static uint32_t next_of(const struct ww_symbol_index *index, uint32_t at)
{
    return index->symbols[at - 1] >> index->shift;
}

/* The first of the symbols that start last at or before the address, plus 1; or 0. */
static uint32_t find_nearest(const struct ww_symbol_index *index, int type, uint64_t address)
{
    uint32_t nearest = 0;
    uint64_t nearest_start = 0;
    for (size_t bucket = WW_MIN((address >> index->shift) + 1, index->bucket_count);
         !nearest && bucket--;)
        for (uint32_t at = buckets_of(index, type)[bucket]; at; at = next_of(index, at)) {
            uint64_t start =
                (uint64_t)bucket << index->shift | low_bits(index, index->symbols[at - 1]);
            if (start <= address && (!nearest || start > nearest_start)) {
                nearest = at;
                nearest_start = start;
            }
        }
    return nearest;
}

struct ww_symbol ww_index_find(const struct ww_symbol_index *index, int type, uint64_t address,
                               char name[WW_LONGEST_SYMBOL])
{
    enum { MOST_ALIASES = 64 }; /* a linker may fold thousands of equal functions into one */
    struct ww_symbol best = {0};
    uint32_t nearest = address < index->base ? 0 : find_nearest(index, type, address - index->base);
    for (uint32_t at = nearest, aliases = 0; at && aliases < MOST_ALIASES;
         at = next_of(index, at)) {
        uint8_t bytes[sizeof(Elf64_Sym)];
        if (low_bits(index, index->symbols[at - 1] ^ index->symbols[nearest - 1]))
            continue;
        if (!read_symbols(index, at - 1, 1, bytes))
            break;
        aliases++;
        GElf_Sym symbol = decode(bytes, 0, index->is_wide, index->big_endian);
        uint32_t size = (uint32_t)WW_MIN(WW_MAX(symbol.st_size, 1), UINT32_MAX);
        char alias[WW_LONGEST_SYMBOL];
        size_t length =
            address - symbol.st_value < size ? read_name(index, symbol.st_name, alias) : 0;
        bool is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
        uint32_t rank = length ? ww_symbol_rank(alias, length, is_global) : 0;
        if (length && (!best.name || rank < best.rank))
            best = (struct ww_symbol){symbol.st_value, size, rank, memcpy(name, alias, length + 1)};
    }
    return best;
}
