/* The tables that a trace owns. Events and intervals refer to their entries by id or index. */
#ifndef WW_MODEL_TABLES_H
#define WW_MODEL_TABLES_H

#include "model/objects.h"
#include "model/stacks.h"
#include "model/tasks.h"

struct ww_tables {
    struct ww_names names;
    struct ww_stacks stacks;
    struct ww_objects objects;
    struct ww_tasks tasks;
    /* With --port: those of its ports that are served, and their processes' indices plus 1. */
    struct ww_map chosen_ports, chosen_servers;
};

/* `tables` must be zeroed, and must not move afterwards. */
static inline void ww_tables_init(struct ww_tables *tables)
{
    tables->stacks.names = tables->objects.names = &tables->names;
}

static inline void ww_tables_deinit(struct ww_tables *tables)
{
    ww_map_deinit(&tables->chosen_ports);
    ww_map_deinit(&tables->chosen_servers);
    ww_tasks_clear(&tables->tasks);
    ww_objects_deinit(&tables->objects);
    ww_stacks_deinit(&tables->stacks);
    ww_names_deinit(&tables->names);
}

#endif
