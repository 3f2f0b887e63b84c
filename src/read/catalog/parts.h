/* What the files of the catalog share. */
#ifndef WW_READ_CATALOG_PARTS_H
#define WW_READ_CATALOG_PARTS_H

#include "read/reader.h"

/* joined.c: where the first of several traces in a row ends; otherwise the input's size. Sets
 * `*pasted` if that text needs ww_input_plain before it is read. */
size_t ww_first_trace_size(const struct ww_input *input, const struct ww_reader *reader,
                           bool *pasted);

/* foreign.c */

/* The refusal of a file that its first bytes show to be no trace, or NULL. */
struct ww_error *ww_refuse_foreign(const uint8_t *data, size_t size);
/* The refusal of a folder or member that is part of an Instruments bundle, or NULL. */
struct ww_error *ww_refuse_bundle(const char *path);
/* The refusal of an input in which no reader found a trace. */
struct ww_error *ww_refuse_unknown(const struct ww_input *input);
/* "perf.data, ftrace, ...". */
void ww_list_readers(char *text, size_t size);

#endif
