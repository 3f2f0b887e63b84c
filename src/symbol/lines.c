#include "symbol/lines.h"

#include "symbol/elfutils.h"

enum { DEEPEST_SCOPE = 32 };

static int by_start(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_unit_range *)left)->start,
                      ((const struct ww_unit_range *)right)->start);
}

/* .debug_aranges would do, but clang and Go do not write it. */
static void index_units(struct ww_line_index *lines, Dwarf *dwarf)
{
    Dwarf_Die unit;
    lines->indexed = true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base;
        Dwarf_Addr start;
        Dwarf_Addr end;
        for (ptrdiff_t next = 0;
             unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            if (start && start < end &&
                !WW_VEC_PUSH(&lines->ranges,
                             (struct ww_unit_range){start, end, dwarf_dieoffset(&unit)}))
                break;
    }
    WW_VEC_SORT(&lines->ranges, by_start);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *call)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_inlined_subroutine;
        if (is_code && dwarf_haspc(&child, address) > 0) {
            *call = child;
            return tag == DW_TAG_inlined_subroutine ||
                   find_inlined_call(&child, address, depth + 1, call);
        }
        if (tag == DW_TAG_namespace && find_inlined_call(&child, address, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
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
    size_t rank = WW_VEC_RANK(&lines->ranges, &(struct ww_unit_range){.start = address}, by_start);
    const struct ww_unit_range *range = rank ? &lines->ranges.items[rank - 1] : NULL;
    Dwarf_Die unit;
    Dwarf_Die call;
    if (!range || address >= range->end || !dwarf_offdie(dwarf, range->unit, &unit))
        return NULL;
    if (find_inlined_call(&unit, address, 0, &call))
        return place_of_call(&unit, &call, line);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}
