#include "report/sql/sql.h"

struct ww_error *ww_sql_run(struct ww_job *job)
{
    (void)job;
    return ww_error_new(WW_ERROR_USAGE,
                        "this build of whywait cannot run SQL; build it with SQLite installed");
}
