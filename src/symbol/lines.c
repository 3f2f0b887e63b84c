#include "symbol/lines.h"

#include "symbol/elfutils.h"

void ww_line_index_deinit(struct ww_line_index *lines)
{
    for (size_t i = 0; i < lines->functions.count; i++)
        free(lines->functions.items[i].sorted.items);
    free(lines->functions.items);
    free(lines->units.sorted.items);
    ww_map_deinit(&lines->function_indices);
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

/* NULL without memory. */
static const struct ww_code_ranges *functions_of(struct ww_line_index *lines, Dwarf *dwarf,
                                                 Dwarf_Die *unit)
{
    uint64_t known = ww_map_get(&lines->function_indices, dwarf_dieoffset(unit));
    if (known)
        return &lines->functions.items[known - 1];
    if (!WW_VEC_PUSH(&lines->functions, (struct ww_code_ranges){0}) ||
        !ww_map_put(&lines->function_indices, dwarf_dieoffset(unit), lines->functions.count))
        return NULL;
    struct ww_code_ranges *functions = &lines->functions.items[lines->functions.count - 1];
    add_functions(functions, dwarf, unit);
    WW_VEC_SORT(&functions->sorted, by_start);
    return functions;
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

static const char *place_of_call(Dwarf_Die *unit, Dwarf_Die *call, uint32_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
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
    const struct ww_code_ranges *functions = functions_of(lines, dwarf, &unit);
    if (functions && find_entry(functions, dwarf, address, &call) &&
        find_inlined_call(&call, address))
        return place_of_call(&unit, &call, line);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}
