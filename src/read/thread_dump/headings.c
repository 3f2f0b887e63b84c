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

/* "nid" is the system's id of the thread: hexadecimal, or decimal since JDK 19. */
static bool parse_hotspot(struct ww_line line, struct ww_heading *heading)
{
    for (struct ww_line word; word = ww_take_word(&line), word.at < word.end;) {
        if (ww_line_take(&word, "#")) {
            ww_word_number(word, &heading->vm_tid);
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
    return false;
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

bool ww_heading_parse(struct ww_line line, struct ww_heading *heading)
{
    struct ww_line nothing = {line.end, line.end};
    const struct ww_heading blank = {nothing, nothing, nothing, WW_NONE, WW_NONE,
                                     WW_NONE, WW_NONE, WW_NONE, false};
    *heading = blank;
    if (!ww_line_take(&line, "\""))
        return parse_crashlytics(line, heading);
    /* Quotes in the name are not escaped, so it ends at the last. */
    struct ww_line name = line;
    while (name.end > name.at && *--name.end != '"')
        continue;
    line.at = name.end;
    if (!ww_line_take(&line, "\""))
        return false;
    bool found = parse_art(line, heading);
    if (!found) {
        *heading = blank;
        found = parse_hotspot(line, heading);
    }
    heading->name = name;
    return found;
}
