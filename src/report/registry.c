/* The list of reports, and the options that each takes. */
#include "report/report.h"

#define WW_REPORT(name) extern const struct ww_report ww_report_##name;
#include "reports.inc"
#undef WW_REPORT

static const struct ww_report *const reports[] = {
#define WW_REPORT(name) &ww_report_##name,
#include "reports.inc"
};

static const struct {
    unsigned group;
    struct ww_option option;
} shared[] = {
    {WW_TAKES_WINDOW, {"start", 0, "TIME", "begin this long after the trace's start, as in 1.5s"}},
    {WW_TAKES_WINDOW, {"stop", 0, "TIME", "end this long after the trace's start, as in 1700ms"}},
    {WW_TAKES_WINDOW,
     {"time", 0, "A,B", "the window in the trace's own seconds; either may be empty"}},
    {WW_TAKES_CPUS, {"cpu", 'C', "LIST", "only these CPUs, as in 0,4-7"}},
    {WW_TAKES_THREADS, {"pid", 'p', "LIST", "only these processes"}},
    {WW_TAKES_THREADS, {"tid", 't', "LIST", "only these threads"}},
    {WW_TAKES_THREADS,
     {"name", 0, "GLOB", "only threads or processes of this name; may be repeated"}},
    {WW_TAKES_THREADS,
     {"cgroup", 0, "PATH",
      "only threads in this cgroup or below it; may be a glob, and be repeated"}},
    {WW_TAKES_THREADS,
     {"container", 0, "NAME",
      "only threads in this pod, container or unit: a glob or an id's start; may be repeated"}},
    {WW_TAKES_THREADS | WW_TAKES_READING,
     {"port", 0, "LIST",
      "only the processes that serve these TCP ports, and their requests there"}},
    {WW_TAKES_SYMBOLS, {"kallsyms", 0, "FILE", "the traced kernel's symbol list"}},
    {WW_TAKES_SYMBOLS, {"vmlinux", 'k', "FILE", "the traced kernel's image"}},
    {WW_TAKES_SYMBOLS, {"symfs", 0, "DIR", "look for the traced programs under this folder"}},
    {WW_TAKES_SYMBOLS,
     {"debuginfod", 0, NULL, "fetch missing symbols from the servers in DEBUGINFOD_URLS"}},
    {WW_TAKES_TRACE,
     {"input", 'i', "TRACE", "the trace; - is standard input (default: perf.data)"}},
    {WW_TAKES_READING,
     {"input-format", 0, "NAME", "read it as this format, whatever it looks like"}},
    {WW_TAKES_READING,
     {"timebase", 0, "N/D", "nanoseconds per tick of kdebug or of text with counts, as in 125/3"}},
    {WW_TAKES_FORMAT, {"format", 0, "FORMAT", "text (default), json or csv"}},
    {WW_TAKES_OUTPUT, {"output", 'o', "FILE", "write to this file"}},
};

const struct ww_report *ww_report_by_rank(size_t index)
{
    for (size_t i = 0; i < WW_LENGTH(reports); i++) {
        size_t before = 0;
        for (size_t j = 0; j < WW_LENGTH(reports); j++)
            before += reports[j]->rank < reports[i]->rank ||
                      (reports[j]->rank == reports[i]->rank && j < i);
        if (before == index)
            return reports[i];
    }
    return NULL;
}

const char *ww_report_group(const struct ww_report *report)
{
    static const struct {
        unsigned first_rank;
        const char *heading;
    } groups[] = {{0, "Explain a wait"},
                  {30, "Describe a trace"},
                  {100, "Record, and look at threads"},
                  {130, "Browse, export and query"},
                  {160, "Compare runs"}};
    size_t index = WW_LENGTH(groups) - 1;
    while (report->rank < groups[index].first_rank)
        index--;
    return groups[index].heading;
}

const struct ww_report *ww_report_named(const char *name)
{
    for (size_t i = 0; i < WW_LENGTH(reports); i++)
        if (strcmp(reports[i]->info.name, name) == 0)
            return reports[i];
    return NULL;
}

size_t ww_report_options(const struct ww_report *report, struct ww_option options[WW_MAX_OPTIONS])
{
    size_t own = 0;
    for (; report->options && report->options[own].name; own++)
        options[own] = report->options[own];
    size_t count = own;
    for (size_t i = 0; i < WW_LENGTH(shared); i++) {
        struct ww_option option = shared[i].option;
        bool wanted = (report->takes & shared[i].group) == shared[i].group;
        for (size_t j = 0; j < own; j++) {
            wanted &= strcmp(options[j].name, option.name) != 0;
            if (options[j].letter == option.letter)
                option.letter = 0;
        }
        if (wanted)
            options[count++] = option;
    }
    return count;
}
