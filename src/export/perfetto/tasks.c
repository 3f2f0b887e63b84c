/* Telling Perfetto who is who: the first process tree, births, execs and deaths. */
#include "export/perfetto/writer.h"

enum { PACKET_PROCESS_TREE = 2, PACKET_SYSTEM_INFO = 45 };
enum { CLONE_THREAD_FLAG = 0x10000 };

static void bind(struct ww_exporter *writer, struct ww_map *map, int64_t key, uint32_t index)
{
    if (!ww_map_put(map, (uint64_t)key, index))
        ww_trace_fail(writer->trace, ww_error_no_memory());
}

const char *ww_exported_name(const struct ww_exporter *writer, const struct ww_thread *thread)
{
    if (!thread || !thread->index)
        return "swapper";
    const char *name = ww_thread_name(&writer->trace->tables.names, thread);
    return name ? name
                : ww_thread_name(&writer->trace->tables.names,
                                 ww_trace_final(writer->trace, thread));
}

/* A thread's id is its last tid, as in whywait's totals, unless Perfetto cannot take that. */
static int32_t assign_id(struct ww_exporter *writer, const struct ww_thread *final)
{
    int64_t id = final->tid;
    if (id > INT32_MAX)
        ww_warn(writer->trace->options.warnings,
                "Perfetto's tids have 31 bits, so it shows larger ones as numbers just below %d",
                INT32_MAX);
    while (id > INT32_MAX || ww_map_get(&writer->by_id, (uint64_t)id))
        id = writer->spare_id--;
    bind(writer, &writer->by_id, id, final->index);
    return writer->tasks[final->index].id = (int32_t)id;
}

/* Perfetto decodes thread states by the kernel's release, so every system poses as Linux 6.1. */
static void write_system(struct ww_exporter *writer)
{
    enum { UTSNAME = 1, SYSNAME = 1, RELEASE = 3, CPU_COUNT = 8 };
    const struct ww_facts *facts = &writer->trace->facts;
    char packet[WW_PROTO_ROOM];
    char *info = ww_proto_open(packet, PACKET_SYSTEM_INFO);
    char *uname = ww_proto_open(info, UTSNAME);
    char *to = ww_proto_text(ww_proto_text(uname, SYSNAME, "Linux"), RELEASE, "6.1.0");
    to = ww_proto_number(ww_proto_close(uname, to), CPU_COUNT, facts->cpus);
    ww_export_packet(writer, packet, ww_proto_close(info, to));

    char *extension = ww_proto_open(packet, WW_EXTENSION_FIELD);
    to = ww_proto_text(extension, WW_EXTENSION_OS, facts->os);
    to = ww_proto_number(to, WW_EXTENSION_HIGHER_PRIORITY_WINS, facts->higher_priority_wins);
    to = ww_proto_number(to, WW_EXTENSION_NO_PREEMPTIONS,
                         !(facts->recorded & WW_RECORDED_PREEMPTIONS));
    to = ww_proto_number(to, WW_EXTENSION_NO_WAIT_STATES,
                         !(facts->recorded & WW_RECORDED_WAIT_STATES));
    to = ww_proto_number(to, WW_EXTENSION_CPUS, facts->cpus);
    to = ww_proto_number(to, WW_EXTENSION_EXPLICIT_STATES, 1);
    to = ww_proto_number(to, WW_EXTENSION_RECORDED, facts->recorded);
    to = ww_proto_number(to, WW_EXTENSION_RECORDER_PID, facts->recorder_pid);
    ww_export_packet(writer, packet, ww_proto_close(extension, to));
}

static void list_process(struct ww_exporter *writer, const struct ww_process *process)
{
    enum { PROCESS = 1, PID = 1, PARENT = 2, COMMAND = 3 };
    char packet[WW_PROTO_ROOM];
    char *tree = ww_proto_open(packet, PACKET_PROCESS_TREE);
    char *body = ww_proto_open(tree, PROCESS);
    char *to = ww_proto_number(ww_proto_number(body, PID, process->pid), PARENT, 0);
    to = ww_proto_text(to, COMMAND, ww_process_name(&writer->trace->tables.names, process));
    ww_export_packet(writer, packet, ww_proto_close(tree, ww_proto_close(body, to)));
    writer->process_introduced[process->index] = true;
}

static void list_thread(struct ww_exporter *writer, const struct ww_thread *final)
{
    enum { THREAD = 2, TID = 1, NAME = 2, PID = 3 };
    char packet[WW_PROTO_ROOM];
    char *tree = ww_proto_open(packet, PACKET_PROCESS_TREE);
    char *body = ww_proto_open(tree, THREAD);
    char *to = ww_proto_number(body, TID, assign_id(writer, final));
    to = ww_proto_text(to, NAME, ww_exported_name(writer, final));
    to = ww_proto_number(to, PID, final->process->pid);
    ww_export_packet(writer, packet, ww_proto_close(tree, ww_proto_close(body, to)));
}

static bool predates_window(const struct ww_trace *trace, const struct ww_thread *final)
{
    int64_t start = trace->window.start;
    return (final->born ? final->start < start : final->start <= start) &&
           ww_thread_end_time(&trace->facts, final) >= start;
}

static bool is_listed(const struct ww_trace *trace, const struct ww_thread *final)
{
    return final->seen && final->process && predates_window(trace, final);
}

void ww_export_write_preamble(struct ww_exporter *writer)
{
    const struct ww_tasks *tasks = &writer->trace->tables.tasks;
    write_system(writer);
    /* Perfetto invents a thread for each process. Where a real one has that number as its tid, the
     * one that is listed later gets the events. */
    for (size_t i = 1; i < tasks->threads.count; i++) {
        const struct ww_thread *final = tasks->threads.items[i];
        if (is_listed(writer->trace, final) && !writer->process_introduced[final->process->index])
            list_process(writer, final->process);
    }
    for (size_t i = 1; i < tasks->threads.count; i++)
        if (is_listed(writer->trace, tasks->threads.items[i]))
            list_thread(writer, tasks->threads.items[i]);
}

/* Perfetto puts a new task into its creator's process, or makes it a process. `thread` is NULL for
 * a process that no thread leads. */
static void write_new_task(struct ww_exporter *writer, const struct ww_thread *thread,
                           const struct ww_process *process, unsigned lane)
{
    enum { TID = 1, NAME = 2, CLONE_FLAGS = 3 };
    const struct ww_thread *parent = thread ? thread->parent : NULL;
    bool joins = writer->process_introduced[process->index];
    int32_t id = thread ? writer->tasks[thread->index].id : process->pid;
    int32_t creator = parent ? writer->tasks[parent->index].id : 0;
    if (joins && (!creator || ww_trace_final(writer->trace, parent)->process != process ||
                  parent->end != WW_NONE))
        creator = process->pid;
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), creator,
                        WW_FTRACE_NEW_TASK))
        return;
    ww_draft_number(&draft, TID, id);
    ww_draft_text(&draft, NAME,
                  joins ? ww_exported_name(writer, thread)
                        : ww_process_name(&writer->trace->tables.names, process));
    ww_draft_number(&draft, CLONE_FLAGS, joins ? CLONE_THREAD_FLAG : 0);
    ww_draft_identify(&draft, WW_EXTENSION_ACTOR, parent, creator);
    ww_draft_correct(&draft, WW_EXTENSION_NO_CPU, 1);
    ww_draft_correct(&draft, WW_EXTENSION_PID, process->pid);
    if (thread)
        ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, thread, id);
    else
        ww_draft_correct(&draft, WW_EXTENSION_MEANING, WW_EXTENSION_PROCESS);
    ww_draft_end(writer, &draft, WW_NONE);
    writer->process_introduced[process->index] = true;
}

static void write_birth(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane)
{
    const struct ww_thread *final = ww_trace_final(writer->trace, thread);
    const struct ww_process *process = final->process;
    int32_t id = assign_id(writer, final);
    writer->tasks[thread->index].awaits_first_wake =
        thread->born && ww_thread_open_interval(thread)->start == thread->start;
    /* Perfetto would make a process of a thread that has none. */
    if (!process && !predates_window(writer->trace, final)) {
        struct ww_event birth = ww_event_at(WW_EVENT_FORK, ww_trace_now(writer->trace), WW_NO_CPU);
        ww_event_set_task(&birth, thread->tid, WW_NONE, final->name);
        ww_export_store(writer, &birth, thread->parent, lane);
    }
    if (!process || !final->seen)
        return;
    /* Perfetto has a process 0 from the start. */
    writer->process_introduced[process->index] |= process->pid == 0;
    if (!writer->process_introduced[process->index] && id != process->pid)
        write_new_task(writer, NULL, process, lane);
    write_new_task(writer, thread, process, lane);
}

static void remember_tid(struct ww_exporter *writer, const struct ww_thread *thread)
{
    writer->tasks[thread->index].tid = thread->tid;
    bind(writer, &writer->by_tid, thread->tid, thread->index);
}

/* The thread has swapped its tid with another's, in an exec from a second thread. */
static void write_exec(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane)
{
    enum { TID = 2, OLD_TID = 3 };
    int64_t before = writer->tasks[thread->index].tid;
    size_t other = (size_t)ww_map_get(&writer->by_tid, (uint64_t)thread->tid);
    bool is_heir = thread->process ? thread->process->leader == thread : !thread->superseded;
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), 0, WW_FTRACE_EXEC))
        return;
    ww_draft_number(&draft, TID, is_heir ? thread->tid : before);
    ww_draft_number(&draft, OLD_TID, is_heir ? before : thread->tid);
    ww_draft_identify(&draft, WW_EXTENSION_ACTOR, NULL, 0);
    ww_draft_end(writer, &draft, WW_NONE);
    ww_map_remove(&writer->by_tid, (uint64_t)before);
    remember_tid(writer, thread);
    if (other && writer->trace->tasks->threads.items[other]->tid == before)
        remember_tid(writer, writer->trace->tasks->threads.items[other]);
}

void ww_export_introduce(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane)
{
    struct ww_task *task = &writer->tasks[thread->index];
    size_t holder = task->tid ? thread->index : ww_map_get(&writer->by_tid, (uint64_t)thread->tid);
    if (holder && writer->trace->tasks->threads.items[holder]->tid != writer->tasks[holder].tid)
        write_exec(writer, writer->trace->tasks->threads.items[holder], lane);
    remember_tid(writer, thread);
    if (!task->id)
        write_birth(writer, thread, lane);
    ww_export_details(writer, thread, lane);
}

void ww_export_bury(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane)
{
    enum { NAME = 1, TID = 2 };
    const struct ww_thread *final = ww_trace_final(writer->trace, thread);
    if (!writer->tasks[thread->index].id && !final->seen)
        return;
    int32_t id = ww_export_id(writer, thread, lane);
    ww_map_remove(&writer->by_id, (uint64_t)id);
    ww_map_remove(&writer->by_tid, (uint64_t)thread->tid);
    /* In Perfetto the end of the main thread is the end of all the others. */
    if (id == ww_thread_pid(final) && final->process->end != final->end) {
        struct ww_event end = ww_event_at(WW_EVENT_GONE, ww_trace_now(writer->trace), WW_NO_CPU);
        ww_event_set_task(&end, thread->tid, WW_NONE, 0);
        end.flags = WW_GONE_AT_ONCE;
        ww_export_store(writer, &end, NULL, lane);
        return;
    }
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), 0, WW_FTRACE_FREE))
        return;
    ww_draft_text(&draft, NAME, ww_exported_name(writer, thread));
    ww_draft_number(&draft, TID, id);
    ww_draft_identify(&draft, WW_EXTENSION_ACTOR, NULL, 0);
    ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, thread, id);
    ww_draft_correct(&draft, WW_EXTENSION_MEANING, WW_EXTENSION_END);
    ww_draft_end(writer, &draft, WW_NONE);
}
