/* Switches, wake-ups, interrupts and markers as ftrace events. */
#include "export/perfetto/writer.h"

#include <inttypes.h>

/* prev_state as Linux 6.1 has it. It has no value for unknown, so that is "S or D". */
enum { STATE_S = 1, STATE_D = 2, STATE_T = 4, STATE_X = 16, STATE_I = 128, STATE_PREEMPTED = 256 };
enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };

static unsigned raw_state(struct ww_departure departure)
{
    static const char letters[] = "SDTtXZPI";
    static const unsigned by_state[] = {
        [WW_PREEMPTED] = STATE_PREEMPTED, [WW_SLEEPING] = STATE_S,          [WW_BLOCKED] = STATE_D,
        [WW_STOPPED] = STATE_T,           [WW_UNKNOWN] = STATE_S | STATE_D, [WW_EXITED] = STATE_X};
    static const uint8_t states[] = {WW_SLEEPING, WW_BLOCKED, WW_STOPPED,  WW_STOPPED,
                                     WW_EXITED,   WW_EXITED,  WW_SLEEPING, WW_SLEEPING};
    for (unsigned bit = 0; bit < sizeof states; bit++)
        if (letters[bit] == departure.letter && states[bit] == departure.state)
            return 1U << bit;
    return by_state[departure.state];
}

static void put_priority(struct ww_draft *draft, unsigned field, const struct ww_thread *thread)
{
    if (thread && thread->priority != WW_NO_PRIORITY)
        ww_draft_number(draft, field, thread->priority);
}

static bool is_cpu(const struct ww_exporter *writer, unsigned lane)
{
    return lane < writer->trace->facts.cpus;
}

/* Begins a switch that keeps Perfetto's chain of threads whole. Idle stands in for NULL. */
static bool begin_switch(struct ww_exporter *writer, struct ww_draft *draft, unsigned lane,
                         int64_t time, const struct ww_thread *next)
{
    enum { NAME = 1, TID, PRIORITY, STATE, NEXT_NAME, NEXT_TID, NEXT_PRIORITY };
    struct ww_lane *own = &writer->lanes[lane];
    const struct ww_thread *previous = own->thread;
    int32_t id = ww_export_id(writer, previous, lane);
    int32_t next_id = ww_export_id(writer, next, lane);
    if (!ww_draft_begin(writer, draft, lane, time, id, WW_FTRACE_SWITCH))
        return false;
    ww_draft_text(draft, NAME, ww_exported_name(writer, previous));
    ww_draft_number(draft, TID, id);
    put_priority(draft, PRIORITY, previous);
    ww_draft_number(draft, STATE, id ? raw_state(own->departure) : 0);
    ww_draft_text(draft, NEXT_NAME, ww_exported_name(writer, next));
    ww_draft_number(draft, NEXT_TID, next_id);
    put_priority(draft, NEXT_PRIORITY, next);
    if (WW_UNLIKELY(!is_cpu(writer, lane)))
        ww_draft_correct(draft, WW_EXTENSION_NO_CPU, 1);
    if (next) /* its first wake-up was not recorded, and a later one would start it anew */
        writer->tasks[next->index].awaits_first_wake = false;
    own->thread = next;
    return true;
}

/* A switch that the trace does not hold. What it means concerns `subject`. */
static void write_edge(struct ww_exporter *writer, unsigned lane, int64_t time,
                       const struct ww_thread *next, enum ww_extension_meaning meaning,
                       const struct ww_thread *subject)
{
    struct ww_draft draft;
    if (!begin_switch(writer, &draft, lane, time, next))
        return;
    ww_draft_correct(&draft, WW_EXTENSION_MEANING, meaning);
    ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, subject,
                      next ? writer->tasks[next->index].id : 0);
    ww_draft_end(writer, &draft, WW_NONE);
}

static void explain_wait(struct ww_exporter *writer, struct ww_draft *draft,
                         struct ww_departure departure)
{
    unsigned flags = departure.site.flags & (WW_WAIT_FOR_WORK | WW_WAIT_FOR_IO | WW_WAIT_FOR_TIMER);
    if (departure.state == WW_UNKNOWN || departure.state == WW_RUNNABLE)
        ww_draft_correct(draft, WW_EXTENSION_STATE, departure.state);
    if (flags && raw_state(departure) != STATE_I)
        ww_draft_correct(draft, WW_EXTENSION_CAUSE,
                         flags & WW_WAIT_FOR_WORK ? WW_EXTENSION_NO_WORK
                         : flags & WW_WAIT_FOR_IO ? WW_EXTENSION_DISK
                                                  : WW_EXTENSION_TIMER);
    draft->extension_end = ww_proto_text(draft->extension_end, WW_EXTENSION_REASON,
                                         ww_trace_text(writer->trace, departure.site.reason));
    if (departure.site.stack)
        ww_draft_correct(draft, WW_EXTENSION_STACK,
                         ww_export_define(writer, WW_DEFINES_STACK, departure.site.stack));
}

static void write_switch(struct ww_exporter *writer, unsigned lane, int64_t time,
                         const struct ww_thread *next)
{
    const struct ww_thread *previous = writer->lanes[lane].thread;
    struct ww_draft draft;
    if (!begin_switch(writer, &draft, lane, time, next))
        return;
    ww_draft_identify(&draft, WW_EXTENSION_ACTOR, previous, writer->tasks[previous->index].id);
    ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, next, next ? writer->tasks[next->index].id : 0);
    if (previous->index)
        explain_wait(writer, &draft, writer->lanes[lane].departure);
    else if (writer->lanes[lane].departure.state != WW_PREEMPTED)
        ww_draft_correct(&draft, WW_EXTENSION_STATE, writer->lanes[lane].departure.state);
    ww_draft_end(writer, &draft, WW_NONE);
}

void ww_export_change(struct ww_exporter *writer, unsigned lane, int64_t time,
                      const struct ww_thread *next, bool seen_in)
{
    const struct ww_lane *own = &writer->lanes[lane];
    if (own->thread && own->departure.seen) {
        if (own->thread->index && ww_state_in(own->departure.state, WW_WAITING_STATES)) {
            ww_export_site(writer, own->thread, &own->departure.site, time, lane);
            ww_export_show_wait(writer, own->thread, &own->departure.site, time, lane);
        }
        write_switch(writer, lane, time, next);
        return;
    }
    if (own->thread) {
        write_edge(writer, lane, time, NULL, WW_EXTENSION_PRESENCE, own->thread);
        /* The mark of a loss makes the CPU unknown; otherwise the arrival of nobody has to. */
        if (!own->departure.by_loss)
            write_edge(writer, lane, time, NULL, WW_EXTENSION_ARRIVAL, NULL);
    }
    if (next)
        write_edge(writer, lane, time, next, seen_in ? WW_EXTENSION_ARRIVAL : WW_EXTENSION_PRESENCE,
                   next);
}

void ww_export_cut(struct ww_exporter *writer, unsigned lane, int64_t time)
{
    struct ww_lane *own = &writer->lanes[lane];
    ww_export_enter_interrupts(writer, lane);
    while (own->depth)
        ww_export_exit_interrupt(writer, lane, time);
    own->departure = (struct ww_departure){.state = WW_RUNNING};
    /* A loss is marked on the bundle after it, so there has to be one. */
    if (own->thread || own->lost_events)
        write_edge(writer, lane, time, NULL, WW_EXTENSION_PRESENCE, own->thread);
}

void ww_export_mark_time(struct ww_exporter *writer, int64_t time)
{
    write_edge(writer, 0, time, NULL, WW_EXTENSION_PRESENCE, NULL);
}

unsigned ww_export_lane_for(struct ww_exporter *writer, unsigned cpu)
{
    unsigned lane = is_cpu(writer, cpu) ? cpu : 0;
    ww_export_enter_interrupts(writer, lane);
    return lane;
}

/* Keeps a reader from taking the event as evidence of who is on the CPU, unless it is. */
static void name_actor(struct ww_exporter *writer, struct ww_draft *draft,
                       const struct ww_thread *actor, unsigned cpu)
{
    const struct ww_thread *holder = writer->lanes[draft->lane].thread;
    if (actor || !holder || holder->index)
        ww_draft_identify(draft, WW_EXTENSION_ACTOR, actor,
                          actor ? writer->tasks[actor->index].id : 0);
    if (draft->lane != cpu || (actor && actor != holder))
        ww_draft_correct(draft, WW_EXTENSION_NO_CPU, 1);
}

static int wake_context(const struct ww_exporter *writer, const struct ww_waker *waker)
{
    if (waker->kind == WW_WAKER_THREAD || waker->kind == WW_WAKER_NONE)
        return 0;
    if (waker->softirq_on)
        return IN_SOFT_INTERRUPT;
    size_t depth = is_cpu(writer, waker->cpu) ? writer->lanes[waker->cpu].depth : 0;
    bool in_soft = depth && writer->lanes[waker->cpu].interrupts[depth - 1].id.soft;
    /* A waker with no name was in an interrupt on top of the one that is open. */
    bool in_open = waker->interrupt || waker->has_device ||
                   (depth && !writer->lanes[waker->cpu].interrupts[depth - 1].id.name);
    return depth && in_soft == in_open ? IN_SOFT_INTERRUPT : IN_HARD_INTERRUPT;
}

void ww_export_wake(struct ww_exporter *writer, int64_t time, const struct ww_thread *thread,
                    const struct ww_waker *waker)
{
    enum { NAME = 1, TID = 2, PRIORITY = 3, TARGET_CPU = 5 };
    unsigned lane = ww_export_lane_for(writer, waker->cpu);
    int32_t waker_id = ww_export_id(writer, waker->thread, lane);
    int32_t id = ww_export_id(writer, thread, lane);
    struct ww_task *task = &writer->tasks[thread->index];
    bool is_first = task->awaits_first_wake && ww_trace_final(writer->trace, thread)->process;
    struct ww_draft draft;
    task->awaits_first_wake = false;
    if (!ww_draft_begin(writer, &draft, lane, time, waker_id,
                        is_first ? WW_FTRACE_WAKEUP_NEW : WW_FTRACE_WAKING))
        return;
    ww_draft_text(&draft, NAME, ww_exported_name(writer, thread));
    ww_draft_number(&draft, TID, id);
    put_priority(&draft, PRIORITY, thread);
    uint16_t target =
        waker->target_cpu < WW_MAX_CPUS ? waker->target_cpu : ww_thread_open_interval(thread)->cpu;
    int64_t how = (waker->signal ? WW_EXTENSION_BY_SIGNAL : 0) |
                  (waker->reply ? WW_EXTENSION_BY_REPLY : 0) |
                  (waker->packet ? WW_EXTENSION_BY_PACKET : 0) |
                  (waker->inferred ? WW_EXTENSION_BY_GUESS : 0);
    if (target != WW_NO_CPU)
        ww_draft_number(&draft, TARGET_CPU, target);
    if (how)
        ww_draft_correct(&draft, WW_EXTENSION_WAKE, how);
    if (waker->stack)
        ww_draft_correct(&draft, WW_EXTENSION_STACK,
                         ww_export_define(writer, WW_DEFINES_STACK, waker->stack));
    if (waker->object)
        ww_draft_correct(&draft, WW_EXTENSION_OBJECT,
                         ww_export_define(writer, WW_DEFINES_OBJECT, waker->object));
    name_actor(writer, &draft, waker->thread, waker->kind ? waker->cpu : WW_NO_CPU);
    ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, thread, id);
    if (waker->kind == WW_WAKER_TIMER && !waker->interrupt)
        ww_draft_correct(&draft, WW_EXTENSION_CAUSE, WW_EXTENSION_TIMER);
    else if (waker->kind == WW_WAKER_IO && !(waker->has_device && writer->lanes[lane].depth))
        ww_draft_correct(&draft, WW_EXTENSION_CAUSE, WW_EXTENSION_DISK);
    ww_draft_end(writer, &draft, wake_context(writer, waker));
}

void ww_export_migrate(struct ww_exporter *writer, const struct ww_thread *thread,
                       const struct ww_event *event)
{
    enum { NAME = 1, TID = 2, FROM = 4, TO = 5 };
    unsigned lane = ww_export_lane_for(writer, event->cpu);
    int32_t id = ww_export_id(writer, thread, lane);
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), 0, WW_FTRACE_MIGRATE))
        return;
    ww_draft_text(&draft, NAME, ww_exported_name(writer, thread));
    ww_draft_number(&draft, TID, id);
    ww_draft_number(&draft, FROM, event->migrate.from);
    ww_draft_number(&draft, TO, event->migrate.to);
    name_actor(writer, &draft, NULL, event->cpu);
    ww_draft_identify(&draft, WW_EXTENSION_SUBJECT, thread, id);
    ww_draft_end(writer, &draft, WW_NONE);
}

/* Perfetto names a softirq by Linux's vector, so other soft interrupts pose as hard ones. */
static bool is_softirq(const struct ww_exporter *writer, const struct ww_interrupt_id *id)
{
    enum { VECTORS = 10 };
    const char *os = writer->trace->facts.os;
    return id->soft && id->number < VECTORS && os &&
           (strcmp(os, "linux") == 0 || strcmp(os, "android") == 0);
}

static void write_interrupt(struct ww_exporter *writer, unsigned lane, int64_t time,
                            const struct ww_interrupt *interrupt, bool enters)
{
    enum { NUMBER = 1, NAME = 2, HANDLED = 2 };
    static const enum ww_ftrace_field kinds[2][2] = {
        {WW_FTRACE_IRQ_EXIT, WW_FTRACE_IRQ_ENTRY},
        {WW_FTRACE_SOFTIRQ_EXIT, WW_FTRACE_SOFTIRQ_ENTRY}};
    const struct ww_interrupt_id *id = &interrupt->id;
    const struct ww_thread *holder = writer->lanes[lane].thread;
    int32_t holder_id = ww_export_id(writer, holder, lane);
    bool softirq = is_softirq(writer, id);
    bool from_disk = id->source == WW_SOURCE_DISK;
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, time, holder_id, kinds[softirq][enters]))
        return;
    ww_draft_number(&draft, NUMBER, (int32_t)id->number);
    if (!softirq && enters)
        ww_draft_text(&draft, NAME, ww_trace_text(writer->trace, id->name));
    else if (!softirq)
        ww_draft_number(&draft, HANDLED, 1);
    ww_draft_identify(&draft, WW_EXTENSION_ACTOR, holder, holder_id);
    if (id->soft && !softirq)
        ww_draft_correct(&draft, WW_EXTENSION_SOFT, 1);
    if (enters && (from_disk || id->source == WW_SOURCE_TIMER))
        ww_draft_correct(&draft, WW_EXTENSION_CAUSE,
                         from_disk ? WW_EXTENSION_DISK : WW_EXTENSION_TIMER);
    ww_draft_end(writer, &draft, WW_NONE);
}

void ww_export_enter_interrupts(struct ww_exporter *writer, unsigned lane)
{
    struct ww_lane *own = &writer->lanes[lane];
    for (const struct ww_interrupt *open;
         (open = ww_machine_open_interrupt(writer->trace->machine, lane, own->depth));) {
        if (!own->interrupts &&
            !(own->interrupts = calloc(WW_MAX_INTERRUPT_NESTING, sizeof *open))) {
            ww_trace_fail(writer->trace, ww_error_no_memory());
            return;
        }
        own->interrupts[own->depth++] = *open;
        write_interrupt(writer, lane, WW_MAX(open->start, writer->trace->window.start), open, true);
    }
}

void ww_export_exit_interrupt(struct ww_exporter *writer, unsigned lane, int64_t time)
{
    struct ww_lane *own = &writer->lanes[lane];
    if (own->depth)
        write_interrupt(writer, lane, time, &own->interrupts[--own->depth], false);
}

void ww_export_span(struct ww_exporter *writer, const struct ww_event *event,
                    const struct ww_thread *actor)
{
    enum { TEXT = 2 };
    unsigned lane = ww_export_lane_for(writer, event->cpu);
    int32_t id = ww_export_id(writer, actor, lane);
    int32_t pid = ww_thread_pid(ww_trace_final(writer->trace, actor));
    const char *name = ww_trace_text(writer->trace, event->span.name);
    char text[WW_PROTO_MAX_TEXT];
    if (event->kind == WW_EVENT_SPAN_BEGIN)
        snprintf(text, sizeof text, "B|%" PRId32 "|%s\n", pid > 0 ? pid : id, name ? name : "?");
    else
        snprintf(text, sizeof text, "E|%" PRId32 "\n", pid > 0 ? pid : id);
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), id, WW_FTRACE_PRINT))
        return;
    ww_draft_text(&draft, TEXT, text);
    name_actor(writer, &draft, actor, event->cpu);
    ww_draft_end(writer, &draft, WW_NONE);
}

void ww_export_show_wait(struct ww_exporter *writer, const struct ww_thread *thread,
                         const struct ww_wait_site *site, int64_t time, unsigned lane)
{
    enum { TEXT = 2 };
    struct ww_task *task = &writer->tasks[thread->index];
    if (site ? !site->call || task->shows_wait : !task->shows_wait)
        return;
    task->shows_wait = site;
    int32_t id = ww_export_id(writer, thread, lane);
    int32_t pid = ww_thread_pid(ww_trace_final(writer->trace, thread));
    const char *object = site ? ww_object_text(&writer->trace->tables.objects, site->object) : NULL;
    char text[WW_PROTO_MAX_TEXT];
    snprintf(text, sizeof text, "%c|%" PRId32 "%s%s%s%s\n", site ? 'B' : 'E', pid > 0 ? pid : id,
             site ? "|" : "", site ? ww_trace_text(writer->trace, site->call) : "",
             object ? " on " : "", object ? object : "");
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, time, id, WW_FTRACE_PRINT))
        return;
    ww_draft_text(&draft, TEXT, text);
    ww_draft_correct(&draft, WW_EXTENSION_MEANING, WW_EXTENSION_DECORATION);
    ww_draft_end(writer, &draft, WW_NONE);
}

void ww_export_power(struct ww_exporter *writer, enum ww_ftrace_field kind, unsigned cpu,
                     int64_t value)
{
    enum { VALUE = 1, CPU = 2 };
    unsigned lane = ww_export_lane_for(writer, cpu);
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, ww_trace_now(writer->trace), 0, kind))
        return;
    ww_draft_number(&draft, VALUE, (uint32_t)value);
    ww_draft_number(&draft, CPU, cpu);
    name_actor(writer, &draft, NULL, cpu);
    ww_draft_end(writer, &draft, WW_NONE);
}
