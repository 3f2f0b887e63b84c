#include "read/thread_dump/fields.h"

#include "base/text.h"

struct ww_line ww_take_word(struct ww_line *line)
{
    *line = ww_line_trim(*line);
    const char *start = line->at;
    while (line->at < line->end && *line->at != ' ' && *line->at != '\t')
        line->at++;
    return (struct ww_line){start, line->at};
}

bool ww_word_number(struct ww_line word, int64_t *number)
{
    bool negative = ww_line_take(&word, "-");
    int64_t value = 0;
    if (word.at == word.end)
        return false;
    for (; word.at < word.end; word.at++) {
        int digit = *word.at - '0';
        if (digit < 0 || digit > 9 || value > (INT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *number = negative ? -value : value;
    return true;
}

char ww_word_state(struct ww_line word)
{
    if (ww_line_length(word) != 1 || (*word.at | ' ') < 'a' || (*word.at | ' ') > 'z')
        return 0;
    return *word.at;
}

bool ww_take_number(struct ww_line *line, const char *key, int64_t *number)
{
    struct ww_line rest = *line;
    if (!ww_line_take(&rest, key) || !ww_word_number(ww_take_word(&rest), number))
        return false;
    *line = rest;
    return true;
}

/* Steps over exactly `count` digits; negative if they are not there. */
static int64_t take_digits(struct ww_line *text, size_t count)
{
    int64_t value;
    if (ww_line_length(*text) < count || *text->at == '-' ||
        !ww_word_number((struct ww_line){text->at, text->at + count}, &value))
        return WW_NONE;
    text->at += count;
    return value;
}

static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    /* Years that begin in March have their leap day last. */
    year -= month < 3;
    int64_t day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - 719468;
}

int64_t ww_dump_time(struct ww_line text)
{
    static const char *const before[] = {"", "-", "-", " ", ":", ":"};
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, LAST_YEAR = 2200 };
    int64_t parts[WW_LENGTH(before)];
    for (size_t i = 0; i < WW_LENGTH(before); i++)
        if (!(ww_line_take(&text, before[i]) || (i == HOUR && ww_line_take(&text, "T"))) ||
            (parts[i] = take_digits(&text, i ? 2 : 4)) < 0)
            return WW_NONE;
    int64_t fraction = 0;
    if (ww_line_take(&text, "."))
        for (int64_t unit = 100000000, digit; (digit = take_digits(&text, 1)) >= 0; unit /= 10)
            fraction += digit * unit;
    int64_t sign = ww_line_take(&text, "+") ? 1 : ww_line_take(&text, "-") ? -1 : 0;
    int64_t zone = sign ? take_digits(&text, 4) : 0;
    if (zone < 0 || parts[YEAR] < 1970 || parts[YEAR] > LAST_YEAR)
        return WW_NONE;
    int64_t hours = days_since_1970(parts[YEAR], parts[MONTH], parts[DAY]) * 24 + parts[HOUR];
    int64_t minutes = hours * 60 + parts[MINUTE] - sign * (zone / 100 * 60 + zone % 100);
    return minutes < 0 ? WW_NONE : (minutes * 60 + parts[SECOND]) * 1000000000 + fraction;
}

/* Steps over \xHH or \uHHHH and gives its character; otherwise 0. */
static uint32_t take_escape(struct ww_line *text)
{
    static const char hex[] = "0123456789abcdef";
    struct ww_line rest = *text;
    size_t count = ww_line_take(&rest, "\\x") ? 2 : ww_line_take(&rest, "\\u") ? 4 : 0;
    uint32_t character = 0;
    for (size_t i = 0; i < count; i++) {
        const char *digit = rest.at < rest.end ? memchr(hex, *rest.at++, sizeof hex - 1) : NULL;
        if (!digit)
            return 0;
        character = character << 4 | (uint32_t)(digit - hex);
    }
    if (character)
        *text = rest;
    return character;
}

const char *ww_fields_text(struct ww_dump_fields *fields, struct ww_line text)
{
    size_t size = ww_line_length(text);
    if (!fields->escaped || !size || !memchr(text.at, '\\', size))
        return ww_dump_text(fields->dump, text.at, size);
    char *plain = malloc(size);
    if (!plain) {
        ww_error_keep(&fields->dump->names.error, ww_error_no_memory());
        return NULL;
    }
    size_t used = 0;
    while (text.at < text.end) {
        uint32_t character = take_escape(&text);
        if (character)
            used += ww_text_encode(plain + used, character);
        else
            plain[used++] = *text.at++;
    }
    const char *copy = ww_dump_text(fields->dump, plain, used);
    free(plain);
    return copy;
}

/* "-" is whywait's word for a figure that is not known, and -1 ART's. */
static int64_t figure(struct ww_dump_fields *fields, struct ww_line word)
{
    int64_t value = WW_NONE;
    fields->damaged |= !ww_line_is(word, "-") && (!ww_word_number(word, &value) || value < WW_NONE);
    return WW_MAX(value, WW_NONE);
}

static void read_schedstat(struct ww_dump_fields *fields, struct ww_line *line, int64_t *counters)
{
    struct ww_line rest = *line;
    struct ww_line words[] = {[WW_RUN_NS] = {0}, [WW_WAIT_NS] = {0}, [WW_TIMESLICES] = {0}};
    for (size_t i = 0; i < WW_LENGTH(words); i++)
        words[i] = ww_take_word(&rest);
    if (!ww_line_is(ww_take_word(&rest), ")")) {
        /* A VM that cannot read the file writes "( n/a )" or nothing between the brackets. */
        fields->damaged |= !ww_line_is(words[0], ")") && !ww_line_is(words[0], "n/a");
        return;
    }
    for (size_t i = 0; i < WW_LENGTH(words); i++)
        counters[i] = figure(fields, words[i]);
    *line = rest;
}

static void read_policy(struct ww_dump_fields *fields, struct ww_line word,
                        struct ww_dump_thread *thread)
{
    const char *slash = ww_line_find(word, "/");
    thread->policy = figure(fields, (struct ww_line){word.at, slash ? slash : word.end});
    if (slash)
        thread->priority = figure(fields, (struct ww_line){slash + 1, word.end});
}

static bool read_figure(struct ww_dump_fields *fields, struct ww_line word,
                        struct ww_dump_thread *thread)
{
    const struct {
        const char *key;
        int64_t *value;
    } figures[] = {{"sysTid=", &thread->tid},
                   {"utm=", &thread->counters[WW_USER_TICKS]},
                   {"stm=", &thread->counters[WW_SYSTEM_TICKS]},
                   {"core=", &thread->core},
                   {"HZ=", &thread->hz},
                   {"heldBy=", &thread->holder_tid},
                   {"startTicks=", &thread->start_ticks}};
    for (size_t i = 0; i < WW_LENGTH(figures); i++)
        if (ww_line_take(&word, figures[i].key)) {
            *figures[i].value = figure(fields, word);
            return true;
        }
    return false;
}

static bool read_text(struct ww_dump_fields *fields, struct ww_line word,
                      struct ww_dump_thread *thread)
{
    const struct {
        const char *key;
        const char **value;
    } texts[] = {{"cgrp=", &thread->cgroup},        {"affinity=", &thread->affinity},
                 {"wchan=", &thread->wait_channel}, {"call=", &thread->call},
                 {"object=", &thread->object},      {"waitsFor=", &thread->waits_for},
                 {"holder=", &thread->holder_name}};
    for (size_t i = 0; i < WW_LENGTH(texts); i++)
        if (ww_line_take(&word, texts[i].key)) {
            *texts[i].value = ww_fields_text(fields, word);
            return true;
        }
    return false;
}

void ww_fields_of_thread(struct ww_dump_fields *fields, struct ww_line line,
                         struct ww_dump_thread *thread)
{
    for (struct ww_line word; word = ww_take_word(&line), word.at < word.end;) {
        if (read_figure(fields, word, thread) || read_text(fields, word, thread))
            continue;
        if (ww_line_is(word, "schedstat=("))
            read_schedstat(fields, &line, thread->counters);
        else if (ww_line_take(&word, "nice="))
            fields->damaged |= !ww_word_number(word, &thread->nice);
        else if (ww_line_take(&word, "sched="))
            read_policy(fields, word, thread);
        else if (ww_line_take(&word, "state=") && ww_word_state(word))
            thread->state[0] = *word.at;
    }
}

void ww_fields_of_process(struct ww_dump_fields *fields, struct ww_line line,
                          struct ww_dump_process *process)
{
    for (struct ww_line word; word = ww_take_word(&line), word.at < word.end;)
        if (ww_line_take(&word, "boot="))
            process->boot_id = ww_fields_text(fields, word);
        else if (ww_line_take(&word, "startTicks="))
            process->start_ticks = figure(fields, word);
        else if (ww_line_take(&word, "monotonicNs="))
            process->monotonic_ns = figure(fields, word);
}
