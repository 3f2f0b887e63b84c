/* What stands out in a dump: an app's main thread, deadlocks, locks and common stacks. */
#include "base/text.h"
#include "model/mechanism.h"
#include "report/dump/dump.h"

enum { NAMES_SHOWN = 3, STACKS_OF_A_LOCK = 3, STACKS_SHOWN = 5 };

/* Threads that have a lock or a stack in common. */
struct group {
    struct ww_lock_link *first, *last; /* joined by their `next` */
    size_t count;
    const char *lock; /* the kind that their stack waits for, or NULL */
};

struct groups {
    WW_VEC(struct group) list;
    struct ww_map numbers; /* by key, from 1 */
};

struct findings {
    const struct ww_dump_view *view;
    struct ww_out *out;
    struct ww_lock_link *links;
    bool is_anr, failed;
};

static void add_to_group(struct findings *findings, struct groups *groups, uint64_t key,
                         struct ww_lock_link *link)
{
    size_t number = (size_t)ww_map_get(&groups->numbers, key);
    link->next = NULL;
    if (number && number <= groups->list.count) {
        struct group *group = &groups->list.items[number - 1];
        group->last = group->last->next = link;
        group->count++;
    } else if (!WW_VEC_PUSH(&groups->list, (struct group){link, link, 1, NULL}) ||
               !ww_map_put(&groups->numbers, key, groups->list.count)) {
        findings->failed = true;
    }
}

static int by_count(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    return a->count != b->count ? WW_COMPARE(b->count, a->count) : WW_COMPARE(a->first, b->first);
}

static void end_grouping(struct groups *groups)
{
    ww_map_deinit(&groups->numbers);
    WW_VEC_SORT(&groups->list, by_count);
}

static bool is_chosen(const struct findings *findings, const struct ww_lock_link *link)
{
    return ww_dump_is_chosen(findings->view->job, link->process, link->thread);
}

static void write_members(struct ww_out *out, const struct group *group)
{
    const struct ww_lock_link *link = group->first;
    for (size_t i = 0; link && i < NAMES_SHOWN; i++, link = link->next) {
        ww_out_text(out, i ? ", " : "");
        ww_dump_say_thread(out, link->thread);
    }
    if (group->count > NAMES_SHOWN)
        ww_out_printf(out, " and %zu more", group->count - NAMES_SHOWN);
}

/* `process` is the one that the heading names. */
static void write_step(struct ww_out *out, const struct ww_dump_process *process,
                       struct ww_lock_link *link)
{
    link->shown = true;
    ww_out_text(out, "  * ");
    ww_dump_say_thread(out, link->thread);
    if (link->process != process)
        ww_dump_say_process(out, link->process);
    if (!ww_dump_say_wait(out, link, 1)) {
        ww_out_text(out, " is at the end, ");
        ww_dump_say_state(out, link->thread);
    }
    ww_dump_say_place(out, link);
    ww_out_char(out, '\n');
}

/* Follows the holders of what `waiter` wants, and ends the entry. */
static void write_holders(struct ww_out *out, const struct ww_lock_link *waiter)
{
    struct ww_lock_link *end = waiter->end;
    struct ww_lock_link *link = waiter->holder;
    for (size_t steps = 2; link && link != end && steps < WW_MAX_LOCK_CHAIN;
         steps++, link = link->holder)
        write_step(out, waiter->process, link);
    if (link != end)
        ww_out_text(out, "  * and so on\n");
    if (end && end->deadlock) {
        ww_out_text(out, "  * ");
        ww_dump_say_thread(out, end->thread);
        ww_out_printf(out, " is in deadlock %zu\n", end->deadlock);
    } else if (end) {
        write_step(out, waiter->process, end);
    }
    ww_out_char(out, '\n');
}

static void write_heading(struct ww_out *out, const char *heading, const struct ww_lock_link *link)
{
    ww_out_text(out, heading);
    ww_dump_say_process(out, link->process);
    ww_out_text(out, ":\n");
}

static void write_main_thread(struct findings *findings, struct ww_lock_link *link)
{
    struct ww_out *out = findings->out;
    write_heading(out, link->process->section ? "The main thread of an ANR" : "The main thread",
                  link);
    if (ww_dump_is_held_up(link)) {
        write_step(out, link->process, link);
        write_holders(out, link);
        return;
    }
    link->shown = true;
    ww_out_text(out, "  * ");
    ww_dump_say_thread(out, link->thread);
    if (link->place.frame && strstr(link->place.frame, "android.os.MessageQueue.nativePollOnce")) {
        ww_out_text(out, " is idle, so this stack does not show what held it up, if anything did");
    } else {
        ww_out_text(out, " is ");
        ww_dump_say_state(out, link->thread);
    }
    ww_dump_say_place(out, link);
    ww_out_text(out, "\n\n");
}

static bool is_androids_main(const struct ww_dump *dump, const struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    return thread->name && strcmp(thread->name, "main") == 0 &&
           ((thread->vm_tid == 1 && thread->tid > 0 && thread->tid == link->process->pid) ||
            ww_dump_has_frame(dump, thread, "android.os.Looper."));
}

/* An ANR lists the app that did not respond first. Deadlocks go before it if one holds it up,
 * and in a bug report, whose last ANR may be hours old. */
static void write_main_threads(struct findings *findings, bool after_deadlocks)
{
    const struct ww_dump *dump = findings->view->dump;
    const struct ww_lock_link *previous = NULL;
    for (size_t i = 0; i < dump->threads.count; i++) {
        struct ww_lock_link *link = &findings->links[i];
        const char *section = link->process->section;
        if ((previous && previous->process->section == section) ||
            (section && !strstr(section, "ANR")) || !is_androids_main(dump, link) ||
            !is_chosen(findings, link))
            continue;
        previous = link;
        findings->is_anr = true;
        if (!link->deadlock && after_deadlocks == (section || (link->end && link->end->deadlock)))
            write_main_thread(findings, link);
    }
}

static void write_deadlock(struct findings *findings, struct ww_lock_link *first)
{
    struct ww_job *job = findings->view->job;
    struct ww_lock_link *link = first;
    bool chosen = false;
    do
        chosen |= is_chosen(findings, link);
    while ((link = link->holder) && link != first);
    if (!chosen)
        return;
    ww_out_printf(job->out, "%sDeadlock %zu", ww_job_color(job, "\033[1;31m"), first->deadlock);
    write_heading(job->out, ww_job_color(job, "\033[0m"), first);
    link = first;
    do
        write_step(job->out, first->process, link);
    while ((link = link->holder) && link != first);
    ww_out_char(job->out, '\n');
}

static void write_waiters(struct findings *findings, const struct group *lock)
{
    struct ww_out *out = findings->out;
    struct groups stacks = {0};
    size_t left = lock->count;
    ww_out_printf(out, "  * %zu threads", lock->count);
    ww_dump_say_wait(out, lock->first, lock->count);
    for (struct ww_lock_link *link = lock->first, *next; link; link = next) {
        next = link->next;
        link->shown = true;
        add_to_group(findings, &stacks, ww_dump_stack_hash(findings->view->dump, link->thread),
                     link);
    }
    end_grouping(&stacks);
    for (size_t i = 0; i < WW_MIN(stacks.list.count, STACKS_OF_A_LOCK); i++) {
        ww_out_text(out, "\n    * ");
        write_members(out, &stacks.list.items[i]);
        ww_dump_say_place(out, stacks.list.items[i].first);
        left -= stacks.list.items[i].count;
    }
    if (left)
        ww_out_printf(out, "\n    * and %zu with other stacks", left);
    ww_out_char(out, '\n');
    free(stacks.list.items);
}

/* The kernel's reports have a process for each task, and its locks are common to them all. */
static uintptr_t scope_of(const struct ww_dump *dump, const struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    bool in_kernel =
        thread->line_count && !thread->call && thread->counters[WW_USER_TICKS] == WW_NONE &&
        dump->lines.items[thread->first_line + thread->line_count - 1].kind == WW_LINE_KERNEL;
    return in_kernel ? (uintptr_t)link->process->section : (uintptr_t)link->process;
}

static uint64_t lock_key(const struct ww_dump *dump, const struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    const char *lock = thread->object ? thread->object : link->awaited ? link->awaited->text : NULL;
    /* Where nothing tells one lock from another, the stack has to. */
    bool named = link->holder || thread->object || (lock && *lock == '<');
    const uint64_t parts[] = {(uintptr_t)lock,
                              (uintptr_t)link->holder,
                              (uintptr_t)thread->call,
                              (uintptr_t)thread->waits_for,
                              (uint64_t)thread->holder_tid,
                              named ? 0 : ww_dump_stack_hash(dump, thread)};
    uint64_t key = scope_of(dump, link);
    for (size_t i = 0; i < WW_LENGTH(parts); i++)
        key = ww_hash_add(key, parts[i]);
    return key;
}

/* Outside Java, a lock goes by its kind, such as "a mutex". */
static const char *heading_of(const struct ww_dump_line *awaited)
{
    if (!awaited)
        return "Held up";
    bool is_lock =
        awaited->kind == WW_LINE_PARKED || (awaited->text && strncmp(awaited->text, "a ", 2) == 0);
    return is_lock ? "Waiting for a lock" : "Waiting for a monitor";
}

static void write_locks(struct findings *findings)
{
    const struct ww_dump *dump = findings->view->dump;
    struct groups locks = {0};
    for (size_t i = 0; i < dump->threads.count; i++) {
        struct ww_lock_link *link = &findings->links[i];
        if (ww_dump_is_held_up(link) && !link->deadlock && is_chosen(findings, link))
            add_to_group(findings, &locks, lock_key(dump, link), link);
    }
    end_grouping(&locks);
    for (size_t i = 0; i < locks.list.count; i++) {
        const struct group *lock = &locks.list.items[i];
        struct ww_lock_link *first = lock->first;
        if (lock->count == 1 && first->shown)
            continue;
        write_heading(findings->out, heading_of(first->awaited), first);
        if (lock->count == 1)
            write_step(findings->out, first->process, first);
        else
            write_waiters(findings, lock);
        write_holders(findings->out, first);
    }
    free(locks.list.items);
}

/* Go adds to a state, after a comma, how long it has lasted. */
static size_t state_length(const char *vm_state)
{
    return strcspn(vm_state, ",");
}

/* The object of such a wait is the mechanism's key, and then its subject. NULL for any other. */
static const struct ww_mechanism_row *mechanism_of(const struct ww_dump_thread *thread)
{
    size_t size = thread->object ? strcspn(thread->object, " ") : 0;
    for (size_t i = 1; size && i < WW_MECHANISM_COUNT; i++)
        if (strncmp(thread->object, ww_mechanisms[i].key, size) == 0 && !ww_mechanisms[i].key[size])
            return &ww_mechanisms[i];
    return NULL;
}

static void say_mechanism(struct ww_out *out, const struct ww_dump_thread *thread)
{
    const struct ww_mechanism_row *mechanism = mechanism_of(thread);
    if (!mechanism)
        return;
    const char *rest = thread->object + strlen(mechanism->key);
    ww_out_printf(out, ", waiting for %s", mechanism->what);
    if (*rest)
        ww_out_printf(out, "%s %s", rest[1] == '(' ? "" : mechanism->before_subject,
                      ww_say_name(rest + 1).text);
}

static void write_stack(struct ww_out *out, const struct group *stack, bool with_process)
{
    ww_out_text(out, "  * ");
    if (stack->count > 1)
        ww_out_printf(out, "%zu threads ", stack->count);
    else
        ww_dump_say_thread(out, stack->first->thread);
    if (stack->count == 1 && (with_process || !stack->first->thread->name))
        ww_dump_say_process(out, stack->first->process);
    if (stack->lock) {
        ww_out_printf(out, "%s for %s", stack->count > 1 ? "wait" : " waits", stack->lock);
    } else if (stack->count > 1 && stack->first->thread->vm_state) {
        struct ww_words state = ww_say_name(stack->first->thread->vm_state);
        ww_out_printf(out, "are in state %.*s", (int)state_length(state.text), state.text);
    } else {
        ww_out_text(out, stack->count > 1 ? "are " : " is ");
        ww_dump_say_state(out, stack->first->thread);
    }
    if (stack->count > 1) {
        ww_out_text(out, ": ");
        write_members(out, stack);
    }
    say_mechanism(out, stack->first->thread);
    ww_dump_say_place(out, stack->first);
    ww_out_char(out, '\n');
}

static void write_some_stacks(struct findings *findings, const struct groups *stacks, bool blocked)
{
    const struct ww_dump *dump = findings->view->dump;
    bool several = dump->processes.count > 1;
    size_t count = 0;
    for (size_t i = 0; i < stacks->list.count; i++) {
        const struct group *stack = &stacks->list.items[i];
        const struct ww_dump_thread *thread = stack->first->thread;
        if (blocked != (stack->lock || *thread->state == 'D' || mechanism_of(thread)))
            continue;
        /* Among many processes, the most common stacks are those of idle pools. */
        if (!blocked && (stack->count == 1 || several || !stack->first->place.frame))
            continue;
        if (!count++)
            ww_out_text(findings->out, blocked
                                           ? "Blocked, with no holder named:\n"
                                           : "Threads with the same stack, which may be idle:\n");
        if (count <= STACKS_SHOWN)
            write_stack(findings->out, stack, several);
    }
    if (count > STACKS_SHOWN)
        ww_out_printf(findings->out, "  * and %zu more of these stacks\n", count - STACKS_SHOWN);
    ww_out_text(findings->out, count ? "\n" : "");
}

/* Groups the threads of which nothing has been said. */
static void write_stacks(struct findings *findings)
{
    enum { MOST_STACKS_READ = 2000 };
    const struct ww_dump *dump = findings->view->dump;
    struct groups stacks = {0};
    for (size_t i = 0; i < dump->threads.count; i++) {
        struct ww_lock_link *link = &findings->links[i];
        const struct ww_dump_thread *thread = link->thread;
        if (link->shown || !is_chosen(findings, link))
            continue;
        uint64_t key = ww_hash_add(scope_of(dump, link), ww_dump_stack_hash(dump, thread));
        key =
            ww_hash_add(ww_hash_add(key, (uintptr_t)thread->wait_channel), (uint8_t)*thread->state);
        if (thread->vm_state)
            key = ww_hash_add(key, ww_hash_bytes(thread->vm_state, state_length(thread->vm_state)));
        if (mechanism_of(thread))
            key = ww_hash_add(key, ww_hash_text(thread->object));
        add_to_group(findings, &stacks, key, link);
    }
    end_grouping(&stacks);
    for (size_t i = 0; i < WW_MIN(stacks.list.count, MOST_STACKS_READ); i++) {
        const struct ww_lock_link *link = stacks.list.items[i].first;
        /* A known call or monitor says more than the stack, and has been judged. */
        if (!link->thread->call && !link->awaited && !link->is_at_gate)
            stacks.list.items[i].lock = ww_dump_lock_in_stack(dump, link->thread);
    }
    write_some_stacks(findings, &stacks, true);
    if (!findings->is_anr)
        write_some_stacks(findings, &stacks, false);
    free(stacks.list.items);
}

struct ww_error *ww_dump_write_findings(const struct ww_dump_view *view)
{
    struct findings findings = {view, view->job->out, view->links, false, false};
    size_t count = view->dump->threads.count;
    for (size_t i = 0; i < count; i++)
        view->links[i].place = ww_dump_place_of(view->dump, view->links[i].thread);
    write_main_threads(&findings, false);
    for (size_t i = 0; i < count; i++)
        if (view->links[i].opens_deadlock)
            write_deadlock(&findings, &view->links[i]);
    write_main_threads(&findings, true);
    write_locks(&findings);
    write_stacks(&findings);
    return findings.failed ? ww_error_no_memory() : NULL;
}
