/* Who or what a wake-up belongs to. */
#include "model/machine_parts.h"

struct ww_waker ww_find_waker(const struct ww_machine *machine, const struct ww_cpu *cpu,
                              const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_waker waker = {.stack = event->stack, .cpu = event->cpu, .kind = WW_WAKER_INTERRUPT};
    const struct ww_open_interrupt *open =
        cpu && cpu->depth ? &cpu->interrupts[cpu->depth - 1] : NULL;
    bool flags_known = event->flags & WW_WAKE_CONTEXT_KNOWN;
    bool in_hard = event->flags & WW_WAKE_IN_HARD_INTERRUPT;
    bool in_interrupt = in_hard || (event->flags & WW_WAKE_IN_SOFT_INTERRUPT);
    /* The flags outrank an open interrupt: its exit may be missing, or another may be on top. */
    if (open && flags_known && (!in_interrupt || in_hard == open->id.soft))
        open = NULL;

    if (event->flags & WW_WAKE_BY_TIMER) {
        waker.kind = WW_WAKER_TIMER;
    } else if (event->flags & WW_WAKE_BY_IO) {
        waker.kind = WW_WAKER_IO;
    } else if (open) {
        waker.interrupt = open->id.name;
        waker.device = open->device;
        waker.has_device = open->completed_io;
        if (open->completed_io || open->id.source == WW_SOURCE_DISK)
            waker.kind = WW_WAKER_IO;
        else if (open->id.source == WW_SOURCE_TIMER)
            waker.kind = WW_WAKER_TIMER;
    } else if (!in_interrupt && !actor) {
        waker.kind = WW_WAKER_NONE;
    } else if (!in_interrupt && actor->index) {
        waker.kind = WW_WAKER_THREAD;
        waker.thread = actor;
        waker.inferred = !flags_known && !(machine->facts->recorded & WW_RECORDED_INTERRUPTS);
    }
    /* sched_wakeup can fire on the woken thread's CPU, far from whoever asked for it. */
    waker.inferred |= (event->flags & WW_WAKE_LATE) != 0;
    return waker;
}

const char *ww_waker_name(enum ww_waker_kind kind)
{
    static const char *const names[] = {NULL, "thread", "timer", "io", "interrupt"};
    return names[kind];
}
