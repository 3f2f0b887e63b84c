/* Reading JSON one flat object at a time, so that memory does not follow a file's size, or whole.
 */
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

/* `key` is NULL for the root, whose depth is 0, and for an item of a list. `value` is NULL for an
 * object or a list, whose contents follow. Both last for the call. */
typedef void ww_json_node(void *context, size_t depth, const char *key,
                          const struct ww_value *value);

enum { WW_JSON_MOST_DEPTH = 100 };

/* Calls `take` for everything in a text that is one JSON value, in the order written. Memory does
 * follow the text's size here. Errors are as above. */
struct ww_error *ww_json_walk(struct ww_line text, ww_json_node *take, void *context);

#endif
