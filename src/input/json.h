/* Reading JSON one flat object at a time, so that memory does not follow a file's size. */
#ifndef WW_INPUT_JSON_H
#define WW_INPUT_JSON_H

#include "input/lines.h"

/* A zeroed one is ready. */
struct ww_json_reader {
    struct sqlite3 *database;
    struct sqlite3_stmt *members;
};

void ww_json_reader_deinit(struct ww_json_reader *reader);

/* `value` lasts for the call. It is NULL for an object, or for a list of anything but integers. */
typedef void ww_json_member(void *context, const char *key, const struct ww_value *value);

/* Reads the object that the text begins with, calls `take` for each member, and steps past it.
 * Anything but an object is WW_ERROR_INPUT, and leaves `text->at` at the text's end only if it is
 * cut short. A build without SQLite gives WW_ERROR_SYSTEM. */
struct ww_error *ww_json_read_object(struct ww_json_reader *reader, struct ww_line *text,
                                     ww_json_member *take, void *context);

#endif
