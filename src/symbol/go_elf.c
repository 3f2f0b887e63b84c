/* The functions of a Go program, from the table that its runtime prints stack traces with. That
 * table stays when the program is stripped. */
#include "base/cursor.h"
#include "model/stacks.h"
#include "symbol/elfutils.h"
#include "symbol/table.h"

#include <stdio.h>

/* Older tables have another layout. */
static const uint32_t GO_1_18 = 0xfffffff0;
static const uint32_t GO_1_20 = 0xfffffff1;
enum { LARGEST_TABLE = 256 << 20 };

/* From Go 1.26 on the table leaves out where the code begins, and the module's record has it. 0 if
 * that is missing too. */
static uint64_t text_of_module(const struct ww_elf_file *file, size_t word, bool big_endian)
{
    enum { TEXT_FIELD = 22 };
    GElf_Shdr header;
    uint8_t bytes[8];
    if (!ww_elf_section(file->elf, ".go.module", &header) ||
        !ww_elf_read(file, header.sh_offset + TEXT_FIELD * word, bytes, sizeof bytes))
        return 0;
    return word == 8 ? ww_load64(bytes, big_endian) : ww_load32(bytes, big_endian);
}

static struct ww_cursor at_offset(struct ww_cursor cursor, uint64_t offset)
{
    ww_cursor_take(&cursor, offset);
    return cursor;
}

static void add_functions(struct ww_symbol_table *table, const struct ww_elf_file *file,
                          struct ww_cursor whole)
{
    enum { COUNT, TEXT = 2, NAMES, FUNCTIONS = 7, FIELDS, LONGEST_NAME = 512 };
    struct ww_cursor header = whole;
    uint32_t magic = ww_cursor_u32(&header);
    ww_cursor_take(&header, 3);
    size_t word = ww_cursor_u8(&header);
    uint64_t fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = ww_cursor_word(&header, word);
    if (header.failed || (magic != GO_1_18 && magic != GO_1_20) || (word != 4 && word != 8))
        return;
    uint64_t text = fields[TEXT] ? fields[TEXT] : text_of_module(file, word, whole.big_endian);
    const struct ww_cursor names = at_offset(whole, fields[NAMES]);
    const struct ww_cursor functions = at_offset(whole, fields[FUNCTIONS]);
    /* Each function has its start and the offset of its record. The last is followed by its end. */
    struct ww_cursor index = functions;
    uint32_t start = ww_cursor_u32(&index);
    for (uint64_t i = 0; text && i < fields[COUNT]; i++) {
        struct ww_cursor record = at_offset(functions, ww_cursor_u32(&index));
        uint32_t end = ww_cursor_u32(&index);
        bool agrees = ww_cursor_u32(&record) == start;
        struct ww_cursor name = at_offset(names, ww_cursor_u32(&record));
        if (!agrees || end < start || index.failed || record.failed || name.failed)
            return;
        size_t length = strnlen((const char *)name.at, WW_MIN(ww_cursor_left(&name), LONGEST_NAME));
        if (end > start &&
            !ww_symbols_add(table, text + start, end - start, true, (const char *)name.at, length))
            return;
        start = end;
    }
}

void ww_symbols_add_go(struct ww_symbol_table *table, const struct ww_elf_file *file)
{
    GElf_Shdr header;
    if ((!ww_elf_section(file->elf, ".gopclntab", &header) &&
         !ww_elf_section(file->elf, ".data.rel.ro.gopclntab", &header)) ||
        header.sh_size > LARGEST_TABLE)
        return;
    uint8_t *bytes = malloc(header.sh_size);
    bool big_endian = elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2MSB;
    if (bytes && ww_elf_read(file, header.sh_offset, bytes, header.sh_size))
        add_functions(table, file,
                      (struct ww_cursor){bytes, bytes + header.sh_size, big_endian, false});
    free(bytes);
    ww_symbols_sort(table);
}

/* A module's folder has its version, and the standard library's packages lie in GOROOT/src under
 * paths without a domain. */
uint32_t ww_go_frame_flags(const char *function, const char *file)
{
    const char *ending = file ? strrchr(file, '.') : NULL;
    if (!ending || strcmp(ending, ".go") != 0)
        return 0;
    char folder[128];
    snprintf(folder, sizeof folder, "/src/%.*s/", (int)strcspn(function, "."), function);
    bool is_library = strstr(file, "@v") || strstr(file, "/vendor/") || strstr(file, folder);
    bool is_main = strncmp(function, "main.", strlen("main.")) == 0;
    return WW_FRAME_JIT | (is_library && !is_main ? WW_FRAME_LIBRARY : 0);
}
