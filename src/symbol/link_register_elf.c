#include "symbol/link_register.h"

#include "base/cursor.h"

enum { INSTRUCTION = 4, LONGEST_CALLER = 4096 };

/* Where the instruction at `offset` leads if it is a BL, or 0. */
static uint64_t called_offset(const uint8_t *code, uint64_t offset)
{
    enum { BL = 0x25, DISTANCE_BITS = 26, SIGN = 1 << (DISTANCE_BITS - 1) };
    uint32_t instruction = ww_load32(code, false);
    int64_t distance = (int64_t)(instruction & (SIGN - 1)) - (int64_t)(instruction & SIGN);
    return instruction >> DISTANCE_BITS == BL ? offset + (uint64_t)(distance * INSTRUCTION) : 0;
}

uint64_t ww_binary_link_register(struct ww_binary *binary, const struct ww_symbol_search *search,
                                 uint64_t start, uint64_t outer)
{
    uint8_t code[LONGEST_CALLER];
    if (outer < INSTRUCTION || !ww_elf_read(&binary->file, outer - INSTRUCTION, code, INSTRUCTION))
        return 0;
    uint64_t caller = called_offset(code, outer - INSTRUCTION);
    if (!caller || !ww_elf_read(&binary->file, caller, code, sizeof code))
        return 0;
    uint64_t link = 0;
    for (uint32_t into = 0; into < sizeof code; into += INSTRUCTION) {
        if (called_offset(code + into, caller + into) != start)
            continue;
        if (ww_binary_rule(binary, search, caller + into).into != into) /* a later function's */
            break;
        if (link)
            return 0;
        link = caller + into + INSTRUCTION;
    }
    return link;
}
