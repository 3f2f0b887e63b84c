/* The eBPF programs follow an interpreter's frames only once the recorder has seen a stack of it. A
 * program that has just started may be in a long wait by then, whose stack comes only at its end,
 * when the frames have gone. So such a wait's stack is read from outside while it lasts. */
#include "live/bpf/probes_parts.h"

#include "live/proc/proc.h"
#include "live/proc/waits.h"

#include <unistd.h>

static bool has_chain(const struct ww_probes *probes, int32_t tid)
{
    const struct ww_probe_thread *entry = &probes->loader.threads[tid % WW_PROBE_THREADS];
    return entry->tid == tid && entry->chain.root;
}

void ww_note_first_wait(struct ww_probes *probes, const struct ww_known_thread *thread)
{
    enum { YOUNG_NS = 1000000000 };
    if (thread->tid != thread->pid || !thread->local_tid || has_chain(probes, thread->tid) ||
        thread->wait.since - thread->exec_at > YOUNG_NS)
        return;
    size_t place = 0;
    while (place < probes->first_wait_count && probes->first_waits[place] != thread->tid)
        place++;
    if (place == probes->first_wait_count && place < WW_LENGTH(probes->first_waits))
        probes->first_waits[probes->first_wait_count++] = thread->tid;
}

static void read_stack(struct ww_probes *probes, struct ww_known_thread *thread)
{
    struct ww_wait_reader reader;
    struct ww_live_wait live;
    char kernel[WW_PROC_TEXT_SIZE];
    uint8_t bytes[WW_PROBE_LONGEST_COPY];
    struct ww_user_stack user = {.bytes = bytes};
    ww_wait_reader_init(&reader, ww_proc_file(AT_FDCWD, "/proc"), &probes->spaces);
    ww_read_live_wait(&reader, thread->local_pid, thread->local_tid, &live);
    ww_proc_read(ww_proc_file(reader.proc, "%d/stack", thread->local_tid), kernel);
    close(reader.proc);
    ww_wait_reader_deinit(&reader);
    if (live.call != thread->wait.call ||
        (uint32_t)live.stack_pointer != thread->wait.stack_pointer)
        return;
    ww_set_wait_registers(&user, &live);
    user.size = ww_read_live_memory(thread->local_tid, live.stack_pointer, bytes, sizeof bytes);
    struct ww_definition *stack = ww_name_live_stack(&probes->unwinder, thread, kernel, &user, 0);
    /* Of native code, the copy that is still to come says more. */
    if (!has_chain(probes, thread->tid))
        return;
    thread->wait.stack = stack;
    ww_write_wait(&probes->dictionary,
                  &(struct ww_origin){(uint64_t)ww_capture_now(), thread->pid, thread->tid, 0, 0},
                  &thread->wait, WW_SITE_LISTED | WW_SITE_ADDS);
}

void ww_read_first_waits(struct ww_probes *probes)
{
    enum { SHORTEST_NS = 5000000 };
    size_t kept = 0;
    for (size_t i = 0; i < probes->first_wait_count; i++) {
        struct ww_known_thread *thread = ww_known_thread(&probes->threads, probes->first_waits[i]);
        if (!thread || !ww_still_waits(thread) || thread->wait.stack)
            continue;
        if (ww_capture_now() - (int64_t)thread->wait.since < SHORTEST_NS)
            probes->first_waits[kept++] = thread->tid;
        else
            read_stack(probes, thread);
    }
    probes->first_wait_count = kept;
}
