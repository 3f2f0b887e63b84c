/* One unit's table of lines in .debug_line, searched where it lies. libdw would allocate and sort
 * all of its rows, and one unit may be a whole library, such as Rust's. */
#ifndef WW_SYMBOL_LINE_TABLE_H
#define WW_SYMBOL_LINE_TABLE_H

#include "base/cursor.h"
#include "base/vec.h"

struct ww_line_row {
    uint64_t address;
    uint32_t file, line; /* the first is a number in the header's list */
    const uint8_t *rest; /* of the program that makes the rows */
};

/* A zeroed one is empty. */
struct ww_line_table {
    const uint8_t *program, *end; /* the program follows the header */
    const uint8_t *operand_counts;
    bool big_endian;
    uint16_t version;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    WW_VEC(struct ww_line_row) marks; /* the rows at which a search may start, by address */
};

/* `bytes` start at the table, and must outlast it. False if its header is damaged. */
bool ww_line_table_load(struct ww_line_table *table, struct ww_cursor bytes);
void ww_line_table_deinit(struct ww_line_table *table);
/* Its line is 0 if no row covers the address. */
struct ww_line_row ww_line_table_find(const struct ww_line_table *table, uint64_t address);

#endif
