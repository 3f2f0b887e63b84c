#include "read/thread_dump/binder.h"

/* The number between `key` and the next `end`; otherwise 0. */
static int64_t number_after(struct ww_line line, const char *key, const char *end)
{
    int64_t number = 0;
    if (ww_line_take(&line, key) && (line.end = ww_line_find(line, end)))
        ww_word_number(line, &number);
    return number;
}

void ww_binder_read(struct ww_binder_calls *calls, struct ww_dump *dump, struct ww_line line)
{
    int64_t caller = calls->heading_tid;
    calls->heading_tid = number_after(line, "thread ", ": l ");
    if (caller <= 0 || !ww_line_take(&line, "outgoing transaction ") ||
        !(line.at = ww_line_find(line, " to ")) || !(line.at = ww_line_find(line, ":")))
        return;
    int64_t callee = number_after(line, ":", " "); /* 0 until a thread has taken the call */
    if (callee > 0 && !ww_map_put(&calls->callees, (uint64_t)caller, (uint64_t)callee))
        ww_error_keep(&dump->names.error, ww_error_no_memory());
}

/* The list is taken seconds away from the stacks, so it counts only where they agree. */
static bool is_in_call(const struct ww_dump *dump, const struct ww_dump_thread *thread)
{
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[thread->first_line + i];
        if (line->kind == WW_LINE_MANAGED)
            return strstr(line->text, "BinderProxy.transact");
        if (strstr(line->text, "IPCThreadState::waitForResponse"))
            return true;
        if (strstr(line->text, "IPCThreadState::executeCommand"))
            return false; /* it serves a call */
    }
    return false;
}

void ww_binder_apply(struct ww_binder_calls *calls, struct ww_dump *dump)
{
    struct ww_map names = {0}; /* by tid */
    for (int pass = 0; pass < 2 && calls->callees.count; pass++)
        for (size_t p = 0; p < dump->processes.count; p++) {
            const struct ww_dump_process *process = &dump->processes.items[p];
            /* Other sections, such as that of the last ANR, are of an earlier time. */
            if (process->section && !strstr(process->section, "JUST NOW"))
                continue;
            for (size_t i = 0; i < process->thread_count; i++) {
                struct ww_dump_thread *thread = &dump->threads.items[process->first_thread + i];
                uint64_t callee = ww_map_get(&calls->callees, (uint64_t)thread->tid);
                if (!pass && thread->tid > 0 && thread->name &&
                    !ww_map_put(&names, (uint64_t)thread->tid, (uintptr_t)thread->name))
                    ww_error_keep(&dump->names.error, ww_error_no_memory());
                if (!pass || !callee || !is_in_call(dump, thread))
                    continue;
                thread->waits_for = ww_dump_text(dump, "reply", strlen("reply"));
                thread->object = ww_dump_text(dump, "binder", strlen("binder"));
                thread->holder_tid = (int64_t)callee;
                thread->holder_name = (const char *)(uintptr_t)ww_map_get(&names, callee);
            }
        }
    ww_map_deinit(&names);
    ww_map_deinit(&calls->callees);
}
