#include "symbol/index.h"

#include "base/cursor.h"
#include "symbol/elfutils.h"

enum { SYMBOLS_PER_BUCKET = 8, SYMBOLS_PER_READ = 2048, MOST_SYMBOLS = 1 << 26 };

static GElf_Sym decode(const uint8_t *at, bool is_wide, bool big_endian)
{
    const uint8_t *info =
        at + (is_wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));
    return (GElf_Sym){
        .st_name = ww_load32(at, big_endian),
        .st_info = *info,
        .st_shndx = ww_load16(info + 2, big_endian),
        .st_value = is_wide ? ww_load64(at + 8, big_endian) : ww_load32(at + 4, big_endian),
        .st_size = is_wide ? ww_load64(at + 16, big_endian) : ww_load32(at + 8, big_endian)};
}

/* libelf would read the whole section at once, and keep it. */
static bool read_symbols(struct ww_symbol_index *index, const GElf_Shdr *section, int type)
{
    uint8_t bytes[SYMBOLS_PER_READ * sizeof(Elf64_Sym)];
    bool is_wide = gelf_getclass(index->file->elf) == ELFCLASS64;
    bool big_endian = elf_getident(index->file->elf, NULL)[EI_DATA] == ELFDATA2MSB;
    size_t size = is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    size_t total = WW_MIN(section->sh_size / size, MOST_SYMBOLS);
    for (size_t first = 0; first < total; first += SYMBOLS_PER_READ) {
        size_t count = WW_MIN(total - first, SYMBOLS_PER_READ);
        if (!ww_elf_read(index->file, section->sh_offset + first * size, bytes, count * size) ||
            !WW_VEC_RESERVE(&index->symbols, index->symbols.count + count))
            return false;
        for (size_t i = 0; i < count; i++) {
            GElf_Sym symbol = decode(bytes + i * size, is_wide, big_endian);
            if (GELF_ST_TYPE(symbol.st_info) == type && symbol.st_shndx != SHN_UNDEF &&
                symbol.st_name && symbol.st_value - index->base <= UINT32_MAX)
                index->symbols.items[index->symbols.count++] = (struct ww_indexed_symbol){
                    (uint32_t)(symbol.st_value - index->base),
                    (uint32_t)WW_MIN(WW_MAX(symbol.st_size, 1), UINT32_MAX), symbol.st_name, 0,
                    GELF_ST_BIND(symbol.st_info) != STB_LOCAL};
        }
    }
    return true;
}

static void fill_buckets(struct ww_symbol_index *index)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < index->symbols.count; i++)
        highest = WW_MAX(highest, index->symbols.items[i].address);
    while (highest >> index->shift > index->symbols.count / SYMBOLS_PER_BUCKET)
        index->shift++;
    size_t count = (highest >> index->shift) + 1;
    if (!(index->buckets = calloc(count, sizeof *index->buckets)))
        return;
    index->bucket_count = count;
    for (size_t i = index->symbols.count; i--;) {
        struct ww_indexed_symbol *symbol = &index->symbols.items[i];
        uint32_t *first = &index->buckets[(uint64_t)symbol->address >> index->shift];
        symbol->next = *first & INT32_MAX;
        *first = (uint32_t)i + 1;
    }
}

bool ww_index_load(struct ww_symbol_index *index, const struct ww_elf_file *file,
                   uint32_t section_type, int type, uint64_t base)
{
    GElf_Shdr section;
    GElf_Shdr names;
    if (!ww_elf_section_of_type(file->elf, section_type, &section) ||
        !gelf_getshdr(elf_getscn(file->elf, section.sh_link), &names))
        return false;
    *index = (struct ww_symbol_index){
        .file = file, .names = names.sh_offset, .names_size = names.sh_size, .base = base};
    if (read_symbols(index, &section, type))
        fill_buckets(index);
    return true;
}

void ww_index_deinit(struct ww_symbol_index *index)
{
    free(index->symbols.items);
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

void ww_index_list(const struct ww_symbol_index *index, uint64_t origin, struct ww_map *distances)
{
    enum { PIECE = 1 << 20, LONGEST_NAME = 256 };
    char *names = malloc(PIECE + LONGEST_NAME + 1);
    for (uint64_t first = 0; names && first < index->names_size; first += PIECE) {
        size_t size = WW_MIN(index->names_size - first, PIECE + LONGEST_NAME);
        if (!ww_elf_read(index->file, index->names + first, names, size))
            break;
        names[size] = 0;
        for (size_t i = 0; i < index->symbols.count; i++) {
            const struct ww_indexed_symbol *symbol = &index->symbols.items[i];
            if (symbol->name - first >= WW_MIN(size, PIECE))
                continue;
            const char *name = names + (symbol->name - first);
            uint64_t key = ww_hash_bytes(name, strcspn(name, "@"));
            if (symbol->is_global || !ww_map_get(distances, key))
                ww_map_put(distances, key, index->base + symbol->address - origin);
        }
    }
    free(names);
}

/* The first of the symbols that start last at or before the address, plus 1; or 0. */
static uint32_t find_nearest(const struct ww_symbol_index *index, uint64_t address)
{
    const struct ww_indexed_symbol *symbols = index->symbols.items;
    uint32_t nearest = 0;
    for (size_t bucket = WW_MIN((address >> index->shift) + 1, index->bucket_count);
         !nearest && bucket--;)
        for (uint32_t at = index->buckets[bucket]; at; at = symbols[at - 1].next)
            if (symbols[at - 1].address <= address &&
                (!nearest || symbols[at - 1].address > symbols[nearest - 1].address))
                nearest = at;
    return nearest;
}

struct ww_symbol ww_index_find(const struct ww_symbol_index *index, uint64_t address,
                               char name[WW_LONGEST_SYMBOL])
{
    enum { MOST_ALIASES = 64 }; /* a linker may fold thousands of equal functions into one */
    struct ww_symbol best = {0};
    uint32_t nearest = address < index->base ? 0 : find_nearest(index, address - index->base);
    for (uint32_t at = nearest, aliases = 0; at && aliases < MOST_ALIASES;
         at = index->symbols.items[at - 1].next) {
        const struct ww_indexed_symbol *symbol = &index->symbols.items[at - 1];
        uint64_t start = index->base + symbol->address;
        if (symbol->address != index->symbols.items[nearest - 1].address ||
            address - start >= symbol->size)
            continue;
        char alias[WW_LONGEST_SYMBOL];
        size_t length = read_name(index, symbol->name, alias);
        uint32_t rank = length ? ww_symbol_rank(alias, length, symbol->is_global) : 0;
        if (length && (!best.name || rank < best.rank))
            best = (struct ww_symbol){start, symbol->size, rank, memcpy(name, alias, length + 1)};
        aliases++;
    }
    return best;
}
