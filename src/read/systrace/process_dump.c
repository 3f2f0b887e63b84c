/* The two tables of ps that systrace adds, which give processes their whole names and parents:
 *
 *     USER PID PPID VSZ RSS WCHAN PC S NAME COMM
 *     USER PID TID CMD */
#include "read/ftrace_text/scan.h"
#include "read/systrace/wrapper.h"

static struct ww_line next_word(struct ww_line *line)
{
    ww_scan_blanks(line);
    return ww_scan_word(line);
}

static bool next_id(struct ww_line *line, int32_t *id)
{
    struct ww_line word = next_word(line);
    return ww_scan_int(&word, id) && word.at == word.end && *id >= 0;
}

/* NAME follows the state's letter; the columns before that may be blank. */
static struct ww_line process_name(struct ww_line line)
{
    struct ww_line word = next_word(&line);
    while (word.at < word.end &&
           (ww_line_length(word) != 1 || ww_is_digit(*word.at) || *word.at == '-'))
        word = next_word(&line);
    word = next_word(&line);
    /* A kernel thread has no command line, and ps puts its name in brackets. */
    return ww_line_take(&word, "[") ? (struct ww_line){word.end, word.end} : word;
}

struct ww_error *ww_read_process_dump(struct ww_source *source, struct ww_line text)
{
    struct ww_lines lines = ww_lines_over(text.at, ww_line_length(text));
    enum { NO_TABLE, PROCESSES, THREADS } table = NO_TABLE;
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        int32_t pid;
        int32_t other; /* the parent's pid, or the tid */
        if (ww_line_is(next_word(&line), "USER")) {
            table = ww_line_find(line, " S NAME")                               ? PROCESSES
                    : ww_line_find(line, " TID ") && ww_line_find(line, " CMD") ? THREADS
                                                                                : NO_TABLE;
            continue;
        }
        if (table == NO_TABLE || !next_id(&line, &pid) || !next_id(&line, &other) || !pid)
            continue;
        struct ww_line name = table == THREADS ? ww_line_trim(line) : process_name(line);
        struct ww_event event = ww_event_at(
            table == THREADS ? WW_EVENT_DESCRIBE : WW_EVENT_PROCESS_NAME, WW_TIMELESS, WW_NO_CPU);
        /* Perfetto writes "<...>" for a name that it does not know. */
        size_t length = ww_line_is(name, "<...>") ? 0 : ww_line_length(name);
        ww_event_set_task(&event, table == THREADS ? other : pid, pid,
                          ww_names_add(source->names, name.at, length));
        ww_stream_add(source->stream, &event);
        if (table == THREADS)
            continue;
        ww_event_reset(&event, WW_EVENT_PROCESS_DETAILS, WW_TIMELESS, WW_NO_CPU);
        event.process.pid = pid;
        event.process.parent_pid = other;
        ww_stream_add(source->stream, &event);
    }
    WW_TRY(ww_error_within("the process dump", ww_lines_check(&lines)));
    return ww_stream_check(source->stream);
}
