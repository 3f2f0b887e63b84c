/* Process trees. They have a buffer of their own, which the file often holds last, so they are
 * collected by the prescan and then added on time: a tid may belong to another thread later. */
#include "read/perfetto/parts.h"

static struct ww_error *collect(struct ww_perfetto *reader, struct ww_perfetto_task task)
{
    if (reader->tasks.count >= WW_MAX_THREADS)
        return ww_error_new(WW_ERROR_LIMIT,
                            "the process trees list more than %d threads; record a shorter trace",
                            WW_MAX_THREADS);
    task.order = (uint32_t)reader->tasks.count;
    return WW_VEC_PUSH(&reader->tasks, task) ? NULL : ww_error_no_memory();
}

/* Linux appends to a worker's name the queue that it is serving at the moment. */
static ww_name lasting_name(struct ww_perfetto *reader, struct ww_cursor text)
{
    static const char worker[] = "kworker/";
    size_t length = ww_cursor_left(&text);
    if (length > sizeof worker && memcmp(text.at, worker, sizeof worker - 1) == 0)
        for (size_t i = sizeof worker; i < length; i++)
            if ((text.at[i] == '-' && text.at[i - 1] != 'R') || text.at[i] == '+')
                length = i;
    return ww_names_add(reader->source->names, text.at, length);
}

static struct ww_error *collect_process(struct ww_perfetto *reader, struct ww_cursor process,
                                        int64_t time)
{
    enum { PID = WW_WIRE_NUMBER(1), PARENT = WW_WIRE_NUMBER(2), ARGUMENT = WW_WIRE_BYTES(3) };
    struct ww_perfetto_task task = {.time = time, .tid = WW_NONE};
    struct ww_names *names = reader->source->names;
    char command[1024];
    size_t used = 0;
    for (struct ww_wire_field field; ww_wire_next(&process, &field);) {
        if (field.key == PID)
            task.pid = (int32_t)field.value;
        else if (field.key == PARENT)
            task.parent_pid = (int32_t)field.value;
        if (field.key != ARGUMENT || used == sizeof command)
            continue;
        /* The first argument is the name, and holds all of a title. */
        if (!task.name && !reader->is_export)
            ww_names_hide_title(names, field.data, (size_t)field.value);
        task.name = task.name ? task.name : lasting_name(reader, ww_wire_bytes(&field));
        if (used)
            command[used++] = ' ';
        size_t size = (size_t)WW_MIN(field.value, sizeof command - used);
        memcpy(command + used, field.data, size);
        used += size;
    }
    /* An export lists only the name here, and stores the command line as an event. */
    task.command = reader->is_export ? 0 : ww_names_add_command(names, command, used);
    return process.failed || task.pid <= 0 ? NULL : collect(reader, task);
}

static struct ww_error *collect_thread(struct ww_perfetto *reader, struct ww_cursor message,
                                       int64_t time, bool is_generic)
{
    enum { TID = 1, IS_IDLE = 5 };
    size_t name_field = is_generic ? 3 : 2;
    size_t pid_field = is_generic ? 2 : 3;
    struct ww_wire_record thread;
    if (!ww_wire_read_record(message, &thread, IS_IDLE + 1) ||
        (int32_t)thread.fields[TID].value <= 0)
        return NULL;
    if (is_generic && thread.fields[IS_IDLE].value)
        return ww_map_put(&reader->idle_threads, thread.fields[TID].value, 1)
                   ? NULL
                   : ww_error_no_memory();
    int32_t pid = (int32_t)thread.fields[pid_field].value;
    return collect(reader,
                   (struct ww_perfetto_task){
                       .time = time,
                       .tid = (int32_t)thread.fields[TID].value,
                       .pid = pid > 0 ? pid : WW_NONE,
                       .name = lasting_name(reader, ww_wire_bytes(&thread.fields[name_field]))});
}

struct ww_error *ww_perfetto_collect_tasks(struct ww_perfetto *reader,
                                           const struct ww_perfetto_packet *packet)
{
    struct ww_cursor tree = packet->task_tree.at ? packet->task_tree : packet->process_tree;
    int64_t time = ww_time_ns(packet->time);
    for (struct ww_wire_field field; ww_wire_next(&tree, &field);)
        if (field.key == WW_WIRE_BYTES(1))
            WW_TRY(collect_process(reader, ww_wire_bytes(&field), time));
        else if (field.key == WW_WIRE_BYTES(2))
            WW_TRY(collect_thread(reader, ww_wire_bytes(&field), time, packet->task_tree.at));
    return NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct ww_perfetto_task *a = left;
    const struct ww_perfetto_task *b = right;
    return a->time != b->time ? WW_COMPARE(a->time, b->time) : WW_COMPARE(a->order, b->order);
}

void ww_perfetto_sort_tasks(struct ww_perfetto *reader)
{
    WW_VEC_SORT(&reader->tasks, by_time);
}

static void add_task(struct ww_perfetto *reader, const struct ww_perfetto_task *task)
{
    int64_t time =
        task->time <= reader->earliest ? WW_TIMELESS : WW_MIN(task->time, reader->latest);
    struct ww_event event = ww_event_at(WW_EVENT_DESCRIBE, time, WW_NO_CPU);
    bool is_process = task->tid == WW_NONE;
    /* On Linux a process stands for its first thread too. */
    ww_event_set_task(&event, is_process ? task->pid : task->tid, task->pid,
                      is_process ? 0 : task->name);
    if (!is_process || (reader->has_ftrace && !reader->is_export))
        ww_stream_add(reader->stream, &event);
    event.kind = WW_EVENT_PROCESS_NAME;
    event.task.name = task->name;
    if (!is_process)
        return;
    ww_stream_add(reader->stream, &event);
    ww_event_reset(&event, WW_EVENT_PROCESS_DETAILS, time, WW_NO_CPU);
    event.process.pid = task->pid;
    event.process.parent_pid = task->parent_pid;
    event.process.command = task->command;
    if (task->parent_pid || task->command)
        ww_stream_add(reader->stream, &event);
}

void ww_perfetto_add_tasks(struct ww_perfetto *reader, int64_t time)
{
    time = WW_MAX(time, reader->earliest);
    for (; reader->next_task < reader->tasks.count; reader->next_task++) {
        const struct ww_perfetto_task *task = &reader->tasks.items[reader->next_task];
        if (task->time > time)
            break;
        add_task(reader, task);
    }
}
