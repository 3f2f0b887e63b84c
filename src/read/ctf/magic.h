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

enum { WW_CTF_METADATA_MAGIC = 0x75d11d57 };

/* A sequence of JSON texts, plain or in packets. */
static inline bool ww_is_ctf2_metadata(const uint8_t *data, size_t size)
{
    enum { MAJOR_VERSION_AT = 35 };
    if (ww_ctf_begins_with(data, size, WW_CTF_METADATA_MAGIC))
        return size > MAJOR_VERSION_AT && data[MAJOR_VERSION_AT] == 2;
    return size >= 8 && (memcmp(data, "\x1e{", 2) == 0 || memcmp(data, "\x1e\n{", 3) == 0);
}

static inline bool ww_is_ctf_metadata(const uint8_t *data, size_t size)
{
    return ww_ctf_begins_with(data, size, WW_CTF_METADATA_MAGIC) ||
           (size >= 8 && memcmp(data, "/* CTF 1", 8) == 0) || ww_is_ctf2_metadata(data, size);
}

static inline bool ww_is_ctf_stream(const uint8_t *data, size_t size)
{
    return ww_ctf_begins_with(data, size, 0xc1fc1fc1);
}

#endif
