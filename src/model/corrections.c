/* Noting the repairs that reach back, and making them on time in a later pass. */
#include "model/machine_parts.h"

void ww_corrections_note(struct ww_machine *machine, enum ww_correction_kind kind,
                         uint64_t after_event, uint64_t subject, unsigned state)
{
    struct ww_corrections *corrections = machine->corrections;
    if (!corrections || corrections->complete)
        return;
    if (!WW_VEC_PUSH(&corrections->list,
                     (struct ww_correction){after_event, machine->event_number, subject,
                                            (uint8_t)kind, (uint8_t)state}))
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

void ww_corrections_complete(struct ww_machine *machine)
{
    if (!machine->corrections || machine->corrections->complete)
        return;
    WW_VEC_SORT(&machine->corrections->list, by_event);
    machine->corrections->complete = true;
}

static void correct(struct ww_machine *machine, const struct ww_correction *correction)
{
    /* The bounds hold unless the file changed between the passes. */
    size_t subject = (size_t)correction->subject;
    struct ww_cpu *cpu = subject < machine->cpus.count ? &machine->cpus.items[subject] : NULL;
    if (correction->kind == WW_CORRECT_CPU && cpu) {
        cpu->foreseen_until = correction->shown_by_event;
        if (cpu->thread)
            cpu->thread->foreseen_until = correction->shown_by_event;
        ww_cpu_lose_track(machine, cpu);
    } else if (correction->kind == WW_CORRECT_INTERRUPT && cpu) {
        ww_cpu_unwind(machine, cpu, correction->state, machine->now);
    } else if (correction->kind == WW_CORRECT_THREAD && subject < machine->threads.count) {
        struct ww_thread *thread = machine->threads.items[subject];
        thread->foreseen_until = correction->shown_by_event;
        if (!ww_state_in(thread->state, WW_QUEUED_STATES | WW_WAITING_STATES))
            return;
        if (thread->since < machine->now) /* an earlier correction has changed its course */
            ww_thread_enter(machine, thread, machine->now, correction->state, NULL);
        thread->state = correction->state;
    } else if (correction->kind == WW_CORRECT_ACTIVITY) {
        ww_activity_forget(machine, correction->subject);
    }
}

void ww_corrections_apply(struct ww_machine *machine)
{
    const struct ww_corrections *corrections = machine->corrections;
    machine->correction_event = UINT64_MAX;
    while (corrections && corrections->complete &&
           machine->next_correction < corrections->list.count) {
        const struct ww_correction *correction = &corrections->list.items[machine->next_correction];
        if (correction->after_event > machine->event_number) {
            machine->correction_event = correction->after_event;
            return;
        }
        correct(machine, correction);
        machine->next_correction++;
    }
}
