/* Where each of this machine's system calls has what it waits on. */
#ifndef WW_LIVE_PROC_CALL_CLASSES_H
#define WW_LIVE_PROC_CALL_CLASSES_H

#include "live/bpf/records.h"
#include "read/tracepoint/system_calls.h"

/* Sets up `calls` for this machine's architecture. */
void ww_native_calls_init(struct ww_system_calls *calls);
/* Takes a call's name; NULL gives WW_CALL_OTHER. */
enum ww_call_class ww_call_class_of(const char *name);

#endif
