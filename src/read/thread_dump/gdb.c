/* What gdb prints for `thread apply all bt`, as pstack and gstack do too. */
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/native_stack.h"

/* `Thread 2 (Thread 0x7f3a12000640 (LWP 4212) "courier"):`, or "Thread 1.2 (process 4212):". */
static bool take_start(struct ww_line *line, int64_t *number)
{
    return ww_line_take(line, "Thread ") && ww_native_take_id(line, number) &&
           (!ww_line_take(line, ".") || ww_native_take_id(line, number)) &&
           ww_line_take(line, " (");
}

static bool is_heading(struct ww_line line)
{
    int64_t number;
    return take_start(&line, &number) && ww_line_find(line, "):") == line.end - 2 &&
           (ww_line_find(line, "LWP ") || ww_line_take(&line, "Thread ") ||
            ww_line_take(&line, "process "));
}

static bool recognises(const char *text, size_t size)
{
    return ww_native_recognises(text, size, "#0 ", is_heading);
}

static bool add_thread(struct ww_dump *dump, struct ww_map *seen, struct ww_line line,
                       int64_t number)
{
    struct ww_dump_thread *thread = ww_native_add_thread(dump, seen, number, false);
    if (!thread)
        return false;
    struct ww_line ids = ww_line_before(line, "\"");
    if (ww_line_pass(&ids, "LWP ") || ww_line_take(&ids, "process "))
        ww_native_take_id(&ids, &thread->tid);
    if (ww_line_pass(&line, "\"")) {
        while (line.end > line.at && *--line.end != '"')
            continue;
        thread->name = ww_dump_text(dump, line.at, ww_line_length(line));
    }
    return true;
}

/* Up to the arguments. A template's parameters may have " (" too. */
static struct ww_line take_function(struct ww_line *line)
{
    struct ww_line function = *line;
    int depth = 0;
    for (; line->at + 1 < line->end; line->at++) {
        depth += (*line->at == '<') - (*line->at == '>');
        if (depth <= 0 && line->at[0] == ' ' && line->at[1] == '(')
            return (struct ww_line){function.at, line->at};
    }
    function = ww_line_before(function, " (");
    line->at = function.end;
    return function;
}

/* "mutex=0x4040a0 <shelf>" or "futex=futex@entry=0x4040a0". A mutex begins with its futex. */
static void find_address(struct ww_native_stack *stack, struct ww_line arguments)
{
    static const char *const keys[] = {"(mutex=", "(rwlock=", " rwlock=", "(futex="};
    for (size_t i = 0; i < WW_LENGTH(keys); i++) {
        struct ww_line value = arguments;
        if (!ww_line_pass(&value, keys[i]))
            continue;
        value = ww_line_before(ww_line_before(ww_line_before(value, ","), ")"), " ");
        ww_line_pass(&value, "@entry=");
        if (ww_line_find(value, "0x") == value.at)
            stack->address = value;
    }
}

static bool is_systems(struct ww_line function, struct ww_line place)
{
    static const char *const places[] = {"sysdeps/",     "nptl/",    "/libc.so",   "/libpthread",
                                         "/include/c++", "/ld-musl", "/libstdc++", "/rustc/"};
    for (size_t i = 0; i < WW_LENGTH(places); i++)
        if (ww_line_find(place, places[i]))
            return true;
    return ww_line_take(&function, "_") || ww_line_take(&function, "??") ||
           ww_line_take(&function, "std::") || ww_line_take(&function, "futex_") ||
           ww_line_take(&function, "lll_") || ww_line_take(&function, "pthread_");
}

/* "0x4012c2 in backward (n=1) at depot.c:25". A terminal may have put the place on a later line. */
static void add_frame(struct ww_native_stack *stack, struct ww_line line, struct ww_lines ahead)
{
    if (ww_line_take(&line, "0x") && !ww_line_pass(&line, " in "))
        return;
    struct ww_line function = take_function(&line);
    struct ww_line place = line;
    bool has_place = false;
    while (ww_line_pass(&place, ") at ") || (!has_place && ww_line_pass(&place, ") from ")))
        has_place = true;
    while (!has_place && ww_lines_next(&ahead, &place) && ww_line_take(&place, "    ")) {
        place = ww_line_trim(place);
        if (ww_line_take(&place, "#"))
            break;
        has_place = ww_line_take(&place, "at ") || ww_line_take(&place, "from ") ||
                    ww_line_pass(&place, ") at ");
    }
    if (!has_place)
        place.at = place.end;
    bool is_own = !is_systems(function, place);
    ww_line_take(&function, "__GI_");
    ww_native_add_frame(stack, is_own ? WW_LINE_MANAGED : WW_LINE_NATIVE, function, place);
    if (stack->lock && !stack->is_settled)
        find_address(stack, line);
}

static struct ww_error *parse(struct ww_dump *dump, const char *text, size_t size,
                              struct ww_warnings *warnings)
{
    struct ww_native_stack stack = {.dump = dump};
    struct ww_lines lines = ww_lines_over(text, size);
    struct ww_map seen = {0};
    int64_t last_level = INT64_MAX; /* a backtrace without a heading belongs to no thread */
    size_t unread = 0;
    for (struct ww_line line; !dump->names.error && ww_lines_next(&lines, &line);) {
        int64_t number;
        line = ww_line_trim(line);
        struct ww_line rest = line;
        if (take_start(&rest, &number)) {
            ww_native_end_thread(&stack);
            bool added = is_heading(line) && add_thread(dump, &seen, rest, number);
            last_level = added ? -1 : INT64_MAX;
            unread += !added;
        } else if (ww_line_take(&line, "#") && ww_native_take_id(&line, &number)) {
            if (number > last_level)
                add_frame(&stack, ww_line_trim(line), lines);
            last_level = number > last_level ? number : INT64_MAX;
        }
    }
    ww_map_deinit(&seen);
    return ww_native_finish(&stack, &lines, unread, warnings);
}

const struct ww_dialect ww_dialect_gdb = {.recognises = recognises, .parse = parse};
