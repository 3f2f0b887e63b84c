/* The lines that perf script adds for --show-switch-events, --show-task-events and
 * --show-lost-events. They become the same events as the records of perf.data. */
#include "read/ftrace_text/body.h"

static bool scan_ids(struct ww_line *line, const char *between, int32_t *pid, int32_t *tid)
{
    ww_scan_blanks(line);
    return ww_scan_int(line, pid) && ww_line_take(line, between) && ww_scan_int(line, tid);
}

/* "OUT preempt  next pid/tid: 5/5" or "IN  prev pid/tid: 0/0"; only a CPU's names the other. */
static enum ww_outcome decode_switch(struct ww_body *body, struct ww_line line,
                                     struct ww_event *event)
{
    const struct ww_dialect *dialect = body->dialect;
    bool wide = ww_line_take(&line, "_CPU_WIDE");
    ww_scan_blanks(&line);
    bool out = ww_line_take(&line, "OUT");
    bool preempted = ww_line_take(&line, " preempt");
    int32_t other_pid = WW_NONE;
    int32_t other = WW_NONE;
    if ((!out && !ww_line_take(&line, "IN")) ||
        (wide && !(ww_scan_past(&line, "pid/tid:") && scan_ids(&line, "/", &other_pid, &other))))
        return WW_LINE_DAMAGED;
    if (body->clues) {
        body->clues->switches++;
        body->clues->cpu_switches |= wide;
        body->clues->task_switches |= !wide;
        body->clues->preempt_flags |= preempted;
    }
    if (dialect->switch_samples || (!wide && dialect->cpu_switches))
        return WW_LINE_IGNORED;

    event->kind = out || wide ? WW_EVENT_SWITCH : WW_EVENT_ON_CPU;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
    event->change.state = WW_UNKNOWN;
    event->change.reason = event->change.next_name = 0;
    event->change.letter = 0;
    if (out) {
        event->name = ww_body_actor_name(body);
        event->change.next_tid = other;
        if (preempted || dialect->preempt_flags)
            event->change.state = preempted ? WW_PREEMPTED : WW_SLEEPING;
        return WW_LINE_EVENT;
    }
    event->flags = wide ? WW_SWITCH_MAY_REPEAT : 0;
    event->change.next_tid = event->tid;
    event->change.next_name = ww_body_actor_name(body);
    event->tid = other;
    event->pid = other_pid;
    return WW_LINE_EVENT;
}

/* ": NAME:PID/TID", with " exec" in front after an exec. */
static bool decode_comm(struct ww_body *body, struct ww_line line, struct ww_event *event)
{
    int32_t pid;
    int32_t tid;
    if (!ww_scan_past(&line, ": "))
        return false;
    struct ww_line ids = {line.end, line.end};
    while (ids.at > line.at && ids.at[-1] != ':')
        ids.at--;
    const char *name_end = ids.at - 1;
    if (ids.at == line.at || !scan_ids(&ids, "/", &pid, &tid))
        return false;
    event->kind = WW_EVENT_DESCRIBE;
    ww_event_set_task(event, tid, pid, ww_body_name(body, line.at, name_end));
    return true;
}

/* "PID:TID):(PARENT_PID:PARENT_TID)" */
static bool decode_life(const struct ww_dialect *dialect, struct ww_line line, bool is_fork,
                        struct ww_event *event)
{
    int32_t pid;
    int32_t tid;
    int32_t parent_pid;
    int32_t parent;
    if (!scan_ids(&line, ":", &pid, &tid) || !ww_line_take(&line, "):(") ||
        !scan_ids(&line, ":", &parent_pid, &parent))
        return false;
    ww_event_set_task(event, tid, pid, 0);
    if (is_fork) {
        event->kind = event->time ? WW_EVENT_FORK : WW_EVENT_DESCRIBE;
        event->tid = parent;
        event->pid = parent_pid;
    } else {
        event->kind = dialect->switch_samples ? WW_EVENT_EXITING : WW_EVENT_GONE;
        event->flags = dialect->cpu_switches ? 0 : WW_GONE_AT_ONCE;
    }
    return true;
}

enum ww_outcome ww_decode_perf_record(struct ww_body *body, struct ww_event *event)
{
    const struct ww_dialect *dialect = body->dialect;
    struct ww_line line = body->text;
    ww_line_take(&line, "PERF_RECORD_");
    if (ww_line_take(&line, "SWITCH"))
        return decode_switch(body, line, event);
    if (ww_line_take(&line, "LOST lost ")) {
        event->kind = WW_EVENT_LOSS;
        return ww_event_if(ww_scan_decimal(&line, &event->loss.count));
    }
    bool is_comm = ww_line_take(&line, "COMM");
    bool is_fork = !is_comm && ww_line_take(&line, "FORK(");
    if (dialect->foreign_ids || (!is_comm && !is_fork && !ww_line_take(&line, "EXIT(")))
        return WW_LINE_IGNORED;
    if (!(is_comm ? decode_comm(body, line, event) : decode_life(dialect, line, is_fork, event)))
        return WW_LINE_DAMAGED;
    /* The records that perf makes up for running tasks have the time 0. */
    if (!event->time) {
        event->time = WW_TIMELESS;
        event->tid = event->pid = WW_NONE;
    }
    if (event->time == WW_TIMELESS || !(dialect->switch_samples || dialect->cpu_switches))
        event->cpu = WW_NO_CPU; /* nothing will say when this thread leaves that CPU */
    return WW_LINE_EVENT;
}
