/* Source files and lines, from DWARF. */
#ifndef WW_SYMBOL_LINES_H
#define WW_SYMBOL_LINES_H

#include "base/map.h"
#include "base/vec.h"
#include "symbol/elf_file.h"

#include <stdint.h>

typedef struct Dwarf Dwarf;

/* The code of units or of functions, by address. */
struct ww_code_ranges {
    WW_VEC(struct ww_code_range {
        uint64_t start, end;
        uint64_t entry; /* the offset of the one whose code it is */
    })
    sorted;
};

/* Set `file` and zero the rest. It is filled as it is asked. */
struct ww_line_index {
    const struct ww_elf_file *file; /* that has the DWARF */
    bool indexed;
    struct ww_code_ranges units;
    WW_VEC(struct ww_source_unit) asked; /* the units that were asked for */
    struct ww_map asked_indices;         /* by the unit's offset */
};

void ww_line_index_deinit(struct ww_line_index *lines);

/* Returns the file, which lasts as long as `dwarf`, or NULL. For inlined code this is the place of
 * the outermost inlined call, so that it lies in the function that the symbol table names. */
const char *ww_line_at(struct ww_line_index *lines, Dwarf *dwarf, uint64_t address, uint32_t *line);

#endif
