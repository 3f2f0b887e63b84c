/* A name may hold anything, so the line is read leftwards from the colon after the time. */
#include "read/ftrace_text/prefix.h"

#include "read/ftrace_text/scan.h"
#include "read/tracepoint/tracepoint.h"

enum { LONGEST_COMM = WW_COMM_SIZE - 1, LONGEST_PREFIX = 512, MOST_DIGITS = 19 };

/* The functions named back_ take something off the end of `line`. */

static inline bool back_over(struct ww_line *line, char character)
{
    bool found = line->end > line->at && line->end[-1] == character;
    line->end -= found;
    return found;
}

static inline bool back_blanks(struct ww_line *line)
{
    const char *end = line->end;
    while (line->end > line->at && ww_is_blank(line->end[-1]))
        line->end--;
    return line->end < end;
}

/* Returns the number of digits, or 0 if there are none or too many. */
static inline size_t back_decimal(struct ww_line *line, uint64_t *value)
{
    const char *at = line->end;
    uint64_t sum = 0;
    for (uint64_t scale = 1; at > line->at && ww_is_digit(at[-1]); scale *= 10)
        sum += (uint64_t)(*--at - '0') * scale;
    size_t digits = (size_t)(line->end - at);
    line->end = at;
    *value = sum;
    return digits <= MOST_DIGITS ? digits : 0;
}

static inline int64_t scaled_time(uint64_t count, uint64_t unit, uint64_t extra)
{
    return count < WW_MAX_TIME / unit ? ww_time_ns(count * unit + extra) : WW_MAX_TIME;
}

/* "123us+", where the last character grades the gap to the next line. */
static bool back_microseconds(struct ww_line *line, struct ww_prefix *prefix)
{
    uint64_t count;
    line->end -= line->end > line->at && line->end[-1] != 's';
    if (!back_over(line, 's') || !back_over(line, 'u') || !back_decimal(line, &count))
        return false;
    prefix->time = scaled_time(count, 1000, 0);
    return true;
}

static inline bool back_time(struct ww_line *line, struct ww_prefix *prefix)
{
    static const uint32_t ns_per_unit[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                           10000,      1000,      100,      10,      1};
    uint64_t fraction;
    uint64_t seconds;
    size_t digits = back_decimal(line, &fraction);
    prefix->counted = false;
    if (WW_UNLIKELY(!digits))
        return back_microseconds(line, prefix);
    if (WW_UNLIKELY(!back_over(line, '.'))) {
        prefix->counted = true;
        prefix->time = ww_time_ns(fraction);
        return true;
    }
    if (digits >= WW_LENGTH(ns_per_unit) || !back_decimal(line, &seconds))
        return false;
    prefix->time = scaled_time(seconds, ns_per_unit[0], fraction * ns_per_unit[digits]);
    return true;
}

static inline bool back_bracketed_cpu(struct ww_line *line, struct ww_prefix *prefix)
{
    struct ww_line left = *line;
    uint64_t cpu;
    if (!back_over(&left, ']') || !back_decimal(&left, &cpu))
        return false;
    bool unknown = back_over(&left, '-'); /* perf's [-01] */
    if (!back_over(&left, '['))
        return false;
    prefix->cpu = unknown ? WW_NO_CPU : ww_cpu_number(cpu);
    *line = left;
    return true;
}

/* Whatever lies between the ids and the time. Takes nothing where perf printed no CPU. */
static inline bool back_cpu_and_flags(struct ww_line *line, struct ww_prefix *prefix)
{
    prefix->flags = (struct ww_line){line->end, line->end};
    if (back_bracketed_cpu(line, prefix))
        return true;
    struct ww_line left = *line;
    while (left.end > left.at && !ww_is_blank(left.end[-1]) && left.end[-1] != ']')
        left.end--;
    struct ww_line word = {left.end, line->end};
    back_blanks(&left);
    struct ww_line before_cpu = left;
    /* Flags never begin with a digit, so in "name [1] 23" the 23 is a tid. */
    if (word.at < word.end && !ww_is_digit(*word.at) && back_bracketed_cpu(&before_cpu, prefix)) {
        prefix->flags = word;
        *line = before_cpu;
        return true;
    }
    uint64_t cpu;
    if (ww_scan_decimal(&word, &cpu) && word.at < word.end && *word.at != '/' && *word.at != ':') {
        prefix->cpu = ww_cpu_number(cpu);
        prefix->flags = word;
        *line = left;
        return true;
    }
    prefix->cpu = WW_NO_CPU;
    return false;
}

/* "( 1234)", or dashes for one that is not known. */
static inline bool back_tgid(struct ww_line *line, struct ww_prefix *prefix)
{
    uint64_t tgid;
    if (!back_over(line, ')'))
        return true;
    if (back_decimal(line, &tgid) && tgid <= INT32_MAX)
        prefix->pid = (int32_t)tgid;
    while (back_over(line, '-'))
        continue;
    back_blanks(line);
    bool opened = back_over(line, '(');
    back_blanks(line);
    return opened;
}

static inline bool back_ids(struct ww_line *line, struct ww_prefix *prefix)
{
    uint64_t id;
    if (!back_decimal(line, &id) || id > INT32_MAX)
        return false;
    prefix->tid = (int32_t)id;
    prefix->by_perf = !back_over(line, '-');
    if (!prefix->by_perf) {
        /* perf shows a dying thread as ":-1 -1" or ":-1 -1/-1", and may still know its pid. */
        struct ww_line start = *line;
        if (WW_UNLIKELY(id == 1) && ww_line_take(&start, ":-1 ")) {
            prefix->by_perf = true;
            prefix->tid = WW_NONE;
        }
        return true;
    }
    if (back_over(line, '/')) {
        if (!back_decimal(line, &id) || id > INT32_MAX)
            return false;
        prefix->pid = (int32_t)id;
    }
    return line->end == line->at || ww_is_blank(line->end[-1]);
}

/* perf's field "tod": "2025-03-02 11:20:05.113000". */
static void back_time_of_day(struct ww_line *line)
{
    struct ww_line left = *line;
    uint64_t number;
    for (const char *mark = ".:: -- "; *mark; mark++)
        if (!back_decimal(&left, &number) || (!back_over(&left, *mark) && mark[1]))
            return;
    back_blanks(&left);
    *line = left;
}

/* perf's field "misc" says whose code ran, and what kind of record it is. */
static bool are_perfs_flags(struct ww_line flags)
{
    while (flags.at < flags.end && *flags.at && strchr("KUHGgMESp", *flags.at))
        flags.at++;
    return flags.at == flags.end;
}

static inline bool parse_before(struct ww_line line, struct ww_prefix *prefix)
{
    prefix->pid = WW_NONE;
    if (!back_time(&line, prefix) || (!back_blanks(&line) && line.end == line.at))
        return false;
    bool has_cpu = back_cpu_and_flags(&line, prefix);
    back_blanks(&line);
    if (!back_tgid(&line, prefix) || !back_ids(&line, prefix))
        return false;
    prefix->name = line;
    return prefix->by_perf ? !prefix->counted && prefix->flags.at == prefix->flags.end : has_cpu;
}

/* The forms that only `perf script -F` gives. */
static bool parse_chosen_fields(struct ww_line line, struct ww_prefix *prefix)
{
    prefix->pid = WW_NONE;
    if (!back_time(&line, prefix) || prefix->counted || !back_blanks(&line))
        return false;
    back_time_of_day(&line);
    if (!back_cpu_and_flags(&line, prefix) || !are_perfs_flags(prefix->flags))
        return false;
    prefix->flags.at = prefix->flags.end;
    back_blanks(&line);
    prefix->without_ids = !back_ids(&line, prefix);
    if (prefix->without_ids)
        prefix->tid = prefix->pid = WW_NONE;
    prefix->name = line;
    return prefix->by_perf = true;
}

static inline void take_period(struct ww_prefix *prefix)
{
    ww_scan_blanks(&prefix->rest);
    struct ww_line rest = prefix->rest;
    if (prefix->by_perf && ww_scan_decimal(&rest, &prefix->period) && ww_line_take(&rest, " ")) {
        ww_scan_blanks(&rest);
        prefix->rest = rest;
    } else {
        prefix->period = 0;
    }
}

static bool parse_at_a_colon(struct ww_line line, struct ww_line colons, struct ww_prefix *prefix)
{
    for (; (colons.at = memchr(colons.at, ':', ww_line_length(colons))); colons.at++) {
        if (parse_before((struct ww_line){line.at, colons.at}, prefix)) {
            prefix->rest = (struct ww_line){colons.at + 1, line.end};
            take_period(prefix);
            return true;
        }
    }
    return false;
}

/* Such a line must go on with "SYSTEM:EVENT:" or a record of perf's, since so little else is fixed.
 */
static bool parse_perf_line(struct ww_line line, struct ww_line colons, struct ww_prefix *prefix)
{
    for (; (colons.at = ww_line_find(colons, ": ")); colons.at++) {
        if (!parse_chosen_fields((struct ww_line){line.at, colons.at}, prefix))
            continue;
        prefix->rest = (struct ww_line){colons.at + 1, line.end};
        take_period(prefix);
        struct ww_line rest = prefix->rest;
        struct ww_line label = ww_scan_word(&rest);
        return ww_line_take(&label, "PERF_RECORD_") ||
               (back_over(&label, ':') && ww_line_find(label, ":"));
    }
    return false;
}

/* The name in the optional column "NAME-TID" is cut to 7 characters, and so of no use. */
static bool parse_graph_line(struct ww_line line, struct ww_prefix *prefix)
{
    struct ww_line rest = line;
    uint64_t number;
    *prefix = (struct ww_prefix){
        .name = {line.at, line.at}, .flags = {line.at, line.at}, .tid = WW_NONE, .pid = WW_NONE};
    struct ww_line time = ww_scan_word(&rest);
    if (!ww_line_take(&rest, " | ") || !back_time(&time, prefix) || time.at != time.end)
        return false;
    ww_scan_blanks(&rest);
    if (!ww_scan_decimal(&rest, &number) || !ww_line_take(&rest, ")"))
        return false;
    prefix->cpu = ww_cpu_number(number);
    struct ww_line task = {rest.at, ww_line_find(rest, " |")};
    if (task.end && (back_blanks(&task), back_decimal(&task, &number)) && number <= INT32_MAX &&
        back_over(&task, '-'))
        prefix->tid = (int32_t)number;
    back_blanks(&rest);
    if (!ww_scan_past(&rest, "  /* ") || !back_over(&rest, '/') || !back_over(&rest, '*'))
        return false;
    back_blanks(&rest);
    prefix->rest = rest;
    return true;
}

bool ww_prefix_parse(struct ww_line line, struct ww_prefix *prefix)
{
    struct ww_line comment = line;
    if (ww_line_take(&comment, "# "))
        return false;
    ww_scan_blanks(&line);
    /* A colon within reach of the name comes last, since the name may imitate a whole prefix. */
    const char *past_name = line.at + WW_MIN(ww_line_length(line), LONGEST_COMM);
    const char *limit = line.at + WW_MIN(ww_line_length(line), LONGEST_PREFIX);
    prefix->without_ids = false;
    return parse_at_a_colon(line, (struct ww_line){past_name, limit}, prefix) ||
           parse_at_a_colon(line, (struct ww_line){line.at, past_name}, prefix) ||
           parse_graph_line(line, prefix) ||
           parse_perf_line(line, (struct ww_line){line.at, limit}, prefix);
}

bool ww_prefix_may_begin(struct ww_line line)
{
    enum { LONGEST_COMMON_PREFIX = 80 };
    return ww_line_length(line) < LONGEST_COMMON_PREFIX &&
           (ww_is_blank(*line.at) || ww_line_find(line, " ["));
}

struct ww_line ww_prefix_name(const struct ww_prefix *prefix)
{
    struct ww_line name = prefix->name;
    struct ww_line rest = name;
    uint64_t tid;
    if (prefix->by_perf) {
        back_blanks(&name);
    } else if (ww_line_length(name) > LONGEST_COMM && ww_scan_past(&rest, ": ")) {
        ww_scan_blanks(&rest); /* trace-cmd puts an instance's name in front */
        name = rest;
    }
    rest = name;
    bool stand_in = prefix->tid <= 0;
    if (ww_line_take(&rest, "<"))
        stand_in |=
            (ww_line_take(&rest, "...") || ww_scan_decimal(&rest, &tid)) && ww_line_is(rest, ">");
    else if (ww_line_take(&rest, ":"))
        stand_in |= ww_scan_decimal(&rest, &tid) && rest.at == rest.end;
    return stand_in ? (struct ww_line){name.at, name.at} : name;
}

uint8_t ww_prefix_context(const struct ww_prefix *prefix)
{
    struct ww_line flags = prefix->flags;
    uint64_t raw;
    if (flags.at == flags.end)
        return 0;
    if (ww_line_take(&flags, "-") && ww_scan_hex(&flags, &raw))
        return ww_wake_context((unsigned)raw);
    /* The context's column moves between kernels, but no other column uses its letters. */
    uint8_t context = WW_WAKE_CONTEXT_KNOWN;
    for (const char *at = flags.at; at < flags.end; at++) {
        if (*at == 'h' || *at == 'H' || *at == 'z' || *at == 'Z')
            context |= WW_WAKE_IN_HARD_INTERRUPT;
        if (*at == 's' || *at == 'H')
            context |= WW_WAKE_IN_SOFT_INTERRUPT;
    }
    return context;
}
