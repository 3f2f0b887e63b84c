/* Who or what a wake-up belongs to. */
#include "base/text.h"
#include "model/machine_parts.h"

/* The innermost interrupt that the event happened in, or NULL. */
static const struct ww_interrupt *interrupt_of(const struct ww_cpu *cpu, unsigned flags)
{
    const struct ww_interrupt *open = cpu && cpu->depth ? &cpu->interrupts[cpu->depth - 1] : NULL;
    bool in_hard = flags & WW_WAKE_IN_HARD_INTERRUPT;
    bool in_any = in_hard || (flags & WW_WAKE_IN_SOFT_INTERRUPT);
    /* A timer's callback may run in either kind; on PREEMPT_RT most run in a soft one. */
    bool in_callback = open && (open->in_callback || open->id.number == WW_TIMER_CALLBACK);
    /* The flags outrank an open interrupt: its exit may be missing, or another may be on top. */
    if (open && (flags & WW_WAKE_CONTEXT_KNOWN) &&
        (!in_any || (in_hard == open->id.soft && !in_callback)))
        return NULL;
    return open;
}

/* Linux delivers a packet over loopback or veth in a NET_RX softirq, inside the system call that
 * sends it. A network card's softirq follows its hard interrupt instead. A stack that reaches
 * down to the softirq tells which it is. */
static bool is_sender(const struct ww_machine *machine, const struct ww_interrupt *interrupt,
                      const struct ww_event *event, const struct ww_thread *actor)
{
    if (interrupt->id.source != WW_SOURCE_NETWORK || !actor || !actor->index)
        return false;
    if (!event->stack || !machine->stacks || actor->in_kernel)
        return !interrupt->after_device;
    unsigned shown = ww_stack_context(machine->stacks, event->stack).kind;
    return shown == WW_IN_NO_INTERRUPT ? !interrupt->after_device : shown == WW_IN_SENDER;
}

WW_COLD bool has_prefix(const struct ww_machine *machine, const struct ww_thread *thread,
                        const char *prefix)
{
    const char *name = machine->stacks ? ww_names_text(machine->stacks->names, thread->name) : NULL;
    return name && ww_starts_with(name, prefix);
}

WW_HOT bool is_kernels(const struct ww_machine *machine, const struct ww_thread *thread,
                       const char *prefix)
{
    return thread && WW_UNLIKELY(thread->in_kernel) && has_prefix(machine, thread, prefix);
}

/* With threaded interrupts, as on PREEMPT_RT, a thread completes a request and at once wakes those
 * that are blocked on it. The disk's own interrupt thread does nothing else, so it also speaks for
 * the disk when it wakes a worker, or is slow. */
static bool follows_completion(const struct ww_machine *machine, const struct ww_cpu *cpu,
                               const struct ww_event *event, const struct ww_thread *actor)
{
    enum { LONGEST_GAP_NS = 1000000 };
    if (!cpu || cpu->completed_at < cpu->changed_at)
        return false;
    if (!(event->flags & WW_WAKE_IN_HARD_INTERRUPT) && is_kernels(machine, actor, "irq/"))
        return true;
    if (machine->now - cpu->completed_at > LONGEST_GAP_NS)
        return false;
    const struct ww_tracked_thread *woken = ww_thread_find(machine, event->wake.tid);
    return woken && woken->state == WW_BLOCKED;
}

/* On PREEMPT_RT these threads run the callbacks of RCU's softirq and of the interrupt for deferred
 * work. They hold nothing, and what they did before says nothing of the wait. */
static bool stands_for_interrupt(const struct ww_machine *machine, const struct ww_thread *actor)
{
    return is_kernels(machine, actor, "rcuc/") || is_kernels(machine, actor, "irq_work/");
}

/* Where no interrupt is open, the waker's stack may show one. Returns whether it settles that. */
static bool read_stack(const struct ww_machine *machine, const struct ww_event *event,
                       const struct ww_thread *actor, struct ww_waker *waker)
{
    bool by_thread = (event->flags & WW_WAKE_CONTEXT_KNOWN) &&
                     !(event->flags & (WW_WAKE_IN_HARD_INTERRUPT | WW_WAKE_IN_SOFT_INTERRUPT));
    if (!event->stack || !machine->stacks || by_thread)
        return false;
    struct ww_stack_context context = ww_stack_context(machine->stacks, event->stack);
    if (context.kind == WW_IN_SENDER && actor && actor->index) {
        waker->kind = WW_WAKER_THREAD;
        waker->thread = actor;
        waker->packet = true;
        return true;
    }
    waker->kind = context.kind == WW_IN_TIMER  ? WW_WAKER_TIMER
                  : context.kind == WW_IN_DISK ? WW_WAKER_IO
                                               : WW_WAKER_INTERRUPT;
    waker->interrupt = context.interrupt;
    return context.kind != WW_IN_NO_INTERRUPT;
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
    unsigned transfer = ww_last_transfer(machine, waker.object);
    waker.reply = transfer ? transfer == WW_TRANSFER_WRITE : waker.reply;
    if (flags & WW_WAKE_BY_TIMER) {
        waker.kind = WW_WAKER_TIMER;
    } else if (!open && follows_completion(machine, cpu, event, actor)) {
        waker.kind = WW_WAKER_IO;
        waker.device = cpu->completed_device;
        waker.has_device = true;
    } else if (flags & WW_WAKE_BY_IO) {
        waker.kind = WW_WAKER_IO;
    } else if (open && is_sender(machine, open, event, actor)) {
        waker.kind = WW_WAKER_THREAD;
        waker.thread = actor;
        waker.packet = true;
        /* Without the card's interrupt, its softirq would look the same. */
        waker.inferred = !machine->seen_hard_interrupt && !machine->facts->has_device_interrupts;
    } else if (open) {
        waker.device = open->device;
        waker.has_device = open->completed_io;
        if (open->completed_io || open->id.source == WW_SOURCE_DISK)
            waker.kind = WW_WAKER_IO;
        else if (open->id.source == WW_SOURCE_TIMER)
            waker.kind = WW_WAKER_TIMER;
    } else if (!in_interrupt && stands_for_interrupt(machine, actor)) {
        waker.interrupt = actor->name;
    } else if (!read_stack(machine, event, actor, &waker) && !in_interrupt &&
               (!actor || actor->index)) {
        waker.kind = actor ? WW_WAKER_THREAD : WW_WAKER_NONE;
        waker.thread = actor;
        waker.inferred = actor && !(flags & WW_WAKE_CONTEXT_KNOWN) &&
                         !(machine->facts->recorded & WW_RECORDED_INTERRUPTS);
        machine->facts->guesses_wakers |= waker.inferred;
    } else if (waker.kind == WW_WAKER_INTERRUPT && !waker.interrupt && in_interrupt &&
               !(flags & WW_WAKE_IN_HARD_INTERRUPT)) {
        waker.softirq_on = actor;
    }
    if (open && !waker.thread)
        waker.interrupt = open->id.name;
    /* sched_wakeup can fire on the woken thread's CPU, far from whoever asked for it. */
    waker.inferred |= (flags & (WW_WAKE_LATE | WW_WAKE_INFERRED)) != 0;
    return waker;
}

const char *ww_waker_name(enum ww_waker_kind kind)
{
    static const char *const names[] = {NULL, "thread", "timer", "io", "interrupt"};
    return names[kind];
}
