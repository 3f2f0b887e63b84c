/* One dump of a running process. */
#include "live/proc/proc.h"
#include "live/proc/snapshot_waits.h"

#include <errno.h>
#include <unistd.h>

static const char *first_line(struct ww_dump *dump, const char *text)
{
    return text ? ww_dump_text(dump, text, strcspn(text, "\n")) : NULL;
}

/* Lines such as "[<0>] do_sys_poll+0x3a1/0x590", which only root may read. */
static void add_kernel_stack(struct ww_dump *dump, char *text)
{
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *address_end = strstr(line, "] ");
        ww_dump_add_line(dump, WW_LINE_KERNEL,
                         first_line(dump, address_end ? address_end + 2 : line));
    }
}

/* `task` is the thread's folder, which never leads to a later thread with its tid. */
static void add_thread(struct ww_wait_dumper *waits, int task, int32_t tid)
{
    struct ww_dump *dump = waits->dump;
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    if (!ww_proc_read(ww_proc_file(task, "stat"), text) || !ww_proc_parse_stat(text, &stat))
        return;
    if (ww_proc_read(ww_proc_file(task, "schedstat"), text))
        ww_proc_parse_schedstat(text, &stat);
    else if (!ww_proc_read(ww_proc_file(task, "stat"), text))
        return; /* it was the thread that had gone, and not the file that this kernel lacks */
    struct ww_dump_thread *thread = ww_dump_add_thread(dump);
    if (!thread)
        return;
    thread->tid = tid;
    thread->name = ww_dump_text(dump, stat.name, sizeof stat.name);
    thread->state[0] = stat.state;
    memcpy(thread->counters, stat.counters, sizeof stat.counters);
    thread->start_ticks = stat.start_ticks;
    thread->core = stat.core;
    thread->hz = sysconf(_SC_CLK_TCK);
    thread->nice = stat.nice;
    thread->policy = stat.policy;
    thread->priority = stat.priority;

    ww_proc_read(ww_proc_file(task, "cgroup"), text);
    thread->cgroup = first_line(dump, ww_proc_cpu_cgroup(text));
    ww_proc_read(ww_proc_file(task, "status"), text);
    thread->affinity = first_line(dump, ww_proc_value(text, "Cpus_allowed_list:"));
    if (ww_proc_read(ww_proc_file(task, "wchan"), text) && strcmp(text, "0") != 0)
        thread->wait_channel = first_line(dump, text);
    ww_proc_read(ww_proc_file(task, "stack"), text);
    add_kernel_stack(dump, text);
    ww_dump_wait(waits, thread);
}

static void stamp(struct ww_dump *dump, struct ww_dump_process *process)
{
    char text[64];
    struct tm parts;
    process->monotonic_ns = ww_clock_ns(CLOCK_MONOTONIC);
    process->wall_ns = ww_clock_ns(CLOCK_REALTIME);
    time_t seconds = (time_t)(process->wall_ns / 1000000000);
    if (!localtime_r(&seconds, &parts))
        return;
    size_t used = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    used += (size_t)snprintf(text + used, sizeof text - used, ".%09d",
                             (int)(process->wall_ns % 1000000000));
    used += strftime(text + used, sizeof text - used, "%z", &parts);
    process->time = ww_dump_text(dump, text, used);
}

static struct ww_error *add_process(int proc, int folder, int32_t pid, struct ww_dump *dump,
                                    struct ww_proc_ids *tids, struct ww_warnings *notes)
{
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    if (!ww_proc_read(ww_proc_file(folder, "task/%d/stat", pid), text) ||
        !ww_proc_parse_stat(text, &stat))
        return errno == EMFILE || errno == ENFILE ? ww_error_errno("cannot read /proc/%d", pid)
                                                  : NULL;
    WW_TRY(ww_proc_list(ww_proc_file(folder, "task"), tids));
    struct ww_dump_process *process = ww_dump_add_process(dump, pid);
    if (!process)
        return ww_error_take(&dump->names.error);
    process->start_ticks = stat.start_ticks;
    /* Not "cmdline": reading it waits for the memory lock, which a stalled process may hold. */
    process->name = ww_dump_text(dump, stat.name, sizeof stat.name);
    ww_proc_read(ww_proc_file(proc, "sys/kernel/random/boot_id"), text);
    process->boot_id = first_line(dump, text);
    stamp(dump, process);
    struct ww_wait_dumper waits;
    ww_wait_dumper_init(&waits, proc, pid, dump);
    /* The main thread comes first, also where ids have wrapped. */
    for (size_t i = 0; i <= tids->count; i++) {
        int32_t tid = i ? tids->items[i - 1] : pid;
        int task = i && tid == pid ? -1 : ww_proc_file(folder, "task/%d", tid);
        if (task >= 0) {
            add_thread(&waits, task, tid);
            close(task);
        }
    }
    ww_dump_goroutines(&waits);
    for (size_t i = 0; i < waits.runtimes.notes.messages.count; i++)
        ww_warn(notes, "%s", waits.runtimes.notes.messages.items[i]);
    ww_wait_dumper_deinit(&waits);
    ww_dump_end_process(dump);
    dump->processes.count -= !process->thread_count;
    return ww_error_take(&dump->names.error);
}

struct ww_error *ww_proc_dump(int proc, int32_t pid, struct ww_dump *dump,
                              struct ww_warnings *notes)
{
    struct ww_proc_ids tids = {0};
    int folder = ww_proc_file(proc, "%d", pid);
    if (folder < 0)
        return errno == ENOENT || errno == ESRCH || errno == EPERM || errno == EACCES
                   ? NULL
                   : ww_error_errno("cannot read /proc/%d", pid);
    struct ww_error *error = add_process(proc, folder, pid, dump, &tids, notes);
    close(folder);
    free(tids.items);
    return error;
}
