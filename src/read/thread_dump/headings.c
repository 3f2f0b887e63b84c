#include "read/thread_dump/headings.h"

#include "base/text.h"

/* Android's own. */
static bool parse_art(struct ww_line line, struct ww_heading *heading)
{
    heading->daemon = ww_line_take(&line, " daemon");
    bool has_priority = ww_take_number(&line, " prio=", &heading->vm_priority);
    bool attached = ww_take_number(&line, " tid=", &heading->vm_tid);
    struct ww_line rest = line;
    if (!attached && !ww_line_take(&rest, has_priority ? " (not attached)" : " sysTid="))
        return false;
    if (attached)
        heading->state = ww_take_word(&line);
    heading->fields = line;
    return true;
}

/* A word as a string, cut to fit. A JVM prints decimals in its locale's way. */
static struct ww_words terminated(struct ww_line word)
{
    struct ww_words copy = {0};
    memcpy(copy.text, word.at, WW_MIN(ww_line_length(word), sizeof copy.text - 1));
    char *comma = strchr(copy.text, ',');
    if (comma)
        *comma = '.';
    return copy;
}

static int64_t duration(struct ww_line word)
{
    int64_t ns;
    return ww_parse_duration(terminated(word).text, &ns) ? ns : WW_NONE;
}

/* "nid" is the system's id of the thread: hexadecimal, or decimal since JDK 19. The carrier of
 * a virtual thread has it only in brackets. */
static bool parse_hotspot(struct ww_line line, struct ww_heading *heading)
{
    bool has_address = false;
    for (struct ww_line word; word = ww_take_word(&line), word.at < word.end;) {
        if (ww_line_take(&word, "#")) {
            ww_word_number(word, &heading->vm_tid);
        } else if (word.end[-1] == ']' && ww_line_take(&word, "[")) {
            ww_word_number((struct ww_line){word.at, word.end - 1}, &heading->tid);
        } else if (ww_line_take(&word, "tid=0x")) {
            has_address = true;
        } else if (ww_line_take(&word, "prio=")) {
            ww_word_number(word, &heading->vm_priority);
        } else if (ww_line_take(&word, "cpu=")) {
            heading->run_ns = duration(word);
        } else if (ww_line_take(&word, "elapsed=")) {
            heading->elapsed_ns = duration(word);
        } else if (ww_line_take(&word, "nid=")) {
            heading->tid = strtoll(terminated(word).text, NULL, 0);
            return heading->tid > 0;
        } else {
            heading->daemon |= ww_line_is(word, "daemon");
        }
    }
    return has_address && heading->tid > 0;
}

static bool is_java_state(struct ww_line word)
{
    static const char *const states[] = {"NEW",     "RUNNABLE",      "BLOCKED",
                                         "WAITING", "TIMED_WAITING", "TERMINATED"};
    for (size_t i = 0; i < WW_LENGTH(states); i++)
        if (ww_line_is(word, states[i]))
            return true;
    return false;
}

/* What follows the name. Jenkins adds "Group=NAME" before the state. */
static bool parse_thread_info(struct ww_line line, struct ww_heading *heading)
{
    heading->daemon = ww_line_take(&line, " daemon");
    ww_take_number(&line, " prio=", &heading->vm_priority);
    if (!ww_take_number(&line, " Id=", &heading->vm_tid))
        return false;
    do
        heading->state = ww_take_word(&line);
    while (line.at < line.end && !is_java_state(heading->state));
    heading->style = WW_HEADING_MANAGEMENT;
    return is_java_state(heading->state);
}

/* Takes ' owned by "NAME" Id=9' off the end of ThreadInfo's heading, and gives that id. */
static int64_t take_owner(struct ww_line *line)
{
    struct ww_line rest = {ww_line_find(*line, " owned by \""), line->end};
    const char *start = rest.at;
    int64_t owner;
    if (!start || !(rest.at = ww_line_find(rest, "\" Id=")) ||
        !ww_take_number(&rest, "\" Id=", &owner) ||
        !ww_line_find((struct ww_line){line->at, start}, " Id="))
        return WW_NONE;
    line->end = start;
    return WW_MAX(owner, WW_NONE);
}

static bool parse_visualvm(struct ww_line line, struct ww_heading *heading)
{
    heading->style = WW_HEADING_MANAGEMENT;
    return ww_take_number(&line, " - Thread t@", &heading->vm_tid);
}

/* What follows the name. The state and time are there since JDK 25. */
static bool parse_dump_to_file(struct ww_line line, struct ww_heading *heading)
{
    ww_line_take(&line, " virtual");
    heading->state = ww_take_word(&line);
    heading->style = WW_HEADING_FILE;
    return heading->state.at == heading->state.end || is_java_state(heading->state);
}

static bool parse_crashlytics(struct ww_line line, struct ww_heading *heading)
{
    struct ww_line rest = {ww_line_find(line, "):tid="), line.end};
    const char *bracket = rest.at;
    while (bracket && bracket > line.at && *bracket != '(')
        bracket--;
    if (!bracket || bracket == line.at)
        return false;
    heading->name = ww_line_trim((struct ww_line){line.at, bracket});
    heading->state = (struct ww_line){bracket + 1, rest.at};
    bool attached = ww_take_number(&rest, "):tid=", &heading->vm_tid);
    return ww_take_number(&rest, " systid=", &heading->tid) || attached;
}

/* Steps over a name in quotes. Quotes within it are not escaped, so it ends at the last. */
static bool take_name(struct ww_line *line, struct ww_line *name)
{
    if (!ww_line_take(line, "\""))
        return false;
    *name = *line;
    while (name->end > name->at && *--name->end != '"')
        continue;
    line->at = name->end;
    return ww_line_take(line, "\"");
}

bool ww_heading_parse(struct ww_line line, struct ww_heading *heading)
{
    static bool (*const parsers[])(struct ww_line, struct ww_heading *) = {
        parse_art, parse_hotspot, parse_thread_info, parse_visualvm};
    struct ww_line nothing = {line.end, line.end};
    struct ww_heading blank = {.name = nothing,
                               .state = nothing,
                               .fields = nothing,
                               .tid = WW_NONE,
                               .vm_tid = WW_NONE,
                               .vm_priority = WW_NONE,
                               .run_ns = WW_NONE,
                               .elapsed_ns = WW_NONE,
                               .owner_vm_tid = WW_NONE};
    *heading = blank;
    if (ww_take_number(&line, "#", &heading->vm_tid))
        return ww_line_take(&line, " ") && take_name(&line, &heading->name) &&
               parse_dump_to_file(line, heading);
    if (line.at == line.end || *line.at != '"')
        return parse_crashlytics(line, heading);
    blank.owner_vm_tid = take_owner(&line);
    if (!take_name(&line, &blank.name))
        return false;
    for (size_t i = 0; i < WW_LENGTH(parsers); i++) {
        *heading = blank;
        if (parsers[i](line, heading))
            return true;
    }
    return false;
}

bool ww_resembles_heading(struct ww_line line)
{
    static const char *const marks[] = {
        " prio=", " os_prio=", " tid=", " nid=", " Id=", "\" id=", "\" #", " t@", " sysTid="};
    int64_t number;
    if (ww_take_number(&line, "#", &number))
        return ww_line_take(&line, " \"");
    if (!ww_line_take(&line, "\""))
        return false;
    for (size_t i = 0; i < WW_LENGTH(marks); i++)
        if (ww_line_find(line, marks[i]))
            return true;
    return false;
}
