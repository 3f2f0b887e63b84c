/* What stands out in a dump. It comes last, where a terminal leaves it in sight. */
#include "base/text.h"
#include "report/dump/dump.h"

#include <inttypes.h>

enum { STARVED_SHOWN = 10 };

struct starved {
    const struct ww_dump_process *process;
    const struct ww_dump_thread *thread;
};

static void write_thread(struct ww_out *out, const struct ww_dump_thread *thread)
{
    ww_out_text(out, ww_say_name(thread->name).text);
    if (thread->tid != WW_NONE)
        ww_out_printf(out, " (%" PRId64 ")", thread->tid);
}

static void write_process(struct ww_out *out, const struct ww_dump_process *process)
{
    if (process->pid != WW_NONE)
        ww_out_printf(out, " in %s (%" PRId64 ")", ww_say_name(process->name).text, process->pid);
    if (process->section && process->time)
        ww_out_printf(out, " at %s", ww_say_name(process->time).text);
}

static bool is_javas_locking(const char *frame)
{
    static const char *const packages[] = {"jdk.internal.misc.", "sun.misc.",
                                           "java.util.concurrent.locks."};
    for (size_t i = 0; frame && i < WW_LENGTH(packages); i++)
        if (strncmp(frame, packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}

static bool is_libc(const char *frame)
{
    return strstr(frame, " (libc.so") || strstr(frame, " (libpthread") ||
           strstr(frame, " (ld-musl");
}

/* A live process's frames end with "(module)", or with "(file:line)" if they are in its own
 * language. Ruby's "<internal:" files are part of the interpreter. */
static bool has_source(const char *frame)
{
    const char *line = strrchr(frame, ':');
    size_t digits = line ? strspn(line + 1, "0123456789") : 0;
    return digits && strcmp(line + 1 + digits, ")") == 0 && !strstr(frame, " (<internal:");
}

/* The innermost frame of the program's own language, outside its locks' code, or else the innermost
 * one; in a live process, outside the C library. */
static const char *place_of(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    const char *native = NULL;
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        if ((line->kind == WW_LINE_MANAGED ||
             (line->kind == WW_LINE_NATIVE && thread->call && has_source(line->text))) &&
            !is_javas_locking(line->text))
            return line->text;
        if (line->kind == WW_LINE_NATIVE && (!native || (thread->call && is_libc(native))))
            native = line->text;
    }
    return native;
}

static bool waits_for_monitor(const struct ww_lock_link *link)
{
    return link->awaited && (link->holder || link->awaited->kind == WW_LINE_ENTERING);
}

static bool waits_for(const struct ww_dump_thread *thread, const char *purpose)
{
    return thread->waits_for && strcmp(thread->waits_for, purpose) == 0;
}

static bool is_held_up(const struct ww_lock_link *link)
{
    return waits_for_monitor(link) ||
           (link->thread->waits_for && !waits_for(link->thread, "child"));
}

static void write_live_wait(struct ww_out *out, const struct ww_dump_thread *thread)
{
    bool for_child = waits_for(thread, "child");
    ww_out_printf(out, " waits in %s",
                  thread->call ? ww_say_name(thread->call).text : "the kernel");
    if (thread->object && !(for_child && thread->holder_name))
        ww_out_printf(out, " %s %s",
                      waits_for(thread, "lock")    ? "to lock"
                      : waits_for(thread, "reply") ? "for a reply on"
                      : waits_for(thread, "room")  ? "for room in"
                                                   : "on",
                      ww_say_name(thread->object).text);
    if (thread->holder_name)
        ww_out_printf(out, "%s %s (%" PRId64 ")",
                      for_child                   ? " for the end of"
                      : waits_for(thread, "lock") ? ", held by"
                                                  : ", with the other end at",
                      ww_say_name(thread->holder_name).text, thread->holder_tid);
}

/* Lines begin with a mark that no line of a dump has, whatever the names are. */
static void write_step(const struct ww_dump_view *view, const struct ww_lock_link *link)
{
    struct ww_out *out = view->job->out;
    const char *index = place_of(view->dump, link->thread);
    ww_out_text(out, "  * ");
    write_thread(out, link->thread);
    if (link->thread->call || link->thread->object) {
        write_live_wait(out, link->thread);
    } else if (waits_for_monitor(link)) {
        ww_out_printf(out, " waits for %s, held by ", ww_say_name(link->awaited->text).text);
        if (link->holder)
            write_thread(out, link->holder->thread);
        else
            ww_out_text(out, "a thread that the dump does not show");
    } else {
        ww_out_printf(
            out, " is at the end, in state %s",
            ww_say_name(link->thread->vm_state ? link->thread->vm_state : link->thread->state)
                .text);
    }
    if (index)
        ww_out_printf(out, "\n      in %s", ww_say_name(index).text);
    ww_out_char(out, '\n');
}

static void write_deadlock(const struct ww_dump_view *view, const struct ww_dump_process *process,
                           const struct ww_lock_link *first)
{
    struct ww_job *job = view->job;
    const struct ww_lock_link *link = first;
    bool chosen = false;
    do
        chosen |= ww_dump_is_chosen(job, process, link->thread);
    while ((link = link->holder) && link != first);
    if (!chosen)
        return;
    ww_out_printf(job->out, "%sDeadlock %zu%s", ww_job_color(job, "\033[1;31m"), first->deadlock,
                  ww_job_color(job, "\033[0m"));
    write_process(job->out, process);
    ww_out_text(job->out, ":\n");
    link = first;
    do
        write_step(view, link);
    while ((link = link->holder) && link != first);
    ww_out_char(job->out, '\n');
}

static void write_chain(const struct ww_dump_view *view, const struct ww_dump_process *process,
                        const struct ww_lock_link *link)
{
    struct ww_out *out = view->job->out;
    const struct ww_lock_link *end = link->end ? link->end : link;
    ww_out_text(out, link->awaited ? "Waiting for a monitor" : "Held up");
    write_process(out, process);
    ww_out_text(out, ":\n");
    for (size_t steps = 1; link && link != end && steps < WW_MAX_LOCK_CHAIN;
         steps++, link = link->holder)
        write_step(view, link);
    if (link != end)
        ww_out_text(out, "  * and so on\n");
    if (end->deadlock) {
        ww_out_text(out, "  * ");
        write_thread(out, end->thread);
        ww_out_printf(out, " is in deadlock %zu\n", end->deadlock);
    } else {
        write_step(view, end);
    }
    ww_out_char(out, '\n');
}

static int by_wait(const void *left, const void *right)
{
    const struct ww_dump_thread *a = ((const struct starved *)left)->thread;
    const struct ww_dump_thread *b = ((const struct starved *)right)->thread;
    int order = WW_COMPARE(b->counters[WW_WAIT_NS], a->counters[WW_WAIT_NS]);
    return order ? order : WW_COMPARE(a, b);
}

static void write_starved(struct ww_out *out, const struct starved *starved, size_t count)
{
    if (count)
        ww_out_printf(out, "\n%zu %s waited for a CPU longer than %s ran%s:\n", count,
                      count == 1 ? "thread" : "threads", count == 1 ? "it" : "they",
                      count > STARVED_SHOWN ? ". The longest waits" : "");
    for (size_t i = 0; i < WW_MIN(count, STARVED_SHOWN); i++) {
        const int64_t *counters = starved[i].thread->counters;
        ww_out_printf(out, "  * waited %9s, ran %9s: ", ww_say_duration(counters[WW_WAIT_NS]).text,
                      ww_say_duration(counters[WW_RUN_NS]).text);
        write_thread(out, starved[i].thread);
        write_process(out, starved[i].process);
        ww_out_char(out, '\n');
    }
}

struct ww_error *ww_dump_write_starved(const struct ww_dump_view *view)
{
    WW_VEC(struct starved) starved = {0};
    bool ok = true;
    for (size_t number = 0; number < view->dump->processes.count; number++) {
        const struct ww_dump_process *process = &view->dump->processes.items[number];
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_dump_thread *thread =
                &view->dump->threads.items[process->first_thread + i];
            if (ww_is_starved(&view->links[process->first_thread + i]) &&
                ww_dump_is_chosen(view->job, process, thread))
                ok &= WW_VEC_PUSH(&starved, (struct starved){process, thread});
        }
    }
    WW_VEC_SORT(&starved, by_wait);
    write_starved(view->job->out, starved.items, starved.count);
    free(starved.items);
    return ok ? NULL : ww_error_no_memory();
}

static void write_waits(const struct ww_dump_view *view, bool deadlocks)
{
    for (size_t number = 0; number < view->dump->processes.count; number++) {
        const struct ww_dump_process *process = &view->dump->processes.items[number];
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_lock_link *link = &view->links[process->first_thread + i];
            if (deadlocks && link->opens_deadlock)
                write_deadlock(view, process, link);
            else if (!deadlocks && is_held_up(link) && !link->deadlock &&
                     ww_dump_is_chosen(view->job, process, link->thread))
                write_chain(view, process, link);
        }
    }
}

void ww_dump_write_lock_waits(const struct ww_dump_view *view)
{
    write_waits(view, true);
    write_waits(view, false);
}
