/* Texts about threads that people bring, and that are read neither as a trace nor as a dump. */
#ifndef WW_READ_CATALOG_UNREAD_H
#define WW_READ_CATALOG_UNREAD_H

#include "base/error.h"

#include <stddef.h>

/* Says what the text is and what to do; NULL if it is none of them. */
struct ww_error *ww_refuse_unread(const char *text, size_t size);

#endif
