/* Source files and lines, from DWARF. */
#ifndef WW_SYMBOL_LINES_H
#define WW_SYMBOL_LINES_H

#include "base/vec.h"

#include <stdint.h>

typedef struct Dwarf Dwarf;

/* The compilation units by address. A zeroed one is filled at the first lookup. */
struct ww_line_index {
    bool indexed;
    WW_VEC(struct ww_unit_range {
        uint64_t start, end;
        uint64_t unit; /* its offset */
    })
    ranges;
};

/* Returns the file, which lasts as long as `dwarf`, or NULL. For inlined code this is the place of
 * the outermost inlined call, so that it lies in the function that the symbol table names. */
const char *ww_line_at(struct ww_line_index *lines, Dwarf *dwarf, uint64_t address, uint32_t *line);

#endif
