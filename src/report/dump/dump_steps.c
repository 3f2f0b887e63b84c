/* Threads and their waits in words. No line begins as a line of a dump does, whatever the names. */
#include "base/text.h"
#include "report/dump/dump.h"

#include <inttypes.h>

void ww_dump_say_thread(struct ww_out *out, const struct ww_dump_thread *thread)
{
    ww_out_text(out, thread->name ? ww_say_name(thread->name).text : "a thread");
    if (thread->tid != WW_NONE)
        ww_out_printf(out, " (%" PRId64 ")", thread->tid);
}

void ww_dump_say_process(struct ww_out *out, const struct ww_dump_process *process)
{
    if (process->pid != WW_NONE)
        ww_out_printf(out, " in %s (%" PRId64 ")", ww_say_name(process->name).text, process->pid);
    if (process->section && process->time)
        ww_out_printf(out, " at %s", ww_say_name(process->time).text);
}

static bool names_lock(const struct ww_dump_line *line, const char *kind)
{
    return line->kind == WW_LINE_PARKED && line->text && strstr(line->text, kind);
}

static bool is_shared_lock(const struct ww_dump_line *line)
{
    return names_lock(line, "ReentrantReadWriteLock$") || names_lock(line, "locks.StampedLock");
}

/* A thread that parks on anything else, such as a condition, may be idle. */
static bool waits_for_monitor(const struct ww_lock_link *link)
{
    const struct ww_dump_line *line = link->awaited;
    return line && ((link->holder && !link->thread->waits_for) || line->kind == WW_LINE_ENTERING ||
                    names_lock(line, "ReentrantLock$") || is_shared_lock(line));
}

static bool waits_for(const struct ww_dump_thread *thread, const char *purpose)
{
    return thread->waits_for && strcmp(thread->waits_for, purpose) == 0;
}

bool ww_dump_is_held_up(const struct ww_lock_link *link)
{
    return waits_for_monitor(link) || ((link->thread->waits_for || link->holder) &&
                                       !waits_for(link->thread, "child") && !link->is_at_gate);
}

static void say_holder(struct ww_out *out, const struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    const char *name = thread->holder_name ? thread->holder_name
                       : link->holder      ? link->holder->thread->name
                                           : NULL;
    if (!name && thread->holder_tid <= 0)
        return;
    ww_out_printf(out, "%s %s (%" PRId64 ")",
                  waits_for(thread, "child")                        ? " for the end of"
                  : waits_for(thread, "lock") || !thread->waits_for ? ", held by"
                                                                    : ", with the other end at",
                  name ? ww_say_name(name).text : "a thread", thread->holder_tid);
}

static void say_system_wait(struct ww_out *out, const struct ww_lock_link *link)
{
    const struct ww_dump_thread *thread = link->thread;
    if (thread->call)
        ww_out_printf(out, " in %s", ww_say_name(thread->call).text);
    if (thread->object && !(waits_for(thread, "child") && thread->holder_name))
        ww_out_printf(out, " %s %s",
                      waits_for(thread, "lock")    ? "to lock"
                      : waits_for(thread, "reply") ? "for a reply on"
                      : waits_for(thread, "room")  ? "for room in"
                                                   : "on",
                      ww_say_name(thread->object).text);
    else if (!thread->call && !waits_for(thread, "child"))
        ww_out_text(out, waits_for(thread, "reply")  ? " for a reply"
                         : waits_for(thread, "room") ? " for room"
                                                     : " for a lock");
    say_holder(out, link);
}

bool ww_dump_say_wait(struct ww_out *out, const struct ww_lock_link *link, size_t count)
{
    const struct ww_dump_thread *thread = link->thread;
    bool monitor = !thread->call && !thread->object && waits_for_monitor(link);
    if (!monitor && !thread->call && !thread->object && !thread->waits_for && !link->holder)
        return false;
    ww_out_text(out, count == 1 ? " waits" : " wait");
    if (!monitor) {
        say_system_wait(out, link);
        return true;
    }
    ww_out_printf(out, " for %s, held by ", ww_say_name(link->awaited->text).text);
    if (link->holder)
        ww_dump_say_thread(out, link->holder->thread);
    else if (is_shared_lock(link->awaited))
        ww_out_text(out, "readers, whom no dump names, or by a writer");
    else if (link->awaited->kind == WW_LINE_PARKED)
        ww_out_text(out, "a thread that is not named; jstack -l names it unless it has ended");
    else
        ww_out_text(out, "a thread that the dump does not show");
    return true;
}

void ww_dump_say_state(struct ww_out *out, const struct ww_dump_thread *thread)
{
    if (thread->vm_state || *thread->state)
        ww_out_printf(out, "in state %s",
                      ww_say_name(thread->vm_state ? thread->vm_state : thread->state).text);
    else
        ww_out_text(out, "in a state that the dump does not give");
}

void ww_dump_say_place(struct ww_out *out, const struct ww_lock_link *link)
{
    const char *frame = link->place.frame ? link->place.frame : link->thread->wait_channel;
    if (frame)
        ww_out_printf(out, "\n      in %s", ww_say_name(frame).text);
    if (link->place.called)
        ww_out_printf(out, ", which calls %s", ww_say_name(link->place.called).text);
}
