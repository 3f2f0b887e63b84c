/* Translating CTF's records to events, through the table of tracepoints. */
#ifndef WW_READ_CTF_EVENTS_H
#define WW_READ_CTF_EVENTS_H

#include "read/ctf/records.h"
#include "read/reader.h"
#include "read/tracepoint/fields.h"

struct ww_ctf {
    struct ww_source *source;
    struct ww_tracepoints tracepoints;
    WW_VEC(struct ww_ctf_class) classes;
    WW_VEC(int32_t) running; /* by CPU: whom the last switch named */
    bool by_lttng;
    uint64_t tracer_major, tracer_minor;
    bool out_of_memory;
};

void ww_ctf_init(struct ww_ctf *ctf, struct ww_source *source);
void ww_ctf_deinit(struct ww_ctf *ctf);

/* Takes a CLASS or, while the tracepoints gather `evidence`, a SETTING. */
void ww_ctf_declare(struct ww_ctf *ctf, const struct ww_ctf_record *record, struct ww_cursor body);
/* Takes an EVENT or a LOSS. While the tracepoints gather `evidence`, nothing is added. */
void ww_ctf_translate(struct ww_ctf *ctf, const struct ww_ctf_record *record,
                      struct ww_cursor body);

#endif
