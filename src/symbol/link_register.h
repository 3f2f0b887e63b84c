/* On arm64 a function that calls no other, such as the one in which glibc waits from 2.41 on, keeps
 * its return address in a register that /proc does not give. Its caller's own return address is
 * usually on top of the stack, and the two calls that lead from there tell the missing one. */
#ifndef WW_SYMBOL_LINK_REGISTER_H
#define WW_SYMBOL_LINK_REGISTER_H

#include "symbol/binary.h"

/* The offset to which the function at `start` returns, if the call that ends at `outer` leads to a
 * function that calls it directly and in one place; or 0. */
uint64_t ww_binary_link_register(struct ww_binary *binary, const struct ww_symbol_search *search,
                                 uint64_t start, uint64_t outer);

#endif
