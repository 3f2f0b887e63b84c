/* The tasks in the kernel's log: reports of hung tasks, and SysRq's `w` and `t`. What a line has in
 * front, such as its time, is passed over. */
#include "explain/role/functions.h"
#include "explain/role/mechanism_functions.h"
#include "read/thread_dump/dialect.h"
#include "read/thread_dump/fields.h"
#include "read/thread_dump/native_stack.h"

struct task {
    struct ww_line name;
    int64_t tid;
    char state;
};

struct log {
    struct ww_dump *dump;
    struct ww_map threads; /* of this report, by tid plus 1: the index plus 1 */
    struct ww_map hung;    /* those that this report has called so */
    struct ww_mechanism_reading reading;
    enum { OUTSIDE, AFTER_HEADING, IN_STACK } place;
};

/* "task:packer  state:D stack:0  pid:4210 ..." */
static bool read_heading(struct ww_line line, struct task *task)
{
    if (!ww_line_pass(&line, "task:"))
        return false;
    task->name = ww_line_trim(ww_line_before(line, " state:"));
    if (!ww_line_pass(&line, " state:") || line.at == line.end)
        return false;
    task->state = *line.at;
    if (!ww_line_pass(&line, " pid:"))
        return false;
    line = ww_line_trim(line);
    return ww_native_take_id(&line, &task->tid);
}

static struct ww_line take_last_word(struct ww_line *line)
{
    *line = ww_line_trim(*line);
    const char *end = line->end;
    while (line->end > line->at && line->end[-1] != ' ')
        line->end--;
    return (struct ww_line){line->end, end};
}

/* Before Linux 5.9: "packer  D [ADDRESS]  0  4210  1 0x00000080". */
static bool read_old_heading(struct ww_line line, struct task *task)
{
    int64_t number;
    struct ww_line word = take_last_word(&line);
    if (!ww_line_take(&word, "0x") || ww_line_length(word) != 8 ||
        !ww_word_number(take_last_word(&line), &number) ||
        !ww_word_number(take_last_word(&line), &task->tid) || task->tid < 0)
        return false;
    for (int i = 0; i < 4; i++) {
        word = take_last_word(&line);
        if (word.at < word.end && (ww_line_length(word) == 1 || *word.at == 'D') &&
            *word.at >= 'A' && *word.at <= 'Z') {
            task->state = *word.at;
            task->name = take_last_word(&line);
            return true;
        }
    }
    return false;
}

/* "NAME:TID", where the name may have colons too. */
static bool read_task(struct ww_line text, struct task *task)
{
    struct ww_line tid = {text.end, text.end};
    while (tid.at > text.at && tid.at[-1] != ':')
        tid.at--;
    if (tid.at == text.at)
        return false;
    task->name = (struct ww_line){text.at, tid.at - 1};
    return ww_native_take_id(&tid, &task->tid);
}

static bool read_hung(struct ww_line line, struct task *task)
{
    task->state = 'D';
    return ww_line_pass(&line, "INFO: task ") && ww_line_find(line, " for more than ") &&
           read_task(ww_line_before(line, " blocked "), task);
}

static bool names_a_task(struct ww_line line)
{
    struct task task;
    return read_heading(line, &task) || read_hung(line, &task) || read_old_heading(line, &task);
}

static bool recognises(const char *text, size_t size)
{
    return ww_native_recognises(text, size, "Call Trace:", names_a_task) ||
           ww_native_recognises(text, size, "Call trace:", names_a_task) ||
           ww_native_recognises(text, size, "INFO: task ", names_a_task);
}

static void remember(struct log *log, struct ww_map *map, int64_t tid, uint64_t value)
{
    if (!ww_map_put(map, (uint64_t)tid + 1, value))
        ww_error_keep(&log->dump->names.error, ww_error_no_memory());
}

static void end_report(struct log *log)
{
    ww_map_deinit(&log->threads);
    ww_map_deinit(&log->hung);
    log->threads = log->hung = (struct ww_map){0};
    log->place = OUTSIDE;
}

/* A lock's owner is printed again for each waiter, and is one thread. NULL on failure. */
static struct ww_dump_thread *thread_of(struct log *log, struct task task)
{
    struct ww_dump *dump = log->dump;
    uint64_t known = ww_map_get(&log->threads, (uint64_t)task.tid + 1);
    log->place = OUTSIDE;
    if (known)
        return &dump->threads.items[known - 1];
    if (!log->threads.count && !ww_dump_add_process(dump, WW_NONE))
        return NULL;
    struct ww_dump_thread *thread = ww_dump_add_thread(dump);
    if (!thread)
        return NULL;
    remember(log, &log->threads, task.tid, dump->threads.count);
    thread->tid = task.tid;
    thread->name = ww_dump_text(dump, task.name.at, ww_line_length(task.name));
    if (task.state >= 'A' && task.state <= 'z')
        thread->state[0] = task.state;
    return thread;
}

static void note_hung(struct log *log, struct task task, struct ww_line line)
{
    if (ww_map_get(&log->hung, (uint64_t)task.tid + 1))
        end_report(log);
    remember(log, &log->hung, task.tid, 1);
    struct ww_dump_thread *thread = thread_of(log, task);
    line.at = task.name.end;
    ww_line_pass(&line, " ");
    line = ww_line_before(line, ".");
    if (thread)
        thread->vm_state = ww_native_state(log->dump, line);
}

/* "packer:4210 is blocked on a mutex likely owned by task courier:4241." */
static void note_owner(struct log *log, struct ww_line line)
{
    struct task waiter = {.state = 'D'};
    struct task owner;
    if (!read_task(ww_line_before(line, " blocked on "), &waiter) ||
        !ww_line_pass(&line, " blocked on "))
        return;
    struct ww_line lock = ww_line_before(line, " likely ");
    /* Who last held a semaphore need not hold it now. */
    if (!ww_line_pass(&line, " likely owned by task ") || !read_task(line, &owner))
        return;
    struct ww_dump_thread *thread = thread_of(log, waiter);
    if (!thread)
        return;
    thread->waits_for = ww_dump_text(log->dump, "lock", strlen("lock"));
    if (!thread->object ||
        strcmp(thread->object, ww_mechanisms[WW_MECHANISM_KERNEL_LOCK].what) == 0)
        thread->object = ww_dump_text(log->dump, lock.at, ww_line_length(lock));
    thread->holder_tid = owner.tid;
    thread->holder_name = ww_dump_text(log->dump, owner.name.at, ww_line_length(owner.name));
}

/* "[<ffffffff8100>] rtnl_setlink+0x90/0x200 [module]". A "?" marks a stale word of the stack. */
static void add_frame(struct log *log, struct ww_line line)
{
    struct ww_dump *dump = log->dump;
    struct ww_line before = ww_line_before(line, "+0x");
    struct ww_line function = take_last_word(&before);
    if (ww_line_is(take_last_word(&before), "?") || ww_line_find(function, ":"))
        return;
    const char *name = ww_dump_text(dump, function.at, ww_line_length(function));
    struct ww_dump_thread *thread = &dump->threads.items[dump->threads.count - 1];
    ww_dump_add_line(dump, WW_LINE_KERNEL, name);
    if (!name || thread->state[0] != 'D')
        return;
    enum ww_mechanism earlier = log->reading.mechanism;
    ww_read_mechanism(&log->reading, name, strlen(name));
    const struct ww_mechanism_row *row = &ww_mechanisms[log->reading.mechanism];
    if (log->reading.mechanism != earlier) {
        thread->object = ww_dump_text(dump, row->what, strlen(row->what));
        thread->waits_for =
            row->link == WW_HOLDS ? ww_dump_text(dump, "lock", strlen("lock")) : NULL;
    }
    bool is_locking =
        log->reading.mechanism == WW_MECHANISM_KERNEL_LOCK && !log->reading.is_past_taker;
    if (!thread->wait_channel && !is_locking && !ww_is_kernel_plumbing(name))
        thread->wait_channel = name;
}

static void read_stack_line(struct log *log, struct ww_line line)
{
    if (ww_line_find(line, "Call Trace:") || ww_line_find(line, "Call trace:"))
        log->place = log->place == AFTER_HEADING ? IN_STACK : OUTSIDE;
    else if (ww_line_find(line, "</TASK>") || ww_line_find(line, "CPU: ") ||
             ww_line_find(line, " locks held"))
        log->place = OUTSIDE;
    else if (log->place == IN_STACK && ww_line_find(line, "+0x") && ww_line_find(line, "/0x"))
        add_frame(log, line);
}

static struct ww_error *parse(struct ww_dump *dump, const char *text, size_t size,
                              struct ww_warnings *warnings)
{
    struct log log = {.dump = dump};
    struct ww_lines lines = ww_lines_over(text, size);
    size_t unread = 0;
    for (struct ww_line line; !dump->names.error && ww_lines_next(&lines, &line);) {
        struct task task;
        if (read_heading(line, &task) || read_old_heading(line, &task)) {
            const struct ww_dump_thread *thread = thread_of(&log, task);
            if (thread && thread == &dump->threads.items[dump->threads.count - 1] &&
                !thread->line_count)
                log.place = AFTER_HEADING;
            log.reading = (struct ww_mechanism_reading){0};
        } else if (read_hung(line, &task)) {
            note_hung(&log, task, line);
        } else if (ww_line_pass(&line, "INFO: task ")) {
            note_owner(&log, line);
        } else if (ww_line_find(line, ": Show State") || ww_line_find(line, ": Show Blocked")) {
            end_report(&log);
        } else if (ww_line_find(line, "task:") && ww_line_find(line, " state:")) {
            log.place = OUTSIDE;
            unread++;
        } else if (log.place != OUTSIDE) {
            read_stack_line(&log, line);
        }
    }
    end_report(&log);
    return ww_native_finish(&(struct ww_native_stack){.dump = dump}, &lines, unread, warnings);
}

const struct ww_dialect ww_dialect_kernel_log = {.recognises = recognises, .parse = parse};
