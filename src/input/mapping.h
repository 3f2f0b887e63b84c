/* Files mapped into memory, which survive the file's shrinking. */
#ifndef WW_INPUT_MAPPING_H
#define WW_INPUT_MAPPING_H

#include "base/error.h"

struct ww_mapping;

/* Maps the first `size` bytes, at least one, of an open file. The caller keeps `fd`. What is
 * written to a `writable` one changes the file. */
struct ww_error *ww_mapping_create(int fd, size_t size, bool writable, struct ww_mapping **mapping);
/* Accepts NULL. */
void ww_mapping_destroy(struct ww_mapping *mapping);
const uint8_t *ww_mapping_data(const struct ww_mapping *mapping);

/* Whether bytes were read that the file no longer has. They and all after them read as zeros. */
bool ww_mapping_is_spoiled(const struct ww_mapping *mapping);
/* Copies mapped bytes from the file, without mapping their pages. For a large file that is read
 * once, that takes less time. False if it is not done: the mapped bytes then serve. */
bool ww_mapping_copy(const struct ww_mapping *mapping, const uint8_t *from, size_t size,
                     uint8_t *to);
/* Gives the memory of [from, to) back to the system. It stays readable. */
void ww_mapping_release(const struct ww_mapping *mapping, const uint8_t *from, const uint8_t *to);

#endif
