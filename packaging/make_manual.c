/* Writes the man pages and the shells' completions into a folder, from the commands' own tables. */
#include <whywait.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void command_writer(FILE *file, const struct ww_report_info *report,
                            const struct ww_query *query);

static void give_up(const char *place)
{
    perror(place);
    exit(EXIT_FAILURE);
}

static FILE *create(const char *name)
{
    FILE *file = fopen(name, "w");
    if (!file)
        give_up(name);
    return file;
}

static void finish(FILE *file)
{
    if (fclose(file) != 0)
        give_up("the manual");
}

static void for_each_command(FILE *file, command_writer *write_command)
{
    const struct ww_report_info *report;
    for (size_t i = 0; (report = ww_report_at(i)); i++) {
        struct ww_query *query;
        if (ww_query_create(report->name, &query))
            give_up(report->name);
        write_command(file, report, query);
        ww_query_destroy(query);
    }
}

/* ---- man ---- */

/* Writes `before`, which is roff, and then a line of plain text. */
static void put_roff(FILE *file, const char *before, const char *text)
{
    fprintf(file, "%s\\&", before);
    for (; *text; text++) {
        if (strchr("-\\'", *text))
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", file);
        else
            fputc(*text, file);
    }
    fputc('\n', file);
}

static void write_page(FILE *unused, const struct ww_report_info *report,
                       const struct ww_query *query)
{
    char text[256];
    const struct ww_option *option;
    (void)unused;
    snprintf(text, sizeof text, "whywait-%s.1", report->name);
    FILE *file = create(text);
    fprintf(file, ".TH whywait\\-%s 1 \"\" \"whywait %s\"\n.SH NAME\nwhywait\\-%s \\- ",
            report->name, ww_version(), report->name);
    put_roff(file, "", report->summary);
    fprintf(file, ".SH SYNOPSIS\n.B whywait %s\n", report->name);
    put_roff(file, "[OPTIONS] ", report->operands);
    fputs(".SH OPTIONS\n", file);
    for (size_t i = 0; (option = ww_query_option_at(query, i)); i++) {
        char letter[] = {'-', option->letter, ',', ' ', 0};
        snprintf(text, sizeof text, "%s--%s %s", option->letter ? letter : "", option->name,
                 option->argument ? option->argument : "");
        put_roff(file, ".TP\n.B ", text);
        put_roff(file, "", option->help);
    }
    put_roff(file, ".SH EXAMPLES\n.EX\n", report->example);
    fputs(".EE\n.SH SEE ALSO\n.BR whywait (1)\n", file);
    finish(file);
}

static void list_commands(FILE *file)
{
    const struct ww_report_info *report;
    for (size_t i = 0; (report = ww_report_at(i)); i++) {
        if (i == 0 || strcmp(ww_report_group_at(i), ww_report_group_at(i - 1)) != 0)
            put_roff(file, ".SS ", ww_report_group_at(i));
        fprintf(file, ".TP\n.BR whywait\\-%s (1)\n", report->name);
        put_roff(file, "", report->summary);
    }
}

static void write_pages(void)
{
    FILE *file = create("whywait.1");
    fprintf(file, ".TH whywait 1 \"\" \"whywait %s\"\n", ww_version());
    fputs(
        ".SH NAME\n"
        "whywait \\- show what every CPU and thread was doing, and why a thread waited\n"
        ".SH SYNOPSIS\n.B whywait\nCOMMAND [OPTIONS] [TRACE]\n.br\n.B whywait\nTRACE\n"
        ".SH DESCRIPTION\n"
        "whywait reads the scheduler traces of Linux, Android, macOS, iOS and Windows, records on\n"
        "Linux, and looks at live processes.\n"
        "With only a trace, it lists the worst stalls, each with its cause.\n"
        "The format is told by content, and compression around it is taken off.\n"
        "A TRACE of \\- is standard input; the default is perf.data.\n"
        ".SH COMMANDS\n",
        file);
    list_commands(file);
    for_each_command(NULL, write_page);
    fputs(".SH EXIT STATUS\n"
          "0 if done, 1 for a broken budget or a regression, 2 for wrong use or unusable input.\n"
          ".B record\npasses on the status of its command.\n"
          ".SH ENVIRONMENT\n"
          ".TP\n.B NO_COLOR\nTurns colour off.\n"
          ".TP\n.B TMPDIR\nWhere piped and compressed input is unpacked.\n"
          ".SH SEE ALSO\n.BR perf\\-sched (1),\nand the manual in share/doc/whywait.\n",
          file);
    finish(file);
}

/* ---- bash ---- */

static void write_bash_case(FILE *file, const struct ww_report_info *report,
                            const struct ww_query *query)
{
    const struct ww_option *option;
    fprintf(file, "    %s) flags='--help", report->name);
    for (size_t i = 0; (option = ww_query_option_at(query, i)); i++)
        fprintf(file, " --%s", option->name);
    fputs("' ;;\n", file);
}

static void write_bash(void)
{
    FILE *file = create("whywait.bash");
    fputs("_whywait() {\n    local flags='--help --version' word=${COMP_WORDS[COMP_CWORD]}\n"
          "    case ${COMP_WORDS[1]} in\n",
          file);
    for_each_command(file, write_bash_case);
    fputs("    esac\n    COMPREPLY=()\n    if [[ $word == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$flags\" -- \"$word\")\n"
          "    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W 'text json csv' -- \"$word\")\n"
          "    elif ((COMP_CWORD == 1)); then\n        mapfile -t COMPREPLY < <(compgen -f -W '",
          file);
    for (size_t i = 0; ww_report_at(i); i++)
        fprintf(file, "%s ", ww_report_at(i)->name);
    fputs("' -- \"$word\")\n    fi\n}\ncomplete -o default -o filenames -F _whywait whywait\n",
          file);
    finish(file);
}

/* ---- zsh ---- */

/* Text inside single quotes and an option's brackets. */
static void put_zsh(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strchr("[]:\\", *text))
            fputc('\\', file);
        if (*text == '\'')
            fputs("'\\'", file);
        fputc(*text, file);
    }
}

static void write_zsh_name(FILE *file, const struct ww_report_info *report,
                           const struct ww_query *query)
{
    (void)query;
    fprintf(file, "  '%s:", report->name);
    put_zsh(file, report->summary);
    fputs("'\n", file);
}

static void write_zsh_case(FILE *file, const struct ww_report_info *report,
                           const struct ww_query *query)
{
    const struct ww_option *option;
    fprintf(file, "%s) _arguments -S", report->name);
    for (size_t i = 0; (option = ww_query_option_at(query, i)); i++) {
        if (option->letter)
            fprintf(file, " \\\n  '*'{-%c,--%s}'[", option->letter, option->name);
        else
            fprintf(file, " \\\n  '*--%s[", option->name);
        put_zsh(file, option->help);
        fprintf(file, option->argument ? "]:%s:%s'" : "]'", option->argument,
                strcmp(option->name, "format") == 0 ? "(text json csv)" : "_files");
    }
    fputs(report->flags & WW_REPORT_RUNS_COMMAND ? " '*::command:_normal' ;;\n"
                                                 : " '*:file:_files' ;;\n",
          file);
}

static void write_zsh(void)
{
    FILE *file = create("_whywait");
    fputs("#compdef whywait\nlocal -a reports=(\n", file);
    for_each_command(file, write_zsh_name);
    fputs(")\nif (( CURRENT == 2 )); then\n  _describe command reports\n  _files\n  return\nfi\n"
          "shift words\n(( CURRENT-- ))\ncase $words[1] in\n",
          file);
    for_each_command(file, write_zsh_case);
    fputs("*) _files ;;\nesac\n", file);
    finish(file);
}

int main(int count, char **arguments)
{
    if (count != 2 || chdir(arguments[1]) != 0)
        give_up("make_manual FOLDER");
    write_bash();
    write_zsh();
    write_pages();
    return EXIT_SUCCESS;
}
