/* What no event tells: the threads and waits that are there at the start, and how the waits stand
 * that go on for long or at the end. */
#include "live/bpf/probes_parts.h"

#include "live/bpf/limit_notes.h"
#include "live/bpf/mechanism_wait.h"
#include "live/proc/proc.h"
#include "live/proc/waits.h"
#include "live/runtime/locks.h"
#include "model/event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

struct lister {
    struct ww_probes *probes;
    struct ww_wait_reader reader;
    struct ww_map tids; /* the kernel's, by this /proc's */
    uint8_t stack[WW_PROBE_LONGEST_COPY];
};

static void destroy_lister(struct lister *lister)
{
    close(lister->reader.proc);
    ww_wait_reader_deinit(&lister->reader);
    ww_map_deinit(&lister->tids);
    free(lister);
}

/* NULL without memory, or without /proc. */
static struct lister *create_lister(struct ww_probes *probes)
{
    struct lister *lister = calloc(1, sizeof *lister);
    if (!lister)
        return NULL;
    lister->probes = probes;
    ww_wait_reader_init(&lister->reader, ww_proc_file(AT_FDCWD, "/proc"), &probes->spaces);
    const struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));)
        if (thread->local_tid && !thread->exited_at)
            ww_map_put(&lister->tids, (uint64_t)thread->local_tid, (uint64_t)thread->tid);
    return lister;
}

/* `listed` has the registers that the thread entered the kernel with, and may be NULL. */
static struct ww_definition *read_stack(struct lister *lister, const struct ww_known_thread *thread,
                                        const struct ww_live_wait *wait,
                                        const struct ww_probe_listed *listed)
{
    const __u64 *registers = listed ? listed->registers : NULL;
    char kernel[WW_PROC_TEXT_SIZE];
    struct ww_user_stack user = {.bytes = lister->stack};
    if (registers && registers[WW_NATIVE_SP] == wait->stack_pointer &&
        registers[WW_NATIVE_PC] == wait->instruction) {
        memcpy(user.registers, registers, sizeof user.registers);
        user.valid = (2ULL << WW_NATIVE_PC) - 1;
    }
    ww_set_wait_registers(&user, wait);
    if (wait->stack_pointer)
        user.size = ww_read_live_memory(thread->local_tid, wait->stack_pointer, lister->stack,
                                        sizeof lister->stack);
    ww_proc_read(ww_proc_file(lister->reader.proc, "%d/stack", thread->local_tid), kernel);
    return ww_name_live_stack(&lister->probes->unwinder, thread, kernel, &user,
                              listed ? listed->thread_pointer : 0);
}

/* The state is WW_RUNNING if the thread does not wait. */
static struct ww_recorded_wait read_wait(struct lister *lister,
                                         const struct ww_known_thread *thread, bool wants_stack,
                                         const struct ww_probe_listed *listed)
{
    struct ww_live_wait live;
    lister->reader.pid_in_kernel = thread->pid;
    ww_read_live_wait(&lister->reader, thread->local_pid, thread->local_tid, &live);
    if (!live.state || !strchr("SDTtIP", live.state))
        return (struct ww_recorded_wait){.state = WW_RUNNING};
    bool idles = strchr("IP", live.state);
    /* A runtime is recognised by a stack, so that comes first. */
    struct ww_definition *stack =
        wants_stack && !idles ? read_stack(lister, thread, &live, listed) : NULL;
    int32_t inner_holder =
        ww_look_at_runtime_lock(&lister->probes->unwinder.runtimes, thread->local_pid, thread->pid,
                                thread->inner_tid, &live);
    const struct ww_known_thread *holder =
        inner_holder
            ? ww_thread_seen_by(&lister->probes->threads, thread->pid_namespace, inner_holder)
            : NULL;
    if (holder && holder->pid == thread->pid)
        live.holder = holder->local_tid;
    struct ww_recorded_wait wait = {.call = live.call,
                                    .stack = stack,
                                    .holder =
                                        (int32_t)ww_map_get(&lister->tids, (uint64_t)live.holder),
                                    .stack_pointer = (uint32_t)live.stack_pointer,
                                    .flags = live.flags | (idles ? WW_WAIT_FOR_WORK : 0),
                                    .state = live.state == 'D'          ? WW_BLOCKED
                                             : strchr("Tt", live.state) ? WW_STOPPED
                                                                        : WW_SLEEPING};
    if (live.has_object && live.object.kind == WW_OBJECT_CHILD && wait.holder)
        ww_describe_numbered(&live.object, WW_OBJECT_CHILD, wait.holder);
    if (live.has_object)
        wait.object = ww_define_object(&lister->probes->dictionary, &live.object);
    struct ww_noted_mechanism held = {WW_LIMIT_NOTE, .value = listed ? listed->held_io : 0};
    if (!idles)
        ww_add_mechanism(lister->probes, thread, held.value && live.state == 'D' ? &held : NULL,
                         &wait);
    return wait;
}

static struct ww_origin origin_now(const struct ww_known_thread *thread)
{
    return (struct ww_origin){(uint64_t)ww_capture_now(), thread->pid, thread->tid, 0, 0};
}

/* Reading this file waits for the process's memory lock, which one that is blocked may hold. */
static void read_command(struct lister *lister, struct ww_known_thread *leader)
{
    char text[WW_PROBE_COMMAND + 1];
    int fd = ww_proc_file(lister->reader.proc, "%d/cmdline", leader->local_tid);
    ssize_t size = read(fd, text, WW_PROBE_COMMAND);
    if (fd >= 0)
        close(fd);
    ww_join_arguments(text, (size_t)WW_MAX(size, 0));
    struct ww_origin origin = origin_now(leader);
    if (ww_take_command(leader, text, origin.time))
        ww_output_event(&lister->probes->output, WW_OUT_PROCESS, &origin,
                        WW_VALUES({leader->pid}, {0}, WW_TEXT(text)));
}

static void list_thread(struct lister *lister, const struct ww_probe_listed *listed)
{
    struct ww_probes *probes = lister->probes;
    struct ww_known_thread *thread = ww_known_thread(&probes->threads, listed->tid);
    if (!thread || !thread->local_tid || thread->exited_at)
        return;
    struct ww_origin origin = origin_now(thread);
    struct ww_recorded_wait wait = {.state = WW_RUNNING};
    if (!thread->woken_at && !thread->wait.since)
        wait = read_wait(lister, thread, probes->capture->stacks, listed);
    if (wait.state != WW_RUNNING) {
        thread->wait = wait;
        ww_write_wait(&probes->dictionary, &origin, &wait, WW_SITE_LISTED);
    }
    int folder = thread->tid == thread->pid && !thread->in_kernel
                     ? ww_proc_file(lister->reader.proc, "%d", thread->local_tid)
                     : -1;
    if (folder >= 0) {
        ww_list_live_sockets(&lister->reader.sockets, folder);
        close(folder);
    }
    if (probes->commands && thread->tid == thread->pid && !thread->in_kernel &&
        wait.state != WW_BLOCKED)
        read_command(lister, thread);
}

/* The last thing that happened on a connection, if it leaves a turn open or the first to come;
 * otherwise WW_NONE. */
static int open_transfer(const struct ww_live_socket *socket)
{
    if (socket->facts.listens)
        return WW_TRANSFER_LISTENS;
    if (!socket->is_established)
        return WW_NONE;
    if (socket->facts.connected)
        return socket->asks && !socket->has_unread ? WW_TRANSFER_WRITE : WW_NONE;
    if (!socket->has_read && !socket->has_written && socket->facts.inode)
        return WW_TRANSFER_OPENED;
    return socket->has_unread                  ? WW_TRANSFER_ARRIVAL
           : socket->has_read && !socket->asks ? WW_TRANSFER_READ
                                               : WW_NONE;
}

/* Fills in the sequence number of each TCP connection, by its inode. Those that it lacks are joined
 * by their addresses. */
static void list_sequences(const struct ww_loader *loader, struct ww_map *sequences)
{
    struct ww_probe_listed_sequence batch[512];
    int fd = ww_loader_list_sequences(loader);
    if (fd < 0)
        return;
    /* The kernel returns EAGAIN after a million files that wrote nothing. */
    for (ssize_t size; (size = read(fd, batch, sizeof batch)) > 0 || (size && errno == EAGAIN);)
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *batch; i++)
            if (batch[i].inode && batch[i].sequence)
                ww_map_put(sequences, batch[i].inode, batch[i].sequence);
    close(fd);
}

/* Writes the listeners, and the requests and calls that are under way. */
static void list_open_turns(struct lister *lister)
{
    struct ww_wait_reader *reader = &lister->reader;
    struct ww_probes *probes = lister->probes;
    struct ww_map sequences = {0};
    list_sequences(&probes->loader, &sequences);
    for (size_t i = 0; i < reader->sockets.list.count; i++) {
        const struct ww_live_socket *socket = &reader->sockets.list.items[i];
        int kind = open_transfer(socket);
        if (kind == WW_NONE)
            continue;
        struct ww_description object;
        ww_describe_socket(&object, &socket->facts);
        int32_t owner = socket->facts.inode
                            ? ww_some_live_owner(&reader->owners, reader->proc, socket->facts.inode)
                            : 0;
        int32_t pid = (int32_t)ww_map_get(&lister->tids, (uint64_t)owner);
        struct ww_seen_transfer transfer = {
            ww_define_object(&probes->dictionary, &object), (unsigned)kind,
            WW_TRANSFER_LISTED | (socket->facts.inode ? 0 : WW_TRANSFER_UNACCEPTED) |
                (socket->has_written ? WW_TRANSFER_HAS_WRITTEN : 0) |
                (socket->has_even_turns ? WW_TRANSFER_HAS_EVEN_TURNS : 0),
            NULL};
        struct ww_origin origin = {(uint64_t)ww_capture_now(), pid, pid, 0, 0};
        ww_define_sequence(&probes->dictionary, transfer.object,
                           (uint32_t)ww_map_get(&sequences, socket->facts.inode), &origin);
        ww_translate_transfer(probes, &transfer, 0, &origin);
    }
    ww_map_deinit(&sequences);
}

struct ww_error *ww_list_first_waits(struct ww_probes *probes)
{
    enum { BATCH = 64 };
    WW_VEC(struct ww_probe_listed) all = {0};
    struct ww_error *error = NULL;
    int fd = ww_loader_list_tasks(&probes->loader);
    for (ssize_t size = 1; !error && size > 0;) {
        if (!WW_VEC_RESERVE(&all, all.count + BATCH)) {
            error = ww_error_no_memory();
            break;
        }
        size = read(fd, all.items + all.count, BATCH * sizeof *all.items);
        all.count += (size_t)WW_MAX(size, 0) / sizeof *all.items;
        error = size < 0 ? ww_error_errno("cannot list the threads") : ww_probes_catch_up(probes);
    }
    if (fd >= 0)
        close(fd);
    struct lister *lister = error ? NULL : create_lister(probes);
    for (size_t i = 0; lister && !error && i < all.count; i++) {
        list_thread(lister, &all.items[i]);
        error = i % BATCH == BATCH - 1 ? ww_probes_catch_up(probes) : NULL;
    }
    if (lister) {
        if (!ww_output_leaves_out(&probes->output, WW_OUT_TRANSFER))
            list_open_turns(lister);
        destroy_lister(lister);
    }
    free(all.items);
    return error;
}

/* Writes what a look adds to the thread's wait, and these flags, if it is still in that. */
static void complete_wait(struct lister *lister, struct ww_known_thread *thread, bool wants_stack,
                          uint32_t flags)
{
    struct ww_recorded_wait *open = &thread->wait;
    struct ww_origin origin = origin_now(thread);
    struct ww_recorded_wait now = read_wait(lister, thread, wants_stack, NULL);
    if (now.state != open->state || now.call != open->call ||
        now.stack_pointer != open->stack_pointer)
        return;
    if (now.flags & ~open->flags & WW_WAIT_FOR_LOCK) {
        open->flags |= WW_WAIT_FOR_LOCK;
        open->object = now.object;
    }
    open->flags |= flags;
    open->holder = now.holder ? now.holder : open->holder;
    open->stack = now.stack ? now.stack : open->stack;
    ww_write_wait(&lister->probes->dictionary, &origin, open, WW_SITE_LISTED | WW_SITE_ADDS);
}

/* The programs read a title only now and then, so the one that a process went to sleep under may be
 * missing. By custom a title begins with the program's name and a colon. A new worker may still
 * be known by the command line that it inherited. */
static bool may_lack_title(const struct ww_known_thread *thread)
{
    const char *command = thread->command;
    size_t first_word = command ? strcspn(command, " ") : 0;
    return first_word && (command[first_word - 1] == ':' || !thread->command_at) &&
           thread->wait.state == WW_SLEEPING && thread->looked_at < (int64_t)thread->wait.since;
}

/* Another of its threads might hold the memory lock for as long as a file system hangs. */
static void read_title_if_alone(struct lister *lister, struct ww_known_thread *leader)
{
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat stat;
    if (ww_proc_read(ww_proc_file(lister->reader.proc, "%d/stat", leader->local_tid), text) &&
        ww_proc_parse_stat(text, &stat) && stat.process_threads == 1)
        read_command(lister, leader);
}

void ww_complete_open_waits(struct ww_probes *probes)
{
    /* A shorter wait has had no time to change, and the ending must stay quick. */
    enum { SHORTEST_NS = 20000000, BUDGET_NS = 120000000 };
    enum { HAS_HOLDER = WW_WAIT_FOR_LOCK | WW_WAIT_FOR_REPLY | WW_WAIT_FOR_ROOM };
    int64_t start = ww_capture_now();
    struct lister *lister = NULL;
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));) {
        struct ww_recorded_wait *open = &thread->wait;
        bool lacks_stack = probes->capture->stacks && open->stack_pointer && !open->stack;
        bool may_be_held = (open->flags & HAS_HOLDER) ||
                           ww_knows_holders(&probes->unwinder.runtimes, thread->local_pid);
        if (!ww_still_waits(thread) || !thread->local_tid ||
            (int64_t)open->since > start - SHORTEST_NS ||
            !(lacks_stack || may_be_held || may_lack_title(thread)))
            continue;
        if (ww_capture_now() > start + BUDGET_NS ||
            (!lister && !(lister = create_lister(probes)))) {
            ww_count_drop(&probes->output, WW_DROP_OPEN_WAIT);
            continue;
        }
        lister->reader.finds_peers = true;
        if (may_lack_title(thread)) {
            thread->looked_at = start;
            read_title_if_alone(lister, thread);
        }
        if (lacks_stack || may_be_held)
            complete_wait(lister, thread, lacks_stack, 0);
    }
    if (lister)
        destroy_lister(lister);
}

/* A holder may change, so a wait is looked at again each time that its age has doubled. Only /proc
 * shows the reader of a full pipe who never reads, and one look finds that. */
static bool is_due_for_look(const struct ww_probes *probes, const struct ww_known_thread *thread,
                            int64_t now)
{
    enum { SHORTEST_NS = 50000000, SHORTEST_FOR_ROOM_NS = 500000000 };
    const struct ww_recorded_wait *wait = &thread->wait;
    int64_t age = now - (int64_t)wait->since;
    if (!wait->since || wait->state != WW_SLEEPING || !ww_still_waits(thread) || !thread->local_tid)
        return false;
    if (wait->flags & WW_WAIT_FOR_ROOM)
        return age >= SHORTEST_FOR_ROOM_NS && thread->looked_at < (int64_t)wait->since;
    return age >= SHORTEST_NS && now - thread->looked_at >= age / 2 && wait->call == SYS_futex &&
           ww_knows_holders(&probes->unwinder.runtimes, thread->local_pid);
}

/* The thread that held what this one waits for when that was last read, if it waits too; or NULL.
 */
static struct ww_known_thread *waiting_holder(const struct ww_probes *probes,
                                              const struct ww_known_thread *thread)
{
    int32_t tid = thread->seen_holder ? thread->seen_holder : thread->wait.holder;
    struct ww_known_thread *holder = tid ? ww_known_thread(&probes->threads, tid) : NULL;
    return holder && ww_still_waits(holder) ? holder : NULL;
}

/* Any other wait for a lock has a waker to tell its cause, or gets its holder at the end. */
static void complete_if_deadlocked(struct lister *lister, struct ww_known_thread *thread)
{
    enum { LONGEST = 16 };
    struct ww_known_thread *chain[LONGEST + 1] = {thread};
    size_t count = 0;
    thread->seen_holder = read_wait(lister, thread, false, NULL).holder;
    for (bool closes = false; !closes;) {
        if (++count > LONGEST || !(chain[count] = waiting_holder(lister->probes, chain[count - 1])))
            return;
        for (size_t i = 0; i < count; i++)
            closes |= chain[i] == chain[count];
    }
    /* The others' holders are from earlier looks. */
    for (size_t i = 1; i < count; i++)
        if (read_wait(lister, chain[i], false, NULL).holder != chain[i + 1]->tid)
            return;
    for (size_t i = 0; i < count; i++)
        if (!(chain[i]->wait.flags & WW_WAIT_DEADLOCKED))
            complete_wait(lister, chain[i], false, WW_WAIT_DEADLOCKED);
}

void ww_look_at_long_waits(struct ww_probes *probes)
{
    /* Looks take at most one part in CPU_SHARE of a CPU. The next goes on where this one stopped.
     */
    enum { PERIOD_NS = 100000000, BUDGET_NS = 2000000, CPU_SHARE = 200 };
    int64_t now = ww_capture_now();
    if (now < probes->next_wait_look_at || !probes->loader.control->enabled)
        return;
    int64_t cpu_before = ww_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct lister *lister = NULL;
    struct ww_known_thread *thread;
    while ((thread = ww_next_known_thread(&probes->threads, &probes->wait_look_slot))) {
        if (!is_due_for_look(probes, thread, now) || (!lister && !(lister = create_lister(probes))))
            continue;
        thread->looked_at = now;
        lister->reader.finds_peers = thread->wait.flags & WW_WAIT_FOR_ROOM;
        if (lister->reader.finds_peers)
            complete_wait(lister, thread, false, 0);
        else
            complete_if_deadlocked(lister, thread);
        if (ww_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before > BUDGET_NS)
            break;
    }
    probes->wait_look_slot = thread ? probes->wait_look_slot : 0;
    if (lister)
        destroy_lister(lister);
    probes->next_wait_look_at =
        now + WW_MAX(PERIOD_NS, (ww_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * CPU_SHARE);
}
