/* The path for people: by program, and then its longest processes in time order. */
#include "report/path/path.h"

enum { MOST_PROGRAMS = 4, LEAST_PERCENT = 1, COMMAND_BYTES = 100, INDENT = 28, LEAST_SHARE = 10 };

/* All the steps of one process, or of one program. */
struct part {
    int64_t ns, count;
    struct ww_window extent; /* from its first step to its last */
    int64_t steps, longest_ns;
    struct ww_rival rival;
    uint32_t thread;
    struct cause {
        int64_t ns;
        const struct ww_charge *longest;
    } causes[WW_PATH_CAUSES];
};

struct parts {
    WW_VEC(struct part) list;
    struct ww_map numbers;
};

static struct part *part_for(struct parts *parts, uint64_t key, uint32_t thread)
{
    uint64_t number = ww_map_get(&parts->numbers, key);
    if (!number && !(WW_VEC_PUSH(&parts->list, (struct part){.thread = thread}) &&
                     ww_map_put(&parts->numbers, key, number = parts->list.count)))
        return NULL;
    return &parts->list.items[number - 1];
}

static int longest_first(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->thread, b->thread);
}

static int by_time(const void *left, const void *right)
{
    return WW_COMPARE(((const struct part *)left)->extent.start,
                      ((const struct part *)right)->extent.start);
}

static int by_share(const void *left, const void *right)
{
    return WW_COMPARE(((const struct cause *)right)->ns, ((const struct cause *)left)->ns);
}

static const char *program_of(const struct ww_path *path, uint32_t index)
{
    const struct ww_timeline *timeline = &path->explainer->timeline;
    const char *name =
        ww_process_name(&timeline->tables->names, ww_path_thread(path, index)->process);
    return name ? name : ww_timeline_name(timeline, index);
}

static bool gather(const struct ww_path *path, struct parts *processes, struct parts *programs)
{
    const struct ww_account *account = &path->explainer->account;
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct ww_step *step = &path->steps.items[i];
        struct part *part =
            part_for(processes, ww_path_process_key(path, step->thread), step->thread);
        if (!part)
            return false;
        part->ns += ww_window_length(step->window);
        part->extent.start = part->steps++ ? part->extent.start : step->window.start;
        part->extent.end = step->window.end;
        if (ww_window_length(step->window) > part->longest_ns) {
            part->longest_ns = ww_window_length(step->window);
            part->rival = step->rival;
        }
    }
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        uint64_t number =
            ww_map_get(&processes->numbers, ww_path_process_key(path, ww_path_owner(path, charge)));
        struct cause *cause =
            number ? &processes->list.items[number - 1].causes[charge->cause] : NULL;
        if (cause)
            *cause = (struct cause){cause->ns + charge->ns, cause->ns ? cause->longest : charge};
    }
    for (size_t i = 0; i < processes->list.count; i++) {
        const struct part *process = &processes->list.items[i];
        struct part *program =
            part_for(programs, (uintptr_t)program_of(path, process->thread), process->thread);
        if (!program)
            return false;
        program->ns += process->ns;
        program->count++;
    }
    WW_VEC_SORT(&processes->list, longest_first);
    WW_VEC_SORT(&programs->list, longest_first);
    return true;
}

/* Its command line without the program's folder, or else its name; and its pid. */
static struct ww_sentence say_process(const struct ww_path *path, const struct ww_process *process)
{
    const struct ww_names *names = &path->explainer->timeline.tables->names;
    const char *command = ww_names_text(names, process->command);
    struct ww_sentence sentence = {0};
    for (const char *at = command; at && *at && *at != ' '; at++)
        command = *at == '/' ? at + 1 : command;
    char shown[COMMAND_BYTES];
    ww_text_printable(shown, sizeof shown, command ? command : "");
    ww_sentence_add(&sentence, "%s%s (%d)",
                    *shown ? shown : ww_say_name(ww_process_name(names, process)).text,
                    command && strlen(command) >= sizeof shown ? "..." : "", process->pid);
    return sentence;
}

static struct ww_sentence say_owner(const struct ww_path *path, uint32_t index)
{
    const struct ww_thread *thread = ww_path_thread(path, index);
    struct ww_sentence sentence = {0};
    if (thread->process)
        return say_process(path, thread->process);
    ww_sentence_add(&sentence, "%s (%lld)", ww_say_thread(&path->explainer->timeline, index).text,
                    (long long)thread->tid);
    return sentence;
}

static double percent_of_path(const struct ww_path *path, int64_t ns)
{
    return 100 * (double)ns / (double)ww_window_length(ww_path_window(path));
}

static double seconds_into_path(const struct ww_path *path, int64_t time)
{
    return (double)(time - ww_path_window(path).start) / 1e9;
}

static void write_headline(const struct ww_path *path, const struct parts *programs)
{
    struct ww_out *out = path->job->out;
    const struct ww_thread *subject = ww_path_thread(path, path->subject);
    struct ww_window window = ww_path_window(path);
    bool is_whole = (subject->born || !path->inferred) && !path->job->trace_options.window.start;
    ww_out_printf(out, "%s %s %s. Its critical path:", say_owner(path, path->subject).text,
                  subject->end != window.end ? "had not ended after"
                  : is_whole                 ? "took"
                                             : "ended after",
                  ww_say_duration(ww_window_length(window)).text);
    for (size_t i = 0; i < WW_MIN(programs->list.count, MOST_PROGRAMS); i++) {
        const struct part *program = &programs->list.items[i];
        if (i && percent_of_path(path, program->ns) < LEAST_PERCENT)
            break;
        ww_out_printf(out, "%s %.0f%% %s", i ? "," : "", percent_of_path(path, program->ns),
                      ww_say_name(program_of(path, program->thread)).text);
        if (program->count > 1)
            ww_out_printf(out, " (%s processes)", ww_say_count(program->count).text);
    }
    ww_out_text(out, ".\n\n");
}

/* Only the largest few processes get these lines, since each costs a pass over the path. */
static void write_details(const struct ww_path *path, const struct part *part)
{
    enum { LARGE_PERCENT = 5 };
    uint64_t process = ww_path_process_key(path, part->thread);
    struct ww_sentence lines[2] = {0};
    if (percent_of_path(path, part->ns) < LARGE_PERCENT)
        return;
    if (!ww_path_say_hottest(path, process, &lines[0]) ||
        !ww_path_say_files(path, process, part->ns * LARGE_PERCENT / 100, &lines[1]))
        path->explainer->account.failed = true;
    for (size_t i = 0; i < WW_LENGTH(lines); i++)
        if (lines[i].used)
            ww_out_printf(path->job->out, "%*s  %s\n", INDENT, "", lines[i].text);
}

static void write_process(const struct ww_path *path, struct part *part)
{
    enum { MOST_CAUSES = 3 };
    struct ww_out *out = path->job->out;
    const struct ww_process *process = ww_path_thread(path, part->thread)->process;
    const struct ww_process *parent = process ? ww_process_parent(process) : NULL;
    const struct ww_process *command = ww_path_thread(path, path->subject)->process;
    ww_out_printf(out, "%9.3f %10s %4.0f%%  %s%s%s\n", seconds_into_path(path, part->extent.start),
                  ww_say_duration(part->ns).text, percent_of_path(path, part->ns),
                  ww_job_color(path->job, "\033[1m"), say_owner(path, part->thread).text,
                  ww_job_color(path->job, "\033[0m"));
    if (parent && parent->command && parent != command && process != command)
        ww_out_printf(out, "%*s  started by %s\n", INDENT, "", say_process(path, parent).text);
    if ((ww_window_length(part->extent) - part->ns) * 100 >= part->ns * LEAST_SHARE)
        ww_out_printf(out, "%*s  in %s steps, until %.3f\n", INDENT, "",
                      ww_say_count(part->steps).text, seconds_into_path(path, part->extent.end));
    ww_sort(part->causes, WW_PATH_CAUSES, sizeof *part->causes, by_share);
    for (size_t i = 0; i < MOST_CAUSES && part->causes[i].ns * 100 >= part->ns * LEAST_SHARE; i++)
        ww_out_printf(out, "%*s  %s %s%s\n", INDENT, "",
                      ww_say_duration(WW_MIN(part->causes[i].ns, part->ns)).text,
                      ww_path_say_charge(path, part->causes[i].longest).text,
                      part->causes[i].longest->cause == WW_CAUSE_CPU &&
                              part->causes[i].longest->ns < part->causes[i].ns / 2
                          ? " and others"
                          : "");
    write_details(path, part);
    if (part->rival.process && part->rival.slack < part->ns)
        ww_out_printf(out, "%*s  a gain may stop at %s: the next-longest branch is %s\n", INDENT,
                      "", ww_say_duration(part->rival.slack).text,
                      say_process(path, part->rival.process).text);
}

static void write_processes(const struct ww_path *path, struct parts *processes, size_t limit)
{
    struct part *parts = processes->list.items;
    int64_t rest_ns = ww_window_length(ww_path_window(path));
    size_t shown = 0;
    /* Where no process stands out, the longest few are examples. */
    for (; shown < processes->list.count && (!limit || shown < limit); shown++) {
        if (limit && parts[shown].ns * 10 < parts->ns &&
            percent_of_path(path, parts[shown].ns) < LEAST_PERCENT)
            break;
        rest_ns -= parts[shown].ns;
    }
    ww_sort(parts, shown, sizeof *parts, by_time);
    ww_out_printf(path->job->out, "%9s %10s %5s  %s\n", "At (s)", "Time", "Share", "Process");
    for (size_t i = 0; i < shown; i++)
        write_process(path, &parts[i]);
    size_t rest = processes->list.count - shown;
    if (rest)
        ww_out_printf(path->job->out, "%9s %10s %4.0f%%  %s shorter process%s\n", "",
                      ww_say_duration(rest_ns).text, percent_of_path(path, rest_ns),
                      ww_say_count((int64_t)rest).text, rest > 1 ? "es" : "");
}

struct ww_error *ww_path_write_text(const struct ww_path *path, size_t limit)
{
    const struct ww_account *account = &path->explainer->account;
    struct parts processes = {0};
    struct parts programs = {0};
    bool gathered = gather(path, &processes, &programs);
    if (gathered) {
        write_headline(path, &programs);
        write_processes(path, &processes, limit);
        ww_write_doubt(path->job->out, &path->explainer->timeline, ww_account_total(account),
                       account->inferred_ns, account->unknown_ns);
        if (path->inferred)
            ww_out_text(path->job->out, "The trace does not name its command. This process started "
                                        "the most others; --family PID chooses another.\n");
    }
    free(processes.list.items);
    free(programs.list.items);
    ww_map_deinit(&processes.numbers);
    ww_map_deinit(&programs.numbers);
    return gathered && !account->failed ? NULL : ww_error_no_memory();
}
