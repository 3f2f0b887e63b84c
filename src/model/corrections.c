/* Gathers the repairs that reach back in time, and shows them on time in a later pass. */
#include "model/machine_parts.h"

void ww_corrections_clear(struct ww_corrections *corrections)
{
    free(corrections->list.items);
    free(corrections->relabels.items);
    *corrections = (struct ww_corrections){0};
}

static bool is_gathering(const struct ww_machine *machine)
{
    return machine->corrections && !machine->corrections->complete;
}

void ww_note_correction(struct ww_machine *machine, struct ww_correction correction)
{
    if (is_gathering(machine) && !WW_VEC_PUSH(&machine->corrections->list, correction))
        ww_machine_fail(machine, ww_error_no_memory());
}

void ww_note_relabel(struct ww_machine *machine, uint64_t serial, enum ww_state state)
{
    if (!is_gathering(machine))
        return;
    struct ww_relabel relabel = {serial, (uint32_t)machine->corrections->relabels.count,
                                 (uint8_t)state};
    if (!WW_VEC_PUSH(&machine->corrections->relabels, relabel))
        ww_machine_fail(machine, ww_error_no_memory());
}

static int by_event(const void *left, const void *right)
{
    const struct ww_correction *a = left;
    const struct ww_correction *b = right;
    if (a->after_event != b->after_event)
        return WW_COMPARE(a->after_event, b->after_event);
    return a->kind != b->kind ? WW_COMPARE(a->kind, b->kind) : WW_COMPARE(a->subject, b->subject);
}

static int by_serial(const void *left, const void *right)
{
    const struct ww_relabel *a = left;
    const struct ww_relabel *b = right;
    return a->serial != b->serial ? WW_COMPARE(a->serial, b->serial)
                                  : WW_COMPARE(a->order, b->order);
}

void ww_corrections_complete(struct ww_machine *machine)
{
    if (!is_gathering(machine))
        return;
    WW_VEC_SORT(&machine->corrections->list, by_event);
    WW_VEC_SORT(&machine->corrections->relabels, by_serial);
    machine->corrections->complete = true;
}

enum ww_state ww_corrections_take_relabel(struct ww_machine *machine)
{
    const struct ww_relabel *relabels = machine->corrections->relabels.items;
    size_t count = machine->corrections->relabels.count;
    size_t next = machine->next_relabel;
    while (next < count && relabels[next].serial == machine->serial)
        next++;
    machine->next_relabel = next;
    machine->relabel_serial = next < count ? relabels[next].serial : UINT64_MAX;
    return relabels[next - 1].state;
}

bool ww_corrections_say_unpaired(const struct ww_machine *machine)
{
    if (machine->correction_event != machine->event_number)
        return false;
    const struct ww_corrections *corrections = machine->corrections;
    for (size_t i = machine->next_correction;
         i < corrections->list.count &&
         corrections->list.items[i].after_event == machine->event_number;
         i++)
        if (corrections->list.items[i].kind == WW_CORRECT_ACTIVITY)
            return true;
    return false;
}

static void show(struct ww_machine *machine, const struct ww_correction *correction)
{
    /* The CPU exists unless the file changed between the passes. */
    if (correction->kind != WW_CORRECT_ACTIVITY && correction->subject < machine->cpus.count)
        ww_cpu_show_repair(machine, &machine->cpus.items[correction->subject], correction);
}

void ww_corrections_apply(struct ww_machine *machine)
{
    const struct ww_corrections *corrections = machine->corrections;
    machine->correction_event = UINT64_MAX;
    if (!corrections || !corrections->complete)
        return;
    for (; machine->next_correction < corrections->list.count; machine->next_correction++) {
        const struct ww_correction *correction = &corrections->list.items[machine->next_correction];
        if (correction->after_event > machine->event_number) {
            machine->correction_event = correction->after_event;
            return;
        }
        show(machine, correction);
    }
}
