#include "live/bpf/switch_wait.h"

#include "model/event.h"

/* The holder's tid, or 0. A word in a lock is believed only if it names a thread that lives, and
 * that shares the memory. */
static int32_t holder_of(const struct ww_probes *probes, const struct ww_probe_switch *record,
                         const struct ww_known_thread *waiter)
{
    if (record->holder <= 0 || !(record->wait & WW_PROBE_NAMESPACE_HOLDER))
        return WW_MAX(record->holder, 0);
    const struct ww_known_thread *holder =
        waiter ? ww_thread_seen_by(&probes->threads, waiter->pid_namespace, record->holder) : NULL;
    bool may_be_foreign =
        record->object_type != WW_PROBE_FUTEX || record->wait & WW_PROBE_SHARED_FUTEX;
    return holder && (may_be_foreign || holder->pid == waiter->pid) ? holder->tid : 0;
}

/* For the objects that the programs give as a number. */
static struct ww_definition *numbered_object(struct ww_probes *probes,
                                             const struct ww_probe_switch *record,
                                             const struct ww_known_thread *waiter, int32_t holder)
{
    bool is_child = record->object_type == WW_PROBE_CHILD || record->wait & WW_PROBE_JOINS;
    int32_t owner = record->wait & WW_PROBE_SHARED_FUTEX ? 0 : record->header.pid;
    uint64_t key = is_child
                       ? ww_hash_add(WW_PROBE_CHILD, (uint64_t)holder)
                       : ww_hash_add((uint64_t)owner << 8 | record->object_type, record->object);
    struct ww_definition *known = ww_aliased(&probes->dictionary, key);
    if (known)
        return known;
    struct ww_description object;
    if (is_child) {
        ww_describe_numbered(&object, WW_OBJECT_CHILD, holder ? holder : -1);
    } else if (record->object_type == WW_PROBE_SEMAPHORE) {
        ww_describe_numbered(&object, WW_OBJECT_SEMAPHORE, (int64_t)record->object);
    } else {
        ww_view view = ww_spaces_view(&probes->spaces, waiter ? waiter->local_pid : 0,
                                      (int64_t)record->header.time);
        ww_name variable = ww_spaces_variable(&probes->spaces, view, record->object);
        ww_describe_futex(&object, owner, record->object, ww_names_text(&probes->names, variable));
    }
    return ww_set_alias(&probes->dictionary, key, ww_define_object(&probes->dictionary, &object));
}

static struct ww_definition *object_of(struct ww_probes *probes,
                                       const struct ww_probe_switch *record,
                                       const struct ww_known_thread *waiter, int32_t holder)
{
    if (record->object_type != WW_PROBE_KEY)
        return record->object_type ? numbered_object(probes, record, waiter, holder) : NULL;
    struct ww_definition *file = ww_aliased(&probes->dictionary, record->object);
    return record->wait & WW_PROBE_FOR_LOCK ? ww_define_lock_on(&probes->dictionary, file) : file;
}

struct ww_recorded_wait ww_wait_of_switch(struct ww_probes *probes,
                                          const struct ww_probe_switch *record,
                                          const struct ww_known_thread *waiter)
{
    int32_t holder = holder_of(probes, record, waiter);
    struct ww_recorded_wait wait = {.since = record->header.time,
                                    .object = object_of(probes, record, waiter, holder),
                                    .call = record->call,
                                    .holder = holder,
                                    .stack_pointer = record->stack_pointer,
                                    .flags =
                                        ww_wait_flags(record->wait, holder) |
                                        (record->state & WW_STATE_IDLES ? WW_WAIT_FOR_WORK : 0),
                                    .state = record->state & WW_STATE_BLOCKED   ? WW_BLOCKED
                                             : record->state & WW_STATE_STOPPED ? WW_STOPPED
                                                                                : WW_SLEEPING};
    if (wait.state == WW_BLOCKED && !(wait.flags & WW_WAIT_FOR_IO))
        wait.flags |= WW_WAIT_NOT_FOR_IO;
    return wait;
}
