#include "cli/cli.h"

#include <string.h>

#define PURPOSE "whywait shows what every CPU and thread was doing, and why a thread waited.\n\n"

/* The static program is copied alone, so it carries its libraries' licences. */
static const unsigned char licences[] = {
#ifdef WW_STATIC
#include "licences.inc"
#else
    0
#endif
};

const struct ww_report_info *find_report(const char *name)
{
    const struct ww_report_info *report;
    for (size_t i = 0; (report = ww_report_at(i)); i++)
        if (strcmp(report->name, name) == 0)
            break;
    return report;
}

void print_first_steps(void)
{
    fputs(PURPOSE "There is no " DEFAULT_TRACE " here. To begin:\n\n", stderr);
    if (find_report("record"))
        fputs("  sudo whywait record -- COMMAND    record a command, and say what it waited for\n"
              "  sudo whywait record -a -d 10s     the same for the whole machine\n"
              "  whywait dump -p PID               what each thread of a process waits on now\n",
              stderr);
    fputs("  whywait FILE                      explain a trace or a thread dump that you have\n\n"
          "On Windows, record with `wpr -start CPU` and `wpr -stop trace.etl`.\n"
          "`whywait --help` lists the commands.\n",
          stderr);
}

void print_overview(void)
{
    puts(PURPOSE "Usage: whywait COMMAND [OPTIONS] [TRACE]\n"
                 "       whywait TRACE                      the same as: whywait stalls TRACE\n"
                 "       whywait DUMP                       the same as: whywait dump DUMP");
    const struct ww_report_info *report;
    for (size_t i = 0; (report = ww_report_at(i)); i++) {
        if (i == 0 || strcmp(ww_report_group_at(i), ww_report_group_at(i - 1)) != 0)
            printf("\n%s:\n", ww_report_group_at(i));
        printf("  %-9s %s\n", report->name, report->summary);
    }
    puts("\n`whywait COMMAND --help` gives a command's options and examples.");
    if (*licences)
        puts("`whywait --licences` gives the terms of the libraries in this file, some of them "
             "LGPL.");
}

bool print_licences(void)
{
    fputs((const char *)licences, stdout);
    return *licences;
}

void print_command_help(const struct ww_report_info *report, const struct ww_query *query)
{
    printf("Usage: whywait %s [OPTIONS] %s\n%s\n\nOptions:\n", report->name, report->operands,
           report->summary);
    const struct ww_option *option;
    for (size_t i = 0; (option = ww_query_option_at(query, i)); i++) {
        char flag[64];
        snprintf(flag, sizeof flag, "--%s %s", option->name,
                 option->argument ? option->argument : "");
        if (option->letter)
            printf("  -%c, %-21s %s\n", option->letter, flag, option->help);
        else
            printf("      %-21s %s\n", flag, option->help);
    }
    printf("\nExamples:\n");
    for (const char *line = report->example; *line;) {
        int size = (int)strcspn(line, "\n");
        printf("  %.*s\n", size, line);
        line += size + (line[size] != 0);
    }
}
