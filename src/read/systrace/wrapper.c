#include "read/systrace/wrapper.h"

#include "read/ftrace_text/scan.h"

enum { OPENING_BYTES = 4096, SEARCH_STEP = 4 << 20 };

static struct ww_line without_space(struct ww_line text)
{
    while (text.at < text.end && (ww_is_blank(*text.at) || *text.at == '\r' || *text.at == '\n'))
        text.at++;
    return text;
}

static struct ww_line opening_of(struct ww_line text)
{
    text.end = text.at + WW_MIN(ww_line_length(text), OPENING_BYTES);
    text.at = ww_lines_over(text.at, ww_line_length(text)).at;
    return without_space(text);
}

/* What follows atrace's line "TRACE:", before which it may print its progress. */
static bool find_atrace(struct ww_line text, struct ww_part *part)
{
    for (struct ww_line rest = opening_of(text); ww_scan_past(&rest, "TRACE:");) {
        *part = (struct ww_part){0};
        while (ww_line_take(&rest, "\r"))
            part->added_returns++;
        if (!ww_line_take(&rest, "\n"))
            continue;
        const uint8_t *header = (const uint8_t *)rest.at;
        part->text = (struct ww_line){rest.at, text.end};
        if (ww_line_length(rest) >= 2 && header[0] == 0x78 && (0x7800 + header[1]) % 31 == 0)
            part->coding = WW_CODING_ZLIB;
        return part->coding == WW_CODING_ZLIB || ww_ftrace_text_opens(part->text);
    }
    return false;
}

enum ww_wrapper ww_wrapper_of(struct ww_line text)
{
    struct ww_line opening = opening_of(text);
    struct ww_part part;
    if (ww_line_take(&opening, "{")) {
        opening = without_space(opening);
        return ww_line_take(&opening, "\"") ? WW_WRAPPER_JSON : WW_WRAPPER_NONE;
    }
    if (ww_line_find(opening, "<html") || ww_line_find(opening, "<!DOCTYPE html") ||
        ww_line_find(opening, "<!DOCTYPE HTML") || ww_line_find(opening, "<!-- BEGIN TRACE -->"))
        return WW_WRAPPER_HTML;
    return find_atrace(text, &part) ? WW_WRAPPER_ATRACE : WW_WRAPPER_NONE;
}

bool ww_is_plain_atrace(const struct ww_input *input)
{
    struct ww_part part;
    return ww_wrapper_of(ww_input_text(input)) == WW_WRAPPER_ATRACE &&
           find_atrace(ww_input_text(input), &part) && part.coding == WW_CODING_PLAIN;
}

struct search {
    const struct ww_input *input;
    ww_part_sink *sink;
    void *context;
};

/* Steps past the next `word`, or to the end if there is none, and gives back what it went over. */
static bool seek(const struct search *search, struct ww_line *text, const char *word)
{
    for (size_t length = strlen(word); ww_line_length(*text) >= length;) {
        const char *end = text->at + WW_MIN(ww_line_length(*text), SEARCH_STEP);
        const char *found = ww_line_find((struct ww_line){text->at, end}, word);
        if (found) {
            text->at = found + length;
            return true;
        }
        ww_input_mark_read(search->input, text->at, (size_t)(end - text->at));
        text->at = end - length + 1;
    }
    text->at = text->end;
    return false;
}

/* Within a string the key's quotes would be escaped, so no parser is needed to find it. One would
 * also hold the whole value, which is the trace, in memory. */
static struct ww_error *find_member(const struct search *search, struct ww_line text,
                                    const char *key, bool lists_processes)
{
    while (seek(search, &text, key)) {

        text = without_space(text);
        if (!ww_line_take(&text, ":"))
            continue;
        text = without_space(text);
        /* Windows's events are an object under the same key. */
        if (!ww_line_take(&text, "\"") || ww_line_take(&text, "\""))
            return NULL;
        return search->sink(search->context,
                            &(struct ww_part){text, WW_CODING_STRING, 0, lists_processes});
    }
    return NULL;
}

static struct ww_error *search_json(const struct search *search, struct ww_line text)
{
    WW_TRY(find_member(search, text, "\"systemTraceEvents\"", false));
    return find_member(search, text, "\"androidProcessDump\"", true);
}

static struct ww_error *take_data_block(const struct search *search, struct ww_line block)
{
    struct ww_line opening = opening_of(block);
    struct ww_part part = {.text = block};
    if (ww_line_take(&opening, "{"))
        return search_json(search, block);
    part.lists_processes = ww_line_take(&opening, "PROCESS DUMP");
    return part.lists_processes || ww_ftrace_text_opens(block)
               ? search->sink(search->context, &part)
               : NULL;
}

/* Whether only blanks come before `at` on its line. */
static bool begins_line(const char *at, const char *origin)
{
    while (at > origin && ww_is_blank(at[-1]))
        at--;
    return at == origin || at[-1] == '\n';
}

/* The viewer's code quotes these tags too, but a real one has its line to itself. */
static struct ww_error *take_script(const struct search *search, struct ww_line *page)
{
    struct ww_line tag = {page->at, page->at + WW_MIN(ww_line_length(*page), 128)};
    tag.end = ww_line_find(tag, ">");
    if (!tag.end)
        return NULL;
    bool is_data = ww_line_find(tag, "class=\"trace-data\"");
    struct ww_line block = {tag.end + 1, page->end};
    while (ww_line_take(&block, "\r") || ww_line_take(&block, " ") || ww_line_take(&block, "\t"))
        continue;
    if ((!is_data && !ww_line_find(tag, "id=\"viewer-data\"")) || !ww_line_take(&block, "\n"))
        return NULL;
    /* A thread may be called "</script>", and systrace does not escape that. */
    static const char closer[] = "</script>";
    *page = block;
    while (seek(search, page, closer)) {
        if (page->at == page->end || !is_data || strchr("\r\n<", *page->at)) {
            block.end = page->at - strlen(closer);
            break;
        }
    }
    while (block.end > block.at && ww_is_blank(block.end[-1]))
        block.end--;
    if (is_data)
        return take_data_block(search, block);
    return search->sink(search->context,
                        &(struct ww_part){.text = block, .coding = WW_CODING_BASE64});
}

static struct ww_error *search_html(const struct search *search, struct ww_line whole)
{
    static const char opener[] = "<script ";
    static const char variable[] = "var linuxPerfData = \"";
    bool any_block = false;
    for (struct ww_line page = whole; seek(search, &page, opener);) {
        const char *before = page.at;
        if (begins_line(page.at - strlen(opener), whole.at))
            WW_TRY(take_script(search, &page));
        any_block |= page.at != before;
    }
    for (struct ww_line page = whole; !any_block && seek(search, &page, variable);)
        if (begins_line(page.at - strlen(variable), whole.at))
            return search->sink(search->context,
                                &(struct ww_part){.text = page, .coding = WW_CODING_STRING});
    return NULL;
}

struct ww_error *ww_wrapper_find_parts(const struct ww_input *input, ww_part_sink *sink,
                                       void *context)
{
    struct search search = {input, sink, context};
    struct ww_line text = ww_input_text(input);
    struct ww_part part = {.text = text};
    switch (ww_wrapper_of(text)) {
    case WW_WRAPPER_HTML:
        return search_html(&search, text);
    case WW_WRAPPER_JSON:
        return search_json(&search, text);
    case WW_WRAPPER_ATRACE:
        find_atrace(text, &part);
        return sink(context, &part);
    default:
        return ww_ftrace_text_opens(text) ? sink(context, &part) : NULL;
    }
}
