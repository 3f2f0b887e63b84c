#include "read/ftrace_text/captures.h"

#include "base/ordered_pool.h"
#include "input/pasted.h"
#include "read/ftrace_text/prefix.h"

enum {
    BLOCK_BYTES = 1 << 20,
    OVERLAP = 32, /* so that what begins in a block is seen whole */
    OPENING_BYTES = 64 << 10,
    EVENTS_SAMPLED = 256,
    MOST_THREADS = 4,
    SLOTS = 8,
};

/* How a capture begins. The search is for the rarest character, which is at `rare_at`. */
static const struct header {
    const char *text;
    size_t rare_at;
} headers[] = {{"# tracer: ", 0}, {"# captured on", 0}, {"cpus=", 2}};

struct survey {
    const struct ww_input *input;
    struct ww_line text;
    const struct header *header;
    bool cpus[WW_MAX_CPUS + 1]; /* of the capture so far */
    const char *next;           /* the second capture's start, or the text's end */
    bool pasted;
    struct block {
        const char *header;
        bool colored;
    } blocks[SLOTS];
};

/* The next line that begins with the header at `from` or later, and before `to`; or NULL. */
static const char *find_header(struct ww_line text, const struct header *header, const char *from,
                               const char *to)
{
    struct ww_line rest = {from, to + WW_MIN((size_t)(text.end - to), OVERLAP)};
    for (; (rest.at = ww_line_find(rest, header->text + header->rare_at)); rest.at++) {
        if ((size_t)(rest.at - from) < header->rare_at)
            continue;
        const char *start = rest.at - header->rare_at;
        bool after_mark = start - text.at >= 3 && memcmp(start - 3, "\xef\xbb\xbf", 3) == 0;
        if (start < to && memcmp(start, header->text, header->rare_at) == 0 &&
            (start == text.at || start[-1] == '\n' || start[-1] == '\r' || after_mark))
            return start;
    }
    return NULL;
}

/* Adds the CPUs of the first events after a header, and says whether one was there already. The
 * files under per_cpu have a header each, but no CPU in common: they are one capture. */
static bool repeats_a_cpu(struct survey *survey, const char *from)
{
    const char *limit = from + WW_MIN((size_t)(survey->text.end - from), OPENING_BYTES);
    const char *end = find_header(survey->text, survey->header, from + 1, limit);
    struct ww_lines lines = ww_lines_over(from, (size_t)((end ? end : limit) - from));
    uint16_t cpus[EVENTS_SAMPLED];
    size_t count = 0;
    bool repeats = false;
    struct ww_prefix prefix;
    for (struct ww_line line; count < EVENTS_SAMPLED && ww_lines_next(&lines, &line);)
        if (ww_prefix_parse(line, &prefix) && prefix.time)
            repeats |= survey->cpus[cpus[count++] = WW_MIN(prefix.cpu, WW_MAX_CPUS)];
    while (count)
        survey->cpus[cpus[--count]] = true;
    return repeats;
}

static struct ww_line block_at(const struct survey *survey, size_t number)
{
    const char *start = survey->text.at + number * BLOCK_BYTES;
    return (struct ww_line){start, start + WW_MIN((size_t)(survey->text.end - start), BLOCK_BYTES)};
}

static void search_block(void *context, size_t number)
{
    struct survey *survey = context;
    struct ww_line block = block_at(survey, number);
    struct block *found = &survey->blocks[number % SLOTS];
    found->header = find_header(survey->text, survey->header, block.at, block.end);
    block.end += WW_MIN((size_t)(survey->text.end - block.end), OVERLAP);
    found->colored = ww_has_color(block);
}

static struct ww_error *judge_block(void *context, size_t number)
{
    struct survey *survey = context;
    const struct block *found = &survey->blocks[number % SLOTS];
    const char *end = block_at(survey, number).end;
    survey->pasted |= found->colored;
    for (const char *at = found->header; at;
         at = find_header(survey->text, survey->header, at + 1, end))
        if (at > survey->text.at && repeats_a_cpu(survey, at)) {
            survey->next = at;
            return ww_error_stopped();
        }
    ww_input_mark_read(survey->input, survey->input->data + number * BLOCK_BYTES, BLOCK_BYTES);
    return NULL;
}

/* A thread's name may look like a margin, so all of the opening's events must have one. */
static bool has_margins(struct ww_line opening)
{
    struct ww_lines lines = ww_lines_over(opening.at, ww_line_length(opening));
    size_t count = 0;
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        const char *start = line.at;
        if (!ww_line_find(line, "sched_switch: "))
            continue;
        ww_line_skip_margin(&line);
        if (line.at == start && !ww_line_find(line, "\xc2\xa0"))
            return false;
        count++;
    }
    return count;
}

size_t ww_first_capture_size(const struct ww_input *input, bool *pasted)
{
    struct ww_line text = ww_input_text(input);
    struct ww_line opening = {text.at, text.at + WW_MIN(input->size, OPENING_BYTES)};
    struct survey survey = {.input = input,
                            .text = text,
                            .header = headers,
                            .next = text.end,
                            .pasted = has_margins(opening)};
    for (size_t i = WW_LENGTH(headers); i--;)
        if (find_header(text, &headers[i], opening.at, opening.end))
            survey.header = &headers[i];
    repeats_a_cpu(&survey, text.at);
    ww_error_destroy(ww_ordered_pool_run(&(struct ww_ordered_pool){
        (input->size + BLOCK_BYTES - 1) / BLOCK_BYTES, ww_core_count(MOST_THREADS), SLOTS,
        search_block, judge_block, &survey}));
    *pasted = survey.pasted;
    /* What atrace prints before the header goes with it. */
    const char *banner =
        survey.next == text.end
            ? NULL
            : ww_line_find(
                  (struct ww_line){survey.next - WW_MIN(survey.next - text.at - 1, OVERLAP),
                                   survey.next},
                  "TRACE:");
    return (size_t)((banner ? banner : survey.next) - text.at);
}
