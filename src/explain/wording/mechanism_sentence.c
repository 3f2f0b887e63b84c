/* Waits in one of the kernel's mechanisms, and who is behind them or behind a busy disk. */
#include "explain/wording/sentence_parts.h"

/* A stretch counts as CPU time everywhere else, so its verb says that the thread ran. */
static const char *verb_of(const struct ww_wait *wait, const struct ww_mechanism_row *row)
{
    if (!wait->is_stretch)
        return wait->open ? "still waits" : "waited";
    if (row->link == WW_HOLDS)
        return wait->open ? "still spins" : "spun";
    return wait->open ? "still waits on a CPU" : "waited on a CPU";
}

void ww_add_mechanism_wait(struct ww_sentence *sentence, struct ww_waits *waits,
                           const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_mechanism_row *row = &ww_mechanisms[ww_mechanism_of(waits, wait)];
    const struct ww_object *object = ww_wait_on(timeline, wait, WW_OBJECT_MECHANISM);
    const struct ww_object *named = object ? object : ww_wait_on(timeline, wait, WW_OBJECT_FILE);
    ww_sentence_add(sentence, "%s%s for %s", verb_of(wait, row), ww_say_code(waits, wait).text,
                    row->what);
    /* A system call's file is the subject only of some mechanisms. */
    if (named && named->name && (object || ww_mechanism_is_on_file(ww_mechanism_of(waits, wait))))
        ww_sentence_add(sentence, "%s %s", row->before_subject,
                        ww_mechanism_is_on_cgroup(ww_mechanism_of(waits, wait))
                            ? ww_say_limited_cgroup(timeline, named->name).text
                            : ww_say_name(ww_timeline_text(timeline, named->name)).text);
    if (object && object->local)
        ww_sentence_add(sentence, " (%s)",
                        ww_say_name(ww_timeline_text(timeline, object->local)).text);
}

void ww_add_mechanism_thread(struct ww_sentence *sentence, enum ww_mechanism mechanism,
                             enum ww_tenure tenure, const char *name)
{
    if (ww_mechanism_has_worker(mechanism))
        ww_sentence_add(sentence, ", a job of %s", name);
    else
        ww_sentence_add(sentence, ", %s%s by %s%s", tenure == WW_HELD_LAST ? "last " : "",
                        ww_mechanisms[mechanism].deed,
                        tenure == WW_HELD_AS_READER ? "readers, the last of them " : "", name);
}

struct ww_words ww_say_holders_place(const struct ww_account *account,
                                     const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_words words = {""};
    struct ww_code held = ww_holder_code(account, &account->links.items[charge->link]);
    if (!held.function && !held.call)
        return words;
    struct ww_code own = ww_charge_code(account, charge);
    if (!own.function &&
        (held.function || !(own.call || ww_state_in(charge->state, WW_WAITING_STATES))))
        snprintf(words.text, sizeof words.text, " in %.80s",
                 ww_say_function(timeline, held.function ? held.function : held.call).text);
    return words;
}

void ww_add_held_lock(struct ww_sentence *sentence, const struct ww_account *account,
                      const struct ww_charge *charge)
{
    const struct ww_link *link = &account->links.items[charge->link];
    if (charge->link && !link->queue && !link->is_handover &&
        ww_is_for_kernel_lock(account->waits, &link->wait))
        ww_sentence_add(sentence, "; %s held %s%s%s",
                        ww_say_thread(ww_account_timeline(account), link->thread).text,
                        ww_mechanisms[ww_mechanism_of(account->waits, &link->wait)].what,
                        link->hold.tenure == WW_HELD_AS_READER ? " as a reader" : "",
                        ww_say_holders_place(account, charge).text);
}

void ww_add_disk_user(struct ww_sentence *sentence, const struct ww_account *account,
                      const struct ww_charge *charge)
{
    if (charge->own_byte_ns > charge->byte_ns)
        ww_sentence_add(sentence, "; its own requests had %s in flight",
                        ww_say_bytes(ww_charge_bytes(charge, charge->own_byte_ns)).text);
    else if (charge->by)
        ww_sentence_add(sentence, "; %s had %s in flight",
                        ww_say_thread_beside(ww_account_timeline(account), charge->by,
                                             ww_charge_thread(account, charge))
                            .text,
                        ww_say_bytes(ww_charge_bytes(charge, charge->byte_ns)).text);
}

void ww_add_mechanism_charge(struct ww_sentence *sentence, const struct ww_account *account,
                             const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    ww_add_mechanism_wait(sentence, account->waits, &charge->wait);
    enum ww_mechanism mechanism = ww_mechanism_of(account->waits, &charge->wait);
    if (!charge->by || (ww_mechanism_queues_for_disk(mechanism) && charge->byte_ns > 0))
        ww_add_disk_user(sentence, account, charge);
    else
        ww_sentence_add(
            sentence, "; %s %s",
            ww_say_thread_beside(timeline, charge->by, ww_charge_thread(account, charge)).text,
            ww_mechanisms[mechanism].deed);
    if (!charge->by)
        return;
    ww_name code = ww_culprit_code(account, charge).function;
    if (code)
        ww_sentence_add(sentence, ", in %s", ww_say_function(timeline, code).text);
    const struct ww_wait_site *site =
        charge->byte_ns > 0 ? ww_culprit_write(account, charge) : NULL;
    const struct ww_object *file =
        site ? ww_object_at(&timeline->tables->objects, site->object) : NULL;
    if (file && file->name)
        ww_sentence_add(sentence, ", writing %s",
                        ww_say_name(ww_timeline_text(timeline, file->name)).text);
}

void ww_add_sleepers_caller(struct ww_sentence *sentence, const struct ww_account *account,
                            const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    if (charge->cause != WW_CAUSE_TIMER || charge->inferred ||
        ww_is_subjects_own(account, charge->link) ||
        !ww_mechanism_of(account->waits, &account->links.items[charge->link].wait))
        return;
    ww_stack stack = ww_wait_detail(timeline, &charge->wait)->site.stack;
    struct ww_stack_reading reading = ww_read_stack(&account->waits->stacks, stack);
    if (!reading.code || reading.code_level + 1U >= ww_stack_depth(stacks, stack))
        return;
    const struct ww_frame *caller = ww_stack_frame(stacks, stack, reading.code_level + 1U);
    const char *name = ww_timeline_text(timeline, caller->function);
    if (name && strcmp(name, "main") != 0 && !strstr(name, "0x") &&
        caller->module == ww_stack_frame(stacks, stack, reading.code_level)->module)
        ww_sentence_add(sentence, " (from %s)", ww_say_function(timeline, caller->function).text);
}
