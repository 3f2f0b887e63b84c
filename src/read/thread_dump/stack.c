#include "read/thread_dump/stack.h"

#include "read/thread_dump/owners.h"

#include <ctype.h>

static struct ww_dump_thread *open_thread(const struct ww_stack_reader *reader)
{
    const struct ww_dump *dump = reader->fields->dump;
    return &dump->threads.items[dump->threads.count - 1];
}

/* Steps over what begins a line of a stack; WW_LINE_KIND_COUNT if nothing does. */
static enum ww_dump_line_kind take_kind(const struct ww_stack_reader *reader, struct ww_line *line)
{
    static const struct {
        const char *start;
        enum ww_dump_line_kind kind;
    } others[] = {{"- waiting to re-lock in wait() ", WW_LINE_ENTERING},
                  {"-  blocked on ", WW_LINE_ENTERING},
                  {"- blocked on ", WW_LINE_ENTERING},
                  {"-  waiting on ", WW_LINE_WAITING},
                  {"-  locked ", WW_LINE_LOCKED},
                  {"- Locked ", WW_LINE_LOCKED}};
    for (enum ww_dump_line_kind kind = 0; kind < WW_LINE_KIND_COUNT; kind++)
        if (ww_line_take(line, ww_dump_line_starts[kind]))
            return kind;
    for (size_t i = 0; i < WW_LENGTH(others); i++)
        if (ww_line_take(line, others[i].start))
            return others[i].kind;
    if (*line->at == '#' && ww_line_find(*line, " pc "))
        return WW_LINE_NATIVE;
    struct ww_line rest = *line;
    if (ww_line_take(&rest, "- <") ||
        (reader->lists_owned && ww_line_take(&rest, "- ") && ww_line_find(rest, "@"))) {
        ww_line_take(line, "- ");
        return WW_LINE_OWNED;
    }
    /* Before JDK 25, Thread.dump_to_file writes frames without "at". */
    struct ww_line word = ww_take_word(&rest);
    if (reader->style == WW_HEADING_FILE && line->end[-1] == ')' && *word.at != '#' &&
        ww_line_find(word, "("))
        return WW_LINE_MANAGED;
    return WW_LINE_KIND_COUNT;
}

/* Takes its holder off a lock, and gives the VM's id of that thread, or WW_NONE. */
static int64_t take_holder(struct ww_line *lock)
{
    static const struct {
        const char *start, *before_id;
    } forms[] = {{" held by ", " held by thread "},
                 {" held by ", " held by threadid="},
                 {" held by ", " held by tid="},
                 {" owned by \"", "\" t@"},
                 {", owner #", ", owner #"}};
    const struct ww_line whole = *lock;
    int64_t holder;
    for (size_t i = 0; i < WW_LENGTH(forms); i++) {
        struct ww_line rest = {ww_line_find(whole, forms[i].start), whole.end};
        if (!rest.at)
            continue;
        lock->end = rest.at;
        if ((rest.at = ww_line_find(rest, forms[i].before_id)) &&
            ww_take_number(&rest, forms[i].before_id, &holder))
            return WW_MAX(holder, WW_NONE);
    }
    return WW_NONE;
}

/* "java.base@21/java.lang.Thread.run(" and "app//Depot.main(" begin with a module or a class
 * loader. A slash before a digit is part of a lambda's name. */
static struct ww_line without_module(struct ww_line frame)
{
    for (const char *at = frame.at; at + 1 < frame.end && *at != '('; at++)
        if (*at == '/' && !isdigit((unsigned char)at[1]))
            frame.at = at + 1;
    return frame;
}

static bool is_parked(const struct ww_stack_reader *reader)
{
    const struct ww_dump_thread *thread = open_thread(reader);
    return thread->line_count == 1 &&
           strstr(reader->fields->dump->lines.items[thread->first_line].text, ".Unsafe.park(");
}

/* ThreadInfo's "Depot$Shelf@2f0e140b" gets the brackets that mark a particular object. */
static const char *bracketed(struct ww_dump *dump, struct ww_line lock)
{
    size_t size = ww_line_length(lock);
    char *text = malloc(size + 2);
    if (!text) {
        ww_error_keep(&dump->names.error, ww_error_no_memory());
        return NULL;
    }
    text[0] = '<';
    memcpy(text + 1, lock.at, size);
    text[size + 1] = '>';
    const char *copy = ww_dump_text(dump, text, size + 2);
    free(text);
    return copy;
}

static void add_lock(struct ww_stack_reader *reader, enum ww_dump_line_kind kind,
                     struct ww_line lock)
{
    struct ww_dump *dump = reader->fields->dump;
    struct ww_line rest = lock;
    int64_t holder = kind >= WW_LINE_ENTERING ? take_holder(&lock) : WW_NONE;
    bool managed = reader->style == WW_HEADING_MANAGEMENT;
    if (kind == WW_LINE_LOCKED && reader->lists_owned)
        kind = WW_LINE_OWNED;
    else if (kind == WW_LINE_WAITING && ww_line_take(&rest, WW_CLASS_INITIALIZATION))
        kind = WW_LINE_ENTERING;
    else if (kind >= WW_LINE_ENTERING && managed && is_parked(reader))
        kind = WW_LINE_PARKED;
    holder = holder == WW_NONE ? reader->owner_vm_tid : holder;
    /* A holder is also named for a thread that is being joined, or a monitor that was given up. */
    if (holder != WW_NONE && (kind == WW_LINE_ENTERING || kind == WW_LINE_PARKED))
        open_thread(reader)->holder_vm_tid = holder;
    lock = ww_line_trim(lock);
    ww_dump_add_line(dump, kind,
                     managed && lock.at < lock.end && *lock.at != '<'
                         ? bracketed(dump, lock)
                         : ww_fields_text(reader->fields, lock));
}

/* Lines that are neither a frame nor a lock. */
static bool read_remark(struct ww_stack_reader *reader, struct ww_line line)
{
    struct ww_dump_thread *thread = open_thread(reader);
    if (ww_line_take(&line, "java.lang.Thread.State: ")) {
        thread->vm_state = ww_fields_text(reader->fields, ww_take_word(&line));
    } else if (ww_line_take(&line, "Carrying virtual thread ")) {
        /* It stands in place of a state. */
        thread->vm_state = ww_dump_text(reader->fields->dump, "CARRYING", strlen("CARRYING"));
    } else if (ww_line_take(&line, "Mounted virtual thread ")) {
        /* Its frames are what the carrier runs. Those so far were only the scheduler's. */
        reader->fields->dump->lines.count = thread->first_line;
        thread->line_count = 0;
    } else if (ww_line_is(line, "Locked ownable synchronizers:") ||
               ww_line_take(&line, "Number of locked synchronizers = ")) {
        reader->lists_owned = true;
    } else {
        return ww_line_is(line, "...");
    }
    return true;
}

bool ww_stack_read(struct ww_stack_reader *reader, struct ww_line line)
{
    enum ww_dump_line_kind kind = take_kind(reader, &line);
    if (kind == WW_LINE_KIND_COUNT)
        return read_remark(reader, line);
    if (kind == WW_LINE_MANAGED && reader->style != WW_HEADING_VM)
        line = without_module(line);
    if (kind >= WW_LINE_LOCKED)
        add_lock(reader, kind, line);
    else if (kind != WW_LINE_KERNEL || !ww_line_find(line, "(couldn't read "))
        ww_dump_add_line(reader->fields->dump, kind,
                         ww_fields_text(reader->fields, ww_line_trim(line)));
    return true;
}
