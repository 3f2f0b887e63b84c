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
/* Says that these bytes are about to be read. One call costs less than their page faults. */
void ww_mapping_populate(const struct ww_mapping *mapping, size_t offset, size_t size);
/* Gives the memory of [from, to) back to the system. It stays readable. */
void ww_mapping_release(const struct ww_mapping *mapping, const uint8_t *from, const uint8_t *to);

#endif
