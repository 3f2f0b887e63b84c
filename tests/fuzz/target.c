/* Feeds bytes to the parser that $WHYWAIT_PARSER names, and on through a report. Linked with
 * libFuzzer it is the fuzzer; otherwise it runs the files that are named, as a test. */
#include "live/labels/labeler.h"
#include "read/thread_dump/dump.h"
#include "report/report.h"
#include "symbol/line_table.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A report whose trace lies in memory of its exact size, where ASan sees a read past the end. */
struct in_memory {
    struct ww_report report;
    const struct ww_report *wrapped;
    const struct ww_reader *reader;
    struct ww_input input;
};

static struct ww_error *run_in_memory(struct ww_job *job)
{
    const struct in_memory *it = (const void *)job->report;
    WW_TRY(ww_trace_create_with("input", it->reader, NULL, &job->trace_options, &job->trace));
    job->trace->input = it->input;
    return it->wrapped->run(job);
}

static void read_trace(const struct ww_reader *reader, const uint8_t *data, size_t size)
{
    static const struct {
        const char *report;
        struct ww_setting setting;
    } runs[] = {{"stalls", {"min", "1ns"}},     {"summary", {"by", "cpu,process,thread"}},
                {"stalls", {"min", "1ns"}},     {"states", {"format", "json"}},
                {"stalls", {"min", "1ns"}},     {"why", {"name", "*"}},
                {"stalls", {"min", "1ns"}},     {"ipc", {"format", "csv"}},
                {"stalls", {"min", "1ns"}},     {"timehist", {"wakeups", ""}},
                {"export", {"to", "perfetto"}}, {"path", {"limit", "3"}},
                {"path", {"format", "json"}},   {"spans", {"min", "1ns"}}};
    size_t turn = size % WW_LENGTH(runs);
    const struct ww_report *report = ww_report_named(runs[turn].report);
    if (!report)
        return;
    struct in_memory it = {*report, report, reader, {.data = data, .size = size}};
    const uint8_t *nul = strcmp(reader->name, "ctf") == 0 ? memchr(data, 0, size) : NULL;
    struct ww_input stream = ww_input_slice(&it.input, nul ? (size_t)(nul + 1 - data) : 0, size);
    if (nul) /* it parts CTF's metadata from a stream */
        it.input = (struct ww_input){
            .data = data, .size = (size_t)(nul - data), .streams = &stream, .stream_count = 1};
    it.report.takes &= ~(unsigned)WW_TAKES_TRACE;
    it.report.run = run_in_memory;
    struct ww_job job = {.report = &it.report, .settings = &runs[turn].setting, .setting_count = 1};
    ww_reader_for(data, size);
    ww_error_destroy(ww_job_run(&job, NULL));
}

/* For the commands that open their files themselves. The file stands for each "@". */
static void run_on_file(const char *const *words, const uint8_t *data, size_t size)
{
    int fd;
    char path[32];
    struct ww_query *query;
    if (ww_scratch_open(&fd) || ww_scratch_write(fd, data, size) ||
        ww_query_create(*words++, &query))
        abort();
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    for (; *words; words++) {
        const char *option = **words == '-' ? *words++ + 2 : NULL;
        const char *value = !**words ? NULL : **words == '@' ? path : *words;
        if (option ? ww_query_set(query, option, value) : ww_query_add_operand(query, value))
            abort();
    }
    ww_error_destroy(ww_query_write(query, NULL, 0));
    ww_query_destroy(query);
    close(fd);
}

static void read_dump(const uint8_t *data, size_t size)
{
    struct ww_dump *dump = calloc(1, sizeof *dump);
    struct ww_warnings warnings = {0};
    if (!dump)
        abort();
    ww_error_destroy(ww_dump_parse(dump, data, size, &warnings));
    ww_warnings_deinit(&warnings);
    ww_dump_deinit(dump);
    free(dump);
    run_on_file((const char *[]){"dump", "@", size % 2 ? "@" : NULL, NULL}, data, size);
}

static void merge(const uint8_t *data, size_t size)
{
    run_on_file((const char *[]){"batch", "--merge", "", "@", NULL}, data, size);
}

/* The parser that the content suggests, and then the search for traces in a file. */
static void read_anything(const uint8_t *data, size_t size)
{
    const struct ww_reader *reader = ww_reader_for(data, size);
    if (reader)
        read_trace(reader, data, size);
    else if (size && *data == '{')
        merge(data, size);
    else
        read_dump(data, size);
    run_on_file((const char *[]){"info", "--timebase", "5/12", "@", NULL}, data, size);
}

/* Each piece of a connection's turns begins with 0xfe and a byte of flags. A long one is repeated
 * to fill the window. */
static void label_turns(const uint8_t *data, size_t size)
{
#if WW_LIVE
    enum { SEPARATOR = 0xfe, GOES_ON = 1, IS_ANSWER = 2, IS_LONG = 4 };
    struct ww_labeler labeler;
    struct ww_turn_piece piece = {0};
    ww_labeler_init(&labeler);
    for (size_t at = 2, length; at < size; at += length + 2) {
        const uint8_t *end = memchr(data + at, SEPARATOR, size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        piece.offset = data[at - 1] & GOES_ON ? piece.offset + piece.size : 0;
        piece.is_answer = data[at - 1] & IS_ANSWER;
        piece.size = length && data[at - 1] & IS_LONG ? WW_TURN_WINDOW : length;
        uint8_t *bytes = malloc(piece.size + !piece.size);
        if (!bytes)
            abort();
        for (size_t i = 0; i < piece.size; i++)
            bytes[i] = data[at + i % length];
        piece.bytes = bytes;
        for (const char *label = ww_labeler_take(&labeler, &piece); label && *label; label++)
            if (*label < ' ' || *label > '~' || *label == '\'' || *label == '\\')
                abort();
        free(bytes);
    }
    ww_labeler_deinit(&labeler);
#else
    (void)data, (void)size;
#endif
}

static void search_lines(const uint8_t *data, size_t size)
{
    struct ww_line_table table;
    ww_line_table_load(&table, ww_cursor_over(data, size, false));
    for (size_t i = 0; i < table.marks.count; i++)
        if (ww_line_table_find(&table, table.marks.items[i].address + size).address >
            table.marks.items[i].address + size)
            abort();
    ww_line_table_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *parser = getenv("WHYWAIT_PARSER");
    const struct ww_reader *reader;
    if (!parser)
        abort();
    /* What follows a "+" only names a set of seeds. */
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(parser, "+"), parser);
    for (size_t i = 0; (reader = ww_reader_at(i)) && strcmp(reader->name, name) != 0;)
        i++;
    if (reader && size)
        read_trace(reader, data, size);
    else if (strcmp(parser, "dump") == 0)
        read_dump(data, size);
    else if (strcmp(parser, "merge") == 0)
        merge(data, size);
    else if (strcmp(parser, "labels") == 0)
        label_turns(data, size);
    else if (strcmp(parser, "lines") == 0)
        search_lines(data, size);
    else if (strcmp(parser, "any") == 0)
        read_anything(data, size);
    else if (strcmp(parser, "budgets") == 0)
        run_on_file((const char *[]){"check", "--budgets", "@", "tests/fuzz/small.txt", NULL}, data,
                    size);
    else if (!reader)
        abort();
    return 0;
}

#ifndef WW_FUZZER
int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct ww_input input;
        if (ww_input_open(&input, paths[i], NULL, NULL))
            return 1;
        uint8_t *copy = malloc(input.size + !input.size);
        if (!copy)
            abort();
        LLVMFuzzerTestOneInput(memcpy(copy, input.data, input.size), input.size);
        free(copy);
        ww_input_close(&input);
    }
    return 0;
}
#endif
