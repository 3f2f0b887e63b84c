#include "read/thread_dump/owners.h"

static const uint64_t ambiguous = UINT64_MAX;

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

/* The class that the thread waits for, as a key; otherwise 0. */
static uint64_t class_awaited(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    const struct ww_dump_line *line = ww_dump_awaited(dump, thread);
    if (!line)
        return 0;
    struct ww_line name = {line->text, line->text + strlen(line->text)};
    return ww_line_take(&name, WW_CLASS_INITIALIZATION) ? lock_at(name.at, name.end) : 0;
}

static void index_initializers(struct ww_map *vm_tids, struct ww_dump *dump,
                               const struct ww_dump_thread *thread)
{
    for (size_t i = 0; thread->vm_tid > 0 && i < thread->line_count; i++) {
        const char *frame = dump->lines.items[thread->first_line + i].text;
        const char *end = strstr(frame, ".<clinit>(");
        if (!end)
            continue;
        uint64_t key = lock_at(frame, end);
        /* Two class loaders may each have a class of the name. */
        if (!ww_map_put(vm_tids, key,
                        ww_map_get(vm_tids, key) ? ambiguous : (uint64_t)thread->vm_tid))
            ww_error_keep(&dump->names.error, ww_error_no_memory());
    }
}

/* A class is held by the thread that is in its static initializer. */
static void find_initializers(struct ww_dump *dump)
{
    struct ww_map vm_tids = {0}; /* by class */
    size_t first = dump->processes.items[dump->processes.count - 1].first_thread;
    bool indexed = false;
    for (size_t i = first; i < dump->threads.count; i++) {
        struct ww_dump_thread *thread = &dump->threads.items[i];
        uint64_t key = class_awaited(dump, thread);
        if (!key)
            continue;
        for (size_t j = first; !indexed && j < dump->threads.count; j++)
            index_initializers(&vm_tids, dump, &dump->threads.items[j]);
        indexed = true;
        uint64_t holder = ww_map_get(&vm_tids, key);
        if (holder && holder != ambiguous)
            thread->holder_vm_tid = (int64_t)holder;
    }
    ww_map_deinit(&vm_tids);
}

void ww_owners_apply(struct ww_lock_owners *owners, struct ww_dump *dump)
{
    find_initializers(dump);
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
