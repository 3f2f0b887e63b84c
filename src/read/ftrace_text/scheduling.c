/* The bodies of switches and wake-ups, with keys as the kernel prints them, or in the short form
 * of libtraceevent's plugin and of Linux 2.6. */
#include "read/ftrace_text/body.h"

struct task {
    struct ww_line name;
    int32_t tid, priority;
};

/* "NAME" `tid_key` "TID" `priority_key` "PRIORITY". Goes on past a name that imitates the key. */
static inline __attribute__((always_inline)) bool scan_keyed_task(struct ww_line *line,
                                                                  const char *tid_key,
                                                                  const char *priority_key,
                                                                  struct task *task)
{
    while ((task->name.end = ww_scan_past(line, tid_key)))
        if (ww_scan_int(line, &task->tid) && ww_line_take(line, priority_key) &&
            ww_scan_int(line, &task->priority))
            return true;
    return false;
}

/* The next ":TID [PRIORITY]", which ends a name. */
static bool scan_short_task(struct ww_line *line, struct task *task)
{
    while ((task->name.end = ww_scan_past(line, ":")))
        if (ww_scan_int(line, &task->tid) && ww_line_take(line, " [") &&
            ww_scan_int(line, &task->priority) && ww_line_take(line, "]"))
            return true;
    return false;
}

/* The last of them on the line. */
static bool scan_last_short_task(struct ww_line *line, struct task *task)
{
    struct ww_line rest = *line;
    struct task found = {.name = rest};
    bool any = false;
    for (; scan_short_task(&rest, &found); any = true) {
        *task = found;
        *line = rest;
    }
    return any;
}

static inline struct ww_line scan_state(struct ww_line *line)
{
    struct ww_line state = {line->at, line->at};
    while (state.end < line->end && *state.end != ' ')
        state.end++;
    line->at = state.end;
    return state;
}

static inline bool scan_keyed_switch(struct ww_line line, struct task *previous,
                                     struct ww_line *state, struct task *next)
{
    previous->name = line;
    if (!scan_keyed_task(&line, " prev_pid=", " prev_prio=", previous) ||
        !ww_line_take(&line, " prev_state="))
        return false;
    *state = scan_state(&line);
    ww_line_take(&line, " ==>");
    if (!ww_line_take(&line, " next_comm="))
        return false;
    next->name = line;
    return scan_keyed_task(&line, " next_pid=", " next_prio=", next);
}

static bool scan_short_switch(struct ww_line line, struct task *previous, struct ww_line *state,
                              struct task *next)
{
    previous->name = line;
    while (scan_short_task(&line, previous)) {
        struct ww_line rest = line;
        ww_line_take(&rest, " ");
        *state = (struct ww_line){rest.at, rest.at};
        while (rest.at < rest.end && *rest.at != ' ' && *rest.at != ':')
            state->end = ++rest.at;
        if (!ww_line_take(&rest, " ==> "))
            continue;
        if (ww_line_take(state, "("))
            ww_line_take(&previous->name, "task ");
        return scan_last_short_task(&rest, next);
    }
    return false;
}

/* The number that a kernel from 4.14 on printed as these letters. The plugin of libtraceevent
 * before 1.8 takes its letters from an older table. */
static uint64_t number_of_letters(struct ww_line letters, bool by_plugin)
{
    const char *table = by_plugin && !memchr(letters.at, 'I', ww_line_length(letters)) &&
                                !memchr(letters.at, 'P', ww_line_length(letters))
                            ? "SDTtZXxW"
                            : "SDTtXZPI";
    uint64_t number = 0;
    for (const char *at = letters.at; at < letters.end; at++) {
        const char *index = *at ? strchr(table, *at) : NULL;
        number |= index ? 1U << (index - table) : 0;
    }
    return number;
}

/* Only the kernel's per-CPU threads are parked. */
static bool may_park(struct ww_line name)
{
    static const char *const starts[] = {"cpuhp/",       "migration/", "ksoftirqd/", "watchdog/",
                                         "idle_inject/", "irq_work/",  "rcuc/",      "ktimers/"};
    for (size_t i = 0; i < WW_LENGTH(starts); i++)
        if (ww_line_take(&name, starts[i]))
            return true;
    return false;
}

static inline struct ww_task_state state_of_letters(struct ww_body *body, struct ww_line letters,
                                                    struct ww_line name, bool by_plugin)
{
    bool alone = ww_line_length(letters) == 1;
    if (alone && *letters.at == 'S')
        return (struct ww_task_state){WW_SLEEPING, 0, 'S'};
    /* That older table has W and x where today's has I and P, and X and Z the other way round. An
     * old kernel's W never stands alone, and its x is a dead thread. */
    if (by_plugin && alone && (*letters.at == 'W' || (*letters.at == 'x' && may_park(name)))) {
        body->mended_letters = true;
        return ww_task_state_of_letters(*letters.at == 'W' ? "I" : "P", 1);
    }
    if (by_plugin && alone && body->dialect->old_plugin &&
        (*letters.at == 'X' || *letters.at == 'Z'))
        return ww_task_state_of_letters(*letters.at == 'X' ? "Z" : "X", 1);
    return ww_task_state_of_letters(letters.at, ww_line_length(letters));
}

static inline bool set_state(struct ww_body *body, struct ww_line state, struct ww_line name,
                             bool by_plugin, struct ww_event *event)
{
    enum { SHIFTED_PREEMPTED = 256 };
    const struct ww_state_code *code = &body->dialect->letters;
    bool numeric = ww_is_digit(*state.at);
    uint64_t number = 0;
    if (numeric && !ww_scan_number(&state, &number))
        return false;
    if (!numeric && WW_UNLIKELY(code->fault || body->clues))
        number = number_of_letters(state, by_plugin);
    if (WW_UNLIKELY(body->clues)) {
        body->clues->switches++;
        body->clues->old_plugin |= by_plugin && ww_line_is(state, "W");
        ww_state_evidence_add(numeric ? &body->clues->numbers : &body->clues->letters, number,
                              event->tid, ww_names_text(body->names, event->name));
    }
    if (numeric) {
        ww_state_code_apply(&body->dialect->numbers, number, body->names, event);
    } else if (WW_UNLIKELY(code->fault)) {
        bool shifted = code->fault == WW_STATE_FAULT_SHIFTED;
        ww_state_code_apply(code, shifted && !number ? SHIFTED_PREEMPTED : number, body->names,
                            event);
    } else {
        struct ww_task_state decoded = state_of_letters(body, state, name, by_plugin);
        event->change.state = decoded.state;
        event->change.letter = decoded.letter;
        event->flags = decoded.flags;
    }
    return true;
}

enum ww_outcome ww_decode_switch(struct ww_body *body, struct ww_event *event)
{
    struct task previous;
    struct task next;
    struct ww_line state;
    struct ww_line line = body->text;
    bool keyed =
        ww_line_take(&line, "prev_comm=") && scan_keyed_switch(line, &previous, &state, &next);
    if ((!keyed && !scan_short_switch(body->text, &previous, &state, &next)) ||
        state.at == state.end || previous.tid < 0 || next.tid < 0)
        return WW_LINE_DAMAGED;
    if (WW_UNLIKELY(event->tid != previous.tid)) {
        if (body->clues)
            body->clues->foreign_ids +=
                body->prefix->without_ids || (body->prefix->by_perf && event->tid != WW_NONE);
        event->pid = WW_NONE;
    }
    event->kind = WW_EVENT_SWITCH;
    event->tid = previous.tid;
    event->name = ww_body_name(body, previous.name.at, previous.name.end);
    event->change.next_tid = next.tid;
    event->change.next_name = ww_body_name(body, next.name.at, next.name.end);
    event->change.priority = (int16_t)previous.priority;
    event->change.next_priority = (int16_t)next.priority;
    event->change.reason = 0;
    return ww_event_if(set_state(body, state, previous.name, !keyed, event));
}

/* Takes a name that ends in " pid=1 prio=1" for what it is: the real fields come after it. */
static inline bool scan_keyed_wake(struct ww_line *line, struct task *task)
{
    task->name = *line;
    while (scan_keyed_task(line, " pid=", " prio=", task)) {
        struct ww_line rest = *line;
        if (ww_line_take(&rest, " target_cpu=") || !ww_scan_past(&rest, " prio="))
            return true;
    }
    return false;
}

enum ww_outcome ww_decode_waking(struct ww_body *body, struct ww_event *event)
{
    struct task task;
    struct ww_line line = body->text;
    bool keyed = ww_line_take(&line, "comm=") && scan_keyed_wake(&line, &task);
    if (!keyed) {
        line = body->text;
        if (!scan_last_short_task(&line, &task))
            return WW_LINE_DAMAGED;
    }
    bool failed = ww_line_take(&line, " success=0");
    uint64_t cpu;
    bool has_cpu = ww_scan_past(&line, keyed ? " target_cpu=" : " CPU:");
    if (has_cpu ? !ww_scan_decimal(&line, &cpu) : body->cut)
        return WW_LINE_DAMAGED;
    if (!keyed && !has_cpu && ww_line_take(&task.name, "task "))
        has_cpu = ww_scan_past(&line, " [") && ww_scan_decimal(&line, &cpu);
    ww_event_make_wake(event);
    event->flags = ww_prefix_context(body->prefix);
    event->wake.tid = task.tid;
    event->wake.name = ww_body_name(body, task.name.at, task.name.end);
    event->wake.priority = (int16_t)task.priority;
    event->wake.cpu = has_cpu ? ww_cpu_number(cpu) : WW_NO_CPU;
    /* Linux 2.6 also logs the wake-up of a thread that was not asleep. */
    return failed ? WW_LINE_SKIPPED : WW_LINE_EVENT;
}

enum ww_outcome ww_decode_wakeup(struct ww_body *body, struct ww_event *event)
{
    enum ww_outcome outcome = ww_decode_waking(body, event);
    event->flags |= WW_WAKE_LATE;
    return outcome;
}

enum ww_outcome ww_decode_wakeup_new(struct ww_body *body, struct ww_event *event)
{
    enum ww_outcome outcome = ww_decode_waking(body, event);
    event->flags |= WW_WAKE_NEW;
    return outcome;
}

/* "4260: 19:R" */
static bool scan_tracers_task(struct ww_line *line, struct task *task, struct ww_line *state)
{
    ww_scan_blanks(line);
    if (!ww_scan_int(line, &task->tid) || task->tid < 0 || !ww_line_take(line, ":"))
        return false;
    ww_scan_blanks(line);
    if (!ww_scan_int(line, &task->priority) || !ww_line_take(line, ":"))
        return false;
    *state = scan_state(line);
    ww_scan_blanks(line);
    return state->at < state->end;
}

/* "4210:120:R   + [002]    4260: 19:R servo" is a wake-up, and with "==>" for "+" a switch. */
enum ww_outcome ww_decode_tracers_line(struct ww_body *body, struct ww_event *event)
{
    struct task actor;
    struct task other;
    struct ww_line state;
    struct ww_line others_state;
    struct ww_line line = body->text;
    uint64_t cpu;
    if (!scan_tracers_task(&line, &actor, &state))
        return WW_LINE_SKIPPED;
    bool wakes = ww_line_take(&line, "+ [");
    if ((!wakes && !ww_line_take(&line, "==> [")) || !ww_scan_decimal(&line, &cpu) ||
        !ww_line_take(&line, "]") || !scan_tracers_task(&line, &other, &others_state))
        return WW_LINE_DAMAGED;
    line = ww_line_trim(line);
    ww_name name = ww_body_name(body, line.at, line.end);
    if (wakes) {
        ww_event_make_wake(event);
        event->flags = ww_prefix_context(body->prefix) | WW_WAKE_LATE;
        event->wake.tid = other.tid;
        event->wake.name = name;
        event->wake.priority = (int16_t)other.priority;
        event->wake.cpu = ww_cpu_number(cpu);
        return WW_LINE_EVENT;
    }
    event->kind = WW_EVENT_SWITCH;
    event->tid = actor.tid;
    event->name = ww_body_actor_name(body);
    event->change.next_tid = other.tid;
    event->change.next_name = name;
    event->change.priority = (int16_t)actor.priority;
    event->change.next_priority = (int16_t)other.priority;
    event->change.reason = 0;
    return ww_event_if(set_state(body, state, ww_prefix_name(body->prefix), false, event));
}
