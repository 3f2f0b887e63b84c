#include "read/ctf/ctf.h"

#include "read/ctf/magic.h"

static int probe(const uint8_t *data, size_t size)
{
    return ww_is_ctf_metadata(data, size) ? 100 : 0;
}

const struct ww_reader ww_reader_ctf = {"ctf", probe, ww_ctf_read};
