/* The text of the dumps that headings.h lists, amid any other text. */
#include "input/pasted.h"
#include "read/thread_dump/binder.h"
#include "read/thread_dump/channels.h"
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/owners.h"
#include "read/thread_dump/stack.h"

#include <inttypes.h>

struct parser {
    struct ww_dump *dump;
    struct ww_dump_fields fields;
    struct ww_warnings *warnings;
    struct ww_lines lines;
    const char *section;
    struct ww_dump_process *process; /* the open one, or NULL */
    struct ww_dump_thread *thread;   /* likewise */
    bool wants_channels;             /* the latest process, open or not */
    bool has_end_line;               /* the open process's producer writes one */
    bool in_channels;
    struct ww_channels channels;
    struct ww_stack_reader stack; /* of the open thread */
    struct ww_binder_calls binder;
    struct ww_lock_owners owners;
    uint64_t first_damaged, damaged_count; /* lines */
    uint64_t first_unknown, unknown_count; /* lines that resemble a heading */
    int64_t failed_pid;
    uint64_t logger;         /* of the open thread's heading; see ww_line_skip_margin */
    struct ww_line previous; /* the line before this one */
    char *plain;             /* for ww_line_plain */
};

/* ---- Processes and sections ---- */

static void end_block(struct parser *parser, bool properly)
{
    const struct ww_dump_process *process = parser->process;
    if (process) {
        ww_owners_apply(&parser->owners, parser->dump);
        ww_dump_end_process(parser->dump);
        if (!process->thread_count) {
            parser->failed_pid = process->pid;
            if (process->pid != WW_NONE)
                ww_warn(parser->warnings,
                        "the dump of pid %" PRId64 " failed or is cut short: it lists no thread",
                        process->pid);
        } else if (!properly && parser->has_end_line) {
            ww_warn(parser->warnings,
                    "the dump of pid %" PRId64 " is cut short at line %" PRIu64
                    "; threads may be missing",
                    process->pid, parser->lines.number);
        }
    }
    if ((process || parser->in_channels) && parser->wants_channels &&
        ww_channels_apply(&parser->channels, parser->dump))
        parser->wants_channels = false;
    parser->process = NULL;
    parser->thread = NULL;
    parser->in_channels = parser->has_end_line = parser->fields.escaped = false;
}

static void flush_channels(struct parser *parser)
{
    parser->wants_channels &= !parser->channels.threads.count;
    ww_channels_flush(&parser->channels, parser->dump);
}

static void set_time(struct parser *parser, struct ww_dump_process *process, struct ww_line time)
{
    if (process && (process->wall_ns = ww_dump_time(time)) != WW_NONE)
        process->time = ww_fields_text(&parser->fields, ww_line_trim(time));
}

static void begin_process(struct parser *parser, int64_t pid)
{
    end_block(parser, false);
    if (pid != parser->channels.process.pid)
        flush_channels(parser);
    parser->process = ww_dump_add_process(parser->dump, pid);
    parser->wants_channels = parser->process;
    if (parser->process)
        parser->process->section = parser->section;
}

/* "VM TRACES JUST NOW (PATH: TIME)" or any other of a bug report. */
static void begin_section(struct parser *parser, struct ww_line title)
{
    const char *details = ww_line_find(title, " (");
    end_block(parser, false);
    title.end = details ? details : title.end;
    parser->section =
        ww_line_find(title, "was the duration of") ? NULL : ww_fields_text(&parser->fields, title);
    flush_channels(parser);
    parser->wants_channels = false;
}

/* A line between dashes: six for a section, five for a process, four for one that failed. */
static void read_rule(struct parser *parser, struct ww_line line)
{
    size_t dashes = 0;
    for (; ww_line_take(&line, "-"); dashes++)
        continue;
    if (!ww_line_take(&line, " "))
        return;
    while (line.end > line.at && (line.end[-1] == '-' || line.end[-1] == ' '))
        line.end--;
    int64_t pid = WW_NONE;
    if (dashes == 6) {
        begin_section(parser, line);
    } else if (ww_line_take(&line, "end ")) {
        end_block(parser, true);
    } else if (ww_line_take(&line, "Waiting Channels: pid ") &&
               ww_word_number(ww_take_word(&line), &pid)) {
        end_block(parser, false);
        flush_channels(parser);
        parser->in_channels = true;
        parser->channels.process = (struct ww_dump_process){.pid = pid, .section = parser->section};
        ww_line_take(&line, " at ");
        set_time(parser, &parser->channels.process, line);
    } else if (ww_line_take(&line, "pid ") &&
               (ww_line_take(&line, "[unknown]") || ww_word_number(ww_take_word(&line), &pid)) &&
               ww_line_take(&line, " at ")) {
        begin_process(parser, WW_MAX(pid, WW_NONE));
        parser->has_end_line = pid > WW_NONE;
        set_time(parser, parser->process, line);
    }
}

static void read_preamble(struct parser *parser, struct ww_line line)
{
    if (ww_line_take(&line, "Dumped by: whywait")) {
        parser->fields.escaped = true;
        ww_fields_of_process(&parser->fields, line, parser->process);
    } else if (ww_line_take(&line, "Cmd line: ") && !parser->process->name) {
        parser->process->name = ww_fields_text(&parser->fields, ww_line_trim(line));
    }
}

/* ---- Threads ---- */

static struct ww_dump_thread *begin_thread(struct parser *parser)
{
    /* Crash reporters show threads without their process. */
    if (!parser->process)
        begin_process(parser, WW_NONE);
    parser->stack = (struct ww_stack_reader){.fields = &parser->fields, .owner_vm_tid = WW_NONE};
    return parser->thread = parser->process ? ww_dump_add_thread(parser->dump) : NULL;
}

/* The Play Console puts a short heading of its own above ART's. */
static bool repeats_heading(const struct parser *parser, const char *name, int64_t vm_tid)
{
    const struct ww_dump_thread *thread = parser->thread;
    return thread && thread->name == name && thread->vm_tid == vm_tid && thread->tid == WW_NONE &&
           !thread->line_count;
}

static bool read_heading(struct parser *parser, struct ww_line line, uint64_t logger)
{
    struct ww_heading heading;
    if (!ww_heading_parse(line, &heading)) {
        if (ww_resembles_heading(line) && !parser->unknown_count++)
            parser->first_unknown = parser->lines.number;
        return false;
    }
    const char *name = ww_fields_text(&parser->fields, heading.name);
    heading.vm_tid = WW_MAX(heading.vm_tid, WW_NONE);
    struct ww_dump_thread *thread =
        repeats_heading(parser, name, heading.vm_tid) ? parser->thread : begin_thread(parser);
    parser->logger = logger;
    if (!thread)
        return true;
    parser->stack.style = heading.style;
    parser->stack.owner_vm_tid = heading.owner_vm_tid;
    thread->name = name;
    thread->daemon = heading.daemon;
    thread->tid = WW_MAX(heading.tid, WW_NONE);
    thread->vm_priority = WW_MAX(heading.vm_priority, WW_NONE);
    thread->vm_tid = heading.vm_tid;
    thread->vm_state = ww_fields_text(&parser->fields, heading.state);
    thread->counters[WW_RUN_NS] = heading.run_ns;
    thread->elapsed_ns = heading.elapsed_ns;
    ww_fields_of_thread(&parser->fields, heading.fields, thread);
    return true;
}

static void read_details(struct parser *parser, struct ww_line line)
{
    struct ww_line rest = line;
    /* These two quote names, which may look like anything. */
    if (ww_line_take(&rest, " group=") || ww_line_take(&rest, " held mutexes="))
        return;
    if (ww_line_take(&rest, " sysTid=") && parser->process &&
        (!parser->thread || parser->thread->tid != WW_NONE)) {
        /* Its header was damaged, or had a newline in the name. */
        parser->fields.damaged = true;
        begin_thread(parser);
    }
    if (parser->thread)
        ww_fields_of_thread(&parser->fields, line, parser->thread);
}

/* ---- The file ---- */

/* Thread.dump_to_file begins with a line for the pid and one for the time, in UTC. */
static bool read_file_title(struct parser *parser, struct ww_line line)
{
    int64_t pid;
    if (line.at == line.end || line.end[-1] != 'Z' || ww_line_find(line, " ") ||
        ww_dump_time(line) == WW_NONE || !ww_word_number(ww_line_trim(parser->previous), &pid) ||
        pid <= 0)
        return false;
    begin_process(parser, pid);
    set_time(parser, parser->process, line);
    return true;
}

/* Where no line of dashes parts one dump from the next, the VM's own title does. */
static bool read_title(struct parser *parser, struct ww_line line)
{
    const struct ww_dump_process *process = parser->process;
    if (ww_line_take(&line, "Full thread dump ")) {
        begin_process(parser, WW_NONE);
        set_time(parser, parser->process, parser->previous);
        return true;
    }
    if (!process || process->pid != WW_NONE || !process->thread_count ||
        !ww_line_take(&line, "DALVIK THREADS"))
        return false;
    end_block(parser, true);
    return true;
}

static void read_line(struct parser *parser, struct ww_line whole)
{
    whole = ww_line_plain(whole, parser->plain);
    /* Its time would pass for a log's margin. */
    if (read_file_title(parser, ww_line_trim(whole)))
        return;
    struct ww_line line = whole;
    uint64_t logger = ww_line_skip_margin(&line);
    /* A bug report's log repeats parts of its dumps. */
    if (logger && parser->section)
        return;
    whole = line;
    struct ww_line rest = line = ww_line_trim(line);
    if (line.at == line.end)
        return;
    if (parser->thread && logger != parser->logger && logger) {
        read_heading(parser, line, logger); /* others go on logging in the midst of a dump */
    } else if (ww_line_take(&rest, "----")) {
        read_rule(parser, line);
        /* NOLINTNEXTLINE(bugprone-branch-clone): the order of the tests matters */
    } else if (parser->lines.cut && parser->has_end_line) {
        return; /* its last number may lack digits */
    } else if (parser->in_channels) {
        ww_channels_read(&parser->channels, &parser->fields, line);
    } else if (ww_line_take(&rest, "|")) {
        read_details(parser, rest);
    } else if ((parser->thread && ww_stack_read(&parser->stack, line)) ||
               read_heading(parser, line, logger) || read_title(parser, line)) {
        return;
    } else if (parser->thread) {
        if (line.at == whole.at || *line.at == '"' || ww_resembles_heading(line))
            parser->thread = NULL;
    } else if (parser->process && !parser->process->thread_count) {
        read_preamble(parser, line);
    } else if (parser->process) {
        ww_owners_read(&parser->owners, &parser->fields, line);
    } else {
        ww_binder_read(&parser->binder, parser->dump, line);
    }
}

/* A bug report holds the output of many programs, and those may write lines of any length. */
static bool skip_foreign_long_line(struct parser *parser)
{
    struct ww_lines *lines = &parser->lines;
    if (!lines->too_long || parser->process)
        return false;
    if (!*lines->at) { /* no text at all */
        lines->too_long = false;
        return false;
    }
    const char *newline = memchr(lines->at, '\n', (size_t)(lines->end - lines->at));
    lines->at = newline ? newline + 1 : lines->end;
    lines->too_long = false;
    return true;
}

static struct ww_error *read_lines(struct parser *parser)
{
    do {
        for (struct ww_line line; ww_lines_next(&parser->lines, &line);) {
            read_line(parser, line);
            parser->previous = line;
            if (parser->dump->names.error) {
                char index[32];
                snprintf(index, sizeof index, "line %" PRIu64, parser->lines.number);
                return ww_error_within(index, ww_error_take(&parser->dump->names.error));
            }
            if (parser->fields.damaged && !parser->damaged_count++)
                parser->first_damaged = parser->lines.number;
            parser->fields.damaged = false;
        }
    } while (skip_foreign_long_line(parser));
    end_block(parser, false);
    flush_channels(parser);
    ww_binder_apply(&parser->binder, parser->dump);
    return parser->dump->names.error ? ww_error_take(&parser->dump->names.error)
                                     : ww_lines_check(&parser->lines);
}

static struct ww_error *explain_emptiness(const struct parser *parser, const char *data,
                                          size_t size)
{
    if (!size)
        return ww_error_at(0, "the file is empty; take the dump again");
    if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
        return ww_error_at(0, "the text is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8");
    if (parser->failed_pid != WW_NONE)
        return ww_error_new(WW_ERROR_INPUT,
                            "line %" PRIu64 ": the dump of pid %" PRId64
                            " failed or is cut short, and lists no thread; take it again",
                            parser->lines.number, parser->failed_pid);
    return ww_error_at(0, "not a thread dump: no line is like '\"main\" prio=5 tid=1 Native' or "
                          "'\"main\" sysTid=1'. For a trace, name an instant, as in --at 1.5s");
}

struct ww_error *ww_parse_java_dump(struct ww_dump *dump, const void *data, size_t size,
                                    struct ww_warnings *warnings)
{
    struct parser parser = {.dump = dump,
                            .fields = {.dump = dump},
                            .warnings = warnings,
                            .lines = ww_lines_over(data, size),
                            .failed_pid = WW_NONE,
                            .previous = {data, data},
                            .plain = malloc(WW_MIN(size, WW_MAX_LINE_BYTES) + 1)};
    struct ww_error *error = parser.plain ? read_lines(&parser) : ww_error_no_memory();
    free(parser.channels.threads.items);
    ww_map_deinit(&parser.binder.callees);
    ww_map_deinit(&parser.owners.names);
    free(parser.plain);
    if (parser.unknown_count)
        ww_warn(warnings,
                "line %" PRIu64 " looks like a thread but is not understood (%" PRIu64
                " in all); such threads are left out",
                parser.first_unknown, parser.unknown_count);
    if (parser.damaged_count)
        ww_warn(warnings,
                "line %" PRIu64 " is damaged (%" PRIu64
                " in all); what could not be read is unknown",
                parser.first_damaged, parser.damaged_count);
    return error || dump->threads.count ? error : explain_emptiness(&parser, data, size);
}
