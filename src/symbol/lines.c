#include "symbol/lines.h"

#include "symbol/elfutils.h"
#include "symbol/line_table.h"

struct ww_source_unit {
    struct ww_code_ranges functions;
    struct ww_line_table table;
    Dwarf_Files *files; /* may be NULL */
};

void ww_line_index_deinit(struct ww_line_index *lines)
{
    for (size_t i = 0; i < lines->asked.count; i++) {
        free(lines->asked.items[i].functions.sorted.items);
        ww_line_table_deinit(&lines->asked.items[i].table);
    }
    free(lines->asked.items);
    free(lines->units.sorted.items);
    ww_map_deinit(&lines->asked_indices);
}

/* Of functions that the linker has folded into one, the first comes last, where a search ends. */
static int by_start(const void *left, const void *right)
{
    const struct ww_code_range *a = left;
    const struct ww_code_range *b = right;
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(b->entry, a->entry);
}

/* Code that the linker has left out starts at 0. */
static void add_ranges(struct ww_code_ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start && start < end &&
            !WW_VEC_PUSH(&ranges->sorted,
                         (struct ww_code_range){start, end, dwarf_dieoffset(entry)}))
            return;
}

static bool find_entry(const struct ww_code_ranges *ranges, Dwarf *dwarf, uint64_t address,
                       Dwarf_Die *entry)
{
    size_t rank = WW_VEC_RANK(&ranges->sorted, &(struct ww_code_range){.start = address}, by_start);
    const struct ww_code_range *range = rank ? &ranges->sorted.items[rank - 1] : NULL;
    return range && address < range->end && dwarf_offdie(dwarf, range->entry, entry);
}

/* .debug_aranges would do, but clang and Go do not write it. */
static void index_units(struct ww_line_index *lines, Dwarf *dwarf)
{
    Dwarf_Die unit;
    lines->indexed = true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            add_ranges(&lines->units, &unit);
    WW_VEC_SORT(&lines->units.sorted, by_start);
}

/* Goes through the unit once. Asking for a namespace's sibling would go through all that is in it
 * again, so that is taken to follow the zero which ends its children. */
static void add_functions(struct ww_code_ranges *functions, Dwarf *dwarf, Dwarf_Die *unit)
{
    Dwarf_Die entry;
    size_t depth = 0;
    for (bool is_there = dwarf_child(unit, &entry) == 0; is_there;) {
        Dwarf_Die next = {0};
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &entry);
        bool enters = tag == DW_TAG_namespace && dwarf_child(&entry, &next) == 0;
        depth += enters;
        is_there = enters || dwarf_siblingof(&entry, &next) == 0;
        for (uint8_t *end = next.addr; !is_there && end && depth; depth--) {
            if (!dwarf_die_addr_die(dwarf, ++end, &next) || next.cu != unit->cu)
                return;
            is_there = *end;
        }
        entry = next;
    }
}

static void store_length(uint8_t *at, size_t size, uint64_t length, bool big_endian)
{
    for (size_t i = 0; i < size; i++)
        at[big_endian ? size - 1 - i : i] = (uint8_t)(length >> 8 * i);
}

/* Before DWARF 5, a table's paths take only the unit's folder from .debug_str. */
static bool fill_paths(const struct ww_elf_file *file, Dwarf_Die *unit, unsigned version)
{
    enum { LONGEST_FOLDER = 4096 };
    Dwarf_Attribute attribute;
    GElf_Shdr header;
    const Elf_Data *strings = elf_getdata(ww_elf_section(file->elf, ".debug_str", &header), NULL);
    if (!file->sparse || !strings)
        return true;
    const char *first = version >= 5
                            ? strings->d_buf
                            : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    uint64_t offset = (uintptr_t)first - (uintptr_t)file->image;
    size_t size = version >= 5 ? strings->d_size : LONGEST_FOLDER;
    /* What was compressed lies elsewhere, and is whole. */
    return offset >= file->image_size ||
           ww_elf_fill(file, offset, WW_MIN(file->image_size - offset, size));
}

/* libdw reads a table's rows along with the files in its header, so for that call the table is made
 * to end after its header. The section's bytes are a copy, and never the file's own. */
static void load_table(struct ww_source_unit *source, const struct ww_elf_file *file,
                       Dwarf_Die *unit)
{
    Elf *elf = file->elf;
    GElf_Shdr header;
    Elf_Scn *plain = ww_elf_section(elf, ".debug_line", &header);
    Elf_Data *data =
        elf_getdata(plain ? plain : ww_elf_section(elf, ".zdebug_line", &header), NULL);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!data || !data->d_buf ||
        dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
        offset > data->d_size)
        return;
    uint8_t *start = (uint8_t *)data->d_buf + offset;
    bool big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
    struct ww_line_table *table = &source->table;
    if (!ww_line_table_load(table, ww_cursor_over(start, data->d_size - offset, big_endian)) ||
        !fill_paths(file, unit, table->version))
        return;
    size_t size = ww_load32(start, big_endian) == UINT32_MAX ? 8 : 4;
    uint8_t *length = start + size - 4;
    store_length(length, size, (uint64_t)(table->program - length) - size, big_endian);
    if (dwarf_getsrcfiles(unit, &source->files, NULL) != 0)
        source->files = NULL;
    store_length(length, size, (uint64_t)(table->end - length) - size, big_endian);
}

/* NULL without memory. */
static const struct ww_source_unit *source_of(struct ww_line_index *lines, Dwarf *dwarf,
                                              Dwarf_Die *unit)
{
    uint64_t known = ww_map_get(&lines->asked_indices, dwarf_dieoffset(unit));
    if (known)
        return &lines->asked.items[known - 1];
    if (!WW_VEC_PUSH(&lines->asked, (struct ww_source_unit){0}) ||
        !ww_map_put(&lines->asked_indices, dwarf_dieoffset(unit), lines->asked.count))
        return NULL;
    struct ww_source_unit *source = &lines->asked.items[lines->asked.count - 1];
    add_functions(&source->functions, dwarf, unit);
    WW_VEC_SORT(&source->functions.sorted, by_start);
    load_table(source, lines->file, unit);
    return source;
}

/* Takes `scope` from a function down to the outermost inlined call that covers the address. */
static bool find_inlined_call(Dwarf_Die *scope, uint64_t address)
{
    for (bool is_there = dwarf_child(scope, scope) == 0; is_there;) {
        int tag = dwarf_tag(scope);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_inlined_subroutine;
        bool covers = is_code && dwarf_haspc(scope, address) > 0;
        if (covers && tag == DW_TAG_inlined_subroutine)
            return true;
        is_there = (covers ? dwarf_child(scope, scope) : dwarf_siblingof(scope, scope)) == 0;
    }
    return false;
}

static const char *place_of_call(Dwarf_Files *files, Dwarf_Die *call, uint32_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) != 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_filesrc(files, file, NULL, NULL);
}

const char *ww_line_at(struct ww_line_index *lines, Dwarf *dwarf, uint64_t address, uint32_t *line)
{
    if (!lines->indexed)
        index_units(lines, dwarf);
    Dwarf_Die unit;
    Dwarf_Die call;
    if (!find_entry(&lines->units, dwarf, address, &unit))
        return NULL;
    const struct ww_source_unit *source = source_of(lines, dwarf, &unit);
    if (!source || !source->files)
        return NULL;
    if (find_entry(&source->functions, dwarf, address, &call) && find_inlined_call(&call, address))
        return place_of_call(source->files, &call, line);
    struct ww_line_row row = ww_line_table_find(&source->table, address);
    if (!row.line || row.line > INT32_MAX)
        return NULL;
    *line = row.line;
    return dwarf_filesrc(source->files, row.file, NULL, NULL);
}
