/* The event that each of the programs' records becomes. */
#include "live/bpf/limit_notes.h"
#include "live/bpf/mechanism_wait.h"
#include "live/bpf/switch_wait.h"

#include "model/event.h"

#include <sys/socket.h>
#include <sys/stat.h>

static struct ww_origin origin_of(const struct ww_probe_header *record, unsigned cpu)
{
    enum { CONTEXT = WW_PROBE_IN_HARD_INTERRUPT | WW_PROBE_IN_SOFT_INTERRUPT };
    return (struct ww_origin){record->time, record->pid, record->tid, cpu, record->flags & CONTEXT};
}

/* The record has the names from the file's own upwards. "..." stands for folders that it lacks. */
static void join_path(const struct ww_probe_path *record, char *path)
{
    size_t end = WW_MIN(record->header.number, sizeof record->text - 1);
    bool has_folder = end > strnlen(record->text, end) + 1;
    char *to = stpcpy(path, record->is_whole ? (end ? "" : "/") : has_folder ? "..." : "");
    while (end) {
        size_t start = --end;
        while (start && record->text[start - 1])
            start--;
        if (record->is_whole || has_folder)
            *to++ = '/';
        to = (char *)memcpy(to, record->text + start, end - start) + (end - start);
        end = start;
    }
    *to = 0;
}

static void take_path(struct ww_probes *probes, const struct ww_probe_path *record)
{
    struct ww_dictionary *dictionary = &probes->dictionary;
    struct ww_description object;
    char path[sizeof record->text + 8];
    char host_name[WW_PROBE_HOST_NAME + 1] = "";
    memcpy(host_name, record->host_name, sizeof record->host_name);
    if (record->header.kind == WW_PROBE_PATH) {
        *stpncpy(path, record->text, WW_MIN(record->header.number, WW_PROBE_TEXT)) = 0;
        ww_describe_file(&object, S_IFREG, 0, path);
    } else {
        join_path(record, path);
        ww_describe_file(&object, record->mode, record->inode, path);
    }
    ww_set_alias(dictionary, record->key,
                 record->header.kind == WW_PROBE_CGROUP
                     ? ww_define(dictionary, WW_OUT_CGROUP,
                                 WW_VALUES({0}, WW_TEXT(path), {(int64_t)record->quota},
                                           {(int64_t)record->period}, WW_TEXT(host_name)))
                     : ww_define_object(dictionary, &object));
}

static void take_socket(struct ww_probes *probes, const struct ww_probe_socket *record,
                        const struct ww_origin *origin)
{
    struct ww_description object;
    /* A Unix socket whose peer has closed no longer shows who that was. */
    if (record->family == AF_UNIX && !record->remote.inode &&
        ww_aliased(&probes->dictionary, record->key))
        return;
    ww_describe_socket(&object, record);
    struct ww_definition *socket = ww_define_object(&probes->dictionary, &object);
    ww_set_alias(&probes->dictionary, record->key, socket);
    ww_define_sequence(&probes->dictionary, socket, record->sequence, origin);
}

static void take_task(struct ww_probes *probes, const struct ww_probe_task *record,
                      const struct ww_origin *origin)
{
    struct ww_known_thread *thread = ww_take_description(&probes->threads, record);
    const struct ww_known_thread *parent = ww_known_thread(&probes->threads, record->parent_pid);
    if (!thread)
        return;
    /* A child has its parent's command line until it runs another program or retitles itself. */
    if (record->header.pid == record->parent_pid && thread->tid == thread->pid && parent &&
        parent->command)
        ww_take_command(thread, parent->command, 0);
    struct ww_known_thread at_the_time = *thread;
    at_the_time.cgroup = ww_aliased(&probes->dictionary, record->cgroup);
    ww_write_known_thread(&probes->threads, &at_the_time, origin);
}

void ww_translate_description(struct ww_probes *probes, unsigned cpu,
                              const struct ww_probe_header *record)
{
    struct ww_origin origin = origin_of(record, cpu);
    if (record->kind == WW_PROBE_CGROUP)
        take_path(probes, (const void *)record);
    else if (record->kind == WW_PROBE_TASK)
        take_task(probes, (const void *)record, &origin);
}

static void take_command(struct ww_probes *probes, const struct ww_probe_command *record,
                         const struct ww_origin *origin)
{
    char text[WW_PROBE_COMMAND + 1];
    size_t size = WW_MIN(record->header.number, WW_PROBE_COMMAND);
    ww_join_arguments(memcpy(text, record->text, size), size);
    struct ww_known_thread *leader = ww_known_thread(&probes->threads, origin->pid);
    if (leader)
        ww_take_command(leader, text, origin->time);
    ww_output_event(&probes->output, WW_OUT_PROCESS, origin,
                    WW_VALUES({origin->pid}, {0}, WW_TEXT(text)));
}

static struct ww_named_stack copied_stack(struct ww_probes *probes, const struct ww_origin *origin)
{
    return ww_name_copy(&probes->unwinder, &probes->cpus[origin->cpu].stack,
                        ww_known_thread(&probes->threads, origin->tid), (int64_t)origin->time);
}

static void take_stretch(struct ww_probes *probes, const struct ww_probe_stretch *record,
                         const struct ww_origin *origin)
{
    struct ww_recorded_wait wait = {.since = record->since, .state = WW_RUNNING};
    if (record->header.flags & WW_PROBE_HAS_STACK)
        wait.stack = copied_stack(probes, origin).definition;
    ww_add_mechanism(probes, ww_known_thread(&probes->threads, origin->tid), &record->noted, &wait);
    if (wait.object)
        ww_output_event(&probes->output, WW_OUT_STRETCH, origin,
                        WW_VALUES({(int64_t)record->since}, {record->call},
                                  {ww_use(&probes->dictionary, wait.object)}, {wait.holder},
                                  {ww_use(&probes->dictionary, wait.stack)}, {record->goes_on}));
}

/* A run of kswapd or kcompactd is a stretch too, which tells those that queue behind it who took
 * the memory. */
static void take_daemons_run(struct ww_probes *probes, const char *name, uint64_t since,
                             const struct ww_origin *origin)
{
    enum { SHORTEST_NS = 100000 };
    uint64_t work = strncmp(name, "kswapd", strlen("kswapd")) == 0         ? WW_RECLAIMS_FOR_MACHINE
                    : strncmp(name, "kcompactd", strlen("kcompactd")) == 0 ? WW_COMPACTS
                                                                           : 0;
    const struct ww_known_thread *thread =
        work ? ww_known_thread(&probes->threads, origin->tid) : NULL;
    if (thread && thread->in_kernel && since && origin->time >= since + SHORTEST_NS)
        take_stretch(probes,
                     &(struct ww_probe_stretch){.noted = {.mechanism = WW_RECLAIM_NOTE,
                                                          .value = work | WW_RECLAIM_IS_DAEMONS},
                                                .since = since,
                                                .call = -1},
                     origin);
}

static void take_switch(struct ww_probes *probes, const struct ww_probe_switch *record,
                        const struct ww_origin *origin)
{
    struct ww_named_stack stack = {0};
    struct ww_known_thread *thread =
        record->state & 0xff ? ww_known_thread(&probes->threads, origin->tid) : NULL;
    if (record->name[0] == 'k' && !record->header.lost)
        take_daemons_run(probes, record->name, probes->cpus[origin->cpu].switched_at, origin);
    probes->cpus[origin->cpu].switched_at = origin->time;
    if (record->state & WW_STATE_WAITS) {
        struct ww_recorded_wait wait = ww_wait_of_switch(probes, record, thread);
        if (record->header.flags & WW_PROBE_HAS_STACK)
            stack = copied_stack(probes, origin);
        else if (record->stack)
            stack = ww_known_stack(&probes->unwinder, record->stack);
        wait.stack = stack.definition;
        const struct ww_probe_mechanism *note = &probes->cpus[origin->cpu].mechanism;
        bool is_noted = note->header.time == record->header.time;
        if (is_noted || wait.state == WW_BLOCKED || ww_awaits_fuse(probes, &wait))
            ww_add_mechanism(probes, thread, is_noted ? &note->noted : NULL, &wait);
        if (record->wait || is_noted || wait.stack || wait.state == WW_BLOCKED ||
            record->header.flags & WW_PROBE_OWES_STACK)
            ww_write_wait(&probes->dictionary, origin, &wait, 0);
        if (thread && wait.since >= thread->wait.since)
            thread->wait = wait;
        if (thread && record->header.flags & WW_PROBE_OWES_STACK)
            ww_note_first_wait(probes, thread);
    } else if (thread && record->state & WW_STATE_ENDED) {
        thread->exited_at = origin->time;
    }
    ww_output_chained(&probes->output, WW_OUT_SWITCH, origin, stack.chain,
                      WW_VALUES(WW_TEXT(record->name), {origin->tid}, {record->priority},
                                {record->state}, WW_TEXT(record->next_name), {record->next_tid},
                                {record->next_priority}));
}

/* The CPUs' records may come in any order, so the wait itself may be yet to come. */
static void take_late_stack(struct ww_probes *probes, const struct ww_probe_event *record,
                            unsigned cpu)
{
    struct ww_origin origin = {record->header.time, (int32_t)record->values[1],
                               (int32_t)record->values[0], cpu, 0};
    struct ww_known_thread *thread = ww_known_thread(&probes->threads, origin.tid);
    struct ww_recorded_wait unseen = {.call = -1, .state = WW_RUNNING};
    struct ww_recorded_wait *wait =
        thread && thread->wait.since == record->wide ? &thread->wait : &unseen;
    bool had_chain = probes->cpus[cpu].stack.head.has_chain;
    struct ww_definition *stack =
        ww_name_copy(&probes->unwinder, &probes->cpus[cpu].stack, thread, (int64_t)record->wide)
            .definition;
    /* One that was read while the wait lasted has the interpreter's frames that this one lacks. */
    if (had_chain || !wait->stack || !probes->unwinder.user.chain.root)
        wait->stack = stack;
    ww_write_wait(&probes->dictionary, &origin, wait, WW_SITE_LISTED | WW_SITE_ADDS);
}

/* A file made from memory may begin in the middle of a wait, so its end repeats its site. */
static void repeat_site(struct ww_probes *probes, const struct ww_known_thread *thread,
                        const struct ww_origin *origin)
{
    enum { LONG_WAIT_NS = 10000000 };
    const struct ww_recorded_wait *wait = &thread->wait;
    if (ww_still_waits(thread) && wait->since + LONG_WAIT_NS < origin->time)
        ww_write_wait(&probes->dictionary,
                      &(struct ww_origin){origin->time, thread->pid, thread->tid, origin->cpu, 0},
                      wait, WW_SITE_LISTED);
}

static void take_wake(struct ww_probes *probes, const struct ww_probe_wake *record,
                      const struct ww_origin *origin)
{
    struct ww_dictionary *dictionary = &probes->dictionary;
    struct ww_known_thread *thread = ww_known_thread(&probes->threads, record->tid);
    if (thread && probes->in_memory)
        repeat_site(probes, thread, origin);
    if (thread)
        thread->woken_at = WW_MAX(thread->woken_at, origin->time);
    struct ww_named_stack stack = {0};
    if (record->header.flags & WW_PROBE_HAS_STACK)
        stack = copied_stack(probes, origin);
    uint32_t object =
        record->object ? ww_use(dictionary, ww_aliased(dictionary, record->object)) : 0;
    ww_output_chained(
        &probes->output, record->header.kind == WW_PROBE_WAKING ? WW_OUT_WAKING : WW_OUT_WAKEUP_NEW,
        origin, stack.chain,
        WW_VALUES(WW_TEXT(record->name), {record->tid}, {record->priority}, {record->cpu}, {object},
                  {ww_use(dictionary, stack.definition)}, {record->header.number}));
}

static void take_sample(struct ww_probes *probes, const struct ww_origin *origin)
{
    struct ww_named_stack stack = copied_stack(probes, origin);
    if (stack.definition)
        ww_output_chained(&probes->output, WW_OUT_SAMPLE, origin, stack.chain,
                          WW_VALUES({ww_use(&probes->dictionary, stack.definition)}));
}

/* The operation is the low byte of a request's flags. The letters are those that the kernel uses.
 */
static void take_block(struct ww_probes *probes, const struct ww_probe_event *record,
                       const struct ww_origin *origin)
{
    static const char letters[][WW_COMM_SIZE] = {"R", "W", "F", "D", "N", "DE", "N"};
    size_t operation = WW_MIN(record->values[2] & 0xff, WW_LENGTH(letters) - 1);
    ww_output_event(&probes->output,
                    WW_OUT_BLOCK_SUBMIT + (record->header.kind - WW_PROBE_BLOCK_SUBMIT), origin,
                    WW_VALUES({record->values[0]}, {(int64_t)record->wide}, {record->values[1]},
                              WW_TEXT(letters[operation]), {record->values[3]}));
}

static void take_rare(struct ww_probes *probes, const struct ww_probe_event *record,
                      const struct ww_origin *origin)
{
    struct ww_output *output = &probes->output;
    struct ww_dictionary *dictionary = &probes->dictionary;
    const __u32 *values = record->values;
    char name[sizeof record->name];
    strncpy(name, record->name, sizeof name);
    name[record->header.kind == WW_PROBE_IRQ_ENTRY ? sizeof name - 1 : WW_COMM_SIZE - 1] = 0;
    struct ww_known_thread *known = NULL;
    switch (record->header.kind) {
    case WW_PROBE_MIGRATE:
        ww_output_event(
            output, WW_OUT_MIGRATE, origin,
            WW_VALUES(WW_TEXT(name), {values[0]}, {values[1]}, {values[2]}, {values[3]}));
        break;
    case WW_PROBE_FORK:
        ww_output_event(output, WW_OUT_FORK, origin,
                        WW_VALUES({origin->tid}, WW_TEXT(name), {values[0]}));
        break;
    case WW_PROBE_EXEC:
        if ((known = ww_known_thread(&probes->threads, origin->tid)))
            known->exec_at = origin->time;
        ww_output_event(output, WW_OUT_EXEC, origin, WW_VALUES({origin->tid}, {values[0]}));
        break;
    case WW_PROBE_EXIT:
        ww_output_event(output, WW_OUT_EXIT, origin,
                        WW_VALUES(WW_TEXT(name), {origin->tid}, {values[0]}));
        break;
    case WW_PROBE_RENAME:
        if ((known = ww_known_thread(&probes->threads, (int32_t)values[0])))
            memcpy(known->name, name, WW_COMM_SIZE);
        ww_output_event(output, WW_OUT_RENAME, origin, WW_VALUES({values[0]}, WW_TEXT(name)));
        break;
    case WW_PROBE_VICTIM:
        ww_output_event(output, WW_OUT_VICTIM, origin, WW_VALUES({values[0]}));
        break;
    case WW_PROBE_IRQ_ENTRY:
        ww_output_event(output, WW_OUT_IRQ_ENTRY, origin, WW_VALUES({values[0]}, WW_TEXT(name)));
        break;
    case WW_PROBE_THROTTLE:
        ww_output_event(output, WW_OUT_THROTTLE, origin,
                        WW_VALUES({ww_use(dictionary, ww_aliased(dictionary, record->key))},
                                  {(int64_t)record->wide}, {record->values[0]}));
        break;
    default:
        take_block(probes, record, origin);
    }
}

/* For the records that are only a header. */
static void take_note(struct ww_probes *probes, const struct ww_probe_header *record,
                      const struct ww_origin *origin)
{
    static const uint8_t events[] = {[WW_PROBE_IRQ_EXIT] = WW_OUT_IRQ_EXIT,
                                     [WW_PROBE_SOFTIRQ_ENTRY] = WW_OUT_SOFTIRQ_ENTRY,
                                     [WW_PROBE_SOFTIRQ_EXIT] = WW_OUT_SOFTIRQ_EXIT,
                                     [WW_PROBE_TIMER_ENTRY] = WW_OUT_TIMER_ENTRY,
                                     [WW_PROBE_TIMER_EXIT] = WW_OUT_TIMER_EXIT,
                                     [WW_PROBE_RECLAIM_BEGIN] = WW_OUT_RECLAIM_BEGIN,
                                     [WW_PROBE_RECLAIM_END] = WW_OUT_RECLAIM_END,
                                     [WW_PROBE_CPU_OFFLINE] = WW_OUT_CPU_OFFLINE};
    bool is_reclaim =
        record->kind == WW_PROBE_RECLAIM_BEGIN || record->kind == WW_PROBE_RECLAIM_END;
    ww_output_event(&probes->output, events[record->kind] + (is_reclaim && record->number), origin,
                    WW_VALUES({record->number}));
}

void ww_translate_event(struct ww_probes *probes, unsigned cpu,
                        const struct ww_probe_header *record)
{
    struct ww_probed_cpu *state = &probes->cpus[cpu];
    struct ww_origin origin = origin_of(record, cpu);
    const void *whole = record;
    unsigned kind = record->kind;
    if (WW_UNLIKELY(record->lost)) {
        ww_output_loss(&probes->output, &(struct ww_origin){state->last_time, -1, -1, cpu, 0},
                       record->lost);
        probes->capture->lost += record->lost;
        int64_t since = (int64_t)state->last_time;
        probes->gap.start = probes->gap.end ? WW_MIN(probes->gap.start, since) : since;
        probes->gap.end = WW_MAX(probes->gap.end, (int64_t)record->time);
        state->labelled_key = 0;
    }
    state->last_time = record->time;
    if (kind == WW_PROBE_SWITCH)
        take_switch(probes, whole, &origin);
    else if (kind <= WW_PROBE_WAKEUP_NEW)
        take_wake(probes, whole, &origin);
    else if (kind == WW_PROBE_TRANSFER)
        ww_translate_single_transfer(probes, whole, &origin);
    else if (kind == WW_PROBE_PIECE)
        ww_translate_piece(probes, whole, cpu);
    else if (kind == WW_PROBE_LATE_STACK)
        take_late_stack(probes, whole, cpu);
    else if (kind <= WW_PROBE_THROTTLE)
        take_rare(probes, whole, &origin);
    else if (kind <= WW_PROBE_CPU_OFFLINE)
        take_note(probes, record, &origin);
    else if (kind == WW_PROBE_SAMPLE)
        take_sample(probes, &origin);
    else if (kind == WW_PROBE_STRETCH)
        take_stretch(probes, whole, &origin);
    else if (kind == WW_PROBE_COMMAND_LINE)
        take_command(probes, whole, &origin);
    else if (kind == WW_PROBE_FILE || kind == WW_PROBE_PATH)
        take_path(probes, whole);
    else if (kind == WW_PROBE_SOCKET)
        take_socket(probes, whole, &origin);
    else if (kind == WW_PROBE_STACK)
        ww_stack_copy_begin(&state->stack, whole);
    else if (kind == WW_PROBE_MECHANISM)
        state->mechanism = *(const struct ww_probe_mechanism *)whole;
    else if (kind == WW_PROBE_STACK_CHUNK)
        ww_stack_copy_add(&state->stack, whole);
}
