/* The one table of the Linux tracepoints that the model uses. Every format that holds tracepoints
 * finds a row's fields in its own way and hands them to the row's decoder, so an event means the
 * same in perf.data, trace.dat, text, Perfetto and CTF. The recorder takes its list from here. */
#ifndef WW_READ_TRACEPOINT_KINDS_H
#define WW_READ_TRACEPOINT_KINDS_H

#include "model/event.h"

enum { WW_TRACEPOINT_FIELDS = 8, WW_TRACEPOINT_KINDS = 64 };

struct ww_payload;

/* Fills in the event, whose time, CPU and actor are set. Returns false to skip it. */
typedef bool ww_tracepoint_decoder(const struct ww_payload *payload, struct ww_event *event);

struct ww_field_kind {
    const char *name; /* in the kernel's format, which is also its key in raw text */
    uint8_t perfetto; /* its number in Perfetto's message, or 0 */
    /* How text holds it. */
    enum { WW_FORM_NUMBER, WW_FORM_HEX, WW_FORM_TEXT, WW_FORM_FUNCTION } form;
    const char *until;   /* for text: how the key after it begins; NULL if it ends the line */
    const char *printed; /* its key, if that differs from its name */
    bool is_recorders;   /* only whywait's recorder writes it */
};

/* How the kernel prints an event, where that is not as keys and values. */
enum ww_printed_form {
    WW_PRINTED_KEYS,
    WW_PRINTED_REQUEST,     /* "8,0 WS 4096 () 2048 + 8 [dd]" */
    WW_PRINTED_VICTIM,      /* "name (12), page cache ..." */
    WW_PRINTED_SYSTEM_CALL, /* "NR 202 (7f00, 80, ...)" */
    WW_PRINTED_HOTPLUG,     /* "cpu: 0002 target:   0 step: ..." or "cpu 2 offline error=0" */
};

enum {
    WW_KIND_CAPTURED = 1,   /* `whywait record` asks perf for it */
    WW_KIND_WITH_STACK = 2, /* and for its stack, if stacks are wanted */
    WW_KIND_OPTIONAL = 4,   /* and says nothing if the kernel lacks it */
    WW_KIND_ANDROID = 8,    /* only Android's kernels log it */
    WW_KIND_RECORDERS = 16, /* only whywait's recorder writes it, and only perf.data holds it */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its rows read best in this order */
struct ww_tracepoint_kind {
    const char *system, *name;
    ww_tracepoint_decoder *decode;
    unsigned recorded; /* the WW_RECORDED_ bits of a trace that has it */
    uint8_t flags;     /* WW_KIND_ bits */
    uint16_t perfetto; /* its field number in Perfetto's FtraceEvent, or 0 */
    uint8_t required;  /* how many of the first fields it cannot do without */
    /* A decoder knows these by their index. */
    struct ww_field_kind fields[WW_TRACEPOINT_FIELDS];
    enum ww_printed_form printed;
};

/* NULL past the last. The first is sched_switch. */
const struct ww_tracepoint_kind *ww_tracepoint_kind_at(size_t index);
/* NULL for a name that the model does not use. One row stands for all of sys_enter_NAME. */
const struct ww_tracepoint_kind *ww_tracepoint_kind_named(const char *name, size_t length);
/* Below WW_TRACEPOINT_KINDS. */
unsigned ww_tracepoint_kind_number(const struct ww_tracepoint_kind *kind);

#define WW_NAMED_CALL_PREFIX "sys_enter_"

#endif
