#include "symbol/table.h"

#include "input/input.h"

/* An address further than this past a symbol of no stated size is in something unlisted. */
enum { LARGEST_FUNCTION = 256 << 10 };

uint32_t ww_symbol_rank(const char *name, size_t length, bool global)
{
    return (uint32_t)(WW_MIN(strspn(name, "_"), 7) << 28 | !global << 27 |
                      WW_MIN(length, 255) << 19);
}

bool ww_symbols_add(struct ww_symbol_table *table, uint64_t address, uint64_t size, bool global,
                    const char *name, size_t length)
{
    struct ww_symbol symbol = {address, (uint32_t)WW_MIN(size, UINT32_MAX), 0,
                               ww_arena_text(&table->names, name, length)};
    if (!symbol.name)
        return false;
    if (strcmp(symbol.name, "_text") == 0)
        table->kernel_start = address;
    symbol.rank = ww_symbol_rank(symbol.name, length, global) | (table->symbols.count & 0x7ffff);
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

void ww_symbols_sort(struct ww_symbol_table *table)
{
    WW_VEC_SORT(&table->symbols, by_address);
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
        if (!address || *rest != ' ' || !rest[1] || rest[2] != ' ')
            continue;
        if (!strchr("tTwW", rest[1]))
            continue;
        if (!ww_symbols_add(table, address, 0, rest[1] == 'T', rest + 3,
                            strcspn(rest + 3, " \t\r")))
            return ww_error_no_memory();
    }
    ww_symbols_sort(table);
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

void ww_symbols_deinit(struct ww_symbol_table *table)
{
    free(table->symbols.items);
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
