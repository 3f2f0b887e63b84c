/* Turning the call chains of perf.data into names. */
#ifndef WW_READ_PERF_DATA_STACKS_H
#define WW_READ_PERF_DATA_STACKS_H

#include "read/perf_data/file.h"

struct ww_perf_stacks;

/* Walks the file's records with that consumer. */
typedef struct ww_error *ww_perf_walker(struct ww_perf_file *file, ww_perf_consumer *consume,
                                        void *context);

/* Reads the mappings and the kernel's symbols. `*stacks` needs destroying even on failure. */
struct ww_error *ww_perf_stacks_create(struct ww_perf_file *file, ww_perf_walker *walk,
                                       struct ww_perf_stacks **stacks);
/* Accepts NULL. */
void ww_perf_stacks_destroy(struct ww_perf_stacks *stacks);

/* `chain` holds the addresses, innermost first. `pid` is in the recorder's namespace. */
ww_name ww_perf_stack_name(struct ww_perf_stacks *stacks, struct ww_cursor chain, int32_t pid,
                           int64_t time);
/* For ww_tracepoints.function_at. */
ww_name ww_perf_kernel_function(void *stacks, uint64_t address);

#endif
