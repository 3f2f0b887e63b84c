/* Finds a function's entry (FDE) in .eh_frame, so that only that has to be read. libdw does not
 * tell where it is, but .eh_frame_hdr lists all in order, and all linkers encode that list alike.
 */
#ifndef WW_SYMBOL_EH_FRAME_H
#define WW_SYMBOL_EH_FRAME_H

#include "symbol/elf_file.h"

/* A zeroed one is empty. */
struct ww_fde_list {
    const uint8_t *entries; /* the function's address and the FDE's, each as 4 bytes from `base` */
    size_t count;
    uint64_t base;
    uint64_t to_offset; /* what turns an FDE's address into its place in the file */
    bool big_endian;
};

/* Fills what libdw needs at the start: the list or, without one, all entries. False on failure. */
bool ww_eh_frame_prepare(const struct ww_elf_file *file, struct ww_fde_list *list);
/* Fills what libdw needs for the address. False on failure. */
bool ww_eh_frame_fill(const struct ww_elf_file *file, const struct ww_fde_list *list,
                      uint64_t address);
/* Where the last function with an FDE before the address starts, or else the address. */
uint64_t ww_eh_frame_start(const struct ww_fde_list *list, uint64_t address);

#endif
