#include "symbol/table.h"

#include "input/input.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

/* An address further than this past a symbol of no stated size is in something unlisted. */
enum { LARGEST_FUNCTION = 256 << 10 };

static bool add(struct ww_symbol_table *table, uint64_t address, uint64_t size, bool global,
                const char *name, size_t length)
{
    struct ww_symbol symbol = {address, (uint32_t)WW_MIN(size, UINT32_MAX), 0,
                               ww_arena_text(&table->names, name, length)};
    if (!symbol.name)
        return false;
    if (strcmp(symbol.name, "_text") == 0)
        table->kernel_start = address;
    /* Of several names for one function, people know the exported one without underscores. */
    symbol.rank = (uint32_t)(WW_MIN(strspn(symbol.name, "_"), 7) << 28 | !global << 27 |
                             WW_MIN(length, 255) << 19 | (table->symbols.count & 0x7ffff));
    return WW_VEC_PUSH(&table->symbols, symbol);
}

static int by_address(const void *left, const void *right)
{
    const struct ww_symbol *a = left;
    const struct ww_symbol *b = right;
    /* The best of equals comes last, where a search ends. */
    return a->address != b->address ? WW_COMPARE(a->address, b->address)
                                    : WW_COMPARE(b->rank, a->rank);
}

struct ww_error *ww_symbols_parse_kallsyms(struct ww_symbol_table *table, const void *text,
                                           size_t size)
{
    for (const char *at = text, *end = at + size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        char line[640];
        size_t length = WW_MIN((size_t)((newline ? newline : end) - at), sizeof line - 1);
        memcpy(line, at, length);
        line[length] = 0;
        at = newline ? newline + 1 : end;
        char *rest;
        uint64_t address = strtoull(line + strcspn(line, "0123456789abcdefABCDEF"), &rest, 16);
        if (!address || *rest != ' ' || !rest[1] || rest[2] != ' ' || !strchr("tTwW", rest[1]))
            continue;
        if (!add(table, address, 0, rest[1] == 'T', rest + 3, strcspn(rest + 3, " \t\r")))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&table->symbols, by_address);
    return NULL;
}

static bool any_member(const char *name, const uint8_t *head, size_t size)
{
    (void)name, (void)head, (void)size;
    return true;
}

struct ww_error *ww_symbols_load_kallsyms(struct ww_symbol_table *table, const char *path)
{
    struct ww_input input;
    struct ww_warnings ignored = {0};
    struct ww_error *error = ww_input_open(&input, path, any_member, &ignored);
    if (!error) {
        error = ww_symbols_parse_kallsyms(table, input.data, input.size);
        ww_input_close(&input);
    }
    ww_warnings_deinit(&ignored);
    return ww_error_within(path, error);
}

static bool take_module(struct ww_symbol_table *table, Dwfl_Module *module)
{
    Dwarf_Addr bias;
    size_t count;
    Elf *elf = dwfl_module_getelf(module, &bias);
    if (!elf || elf_getphdrnum(elf, &count) != 0)
        return false;
    table->build_id = ww_build_id_of_elf(elf);
    for (int i = 0; (size_t)i < count; i++) {
        GElf_Phdr part;
        if (gelf_getphdr(elf, i, &part) && part.p_type == PT_LOAD &&
            !WW_VEC_PUSH(&table->segments,
                         (struct ww_segment){part.p_offset, part.p_filesz, part.p_vaddr + bias}))
            return false;
    }
    for (int i = 1, symbols = dwfl_module_getsymtab(module); i < symbols; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || symbol.st_shndx == SHN_UNDEF ||
            (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && strcmp(name, "_text") != 0))
            continue;
        if (!add(table, address, WW_MAX(symbol.st_size, 1),
                 GELF_ST_BIND(symbol.st_info) != STB_LOCAL, name, strcspn(name, "@")))
            return false;
    }
    WW_VEC_SORT(&table->symbols, by_address);
    return true;
}

bool ww_symbols_load_binary(struct ww_symbol_table *table, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    int fd = ww_open_regular(path);
    Dwfl *session = fd < 0 ? NULL : dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, fd, 0, true) : NULL;
    bool loaded = module && dwfl_report_end(session, NULL, NULL) == 0 && take_module(table, module);
    if (fd >= 0 && !module)
        close(fd);
    dwfl_end(session);
    return loaded;
}

void ww_symbols_deinit(struct ww_symbol_table *table)
{
    free(table->symbols.items);
    free(table->segments.items);
    ww_arena_deinit(&table->names);
    *table = (struct ww_symbol_table){0};
}

const struct ww_symbol *ww_symbol_at(const struct ww_symbol_table *table, uint64_t address)
{
    size_t low = WW_VEC_RANK(&table->symbols, &(struct ww_symbol){.address = address}, by_address);
    if (!low)
        return NULL;
    const struct ww_symbol *symbol = &table->symbols.items[low - 1];
    return address - symbol->address < (symbol->size ? symbol->size : LARGEST_FUNCTION) ? symbol
                                                                                        : NULL;
}

const struct ww_symbol *ww_symbol_at_offset(const struct ww_symbol_table *table, uint64_t offset)
{
    for (size_t i = 0; i < table->segments.count; i++) {
        const struct ww_segment *segment = &table->segments.items[i];
        if (offset - segment->offset < segment->size)
            return ww_symbol_at(table, offset - segment->offset + segment->address);
    }
    return NULL;
}
