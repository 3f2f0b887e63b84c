/* sql: one query over a trace's tables, or over their export. */
#include "report/sql/sql.h"

const struct ww_report ww_report_sql = {
    .info = {"sql", "[TRACE] QUERY", "run a SELECT over a trace, or over its SQLite export",
             "whywait sql perf.data 'SELECT name, sum(ns) FROM slice GROUP BY 1 ORDER BY 2 DESC'",
             0},
    .rank = 150,
    .takes =
        WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_WINDOW | WW_TAKES_SYMBOLS,
    .max_operands = 2,
    .options =
        (const struct ww_option[]){
            {"input", 'i', "TRACE", "the trace or export (default: perf.data)"}, {0}},
    .run = ww_sql_run,
};
