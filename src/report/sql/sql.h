/* The part of `sql` that needs SQLite. */
#ifndef WW_REPORT_SQL_SQL_H
#define WW_REPORT_SQL_SQL_H

#include "report/report.h"

struct ww_error *ww_sql_run(struct ww_job *job);

#endif
