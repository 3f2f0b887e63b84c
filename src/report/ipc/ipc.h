/* What the parts of `ipc` share. */
#ifndef WW_REPORT_IPC_H
#define WW_REPORT_IPC_H

#include "base/histogram.h"
#include "report/report.h"
#include "trace/messages.h"

/* Totals for each pair of sender and receiver. A zeroed one is empty, and by process. */
struct ww_ipc_pairs {
    bool by_thread;
    WW_VEC(struct ww_ipc_pair {
        const struct ww_thread *sender, *receiver; /* the first of their processes, or NULL */
        uint64_t key;
        int64_t count, with_voucher;
        struct ww_histogram delivery;
    })
    list;
    struct ww_map indices;
};

/* The message's threads must be the final ones. False without memory. */
bool ww_ipc_pairs_add(struct ww_ipc_pairs *pairs, const struct ww_message *message);
/* The busiest pair first. Nothing may be added afterwards. */
void ww_ipc_pairs_write(struct ww_ipc_pairs *pairs, struct ww_job *job);
void ww_ipc_pairs_deinit(struct ww_ipc_pairs *pairs);

/* Cells for a thread that may be NULL. */

static inline struct ww_value ww_ipc_pid_cell(const struct ww_thread *thread)
{
    return ww_optional(thread ? ww_thread_pid(thread) : WW_NONE);
}

static inline struct ww_value ww_ipc_process_cell(const struct ww_trace *trace,
                                                  const struct ww_thread *thread)
{
    return ww_string(thread ? ww_process_name(&trace->tables.names, thread->process) : NULL);
}

#endif
