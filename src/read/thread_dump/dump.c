#include "read/thread_dump/dump.h"

#include "base/limits.h"

const char *const ww_dump_line_starts[WW_LINE_KIND_COUNT] = {
    "at ",           "native: ",       "kernel: ",
    "- locked ",     "- owns ",        "- waiting to lock ",
    "- waiting on ", "- sleeping on ", "- parking to wait for "};

void ww_dump_deinit(struct ww_dump *dump)
{
    free(dump->processes.items);
    free(dump->threads.items);
    free(dump->lines.items);
    ww_names_deinit(&dump->names);
    memset(dump, 0, sizeof *dump);
}

static void *fail(struct ww_dump *dump, struct ww_error *error)
{
    ww_error_keep(&dump->names.error, error);
    return NULL;
}

static struct ww_error *too_many(void)
{
    return ww_error_new(WW_ERROR_LIMIT,
                        "more than the limit of %d threads or processes; split the file",
                        WW_MAX_THREADS);
}

struct ww_dump_process *ww_dump_add_process(struct ww_dump *dump, int64_t pid)
{
    struct ww_dump_process process = {.pid = pid,
                                      .wall_ns = WW_NONE,
                                      .start_ticks = WW_NONE,
                                      .monotonic_ns = WW_NONE,
                                      .first_thread = dump->threads.count};
    if (dump->processes.count == WW_MAX_THREADS)
        return fail(dump, too_many());
    if (!WW_VEC_PUSH(&dump->processes, process))
        return fail(dump, ww_error_no_memory());
    return &dump->processes.items[dump->processes.count - 1];
}

struct ww_dump_thread *ww_dump_add_thread(struct ww_dump *dump)
{
    struct ww_dump_thread thread = {.tid = WW_NONE,
                                    .counters = {WW_NONE, WW_NONE, WW_NONE, WW_NONE, WW_NONE},
                                    .start_ticks = WW_NONE,
                                    .elapsed_ns = WW_NONE,
                                    .core = WW_NONE,
                                    .hz = WW_NONE,
                                    .nice = WW_NO_NICE,
                                    .policy = WW_NONE,
                                    .priority = WW_NONE,
                                    .vm_tid = WW_NONE,
                                    .vm_priority = WW_NONE,
                                    .holder_tid = WW_NONE,
                                    .holder_vm_tid = WW_NONE,
                                    .first_line = dump->lines.count};
    if (dump->threads.count == WW_MAX_THREADS)
        return fail(dump, too_many());
    if (!WW_VEC_PUSH(&dump->threads, thread))
        return fail(dump, ww_error_no_memory());
    dump->processes.items[dump->processes.count - 1].thread_count++;
    return &dump->threads.items[dump->threads.count - 1];
}

void ww_dump_add_line(struct ww_dump *dump, enum ww_dump_line_kind kind, const char *text)
{
    if (!text)
        return;
    if (WW_VEC_PUSH(&dump->lines, (struct ww_dump_line){text, kind}))
        dump->threads.items[dump->threads.count - 1].line_count++;
    else
        fail(dump, ww_error_no_memory());
}

const char *ww_dump_text(struct ww_dump *dump, const char *text, size_t size)
{
    return ww_names_text(&dump->names, ww_names_add(&dump->names, text, size));
}

void ww_dump_end_process(struct ww_dump *dump)
{
    size_t first = dump->processes.items[dump->processes.count - 1].first_thread;
    bool run_kept = false;
    bool waits_kept = false;
    for (size_t i = first; i < dump->threads.count; i++) {
        const int64_t *counters = dump->threads.items[i].counters;
        run_kept |= counters[WW_RUN_NS] > 0;
        waits_kept |= counters[WW_WAIT_NS] > 0 || counters[WW_TIMESLICES] > 0;
    }
    /* Zeros are true only of a thread that has never run, and one of every process has. */
    for (size_t i = first; i < dump->threads.count; i++) {
        int64_t *counters = dump->threads.items[i].counters;
        bool ticked = counters[WW_USER_TICKS] > 0 || counters[WW_SYSTEM_TICKS] > 0;
        if (!counters[WW_RUN_NS] && (ticked || !run_kept))
            counters[WW_RUN_NS] = WW_NONE;
        if (!counters[WW_WAIT_NS] && !counters[WW_TIMESLICES] && (ticked || !waits_kept))
            counters[WW_WAIT_NS] = counters[WW_TIMESLICES] = WW_NONE;
    }
}

const struct ww_dump_line *ww_dump_awaited(const struct ww_dump *dump,
                                           const struct ww_dump_thread *thread)
{
    for (size_t i = thread->first_line; i < thread->first_line + thread->line_count; i++)
        if (ww_dump_line_is_awaited(&dump->lines.items[i]))
            return &dump->lines.items[i];
    return NULL;
}

const char *ww_policy_name(int64_t policy)
{
    enum { RESET_ON_FORK = 0x40000000 };
    static const char *const names[] = {"SCHED_OTHER",    "SCHED_FIFO", "SCHED_RR",
                                        "SCHED_BATCH",    NULL,         "SCHED_IDLE",
                                        "SCHED_DEADLINE", "SCHED_EXT"};
    uint64_t number = (uint64_t)policy & ~(uint64_t)RESET_ON_FORK;
    return number < WW_LENGTH(names) ? names[number] : NULL;
}
