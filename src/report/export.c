/* export: a trace, or a window of it, for other programs. */
#include "export/export.h"
#include "report/report.h"

enum target { PERFETTO, CHROME, SQLITE };

static enum target target_by_name(const char *path)
{
    const char *ending = path ? strrchr(path, '.') : NULL;
    int index =
        ending ? ww_word_index(".json,.db,.sqlite,.sqlite3", ending, strlen(ending)) : WW_NONE;
    return index == WW_NONE ? PERFETTO : index ? SQLITE : CHROME;
}

static struct ww_error *run(struct ww_job *job)
{
    unsigned target = target_by_name(ww_job_option(job, "output"));
    WW_TRY(ww_job_words(job, "to", "perfetto,chrome,sqlite", &target, &(size_t){1}));
    if (target == SQLITE ? !job->outfile.draft : job->style & WW_STYLE_TERMINAL)
        return ww_error_new(WW_ERROR_USAGE, "name a file for the export with -o");
    job->trace->tables.names.hides_arguments = !ww_job_option(job, "args");
    WW_TRY((target == PERFETTO ? ww_trace_prepare_sweep : ww_trace_prescan)(job->trace));
    ww_hide_titles(job->trace);
    if (target == SQLITE)
        return ww_error_within(job->outfile.path, ww_export_sqlite(job->trace, job->outfile.draft));
    return (target == CHROME ? ww_export_chrome : ww_export_perfetto)(job->trace, job->out);
}

const struct ww_report ww_report_export = {
    .info = {"export", "[TRACE]", "write a trace, or a cut of it, for Perfetto, Chrome or SQLite",
             "whywait export trace.etl --to perfetto -o trace.pftrace\n"
             "whywait export perf.data --start 1s --stop 1.5s -o cut.pftrace",
             0},
    .rank = 140,
    .takes =
        WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_WINDOW | WW_TAKES_TRACE | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"to", 0, "FORMAT",
             "perfetto, chrome or sqlite (default: by the ending of -o, or perfetto)"},
            WW_ARGS_OPTION,
            {0}},
    .run = run,
};
