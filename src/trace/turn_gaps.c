#include "trace/turn_gaps.h"

void ww_begin_gap(struct ww_turn_loader *loader, uint16_t cpu, int64_t now)
{
    if (!loader->cpus_in_gap.count)
        loader->failed |= !WW_VEC_PUSH(&loader->gaps, (struct ww_window){now, now});
    for (size_t i = 0; i < loader->cpus_in_gap.count; i++)
        if (loader->cpus_in_gap.items[i] == cpu)
            return;
    loader->failed = loader->failed || !WW_VEC_PUSH(&loader->cpus_in_gap, cpu);
}

/* One CPU that is still unknown is enough, so the others are not looked at. */
void ww_extend_gap(struct ww_turn_loader *loader, int64_t now)
{
    for (size_t *count = &loader->cpus_in_gap.count; *count; --*count) {
        const struct ww_cpu_interval *cpu =
            ww_machine_open_cpu(loader->machine, loader->cpus_in_gap.items[*count - 1]);
        if (cpu && cpu->state == WW_CPU_UNKNOWN) {
            loader->gaps.items[loader->gaps.count - 1].end = now;
            return;
        }
    }
}

bool ww_touches_gap(const struct ww_turn_loader *loader, struct ww_window window)
{
    size_t begun =
        WW_VEC_RANK(&loader->gaps, &(struct ww_window){.start = window.end}, ww_by_window_start);
    return begun && loader->gaps.items[begun - 1].end >= window.start;
}
