#include "cli/cli.h"

#include <string.h>

void print_overview(FILE *stream)
{
    fputs("whywait shows what every CPU and thread was doing, and why a thread waited.\n\n"
          "Usage: whywait COMMAND [OPTIONS] [TRACE]\n"
          "       whywait TRACE                      the same as: whywait stalls TRACE\n"
          "       whywait DUMP                       the same as: whywait dump DUMP\n\n"
          "Commands:\n",
          stream);
    const struct ww_report_info *report;
    for (size_t i = 0; (report = ww_report_at(i)); i++)
        fprintf(stream, "  %-9s %s\n", report->name, report->summary);
    fputs("\n`whywait COMMAND --help` gives a command's options and examples.\n", stream);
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
