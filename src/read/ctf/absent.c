#include "read/ctf/ctf.h"

struct ww_error *ww_ctf_read(struct ww_source *source)
{
    (void)source;
    return ww_error_new(WW_ERROR_INPUT,
                        "this is a CTF trace, which this build of whywait cannot "
                        "read; build it with libbabeltrace2 installed, and not static");
}
