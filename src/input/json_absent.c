#include "input/json.h"

void ww_json_reader_deinit(struct ww_json_reader *reader)
{
    (void)reader;
}

struct ww_error *ww_json_read_object(struct ww_json_reader *reader, struct ww_line *text,
                                     ww_json_member *take, void *context)
{
    (void)reader, (void)text, (void)take, (void)context;
    return ww_error_new(WW_ERROR_SYSTEM,
                        "this build of whywait cannot read JSON; build it with SQLite installed");
}

struct ww_error *ww_json_walk(struct ww_line text, ww_json_node *take, void *context)
{
    (void)take;
    return ww_json_read_object(NULL, &text, NULL, context);
}
