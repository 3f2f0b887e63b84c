/* The DWARF expressions of call frame information, evaluated over a copy of a stack. */
#ifndef WW_SYMBOL_EXPRESSION_H
#define WW_SYMBOL_EXPRESSION_H

#include "symbol/elfutils.h"
#include "symbol/unwind.h"

struct ww_stack_memory {
    uint64_t start; /* the address of the first byte */
    const uint8_t *bytes;
    size_t size;
    uint64_t word_below; /* as in ww_user_stack */
    size_t needed;       /* up to where it has been read */
    bool was_short;      /* a read went past its end */
};

struct ww_registers {
    uint64_t values[WW_UNWIND_REGISTERS];
    uint64_t valid;
};

static inline bool ww_has_register(const struct ww_registers *registers, uint64_t number)
{
    return number < WW_UNWIND_REGISTERS && (registers->valid >> number & 1);
}

static inline void ww_set_register(struct ww_registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->valid |= 1ULL << number;
}

/* Reads 8 bytes. False if they are outside the copy. */
bool ww_stack_word(struct ww_stack_memory *memory, uint64_t address, uint64_t *word);

struct ww_expression_scope {
    struct ww_stack_memory *memory;
    const struct ww_registers *registers;
    uint64_t cfa;
};

enum ww_expression_result { WW_EXPRESSION_FAILED, WW_EXPRESSION_ADDRESS, WW_EXPRESSION_VALUE };

/* Says whether `*result` is the wanted value, or the address at which that is. */
enum ww_expression_result ww_evaluate(const struct ww_expression_scope *scope,
                                      const Dwarf_Op *operations, size_t count, uint64_t *result);

#endif
