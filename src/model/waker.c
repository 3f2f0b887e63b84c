/* Who or what a wake-up belongs to. */
#include "model/machine_parts.h"

/* The innermost interrupt that the event happened in, or NULL. */
static const struct ww_interrupt *interrupt_of(const struct ww_cpu *cpu, unsigned flags)
{
    const struct ww_interrupt *open = cpu && cpu->depth ? &cpu->interrupts[cpu->depth - 1] : NULL;
    bool in_hard = flags & WW_WAKE_IN_HARD_INTERRUPT;
    bool in_any = in_hard || (flags & WW_WAKE_IN_SOFT_INTERRUPT);
    /* The flags outrank an open interrupt: its exit may be missing, or another may be on top. */
    if (open && (flags & WW_WAKE_CONTEXT_KNOWN) &&
        (!in_any || (in_hard == open->id.soft && open->id.number != WW_TIMER_CALLBACK)))
        return NULL;
    return open;
}

/* Linux delivers a packet over loopback or veth in a NET_RX softirq, inside the system call that
 * sends it. A network card's softirq follows its hard interrupt instead. */
static bool is_sender(const struct ww_interrupt *interrupt, const struct ww_thread *actor)
{
    return interrupt->id.source == WW_SOURCE_NETWORK && !interrupt->after_device && actor &&
           actor->index;
}

struct ww_waker ww_find_waker(const struct ww_machine *machine, const struct ww_cpu *cpu,
                              const struct ww_event *event, const struct ww_thread *actor)
{
    unsigned flags = event->flags;
    const struct ww_interrupt *open = interrupt_of(cpu, flags);
    bool in_interrupt = flags & (WW_WAKE_IN_HARD_INTERRUPT | WW_WAKE_IN_SOFT_INTERRUPT);
    struct ww_waker waker = {.stack = event->stack,
                             .object = event->wake.object,
                             .cpu = event->cpu,
                             .target_cpu = event->wake.cpu,
                             .kind = WW_WAKER_INTERRUPT,
                             .signal = event->wake.by_signal,
                             .packet = event->wake.by_packet,
                             .reply = event->wake.by_reply};
    if (flags & WW_WAKE_BY_TIMER) {
        waker.kind = WW_WAKER_TIMER;
    } else if (flags & WW_WAKE_BY_IO) {
        waker.kind = WW_WAKER_IO;
    } else if (open && is_sender(open, actor)) {
        waker.kind = WW_WAKER_THREAD;
        waker.thread = actor;
        waker.packet = true;
        waker.inferred = !machine->seen_hard_interrupt; /* then a card's would look the same */
    } else if (open) {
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
        waker.inferred = !(flags & WW_WAKE_CONTEXT_KNOWN) &&
                         !(machine->facts->recorded & WW_RECORDED_INTERRUPTS);
    }
    waker.interrupt = open && !waker.thread ? open->id.name : 0;
    /* sched_wakeup can fire on the woken thread's CPU, far from whoever asked for it. */
    waker.inferred |= (flags & (WW_WAKE_LATE | WW_WAKE_INFERRED)) != 0;
    return waker;
}

const char *ww_waker_name(enum ww_waker_kind kind)
{
    static const char *const names[] = {NULL, "thread", "timer", "io", "interrupt"};
    return names[kind];
}
