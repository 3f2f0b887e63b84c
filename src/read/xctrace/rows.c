#include "read/xctrace/rows.h"

#include "model/machine.h"

/* Events at one instant keep the order in which they are added, so each kind has its turn. */
enum turn { LEAVING, WAKING, ARRIVING, TURNS };

static int by_thread_and_time(const void *left, const void *right)
{
    const struct ww_xctrace_row *a = left;
    const struct ww_xctrace_row *b = right;
    if (a->tid != b->tid)
        return WW_COMPARE(a->tid, b->tid);
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(a->end, b->end);
}

static bool is_on_cpu(const struct ww_xctrace_row *row)
{
    return row && (ww_state_in(row->state, WW_ON_CPU_STATES) || row->state == WW_XCTRACE_IDLE);
}

static int64_t holder(const struct ww_xctrace_row *row)
{
    return row->state == WW_XCTRACE_IDLE || row->is_idle_thread ? 0 : row->tid;
}

static bool is_one_slice(const struct ww_xctrace_row *a, const struct ww_xctrace_row *b)
{
    return is_on_cpu(a) && is_on_cpu(b) && a->cpu == b->cpu && holder(a) == holder(b);
}

static void add_switch(struct ww_stream *stream, struct ww_event event, int64_t from,
                       enum ww_state state, int64_t to, int16_t priority)
{
    event.tid = from;
    event.change.state = (uint8_t)state;
    event.change.next_tid = to;
    event.change.priority = event.change.next_priority = priority;
    ww_stream_add(stream, &event);
}

static void add_interrupt(struct ww_stream *stream, enum ww_event_kind kind, int64_t time,
                          const struct ww_xctrace_row *row)
{
    struct ww_event event = ww_event_at(kind, time, row->cpu);
    if (row->state == WW_INTERRUPTED)
        ww_stream_add(stream, &event);
}

/* `before` and `after` are the rows that touch this one, or NULL. */
static void add_leaving(struct ww_stream *stream, const struct ww_xctrace_row *before,
                        const struct ww_xctrace_row *row, const struct ww_xctrace_row *after,
                        int64_t trace_end)
{
    add_interrupt(stream, WW_EVENT_INTERRUPT_EXIT, row->end, row);
    if (is_on_cpu(row) && !is_one_slice(row, after) && row->end < trace_end) {
        /* A thread that is runnable straight from a CPU was preempted. */
        enum ww_state state = !after                                            ? WW_UNKNOWN
                              : is_on_cpu(after) || after->state == WW_RUNNABLE ? WW_PREEMPTED
                                                                                : after->state;
        add_switch(stream, ww_event_at(WW_EVENT_SWITCH, row->end, row->cpu), holder(row), state,
                   WW_NONE, row->priority);
    }
    struct ww_event event = ww_event_at(WW_EVENT_SWITCH, row->start, WW_NO_CPU);
    event.flags = WW_SWITCH_UNCOUNTED;
    if (is_on_cpu(row) && row->end == trace_end) { /* it is still there as the trace ends */
        struct ww_event evidence = ww_event_at(WW_EVENT_DESCRIBE, row->end, row->cpu);
        evidence.tid = holder(row);
        ww_stream_add(stream, &evidence);
    } else if (row->state == WW_EXITED) {
        event = ww_event_at(WW_EVENT_GONE, row->start, WW_NO_CPU);
        ww_event_set_task(&event, row->tid, WW_NONE, 0);
        ww_stream_add(stream, &event);
    } else if (!is_on_cpu(row) &&
               (!before || before->state == WW_UNKNOWN || before->state == WW_XCTRACE_IDLE) &&
               row->state != WW_RUNNABLE) { /* the way into this state is not in the table */
        add_switch(stream, event, row->tid, row->state, WW_NONE, row->priority);
    }
}

static void add_waking(struct ww_stream *stream, const struct ww_xctrace_row *before,
                       const struct ww_xctrace_row *row)
{
    bool waited = before && ww_state_in(before->state, WW_WAITING_STATES);
    if (!ww_state_in(row->state, WW_QUEUED_STATES) ||
        !(waited || (!before && row->state == WW_RUNNABLE)))
        return;
    struct ww_event event = ww_event_at(WW_EVENT_WAKE, row->start, WW_NO_CPU);
    event.tid = row->waker == WW_NONE && before ? before->waker : row->waker;
    event.flags = WW_WAKE_CONTEXT_KNOWN;
    event.wake.tid = row->tid;
    event.wake.cpu = WW_NO_CPU;
    event.wake.priority = row->priority;
    ww_stream_add(stream, &event);
}

static bool touch(const struct ww_xctrace_row *a, const struct ww_xctrace_row *b)
{
    return a->tid == b->tid && a->end == b->start;
}

/* Drops empty rows, what overlaps, and an idle thread's time off its CPU. An interrupted thread is
 * on the CPU on which it ran. */
static int64_t tidy(struct ww_xctrace_rows *rows, struct ww_stream *stream)
{
    size_t kept = 0;
    int64_t end = 0;
    WW_VEC_SORT(rows, by_thread_and_time);
    for (size_t i = 0; i < rows->count; i++) {
        struct ww_xctrace_row row = rows->items[i];
        struct ww_xctrace_row *before =
            kept && rows->items[kept - 1].tid == row.tid ? &rows->items[kept - 1] : NULL;
        if (before)
            before->end = WW_MIN(before->end, row.start);
        if (row.state == WW_INTERRUPTED && row.cpu == WW_NO_CPU && is_on_cpu(before))
            row.cpu = before->cpu;
        if (row.state == WW_XCTRACE_IDLE && row.cpu == WW_NO_CPU)
            row.state = WW_SLEEPING;
        ww_stream_skip(stream, row.start);
        end = WW_MAX(end, row.end);
        kept -= before && before->end == before->start;
        if (row.is_idle_thread && (!is_on_cpu(&row) || row.cpu == WW_NO_CPU))
            continue;
        if (row.end > row.start || row.state == WW_EXITED)
            rows->items[kept++] = row;
    }
    rows->count = kept;
    return end;
}

struct ww_error *ww_xctrace_add_events(struct ww_xctrace_rows *rows, struct ww_source *source)
{
    struct ww_stream *stream = source->stream;
    int64_t end = tidy(rows, stream);
    if (rows->count)
        ww_stream_skip(stream, end);
    for (enum turn turn = LEAVING; turn < TURNS; turn++) {
        for (size_t i = 0; i < rows->count; i++) {
            const struct ww_xctrace_row *row = &rows->items[i];
            const struct ww_xctrace_row *before = i && touch(row - 1, row) ? row - 1 : NULL;
            if (turn == LEAVING) {
                add_leaving(stream, before, row,
                            i + 1 < rows->count && touch(row, row + 1) ? row + 1 : NULL, end);
            } else if (turn == WAKING) {
                add_waking(stream, before, row);
            } else if (is_on_cpu(row)) {
                if (!is_one_slice(before, row))
                    add_switch(stream, ww_event_at(WW_EVENT_ON_CPU, row->start, row->cpu), WW_NONE,
                               WW_UNKNOWN, holder(row), row->priority);
                add_interrupt(stream, WW_EVENT_INTERRUPT_ENTER, row->start, row);
            }
        }
        WW_TRY(ww_stream_check(stream));
    }
    return NULL;
}
