#include "symbol/line_table.h"

#include "base/varint.h"

#include <stdlib.h>

enum { ROWS_PER_MARK = 64 };
/* The opcodes that change a row's address, file or line. The second group follows EXTENDED. */
enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS };

static bool read_header(struct ww_line_table *table, struct ww_cursor bytes)
{
    uint64_t length = ww_cursor_u32(&bytes);
    size_t word = length == UINT32_MAX ? 8 : 4;
    struct ww_cursor unit = ww_cursor_split(&bytes, word == 8 ? ww_cursor_u64(&bytes) : length);
    uint16_t version = ww_cursor_u16(&unit);
    ww_cursor_take(&unit, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    struct ww_cursor header = ww_cursor_split(&unit, ww_cursor_word(&unit, word));
    *table = (struct ww_line_table){unit.at, unit.end, .big_endian = unit.big_endian,
                                    .version = version};
    table->instruction_size = ww_cursor_u8(&header);
    ww_cursor_take(&header, version >= 4 ? 2 : 1); /* for VLIW, and for breakpoints */
    table->line_base = (int8_t)ww_cursor_u8(&header);
    table->line_range = ww_cursor_u8(&header);
    table->first_special = ww_cursor_u8(&header);
    table->operand_counts = ww_cursor_take(&header, table->first_special - 1U);
    return !header.failed && version >= 2 && version <= 5 && table->line_range &&
           table->first_special;
}

static uint32_t take_signed(struct ww_cursor *program)
{
    const uint8_t *start = program->at;
    uint32_t value = (uint32_t)ww_varint_take(program);
    size_t bits = 7 * (size_t)(program->at - start);
    return bits && bits < 32 && value >> (bits - 1) ? value | UINT32_MAX << bits : value;
}

static uint64_t special_advance(const struct ww_line_table *table, unsigned opcode)
{
    return (uint64_t)((opcode - table->first_special) / table->line_range) *
           table->instruction_size;
}

/* Runs the program up to its next row. False if that only ends a sequence, or if there is none. */
static bool next_row(const struct ww_line_table *table, struct ww_line_row *row)
{
    struct ww_cursor program = {row->rest, table->end, table->big_endian, false};
    bool is_row = false;
    bool has_ended = false;
    while (!is_row && !has_ended && !program.failed && ww_cursor_left(&program)) {
        unsigned opcode = *program.at++;
        if (opcode >= table->first_special) {
            row->address += special_advance(table, opcode);
            row->line +=
                (uint32_t)table->line_base + (opcode - table->first_special) % table->line_range;
            is_row = true;
        } else if (opcode == EXTENDED) {
            struct ww_cursor operands = ww_cursor_split(&program, ww_varint_take(&program));
            unsigned extended = ww_cursor_u8(&operands);
            if (extended == SET_ADDRESS)
                row->address = ww_cursor_word(&operands, ww_cursor_left(&operands));
            has_ended = extended == END_SEQUENCE;
        } else if (opcode == COPY) {
            is_row = true;
        } else if (opcode == ADVANCE_PC) {
            row->address += ww_varint_take(&program) * table->instruction_size;
        } else if (opcode == ADVANCE_LINE) {
            row->line += take_signed(&program);
        } else if (opcode == SET_FILE) {
            row->file = (uint32_t)ww_varint_take(&program);
        } else if (opcode == CONST_ADD_PC) {
            row->address += special_advance(table, UINT8_MAX);
        } else if (opcode == FIXED_ADVANCE_PC) {
            row->address += ww_cursor_u16(&program);
        } else {
            for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
                ww_varint_take(&program);
        }
    }
    row->rest = program.failed ? table->end : program.at;
    return is_row;
}

static int by_address(const void *left, const void *right)
{
    const struct ww_line_row *a = left;
    const struct ww_line_row *b = right;
    return a->address != b->address ? WW_COMPARE(a->address, b->address)
                                    : WW_COMPARE(a->rest, b->rest);
}

bool ww_line_table_load(struct ww_line_table *table, struct ww_cursor bytes)
{
    if (!read_header(table, bytes))
        return false;
    for (struct ww_line_row row = {.rest = table->program}; row.rest < table->end;) {
        bool is_linked = true; /* code that the linker has left out starts at 0 */
        row = (struct ww_line_row){0, 1, 1, row.rest};
        for (size_t count = 0; next_row(table, &row); count++) {
            is_linked &= row.address != 0;
            if (is_linked && count % ROWS_PER_MARK == 0)
                (void)WW_VEC_PUSH(&table->marks, row);
        }
    }
    WW_VEC_SORT(&table->marks, by_address);
    return true;
}

void ww_line_table_deinit(struct ww_line_table *table)
{
    free(table->marks.items);
    *table = (struct ww_line_table){0};
}

struct ww_line_row ww_line_table_find(const struct ww_line_table *table, uint64_t address)
{
    const struct ww_line_row last = {address, .rest = table->end};
    size_t rank = WW_VEC_RANK(&table->marks, &last, by_address);
    if (!rank)
        return (struct ww_line_row){0};
    struct ww_line_row next = table->marks.items[rank - 1];
    for (bool is_row = true; is_row;) {
        struct ww_line_row row = next;
        is_row = next_row(table, &next);
        if (next.address > address)
            return row;
    }
    return (struct ww_line_row){0};
}
