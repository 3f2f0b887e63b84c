#include "live/bpf/probes_parts.h"

static void observe_switch(const struct ww_probes *probes, const struct ww_probe_switch *record)
{
    int64_t time = (int64_t)record->header.time;
    struct ww_known_thread *previous = ww_known_thread(&probes->threads, record->header.tid);
    struct ww_known_thread *next = ww_known_thread(&probes->threads, record->next_tid);
    if (previous)
        previous->notes.queued_at = record->state & 0xff ? 0 : time;
    if (!next)
        return;
    if (next->notes.queued_at)
        probes->observer->queued(probes->observer->context, next,
                                 (struct ww_window){next->notes.queued_at, time}, previous);
    /* A thread can be woken just before it has left its CPU. */
    next->woken_at = record->header.time;
    next->notes.queued_at = 0;
}

static void observe_wake(const struct ww_probes *probes, struct ww_known_thread *thread,
                         const struct ww_probe_header *wake, unsigned cpu)
{
    if (ww_still_waits(thread))
        probes->observer->woken(
            probes->observer->context, thread,
            (struct ww_wait_ending){(int64_t)wake->time, probes->cpus[cpu].in_timer});
    if (ww_still_waits(thread) || wake->kind == WW_PROBE_WAKEUP_NEW)
        thread->notes.queued_at = (int64_t)wake->time;
}

static void observe_stretch(const struct ww_probes *probes, const struct ww_probe_stretch *record)
{
    struct ww_known_thread *thread = ww_known_thread(&probes->threads, record->header.tid);
    if (thread)
        probes->observer->ran_in_mechanism(
            probes->observer->context, thread,
            (struct ww_window){(int64_t)record->since, (int64_t)record->header.time},
            record->goes_on);
}

void ww_tell_observer(struct ww_probes *probes, unsigned cpu, const struct ww_probe_header *header)
{
    enum { TIMER_SOFTIRQ = 1 };
    const struct ww_probe_observer *observer = probes->observer;
    const struct ww_probe_event *event = (const void *)header;
    int64_t time = (int64_t)header->time;
    struct ww_known_thread *thread;
    switch (header->kind) {
    case WW_PROBE_SWITCH:
        probes->cpus[cpu].in_timer = false;
        observe_switch(probes, (const void *)header);
        break;
    case WW_PROBE_WAKING:
    case WW_PROBE_WAKEUP_NEW:
        if ((thread = ww_known_thread(&probes->threads, ((struct ww_probe_wake *)header)->tid)))
            observe_wake(probes, thread, header, cpu);
        break;
    case WW_PROBE_STRETCH:
        observe_stretch(probes, (const void *)header);
        break;
    case WW_PROBE_THROTTLE:
        observer->throttled(observer->context, ww_aliased(&probes->dictionary, event->key),
                            (struct ww_window){time, (int64_t)event->wide});
        break;
    case WW_PROBE_TIMER_ENTRY:
    case WW_PROBE_TIMER_EXIT:
    case WW_PROBE_SOFTIRQ_ENTRY:
    case WW_PROBE_SOFTIRQ_EXIT:
        probes->cpus[cpu].in_timer =
            header->kind == WW_PROBE_TIMER_ENTRY ||
            (header->kind == WW_PROBE_SOFTIRQ_ENTRY && header->number == TIMER_SOFTIRQ);
        break;
    default:
        break;
    }
}
