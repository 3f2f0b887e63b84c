/* The fingerprint that a linker gives a binary. */
#ifndef WW_SYMBOL_BUILD_ID_H
#define WW_SYMBOL_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Elf Elf;
struct ww_live_file;

enum { WW_BUILD_ID_SIZE = 20 };

/* Padded with zeros, as old versions of perf store it. A size of 0 is none. */
struct ww_build_id {
    uint8_t size;
    uint8_t bytes[WW_BUILD_ID_SIZE];
};

struct ww_build_id_text {
    char text[2 * WW_BUILD_ID_SIZE + 1];
};

/* Keeps the first WW_BUILD_ID_SIZE bytes. */
struct ww_build_id ww_build_id_from(const void *bytes, size_t size);
struct ww_build_id ww_build_id_of_elf(Elf *elf);
/* Accepts NULL. */
struct ww_build_id ww_build_id_of_live(struct ww_live_file *live);
struct ww_build_id ww_build_id_of_running_kernel(void);
struct ww_build_id_text ww_build_id_hex(const struct ww_build_id *id);

static inline bool ww_build_id_equal(const struct ww_build_id *a, const struct ww_build_id *b)
{
    return memcmp(a->bytes, b->bytes, WW_BUILD_ID_SIZE) == 0;
}

#endif
