/* How the two kinds of file in a CTF trace begin. */
#ifndef WW_READ_CTF_MAGIC_H
#define WW_READ_CTF_MAGIC_H

#include "base/cursor.h"

#include <string.h>

static inline bool ww_ctf_begins_with(const uint8_t *data, size_t size, uint32_t magic)
{
    return size >= sizeof magic &&
           (ww_load32(data, false) == magic || ww_load32(data, true) == magic);
}

/* In packets, as plain text, or as CTF 2's sequence of JSON texts. */
static inline bool ww_is_ctf_metadata(const uint8_t *data, size_t size)
{
    return ww_ctf_begins_with(data, size, 0x75d11d57) ||
           (size >= 8 && (memcmp(data, "/* CTF 1", 8) == 0 || memcmp(data, "\x1e{", 2) == 0));
}

static inline bool ww_is_ctf_stream(const uint8_t *data, size_t size)
{
    return ww_ctf_begins_with(data, size, 0xc1fc1fc1);
}

#endif
