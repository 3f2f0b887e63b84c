/* How a function without call frame information returns, as musl's do. Its x86-64 instructions are
 * followed from where it is to a `ret`, counting what they take off the stack. Unlike a search of
 * the stack, that cannot take a return address that an earlier call left there. */
#ifndef WW_SYMBOL_EPILOGUE_H
#define WW_SYMBOL_EPILOGUE_H

#include "symbol/binary.h"

enum { WW_EPILOGUE_REGISTERS = 6, WW_KEPT_REGISTER = 0, WW_LOST_REGISTER = 15 };

/* DWARF's numbers of the registers that a function leaves as its caller had them. */
static const int ww_epilogue_registers[WW_EPILOGUE_REGISTERS] = {3, 6, 12, 13, 14, 15};

struct ww_epilogue {
    bool is_found;      /* not if each way out needs the frame pointer, or cannot be followed */
    uint32_t return_at; /* in bytes above the stack pointer */
    /* For each of those registers, how many words below that it is, or one of the two above. */
    uint8_t saved[WW_EPILOGUE_REGISTERS];
};

struct ww_epilogue ww_binary_epilogue(struct ww_binary *binary, uint64_t offset, bool is_return);
/* How far the frame pointer is above the stack pointer at `offset`, by the instructions that lead
 * there from the function's `start`; or -1. /proc does not give a waiting thread's. */
int64_t ww_binary_frame_height(struct ww_binary *binary, uint64_t start, uint64_t offset);

#endif
