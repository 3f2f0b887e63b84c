/* The folded stacks that flame graph tools read: frames joined by ';', outermost first. */
#ifndef WW_WRITE_FOLDED_H
#define WW_WRITE_FOLDED_H

#include "write/out.h"

/* Writes untrusted text, up to its NUL or `size` bytes, so that it stays one frame. */
void ww_out_folded_frame(struct ww_out *out, const char *text, size_t size);
/* Appends the frames of a stack from the model, each after a ';'. */
void ww_out_folded_stack(struct ww_out *out, const char *stack);

#endif
