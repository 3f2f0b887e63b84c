#include "read/thread_dump/native_stack.h"

#include "explain/role/functions.h"

#include <stdio.h>

enum { LONGEST_PART = 1000, LONGEST_TEXT = 2 * LONGEST_PART + 100 };

static int width(struct ww_line text)
{
    return (int)WW_MIN(ww_line_length(text), (size_t)LONGEST_PART);
}

static const char *lock_of(struct ww_native_stack *stack, const char *function)
{
    enum { NO_LOCK = 1 };
    uint64_t known = ww_map_get(&stack->locks, (uintptr_t)function);
    if (!known) {
        const char *lock = ww_lock_awaited_in(function);
        known = lock ? (uintptr_t)lock : NO_LOCK;
        if (!ww_map_put(&stack->locks, (uintptr_t)function, known))
            ww_error_keep(&stack->dump->names.error, ww_error_no_memory());
    }
    return known == NO_LOCK ? NULL : (const char *)(uintptr_t)known;
}

void ww_native_add_frame(struct ww_native_stack *stack, enum ww_dump_line_kind kind,
                         struct ww_line function, struct ww_line place)
{
    const char *name = ww_dump_text(stack->dump, function.at, (size_t)width(function));
    const char *frame = name;
    if (!name)
        return;
    if (place.at != place.end) {
        char text[LONGEST_TEXT];
        snprintf(text, sizeof text, "%.*s (%.*s)", width(function), function.at, width(place),
                 place.at);
        frame = ww_dump_text(stack->dump, text, strlen(text));
    }
    ww_dump_add_line(stack->dump, kind, frame);
    if (stack->is_settled)
        return;
    const char *lock = lock_of(stack, name);
    if (lock) {
        stack->lock = lock;
    } else if (kind == WW_LINE_MANAGED) {
        stack->caller = name;
        stack->is_settled = true;
    }
}

void ww_native_end_thread(struct ww_native_stack *stack)
{
    if (stack->lock) {
        char text[LONGEST_TEXT];
        /* Without an address, only the caller keeps the waiters of different locks apart. */
        if (stack->address.at != stack->address.end)
            snprintf(text, sizeof text, "<%.*s> (%s)", width(stack->address), stack->address.at,
                     stack->lock);
        else
            snprintf(text, sizeof text, "%s%s%s", stack->lock, stack->caller ? " in " : "",
                     stack->caller ? stack->caller : "");
        ww_dump_add_line(stack->dump, WW_LINE_ENTERING,
                         ww_dump_text(stack->dump, text, strlen(text)));
    }
    *stack = (struct ww_native_stack){.dump = stack->dump, .locks = stack->locks};
}

struct ww_error *ww_native_finish(struct ww_native_stack *stack, const struct ww_lines *lines,
                                  size_t unread, struct ww_warnings *warnings)
{
    ww_native_end_thread(stack);
    ww_map_deinit(&stack->locks);
    struct ww_error *error = stack->dump->names.error;
    stack->dump->names.error = NULL;
    if (error)
        return error;
    WW_TRY(ww_lines_check(lines));
    if (!stack->dump->threads.count)
        return ww_error_new(WW_ERROR_INPUT, "no thread's heading is whole; copy the dump again");
    if (unread)
        ww_warn(warnings, "left out %zu %s whose heading was not understood", unread,
                unread == 1 ? "thread" : "threads");
    return NULL;
}

bool ww_native_recognises(const char *text, size_t size, const char *mark,
                          bool (*is_heading)(struct ww_line line))
{
    /* A bug report has the kernel's log too, and a trace may have anything in a marker. */
    static const char *const foreign[] = {"sysTid=", " systid=", " nid=0x", "sched_switch: "};
    struct ww_lines lines = ww_lines_over(text, size);
    struct ww_line all = {lines.at, lines.end};
    bool found = false;
    if (!ww_line_find(all, mark))
        return false;
    for (struct ww_line line; !found && ww_lines_next(&lines, &line);)
        found = is_heading(ww_line_trim(line));
    for (size_t i = 0; found && i < WW_LENGTH(foreign); i++)
        found = !ww_line_find(all, foreign[i]);
    return found;
}

const char *ww_native_state(struct ww_dump *dump, struct ww_line words)
{
    char text[LONGEST_PART];
    size_t size = 0;
    for (; words.at < words.end && size < sizeof text; words.at++) {
        if (*words.at != ' ')
            text[size++] = *words.at;
        else if (size && text[size - 1] != ',')
            text[size++] = '_';
    }
    return size ? ww_dump_text(dump, text, size) : NULL;
}

bool ww_native_take_id(struct ww_line *line, int64_t *id)
{
    enum { MOST_DIGITS = 18 };
    const char *at = line->at;
    int64_t sum = 0;
    for (; at < line->end && *at >= '0' && *at <= '9'; at++) {
        if (at - line->at == MOST_DIGITS)
            return false;
        sum = sum * 10 + (*at - '0');
    }
    if (at == line->at)
        return false;
    line->at = at;
    *id = sum;
    return true;
}

struct ww_dump_thread *ww_native_add_thread(struct ww_dump *dump, struct ww_map *seen, int64_t id,
                                            bool may_repeat)
{
    uint64_t key = (uint64_t)id + 1;
    bool comes_again = !may_repeat && ww_map_get(seen, key) == dump->processes.count;
    if ((!seen->count || comes_again) && !ww_dump_add_process(dump, WW_NONE))
        return NULL;
    if (!ww_map_put(seen, key, dump->processes.count))
        ww_error_keep(&dump->names.error, ww_error_no_memory());
    struct ww_dump_thread *thread = ww_dump_add_thread(dump);
    if (thread)
        thread->vm_tid = id;
    return thread;
}
