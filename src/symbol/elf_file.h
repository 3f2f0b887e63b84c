/* An open ELF file. It is read and not mapped, so a file that is cut short meanwhile does no harm.
 */
#ifndef WW_SYMBOL_ELF_FILE_H
#define WW_SYMBOL_ELF_FILE_H

#include "base/file.h"
#include "symbol/build_id.h"
#include "symbol/live_file.h"

/* A zeroed one is closed. */
struct ww_elf_file {
    Elf *elf;
    int fd;      /* unless it is in memory */
    char *image; /* if it is in memory */
    size_t image_size;
    struct ww_live_file *live; /* from which the image is filled, part by part; or NULL */
    struct ww_sparse_image *sparse;
};

/* Each gives a closed file on failure. The first takes over `fd`, which may be -1. */
struct ww_elf_file ww_elf_from_fd(int fd);
/* `live` may be NULL, and must outlast the result. */
struct ww_elf_file ww_elf_from_live(struct ww_live_file *live);
/* The vdso of this process, which is that of all processes of its architecture. */
struct ww_elf_file ww_elf_own_vdso(void);
/* The small symbol file that Fedora and others pack into .gnu_debugdata. */
struct ww_elf_file ww_elf_mini_debug(const struct ww_elf_file *file);
void ww_elf_close(struct ww_elf_file *file);

/* False unless all `size` bytes are there. */
bool ww_elf_read(const struct ww_elf_file *file, uint64_t offset, void *to, size_t size);
/* Of a live file, libelf and libdw see zeros in all but the headers and the parts that these have
 * filled. With other files they only succeed. */
bool ww_elf_fill(const struct ww_elf_file *file, uint64_t offset, uint64_t size);
bool ww_elf_fill_section(const struct ww_elf_file *file, const char *name);
/* What lines and unwind rules need, except the strings of a .debug_str that is not compressed. */
bool ww_elf_fill_dwarf(const struct ww_elf_file *file);
/* Whether those bytes are in `image`. */
bool ww_elf_is_filled(const struct ww_elf_file *file, uint64_t offset, uint64_t size);
size_t ww_elf_filled_bytes(const struct ww_elf_file *file);
/* The bytes that libdw would hold after opening the file. */
uint64_t ww_elf_dwarf_size(Elf *elf);

#endif
