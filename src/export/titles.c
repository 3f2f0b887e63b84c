/* Titles that no recorded command line shows, as of a process that ended right after it took one.
 */
#include "export/export.h"

void ww_hide_titles(struct ww_trace *trace)
{
    struct ww_tables *tables = &trace->tables;
    const char *os = trace->facts.os ? trace->facts.os : "";
    /* Elsewhere, a main thread's name is not taken from the title. */
    if (strcmp(os, "linux") != 0 && strcmp(os, "android") != 0)
        return;
    for (size_t i = 0; i < tables->tasks.processes.count; i++) {
        const struct ww_thread *leader = tables->tasks.processes.items[i]->leader;
        const char *name = leader ? ww_trace_text(trace, leader->name) : NULL;
        if (name && !leader->in_kernel)
            ww_names_hide_title(&tables->names, name, strlen(name));
    }
}
