#include "symbol/expression.h"

#include <dwarf.h>

bool ww_stack_word(struct ww_stack_memory *memory, uint64_t address, uint64_t *word)
{
    /* Further up than a thread's stack usually reaches, the address is on another or is none. */
    enum { USUAL_STACK = 8 << 20 };
    uint64_t offset = address - memory->start;
    if (memory->size < 8 || offset > memory->size - 8) {
        memory->was_short |= offset < USUAL_STACK;
        return false;
    }
    *word = ww_load64(memory->bytes + offset, false);
    memory->needed = WW_MAX(memory->needed, (size_t)offset + 8);
    return true;
}

struct operands {
    uint64_t items[16];
    size_t count;
    bool failed;
};

static void push(struct operands *operands, uint64_t value)
{
    operands->failed |= operands->count == WW_LENGTH(operands->items);
    if (!operands->failed)
        operands->items[operands->count++] = value;
}

static uint64_t pop(struct operands *operands)
{
    operands->failed |= !operands->count;
    return operands->failed ? 0 : operands->items[--operands->count];
}

static void push_register(struct operands *operands, const struct ww_registers *registers,
                          uint64_t number, uint64_t offset)
{
    operands->failed |= !ww_has_register(registers, number);
    if (!operands->failed)
        push(operands, registers->values[number] + offset);
}

static void combine(struct operands *operands, uint8_t operation)
{
    uint64_t b = pop(operands);
    uint64_t a = pop(operands);
    const struct {
        uint8_t operation;
        uint64_t result;
    } results[] = {
        {DW_OP_plus, a + b},
        {DW_OP_minus, a - b},
        {DW_OP_mul, a * b},
        {DW_OP_and, a & b},
        {DW_OP_or, a | b},
        {DW_OP_xor, a ^ b},
        {DW_OP_shl, b < 64 ? a << b : 0},
        {DW_OP_shr, b < 64 ? a >> b : 0},
        {DW_OP_eq, a == b},
        {DW_OP_ne, a != b},
        {DW_OP_ge, (int64_t)a >= (int64_t)b},
        {DW_OP_gt, (int64_t)a > (int64_t)b},
        {DW_OP_le, (int64_t)a <= (int64_t)b},
        {DW_OP_lt, (int64_t)a < (int64_t)b},
        {DW_OP_drop, a},
    };
    size_t i = 0;
    while (i < WW_LENGTH(results) && results[i].operation != operation)
        i++;
    operands->failed |= i == WW_LENGTH(results);
    if (!operands->failed)
        push(operands, results[i].result);
}

static void apply(const struct ww_expression_scope *scope, const Dwarf_Op *operation,
                  struct operands *operands)
{
    uint8_t atom = operation->atom;
    uint64_t word = 0;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(operands, atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        push(operands, operation->number);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        push_register(operands, scope->registers, atom - DW_OP_breg0, operation->number);
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
        push_register(operands, scope->registers, operation->number,
                      atom == DW_OP_bregx ? operation->number2 : 0);
    } else if (atom == DW_OP_call_frame_cfa) {
        push(operands, scope->cfa);
    } else if (atom == DW_OP_plus_uconst) {
        push(operands, pop(operands) + operation->number);
    } else if (atom == DW_OP_deref) {
        word = pop(operands);
        if (word + 8 == scope->memory->start && scope->memory->word_below)
            word = scope->memory->word_below;
        else
            operands->failed = operands->failed || !ww_stack_word(scope->memory, word, &word);
        push(operands, word);
    } else if (atom == DW_OP_dup) {
        word = pop(operands);
        push(operands, word);
        push(operands, word);
    } else if (atom != DW_OP_nop && atom != DW_OP_stack_value) {
        combine(operands, atom);
    }
}

enum ww_expression_result ww_evaluate(const struct ww_expression_scope *scope,
                                      const Dwarf_Op *operations, size_t count, uint64_t *result)
{
    struct operands operands; /* zeroing its items would take longer than most expressions */
    operands.count = 0;
    operands.failed = false;
    for (size_t i = 0; i < count && !operands.failed; i++)
        apply(scope, &operations[i], &operands);
    *result = pop(&operands);
    if (operands.failed)
        return WW_EXPRESSION_FAILED;
    uint8_t last = operations[count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ? WW_EXPRESSION_VALUE
                                                           : WW_EXPRESSION_ADDRESS;
}
