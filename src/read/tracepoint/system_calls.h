/* The names of Linux's system calls by number, and what the first argument of each is. */
#ifndef WW_READ_TRACEPOINT_SYSTEM_CALLS_H
#define WW_READ_TRACEPOINT_SYSTEM_CALLS_H

#include "model/event.h"

enum ww_architecture {
    WW_ARCHITECTURE_UNKNOWN,
    WW_ARCHITECTURE_X86_64,
    WW_ARCHITECTURE_ARM64,
    WW_ARCHITECTURE_GENERIC, /* any other with the kernel's generic numbers */
};

/* `machine` is as uname gives it, and may be NULL. */
enum ww_architecture ww_architecture_named(const char *machine);

struct ww_system_call {
    ww_name name;
    uint8_t argument_kind; /* enum ww_argument_kind */
};

/* Remembers each name, so it serves one pool of names. Set `architecture` and zero the rest. */
struct ww_system_calls {
    enum ww_architecture architecture;
    struct ww_system_call known[1024];
};

/* A number that has no known name is called "syscall 202". */
struct ww_system_call ww_system_call_numbered(struct ww_system_calls *calls, struct ww_names *names,
                                              uint32_t number);
struct ww_system_call ww_system_call_named(struct ww_names *names, const char *name, size_t length);

/* Its name only, cheap enough for every event. */
static inline ww_name ww_system_call_name(struct ww_system_calls *calls, struct ww_names *names,
                                          uint32_t number)
{
    ww_name known = number < WW_LENGTH(calls->known) ? calls->known[number].name : 0;
    return WW_UNLIKELY(!known) ? ww_system_call_numbered(calls, names, number).name : known;
}

#endif
