/* The JSON of `jcmd PID Thread.dump_to_file -format=json`, and of Spring Boot's actuator, which
 * spells out Java's ThreadInfo. Members may come in any order. */
#include "input/json.h"
#include "input/pasted.h"
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/fields.h"

#include <inttypes.h>

enum { LONGEST_TEXT = 2048, NATIVE_METHOD = -2 };

/* The member of a thread that is being read. */
enum part { OTHER, FRAMES, MONITORS, SYNCHRONIZERS, BLOCKER };

struct held_lock {
    struct ww_dump_line line;
    int64_t depth; /* of the frame that took it */
    size_t order;
};

/* A frame or a lock that is written as an object. */
struct item {
    const char *class_name, *method, *file;
    int64_t line, hash, depth;
    size_t first_lock;
};

struct parser {
    struct ww_dump *dump;
    struct ww_dump_process *process;
    size_t thread_depth;           /* of the items of the open list of threads, or 0 */
    struct ww_dump_thread *thread; /* the open one, or NULL */
    enum part part;
    struct item item;
    struct ww_dump_line awaited; /* of the kind WW_LINE_MANAGED if the JSON does not say how */
    WW_VEC(const char *) frames;
    WW_VEC(struct held_lock) locks;
};

static bool is(const char *key, const char *name)
{
    return key && *key == *name && strcmp(key, name) == 0;
}

static const char *keep(struct parser *parser, const char *text)
{
    return ww_dump_text(parser->dump, text, strlen(text));
}

static const char *text_of(const struct ww_value *value)
{
    return value->kind == WW_VALUE_TEXT ? value->text : "";
}

/* jcmd quotes its numbers. */
static int64_t number_of(const struct ww_value *value)
{
    const char *text = text_of(value);
    int64_t number = value->kind == WW_VALUE_INTEGER ? value->integer : WW_NONE;
    ww_word_number((struct ww_line){text, text + strlen(text)}, &number);
    return number;
}

static void check_memory(struct parser *parser, bool enough)
{
    if (!enough)
        ww_error_keep(&parser->dump->names.error, ww_error_no_memory());
}

/* ---- Frames and locks ---- */

/* "Shelf@3ec312", as HotSpot's text would have it. */
static const char *lock_named(struct parser *parser, const char *name)
{
    char text[LONGEST_TEXT];
    const char *hash = strrchr(name, '@');
    if (!hash)
        return keep(parser, name);
    snprintf(text, sizeof text, "<0x%s> (a %.*s)", hash + 1, (int)(hash - name), name);
    return keep(parser, text);
}

static void add_lock(struct parser *parser, const char *name)
{
    struct held_lock lock = {
        {lock_named(parser, name), parser->part == MONITORS ? WW_LINE_LOCKED : WW_LINE_OWNED},
        .order = parser->locks.count};
    check_memory(parser, WW_VEC_PUSH(&parser->locks, lock));
}

/* Leaves out the loader and module of "app/shop@1.0/Shop$$Lambda/0x7f00.run(Shop.java:3)". */
static void add_frame(struct parser *parser, const char *text)
{
    for (const char *at = text; *at && *at != '('; at++)
        if (*at == '/' && (at[1] < '0' || at[1] > '9'))
            text = at + 1;
    check_memory(parser, WW_VEC_PUSH(&parser->frames, keep(parser, text)));
}

static void end_item(struct parser *parser)
{
    char text[LONGEST_TEXT];
    char line[24] = "";
    const struct item *item = &parser->item;
    if (item->class_name && parser->part == FRAMES) {
        const char *file = item->file ? item->file : "Unknown Source";
        if (item->file && item->line >= 0)
            snprintf(line, sizeof line, ":%" PRId64, item->line);
        snprintf(text, sizeof text, "%s.%s(%s%s)", item->class_name,
                 item->method ? item->method : "?",
                 item->line == NATIVE_METHOD ? "Native Method" : file, line);
        add_frame(parser, text);
    } else if (item->class_name && item->hash != WW_NONE) {
        snprintf(text, sizeof text, "%s@%" PRIx32, item->class_name, (uint32_t)item->hash);
        add_lock(parser, text);
    }
    for (size_t i = item->first_lock; i < parser->locks.count; i++)
        parser->locks.items[i].depth = item->depth < 0 ? INT64_MAX : item->depth;
    parser->item = (struct item){
        .line = -1, .hash = WW_NONE, .depth = WW_NONE, .first_lock = parser->locks.count};
}

static void read_item_member(struct parser *parser, const char *key, const struct ww_value *value)
{
    struct item *item = &parser->item;
    if (is(key, "className"))
        item->class_name = keep(parser, text_of(value));
    else if (is(key, "methodName"))
        item->method = keep(parser, text_of(value));
    else if (is(key, "fileName"))
        item->file = keep(parser, text_of(value));
    else if (is(key, "lineNumber"))
        item->line = number_of(value);
    else if (is(key, "identityHashCode"))
        item->hash = number_of(value);
    else if (is(key, "depth") || is(key, "lockedStackDepth"))
        item->depth = number_of(value);
}

/* ---- Threads ---- */

static int by_depth(const void *left, const void *right)
{
    const struct held_lock *a = left;
    const struct held_lock *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static enum ww_dump_line_kind way_of_waiting(const struct parser *parser)
{
    const char *top = parser->frames.count ? parser->frames.items[0] : NULL;
    if (parser->awaited.kind != WW_LINE_MANAGED)
        return parser->awaited.kind;
    if (is(parser->thread->vm_state, "BLOCKED"))
        return WW_LINE_ENTERING;
    return top && strstr(top, ".park") ? WW_LINE_PARKED : WW_LINE_WAITING;
}

static void end_thread(struct parser *parser)
{
    if (!parser->thread)
        return;
    end_item(parser);
    enum ww_dump_line_kind waiting = way_of_waiting(parser);
    const struct held_lock *locks = parser->locks.items;
    size_t next = 0;
    if (waiting == WW_LINE_WAITING) /* whoever has the monitor now is not what it waits for */
        parser->thread->holder_vm_tid = WW_NONE;
    WW_VEC_SORT(&parser->locks, by_depth);
    for (size_t i = 0; i <= parser->frames.count; i++) {
        bool past_last = i == parser->frames.count;
        if (!past_last)
            ww_dump_add_line(parser->dump, WW_LINE_MANAGED, parser->frames.items[i]);
        if (!i)
            ww_dump_add_line(parser->dump, waiting, parser->awaited.text);
        for (; next < parser->locks.count && (past_last || locks[next].depth <= (int64_t)i); next++)
            ww_dump_add_line(parser->dump, locks[next].line.kind, locks[next].line.text);
    }
    parser->thread = NULL;
    parser->awaited = (struct ww_dump_line){0};
    parser->frames.count = parser->locks.count = 0;
    parser->item.first_lock = 0;
}

static void await(struct parser *parser, const struct ww_value *lock, enum ww_dump_line_kind kind)
{
    if (*text_of(lock))
        parser->awaited = (struct ww_dump_line){lock_named(parser, text_of(lock)), kind};
}

static void read_thread_member(struct parser *parser, const char *key, const struct ww_value *value)
{
    struct ww_dump_thread *thread = parser->thread;
    if (is(key, "name") || is(key, "threadName"))
        thread->name = keep(parser, text_of(value));
    else if (is(key, "tid") || is(key, "threadId"))
        thread->vm_tid = WW_MAX(number_of(value), WW_NONE);
    else if (is(key, "state") || is(key, "threadState"))
        thread->vm_state = keep(parser, text_of(value));
    else if (is(key, "priority"))
        thread->vm_priority = WW_MAX(number_of(value), WW_NONE);
    else if (is(key, "daemon"))
        thread->daemon = value->kind == WW_VALUE_BOOLEAN && value->integer;
    else if (is(key, "lockOwnerId") && number_of(value) > 0)
        thread->holder_vm_tid = number_of(value);
    else if (is(key, "lockName"))
        await(parser, value, WW_LINE_MANAGED);
    else if (is(key, "blockedOn"))
        await(parser, value, WW_LINE_ENTERING);
    else if (is(key, "waitingOn"))
        await(parser, value, WW_LINE_WAITING);
}

static enum part part_named(const char *key)
{
    if (is(key, "stack") || is(key, "stackTrace"))
        return FRAMES;
    if (is(key, "monitorsOwned") || is(key, "lockedMonitors"))
        return MONITORS;
    if (is(key, "lockedSynchronizers"))
        return SYNCHRONIZERS;
    return is(key, "parkBlocker") ? BLOCKER : OTHER;
}

/* `depth` is 1 for the thread's own members. */
static void read_in_thread(struct parser *parser, size_t depth, const char *key,
                           const struct ww_value *value)
{
    if (depth <= 2)
        end_item(parser);
    if (depth == 1)
        parser->part = value ? OTHER : part_named(key);
    if (!value || (depth > 1 && parser->part == OTHER))
        return;
    if (depth == 1) {
        read_thread_member(parser, key, value);
    } else if (parser->part == BLOCKER) {
        if (is(key, "object"))
            await(parser, value, WW_LINE_PARKED);
        else if (is(key, "owner"))
            parser->thread->holder_vm_tid = WW_MAX(number_of(value), WW_NONE);
    } else if (depth == 2 && parser->part == FRAMES) {
        add_frame(parser, text_of(value));
    } else if (depth == 3) {
        read_item_member(parser, key, value);
    } else if (!key && parser->part == MONITORS) {
        add_lock(parser, text_of(value));
    }
}

/* ---- The file ---- */

/* "2027-01-02T06:41:11.510776908Z" */
static void read_time(struct parser *parser, const char *written)
{
    char text[48];
    snprintf(text, sizeof text, "%s", written);
    char *clock = strchr(text, 'T');
    if (!clock)
        return;
    *clock = ' ';
    parser->process->wall_ns = ww_dump_time((struct ww_line){text, text + strlen(text)});
    if (parser->process->wall_ns != WW_NONE)
        parser->process->time = keep(parser, written);
}

static void read_node(void *context, size_t depth, const char *key, const struct ww_value *value)
{
    struct parser *parser = context;
    if (parser->thread && depth > parser->thread_depth) {
        read_in_thread(parser, depth - parser->thread_depth, key, value);
        return;
    }
    end_thread(parser);
    if (depth < parser->thread_depth || key)
        parser->thread_depth = 0;
    if (!value && (!depth || is(key, "threads"))) /* Spring Boot 1 gives the bare list */
        parser->thread_depth = depth + 1;
    else if (!value && depth == parser->thread_depth && !parser->dump->names.error)
        parser->thread = ww_dump_add_thread(parser->dump);
    else if (value && is(key, "processId"))
        parser->process->pid = WW_MAX(number_of(value), WW_NONE);
    else if (value && is(key, "time"))
        read_time(parser, text_of(value));
}

enum { HEAD_SIZE = 8 << 10 };

/* From the line on which the JSON begins, which may follow a command or HTTP's headers. */
static const char *find_json(struct ww_line text)
{
    struct ww_lines lines = ww_lines_over(text.at, WW_MIN(ww_line_length(text), HEAD_SIZE));
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        struct ww_line rest = line = ww_line_trim(line);
        bool listed = ww_line_take(&rest, "[");
        rest = ww_line_trim(rest);
        if (ww_line_take(&rest, "{") || (listed && rest.at == rest.end))
            return line.at;
    }
    return NULL;
}

static bool recognises(const char *text, size_t size)
{
    char plain[HEAD_SIZE];
    struct ww_line head =
        ww_line_plain((struct ww_line){text, text + WW_MIN(size, HEAD_SIZE)}, plain);
    head.at = find_json(head);
    return head.at &&
           (ww_line_find(head, "\"threadContainers\"") ||
            (ww_line_find(head, "\"blockedCount\"") &&
             (ww_line_find(head, "\"threadName\"") || ww_line_find(head, "\"lockOwnerId\""))));
}

static struct ww_error *parse(struct ww_dump *dump, const char *text, size_t size,
                              struct ww_warnings *warnings)
{
    (void)warnings;
    struct parser parser = {.dump = dump, .process = ww_dump_add_process(dump, WW_NONE)};
    if (!parser.process)
        return ww_error_take(&dump->names.error);
    char *plain = malloc(size);
    if (!plain)
        return ww_error_no_memory();
    struct ww_line json = ww_line_plain((struct ww_line){text, text + size}, plain);
    const char *start = find_json(json);
    json.at = start ? start : json.at;
    struct ww_error *error = ww_json_walk(json, read_node, &parser);
    free(plain);
    end_thread(&parser);
    free(parser.frames.items);
    free(parser.locks.items);
    ww_error_keep(&error, ww_error_take(&dump->names.error));
    return error || parser.process->thread_count
               ? error
               : ww_error_at(0, "this JSON lists no thread; take the dump again");
}

const struct ww_dialect ww_dialect_java_json = {recognises, parse};
