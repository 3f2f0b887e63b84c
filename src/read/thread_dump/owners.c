#include "read/thread_dump/owners.h"

static uint64_t lock_at(const char *address, const char *end)
{
    return ww_hash_bytes(address, (size_t)(end - address)) | 1;
}

void ww_owners_read(struct ww_lock_owners *owners, struct ww_dump_fields *fields,
                    struct ww_line line)
{
    uint64_t lock = owners->pending;
    owners->pending = 0;
    if (ww_line_take(&line, "waiting for ownable synchronizer ") && ww_line_find(line, ",")) {
        owners->pending = lock_at(line.at, ww_line_find(line, ","));
        return;
    }
    if (!lock || !ww_line_take(&line, "which is held by \"") || line.at == line.end)
        return;
    const char *name = ww_fields_text(fields, (struct ww_line){line.at, line.end - 1});
    if (name && !ww_map_put(&owners->names, lock, (uintptr_t)name))
        ww_error_keep(&fields->dump->names.error, ww_error_no_memory());
}

static const char *owner_awaited(const struct ww_lock_owners *owners, const struct ww_dump *dump,
                                 const struct ww_dump_thread *thread)
{
    const struct ww_dump_line *line = ww_dump_awaited(dump, thread);
    if (!line || line->kind != WW_LINE_PARKED || !line->text || *line->text != '<')
        return NULL;
    uint64_t lock = lock_at(line->text + 1, line->text + strcspn(line->text, ">"));
    return (const char *)(uintptr_t)ww_map_get(&owners->names, lock);
}

void ww_owners_apply(struct ww_lock_owners *owners, struct ww_dump *dump)
{
    const uint64_t ambiguous = UINT64_MAX;
    struct ww_map vm_tids = {0}; /* by name */
    size_t first = owners->names.count
                       ? dump->processes.items[dump->processes.count - 1].first_thread
                       : dump->threads.count;
    for (size_t i = first; i < dump->threads.count; i++) {
        const struct ww_dump_thread *thread = &dump->threads.items[i];
        uint64_t name = (uintptr_t)thread->name;
        /* A member of a deadlock waits itself, which rules out most namesakes. */
        if (name && thread->vm_tid > 0 && ww_dump_awaited(dump, thread) &&
            !ww_map_put(&vm_tids, name,
                        ww_map_get(&vm_tids, name) ? ambiguous : (uint64_t)thread->vm_tid))
            ww_error_keep(&dump->names.error, ww_error_no_memory());
    }
    for (size_t i = first; i < dump->threads.count; i++) {
        struct ww_dump_thread *thread = &dump->threads.items[i];
        uint64_t holder = ww_map_get(&vm_tids, (uintptr_t)owner_awaited(owners, dump, thread));
        if (holder && holder != ambiguous)
            thread->holder_vm_tid = (int64_t)holder;
    }
    ww_map_deinit(&vm_tids);
    ww_map_deinit(&owners->names);
}
