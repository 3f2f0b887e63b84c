/* Finding the files of a binary. One with another build id is never taken. */
#ifndef WW_SYMBOL_LOCATE_H
#define WW_SYMBOL_LOCATE_H

#include "symbol/binary.h"

/* Each gives a closed file if there is none. The caller owns a debug file's `live`. */
struct ww_elf_file ww_locate_binary(const struct ww_binary *binary,
                                    const struct ww_symbol_search *search);
struct ww_elf_file ww_locate_debug_file(const struct ww_binary *binary,
                                        const struct ww_symbol_search *search);

#endif
