/* Turns a command line into a query and runs it. */
#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 128, FIRST_LONG = 256, KEEP_GOING = -1 };

/* Says what went wrong, if anything did, and returns the exit status or KEEP_GOING. */
static int complain(struct ww_error *error)
{
    if (!error)
        return KEEP_GOING;
    bool quiet = ww_error_code(error) == WW_ERROR_STOPPED;
    if (!quiet)
        say("", ww_error_message(error));
    ww_error_destroy(error);
    return quiet ? EXIT_SUCCESS : EXIT_UNUSABLE;
}

static int read_arguments(const struct ww_report_info *report, struct ww_query *query, int count,
                          char **arguments)
{
    struct option flags[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    /* "+" ends the options at the first operand; "-" hands operands over wherever they stand. */
    char letters[2 * MAX_OPTIONS + 3] = {report->flags & WW_REPORT_RUNS_COMMAND ? '+' : '-', 'h'};
    const struct ww_option *option;
    for (size_t i = 0, used = 2; i < MAX_OPTIONS && (option = ww_query_option_at(query, i)); i++) {
        flags[i + 1] =
            (struct option){option->name, option->argument ? required_argument : no_argument, NULL,
                            option->letter ? option->letter : FIRST_LONG + (int)i};
        if (option->letter)
            letters[used++] = option->letter;
        if (option->letter && option->argument)
            letters[used++] = ':';
    }
    int status = KEEP_GOING;
    for (int found; status == KEEP_GOING &&
                    (found = getopt_long(count, arguments, letters, flags, NULL)) != -1;) {
        const struct option *flag = flags;
        while (flag->name && flag->val != found)
            flag++;
        if (found == 'h') {
            print_command_help(report, query);
            status = EXIT_SUCCESS;
        } else if (found == 1) {
            status = complain(ww_query_add_operand(query, optarg));
        } else if (flag->name) {
            status = complain(ww_query_set(query, flag->name, flag->has_arg ? optarg : NULL));
        } else {
            fprintf(stderr, "`whywait %s --help` lists the options.\n", report->name);
            status = EXIT_UNUSABLE;
        }
    }
    for (; status == KEEP_GOING && optind < count; optind++)
        status = complain(ww_query_add_operand(query, arguments[optind]));
    return status;
}

/* With `better`, a file for another report is no error: that report's name is put there. */
static int run(const struct ww_report_info *report, struct ww_query *query, FILE *output,
               const char **better)
{
    listen_on_terminal(query);
    guard_output(query);
    struct ww_error *error = ww_query_write(query, output, output_style());
    guard_output(NULL);
    clear_progress();
    if (better && (*better = ww_error_better_report(error))) {
        ww_error_destroy(error);
        return KEEP_GOING;
    }
    if (error) {
        int status = complain(error);
        return status ? status : ww_query_status(query);
    }
    if ((report->flags & WW_REPORT_WRITES_PAGE) && ww_query_output_path(query))
        show_page(ww_query_output_path(query));
    return ww_query_status(query);
}

/* A watcher must go on, and end when told to, whether or not anybody reads what it says. */
static int run_on_standard_streams(const struct ww_report_info *report, struct ww_query *query,
                                   const char **better)
{
#if WW_LIVE
    if (strcmp(report->name, "watch") == 0) {
        FILE *output = open_outlet(stdout);
        FILE *messages = output ? open_outlet(stderr) : NULL;
        if (!messages)
            say("cannot queue the output: ", strerror(errno));
        send_messages_to(messages);
        int status = messages ? run(report, query, output, better) : EXIT_UNUSABLE;
        send_messages_to(NULL);
        close_outlets();
        return status;
    }
#endif
    return run(report, query, stdout, better);
}

/* `preset` is a switch to set, or NULL. */
static int run_command(const char *name, const char *preset, int count, char **arguments,
                       const char **better)
{
    const struct ww_report_info *report = find_report(name);
    struct ww_query *query;
    int status = complain(ww_query_create(name, &query));
    if (preset && status == KEEP_GOING)
        status = complain(ww_query_set(query, preset, NULL));
    optind = 0; /* makes getopt start afresh */
    if (!report)
        fputs("`whywait --help` lists the commands.\n", stderr);
    else if (status == KEEP_GOING &&
             (status = read_arguments(report, query, count, arguments)) == KEEP_GOING)
        status = run_on_standard_streams(report, query, better);
    ww_query_destroy(query);
    return status;
}

/* A pipe cannot be read a second time. */
static bool reads_a_pipe(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        if (strcmp(arguments[i], "-") == 0 || is_pipe(arguments[i]))
            return true;
    return false;
}

int main(int count, char **arguments)
{
    static char program[] = "whywait";
    static char help[] = "--help";
    prepare_terminal();
    if (count > 2 && strcmp(arguments[1], "help") == 0) {
        arguments[1] = arguments[2];
        arguments[2] = help;
    }
    if (count < 2 && !path_exists(DEFAULT_TRACE)) {
        print_first_steps();
        return EXIT_UNUSABLE;
    }
    const char *first = count > 1 ? arguments[1] : DEFAULT_TRACE;
    if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        print_overview();
        return EXIT_SUCCESS;
    }
    if (strcmp(first, "--version") == 0) {
        printf("whywait %s\n", ww_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(first, "--licences") == 0 && print_licences())
        return EXIT_SUCCESS;
    arguments[0] = program;
    if (find_report(first) || !(*first == '-' || strpbrk(first, "./\\#") || path_exists(first))) {
        arguments[1] = program;
        return run_command(first, NULL, count - 1, arguments + 1, NULL);
    }
    const char *better = NULL;
    int status = run_command("stalls", "with-path", count, arguments,
                             reads_a_pipe(count, arguments) ? NULL : &better);
    return better ? run_command(better, NULL, count, arguments, NULL) : status;
}
