/* An open ELF file. It is read and not mapped, so a file that is cut short meanwhile does no harm.
 */
#ifndef WW_SYMBOL_ELF_FILE_H
#define WW_SYMBOL_ELF_FILE_H

#include "base/file.h"
#include "symbol/build_id.h"

/* A zeroed one is closed. */
struct ww_elf_file {
    Elf *elf;
    int fd;      /* unless it is in memory */
    char *image; /* if it is in memory */
    size_t image_size;
};

/* Each gives a closed file on failure. The first takes over `fd`, which may be -1. */
struct ww_elf_file ww_elf_from_fd(int fd);
/* The vdso of this process, which is that of all processes of its architecture. */
struct ww_elf_file ww_elf_own_vdso(void);
/* The small symbol file that Fedora and others pack into .gnu_debugdata. */
struct ww_elf_file ww_elf_mini_debug(Elf *elf);
/* The same file on disk, with nothing of it read yet. */
struct ww_elf_file ww_elf_reopen(const struct ww_elf_file *file);
void ww_elf_close(struct ww_elf_file *file);

/* False unless all `size` bytes are there. */
bool ww_elf_read(const struct ww_elf_file *file, uint64_t offset, void *to, size_t size);
/* The bytes that libdw would hold after opening the file. */
uint64_t ww_elf_dwarf_size(Elf *elf);

#endif
