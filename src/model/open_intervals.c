/* What observers may ask the machine while a pass runs. */
#include "model/machine_parts.h"

int64_t ww_machine_now(const struct ww_machine *machine)
{
    return machine->now;
}

const struct ww_thread *ww_machine_thread(const struct ww_machine *machine, int64_t tid)
{
    return ww_identity(ww_thread_find(machine, tid));
}

const struct ww_thread_interval *ww_thread_open_interval(const struct ww_thread *thread)
{
    return &((const struct ww_tracked_thread *)thread)->open;
}

const struct ww_wait_site *ww_thread_open_site(const struct ww_thread *thread)
{
    const struct ww_tracked_thread *tracked = (const struct ww_tracked_thread *)thread;
    return tracked->has_site ? &tracked->site : NULL;
}

const struct ww_cpu_interval *ww_machine_open_cpu(const struct ww_machine *machine, size_t cpu)
{
    return cpu < machine->cpus.count ? &machine->cpus.items[cpu].open : NULL;
}

const struct ww_interrupt *ww_machine_open_interrupt(const struct ww_machine *machine, size_t cpu,
                                                     size_t depth)
{
    const struct ww_cpu *state = ww_cpu_numbered(machine, cpu);
    return state && depth < (state->repair_shown ? state->shown_depth : state->depth)
               ? &state->interrupts[depth]
               : NULL;
}

bool ww_machine_saw_cpu(const struct ww_machine *machine, size_t cpu)
{
    return cpu < machine->cpus.count && machine->cpus.items[cpu].active;
}
