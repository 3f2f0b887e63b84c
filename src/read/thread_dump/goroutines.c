/* Go's dump of goroutines: after SIGQUIT or a panic, or from pprof with debug=2. */
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/native_stack.h"

struct heading {
    struct ww_line name, status;
    int64_t id;
};

/* "goroutine 5 gp=0xc000002380 m=nil [chan send, 7 minutes]:", where gp and m may be missing. */
static bool read_heading(struct ww_line line, struct heading *heading)
{
    heading->name = line;
    if (!ww_line_take(&line, "goroutine ") || !ww_native_take_id(&line, &heading->id))
        return false;
    heading->name.end = line.at;
    if (!ww_line_pass(&line, " [") || !ww_line_find(line, "]") || line.end[-1] != ':')
        return false;
    heading->status = ww_line_before(line, "]");
    return true;
}

static bool is_heading(struct ww_line line)
{
    struct heading heading;
    return read_heading(line, &heading);
}

static bool recognises(const char *text, size_t size)
{
    return ww_native_recognises(text, size, "goroutine ", is_heading);
}

static bool is_runtimes(struct ww_line function)
{
    return ww_line_take(&function, "runtime.") || ww_line_take(&function, "sync.") ||
           ww_line_take(&function, "internal/") || ww_line_take(&function, "syscall.");
}

/* `call` is "sync.(*Mutex).lockSlow(0xc000010500)", and `place` "/src/sync/mutex.go:171 +0x15d". */
static void add_frame(struct ww_native_stack *stack, struct ww_line call, struct ww_line place)
{
    struct ww_line function = call;
    while (function.end > function.at && *--function.end != '(')
        continue;
    struct ww_line argument = ww_line_before((struct ww_line){function.end + 1, call.end}, ")");
    struct ww_line method = function;
    ww_line_take(&method, "internal/");
    /* A question mark follows a value that may be stale. */
    if (!stack->is_settled && ww_line_take(&method, "sync.(*") && ww_line_find(method, "Mutex).") &&
        ww_line_find(argument, "0x") == argument.at && !ww_line_find(argument, "?"))
        stack->address = ww_line_before(argument, ",");
    ww_native_add_frame(stack, is_runtimes(function) ? WW_LINE_NATIVE : WW_LINE_MANAGED, function,
                        ww_line_before(ww_line_before(place, " +0x"), " fp=0x"));
}

static bool add_goroutine(struct ww_native_stack *stack, struct ww_map *seen,
                          struct heading heading)
{
    struct ww_dump *dump = stack->dump;
    /* Every thread's own stack is goroutine 0. */
    struct ww_dump_thread *thread = ww_native_add_thread(dump, seen, heading.id, !heading.id);
    if (!thread)
        return false;
    thread->name = ww_dump_text(dump, heading.name.at, ww_line_length(heading.name));
    thread->vm_state = ww_native_state(dump, heading.status);
    stack->is_settled = ww_line_take(&heading.status, "run"); /* running or runnable */
    return true;
}

static struct ww_error *parse(struct ww_dump *dump, const char *text, size_t size,
                              struct ww_warnings *warnings)
{
    struct ww_native_stack stack = {.dump = dump};
    struct ww_lines lines = ww_lines_over(text, size);
    struct ww_map seen = {0};
    struct ww_line call = {0};
    bool in_stack = false;
    size_t unread = 0;
    for (struct ww_line line; !dump->names.error && ww_lines_next(&lines, &line);) {
        struct heading heading = {.id = WW_NONE};
        line = ww_line_trim(line);
        if (line.at == line.end)
            continue;
        bool is_whole = read_heading(line, &heading);
        if (heading.id != WW_NONE) {
            ww_native_end_thread(&stack);
            in_stack = is_whole && add_goroutine(&stack, &seen, heading);
            unread += !is_whole;
        } else if (ww_line_take(&line, "created by ") || ww_line_is(line, "runtime stack:")) {
            in_stack = false;
        } else if (in_stack && line.end[-1] == ')' && ww_line_find(line, "(")) {
            call = line;
            continue;
        } else if (call.at && (ww_line_find(line, ".go:") || ww_line_find(line, ".s:") ||
                               ww_line_find(line, " +0x") || ww_line_find(line, ">:"))) {
            add_frame(&stack, call, line);
        }
        call.at = NULL;
    }
    ww_map_deinit(&seen);
    return ww_native_finish(&stack, &lines, unread, warnings);
}

const struct ww_dialect ww_dialect_goroutines = {.recognises = recognises, .parse = parse};
