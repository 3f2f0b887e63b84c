/* The text of the dumps that headings.h lists, amid any other text. */
#include "input/pasted.h"
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/headings.h"
#include "read/thread_dump/owners.h"

#include <inttypes.h>

/* A process's "Waiting Channels" stand just before or just after its dump. */
struct channels {
    int64_t pid;
    bool open;
    struct ww_map by_tid; /* to text; empty once they have been used */
};

struct parser {
    struct ww_dump *dump;
    struct ww_dump_fields fields;
    struct ww_warnings *warnings;
    struct ww_lines lines;
    const char *section;
    struct ww_dump_process *process; /* the open one, or NULL */
    struct ww_dump_thread *thread;   /* likewise */
    bool wants_channels;             /* the latest process, open or not */
    struct channels channels;
    struct ww_lock_owners owners;
    uint64_t first_damaged, damaged_count; /* lines */
    int64_t failed_pid;
    uint64_t logger;         /* of the open thread's heading; see ww_line_skip_margin */
    struct ww_line previous; /* the line before this one */
    char *plain;             /* for ww_line_plain */
};

/* ---- Wait channels ---- */

static void apply_channels(struct parser *parser)
{
    struct ww_dump *dump = parser->dump;
    if (!parser->wants_channels || !parser->channels.by_tid.count)
        return;
    const struct ww_dump_process *process = &dump->processes.items[dump->processes.count - 1];
    if (process->pid != parser->channels.pid)
        return;
    for (size_t i = process->first_thread; i < dump->threads.count; i++) {
        struct ww_dump_thread *thread = &dump->threads.items[i];
        uint64_t text = ww_map_get(&parser->channels.by_tid, (uint64_t)thread->tid);
        thread->wait_channel = text ? (const char *)(uintptr_t)text : thread->wait_channel;
    }
    parser->wants_channels = false;
    ww_map_deinit(&parser->channels.by_tid);
}

/* "sysTid=7 pipe_read", or "sysTid=7 state=S pipe_read". A running thread's is "0". */
static void read_channel(struct parser *parser, struct ww_line line)
{
    int64_t tid;
    if (!ww_line_take(&line, "sysTid=") || !ww_word_number(ww_take_word(&line), &tid))
        return;
    struct ww_line word = ww_take_word(&line);
    if (ww_line_take(&word, "state="))
        word = ww_take_word(&line);
    const char *text = ww_line_is(word, "0") ? NULL : ww_fields_text(&parser->fields, word);
    if (text && !ww_map_put(&parser->channels.by_tid, (uint64_t)tid, (uintptr_t)text))
        ww_error_keep(&parser->dump->names.error, ww_error_no_memory());
}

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
        } else if (!properly && process->pid != WW_NONE) {
            ww_warn(parser->warnings,
                    "the dump of pid %" PRId64 " is cut short at line %" PRIu64
                    "; threads may be missing",
                    process->pid, parser->lines.number);
        }
    }
    if (process || parser->channels.open)
        apply_channels(parser);
    parser->process = NULL;
    parser->thread = NULL;
    parser->channels.open = parser->fields.escaped = false;
}

static void begin_process(struct parser *parser, int64_t pid)
{
    end_block(parser, false);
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
    parser->wants_channels = false;
    ww_map_deinit(&parser->channels.by_tid);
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
        ww_map_deinit(&parser->channels.by_tid);
        parser->channels = (struct channels){.pid = pid, .open = true};
    } else if (ww_line_take(&line, "pid ") &&
               (ww_line_take(&line, "[unknown]") || ww_word_number(ww_take_word(&line), &pid)) &&
               ww_line_take(&line, " at ")) {
        begin_process(parser, WW_MAX(pid, WW_NONE));
        if (parser->process && (parser->process->wall_ns = ww_dump_time(line)) != WW_NONE)
            parser->process->time = ww_fields_text(&parser->fields, line);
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
    if (!ww_heading_parse(line, &heading))
        return false;
    const char *name = ww_fields_text(&parser->fields, heading.name);
    heading.vm_tid = WW_MAX(heading.vm_tid, WW_NONE);
    struct ww_dump_thread *thread =
        repeats_heading(parser, name, heading.vm_tid) ? parser->thread : begin_thread(parser);
    parser->logger = logger;
    if (!thread)
        return true;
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

/* Takes " held by ..." off a monitor. Dalvik also says so of the thread that is being joined. */
static void read_holder(struct ww_dump_thread *thread, enum ww_dump_line_kind kind,
                        struct ww_line *monitor)
{
    struct ww_line rest = {ww_line_find(*monitor, " held by "), monitor->end};
    int64_t holder;
    if (!rest.at)
        return;
    monitor->end = rest.at;
    if ((ww_take_number(&rest, " held by thread ", &holder) ||
         ww_take_number(&rest, " held by threadid=", &holder) ||
         ww_take_number(&rest, " held by tid=", &holder)) &&
        (kind == WW_LINE_ENTERING || kind == WW_LINE_PARKED))
        thread->holder_vm_tid = WW_MAX(holder, WW_NONE);
}

static bool read_stack_line(struct parser *parser, struct ww_line line)
{
    enum ww_dump_line_kind kind = 0;
    while (kind < WW_LINE_KIND_COUNT && !ww_line_take(&line, ww_dump_line_starts[kind]))
        kind++;
    if (kind == WW_LINE_KIND_COUNT && *line.at == '#' && ww_line_find(line, " pc "))
        kind = WW_LINE_NATIVE;
    if (kind == WW_LINE_KIND_COUNT)
        return false;
    if (kind >= WW_LINE_ENTERING)
        read_holder(parser->thread, kind, &line);
    if (kind != WW_LINE_KERNEL || !ww_line_find(line, "(couldn't read "))
        ww_dump_add_line(parser->dump, kind, ww_fields_text(&parser->fields, ww_line_trim(line)));
    return true;
}

/* ---- The file ---- */

/* What HotSpot writes otherwise than ART. */
static bool read_hotspot_line(struct parser *parser, struct ww_line line)
{
    struct ww_line rest = line;
    if (ww_line_take(&rest, "java.lang.Thread.State: "))
        parser->thread->vm_state = ww_fields_text(&parser->fields, ww_take_word(&rest));
    else if (ww_line_take(&rest, "- waiting to re-lock in wait() "))
        ww_dump_add_line(parser->dump, WW_LINE_ENTERING, ww_fields_text(&parser->fields, rest));
    else if (ww_line_take(&rest, "- <"))
        ww_dump_add_line(parser->dump, WW_LINE_OWNED,
                         ww_fields_text(&parser->fields, (struct ww_line){rest.at - 1, rest.end}));
    else
        return ww_line_is(line, "Locked ownable synchronizers:");
    return true;
}

/* Where no line of dashes parts one dump from the next, the VM's own title does. */
static bool read_title(struct parser *parser, struct ww_line line)
{
    const struct ww_dump_process *process = parser->process;
    if (ww_line_take(&line, "Full thread dump ")) {
        begin_process(parser, WW_NONE);
        if (parser->process &&
            (parser->process->wall_ns = ww_dump_time(parser->previous)) != WW_NONE)
            parser->process->time = ww_fields_text(&parser->fields, parser->previous);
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
    } else if (parser->lines.cut && parser->process && parser->process->pid != WW_NONE) {
        return; /* its last number may lack digits */
    } else if (parser->channels.open) {
        read_channel(parser, line);
    } else if (ww_line_take(&rest, "|")) {
        read_details(parser, rest);
    } else if ((parser->thread &&
                (read_stack_line(parser, line) || read_hotspot_line(parser, line))) ||
               read_heading(parser, line, logger) || read_title(parser, line)) {
        return;
    } else if (parser->thread) {
        if (line.at == whole.at || *line.at == '"')
            parser->thread = NULL;
    } else if (parser->process && !parser->process->thread_count) {
        read_preamble(parser, line);
    } else if (parser->process) {
        ww_owners_read(&parser->owners, &parser->fields, line);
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
    return ww_lines_check(&parser->lines);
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
    ww_map_deinit(&parser.channels.by_tid);
    ww_map_deinit(&parser.owners.names);
    free(parser.plain);
    if (parser.damaged_count)
        ww_warn(warnings,
                "line %" PRIu64 " is damaged (%" PRIu64
                " in all); what could not be read is unknown",
                parser.first_damaged, parser.damaged_count);
    return error || dump->threads.count ? error : explain_emptiness(&parser, data, size);
}
