/* Kernel traces in the Common Trace Format, from LTTng or `perf data convert --to-ctf`.
 *
 *     folder -> babeltrace.c, in a process of its own -> records -> reading.c -> events.c
 *
 * libbabeltrace2 aborts on some damaged traces and has global state, hence the process. */
#ifndef WW_READ_CTF_CTF_H
#define WW_READ_CTF_CTF_H

#include "read/reader.h"

/* reading.c, or absent.c in a build without libbabeltrace2. */
struct ww_error *ww_ctf_read(struct ww_source *source);

#endif
