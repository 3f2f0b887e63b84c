/* A prefix is learnt from a line that is known to begin a dump or a thread. Another line has the
 * same writer if it begins with the same words, whatever its times are. */
#include "read/thread_dump/prefix.h"

#include "input/pasted.h"

#include <inttypes.h>

#define DIGITS "0123456789"

enum { LONGEST_PREFIX = 400, MOST_WRITERS = 64 };

struct prefix {
    char text[LONGEST_PREFIX];
    size_t length, gap; /* of its words, and of the blanks after them */
};

struct log {
    struct ww_lines lines;
    char *plain; /* for ww_line_plain */
    struct prefix writers[MOST_WRITERS];
    size_t writer_count;
    bool has_more_writers;
    /* Of one writer: */
    char *bare;
    size_t bare_size;
    WW_VEC(uint64_t) numbers; /* in the log, of each line of `bare` */
};

static bool is_one_of(char c, const char *characters)
{
    return c && strchr(characters, c);
}

/* ---- Matching a prefix ---- */

/* A bracket counts as a blank, since "[ 9.5]" grows into "[10.5]". */
static struct ww_line next_word(struct ww_line *line)
{
    ww_line_take_all_of(line, " \t[");
    const char *start = line->at;
    while (line->at < line->end && *line->at != ' ' && *line->at != '\t')
        line->at++;
    return (struct ww_line){start, line->at};
}

/* All but the first may differ between the lines of one writer. */
enum word_kind { CONSTANT, MONTH_OR_DAY, TIME_OR_COUNT, PLACE_IN_SOURCE };

static enum word_kind kind_of(struct ww_line word)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
    for (const char *name = names; ww_line_length(word) == 3 && *name; name += 3)
        if (memcmp(word.at, name, 3) == 0)
            return MONTH_OR_DAY;
    size_t dots = 0;
    for (const char *at = word.at; at < word.end; at++)
        dots += *at == '.';
    struct ww_line rest = word;
    if (ww_line_take_all_of(&rest, DIGITS) && dots != 3) /* which an address has */
        ww_line_take_all_of(&rest, DIGITS ":-.,+/TZ]");
    if (rest.at > word.at && rest.at == rest.end)
        return TIME_OR_COUNT;
    return ww_line_find(word, ".cc:") ? PLACE_IN_SOURCE : CONSTANT;
}

static bool take_prefix(struct ww_line *line, const struct prefix *prefix)
{
    struct ww_line rest = *line;
    for (struct ww_line words = {prefix->text, prefix->text + prefix->length};
         words.at < words.end;) {
        struct ww_line wanted = next_word(&words);
        struct ww_line word = next_word(&rest);
        size_t length = ww_line_length(wanted);
        if (words.at == words.end && !prefix->gap && ww_line_length(word) > length)
            rest.at = word.end = word.at + length;
        if ((ww_line_length(word) != length || memcmp(word.at, wanted.at, length) != 0) &&
            (kind_of(wanted) == CONSTANT || kind_of(wanted) != kind_of(word)))
            return false;
    }
    for (size_t i = 0; i < prefix->gap && rest.at < rest.end && is_one_of(*rest.at, " \t"); i++)
        rest.at++;
    *line = rest;
    return true;
}

/* ---- Learning the prefixes ---- */

/* Where a thread's quoted name, or the "#3 " before it, begins. */
static const char *find_java_heading(struct ww_line line)
{
    static const char *const marks[] = {" prio=", " nid=", " sysTid=", "\" Id=", " - Thread t@"};
    struct ww_line name = {ww_line_find(line, "\""), line.end};
    if (!name.at || ww_line_find(name, " J9VMThread:")) /* a javacore's tags are no prefix */
        return NULL;
    const char *before = name.at;
    while (before > line.at && is_one_of(before[-1], DIGITS " "))
        before--;
    if (before > line.at && before[-1] == '#' && is_one_of(*before, DIGITS))
        return before - 1;
    for (size_t i = 0; i < WW_LENGTH(marks); i++)
        if (ww_line_find(name, marks[i]))
            return name.at;
    return NULL;
}

/* Where the line begins a dump or a thread, or NULL. */
static const char *find_opening(struct ww_line line)
{
    static const struct {
        const char *start, *after_number;
    } openings[] = {{"Full thread dump ", NULL},
                    {"----- pid ", " at "},
                    {"----- Waiting Channels: pid ", " at "},
                    {"DALVIK THREADS", NULL},
                    {"goroutine ", " ["},
                    {"goroutine ", " gp="},
                    {"goroutine profile: ", NULL},
                    {"Thread ", " (Thread 0x"},
                    {"Thread ", " (LWP "}};
    for (size_t i = 0; i < WW_LENGTH(openings); i++) {
        const char *start = ww_line_find(line, openings[i].start);
        struct ww_line rest = {start, line.end};
        if (start && ww_line_take(&rest, openings[i].start) &&
            (!openings[i].after_number ||
             (ww_line_take_all_of(&rest, DIGITS) && ww_line_take(&rest, openings[i].after_number))))
            return start;
    }
    return find_java_heading(line);
}

static void add_writer(struct log *log, struct ww_line before)
{
    struct ww_line words = ww_line_trim(before);
    if (ww_line_length(words) > LONGEST_PREFIX || !is_one_of(before.end[-1], " \t|]>"))
        return;
    for (size_t i = 0; i < log->writer_count; i++) {
        struct ww_line rest = before;
        if (take_prefix(&rest, &log->writers[i]) && !ww_line_length(ww_line_trim(rest)))
            return;
    }
    log->has_more_writers = log->writer_count == MOST_WRITERS;
    if (log->has_more_writers)
        return;
    struct prefix *prefix = &log->writers[log->writer_count++];
    prefix->length = ww_line_length(words);
    prefix->gap = (size_t)(before.end - words.end);
    memcpy(prefix->text, words.at, prefix->length);
}

/* False if the text is to be read as it is. */
static bool find_writers(struct log *log, struct ww_warnings *warnings)
{
    struct ww_lines lines = log->lines;
    bool has_bare_dump = false;
    uint64_t first_prefixed = 0;
    for (struct ww_line line; !log->has_more_writers && ww_lines_next(&lines, &line);) {
        if (has_bare_dump && line.at < line.end && is_one_of(*line.at, "\t#"))
            continue; /* a frame */
        struct ww_line rest = line = ww_line_plain(line, log->plain);
        if (ww_line_take(&rest, "== dumpstate: ") || ww_line_take(&rest, "------ VM TRACES "))
            return false;
        const char *opening = find_opening(line);
        if (!opening)
            continue;
        if (!ww_line_skip_margin(&rest)) /* not logcat */
            rest = line;
        if (ww_line_trim(rest).at >= opening)
            has_bare_dump = true;
        else
            add_writer(log, (struct ww_line){line.at, opening});
        if (log->writer_count && !first_prefixed)
            first_prefixed = lines.number;
    }
    if (has_bare_dump && first_prefixed)
        ww_warn(warnings,
                "line %" PRIu64 ": only the dumps without a log's prefix were read; "
                "put those that have one in a file of their own",
                first_prefixed);
    return log->writer_count && !has_bare_dump;
}

/* ---- One writer's lines ---- */

static struct ww_error *gather(struct log *log, const struct prefix *prefix)
{
    struct ww_lines lines = log->lines;
    bool ours = false;
    log->bare_size = log->numbers.count = 0;
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        line = ww_line_plain(line, log->plain);
        /* A message of several lines has the prefix on its first only. */
        ours = take_prefix(&line, prefix) ||
               (ours && (line.at == line.end || is_one_of(*line.at, " \t")));
        if (!ours)
            continue;
        if (!WW_VEC_PUSH(&log->numbers, lines.number))
            return ww_error_no_memory();
        if (ww_line_take(&line, "#011")) /* as rsyslog writes a tab */
            log->bare[log->bare_size++] = '\t';
        memcpy(log->bare + log->bare_size, line.at, ww_line_length(line));
        log->bare_size += ww_line_length(line);
        if (!lines.cut)
            log->bare[log->bare_size++] = '\n';
    }
    return ww_lines_check(&lines);
}

/* The message, with its "line N" counted in the log. */
static void renumber(const struct log *log, const char *message, char *result, size_t size)
{
    const char *digits = strstr(message, "line ");
    char *rest = NULL;
    digits = digits ? digits + strlen("line ") : "";
    uint64_t number = is_one_of(*digits, DIGITS) ? strtoull(digits, &rest, 10) : 0;
    if (number && number <= log->numbers.count)
        snprintf(result, size, "%.*s%" PRIu64 "%s", (int)(digits - message), message,
                 log->numbers.items[number - 1], rest);
    else
        snprintf(result, size, "%s", message);
}

static struct ww_error *parse_writer(const struct log *log, struct ww_dump *dump,
                                     ww_bare_parser *parse, struct ww_warnings *warnings)
{
    char message[1024];
    struct ww_warnings found = {0};
    size_t processes = dump->processes.count;
    size_t threads = dump->threads.count;
    struct ww_error *error = parse(dump, log->bare, log->bare_size, &found);
    struct ww_error *result = NULL;
    for (size_t i = 0; i < found.messages.count; i++) {
        renumber(log, found.messages.items[i], message, sizeof message);
        ww_warn(warnings, "%s", message);
    }
    /* A writer may only have spoken of a dump. */
    bool empty = dump->threads.count == threads;
    if (empty)
        dump->processes.count = processes;
    if (error && !(empty && ww_error_code(error) == WW_ERROR_INPUT)) {
        renumber(log, ww_error_message(error), message, sizeof message);
        result = ww_error_new(ww_error_code(error), "%s", message);
    }
    ww_error_destroy(error);
    ww_warnings_deinit(&found);
    return result;
}

static struct ww_error *parse_writers(struct log *log, struct ww_dump *dump, ww_bare_parser *parse,
                                      struct ww_warnings *warnings)
{
    if (!find_writers(log, warnings))
        return NULL;
    if (log->has_more_writers)
        return ww_error_new(WW_ERROR_LIMIT,
                            "the dumps in this log have more than the limit of %d different "
                            "prefixes; keep the lines of one program, or cut the prefixes off",
                            MOST_WRITERS);
    log->bare = malloc((size_t)(log->lines.end - log->lines.at) + 1);
    if (!log->bare)
        return ww_error_no_memory();
    for (size_t i = 0; i < log->writer_count; i++) {
        WW_TRY(gather(log, &log->writers[i]));
        WW_TRY(parse_writer(log, dump, parse, warnings));
    }
    return NULL;
}

struct ww_error *ww_parse_behind_prefixes(struct ww_dump *dump, const char *text, size_t size,
                                          ww_bare_parser *parse, struct ww_warnings *warnings)
{
    struct log log = {.lines = ww_lines_over(text, size),
                      .plain = malloc(WW_MIN(size, WW_MAX_LINE_BYTES) + 1)};
    struct ww_error *error =
        log.plain ? parse_writers(&log, dump, parse, warnings) : ww_error_no_memory();
    free(log.plain);
    free(log.bare);
    free(log.numbers.items);
    return error;
}
