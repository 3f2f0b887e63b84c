/* Parts of the model as cells, for the reports and the SQL tables. */
#ifndef WW_WRITE_CELLS_H
#define WW_WRITE_CELLS_H

#include "model/event.h"
#include "write/table.h"

/* A column of nanoseconds for each state, in their order, that text leaves out. */
/* clang-format off */
#define WW_STATE_COLUMNS \
    {.key = "running_ns"}, {.key = "interrupted_ns"}, {.key = "runnable_ns"}, \
    {.key = "preempted_ns"}, {.key = "sleeping_ns"}, {.key = "blocked_ns"}, \
    {.key = "stopped_ns"}, {.key = "unknown_ns"}
/* clang-format on */

static inline struct ww_value ww_cpu_cell(unsigned cpu)
{
    return ww_integer_if(cpu != WW_NO_CPU, cpu);
}

static inline struct ww_value ww_priority_cell(int priority)
{
    return ww_integer_if(priority != WW_NO_PRIORITY, priority);
}

#endif
