#include "export/export.h"

struct ww_error *ww_export_sqlite(struct ww_trace *trace, const char *path)
{
    (void)trace, (void)path;
    return ww_error_new(
        WW_ERROR_USAGE,
        "this build of whywait cannot write a database; build it with SQLite installed");
}
