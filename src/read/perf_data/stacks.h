/* Turning the call chains of perf.data into names. */
#ifndef WW_READ_PERF_DATA_STACKS_H
#define WW_READ_PERF_DATA_STACKS_H

#include "read/perf_data/file.h"
#include "symbol/spaces.h"

struct ww_perf_stacks {
    struct ww_perf_file *file;
    struct ww_spaces spaces;
    struct ww_symbol_table kernel;
    struct ww_build_id kernel_id;
    uint64_t kernel_start; /* as recorded; 0 if it was not */
    uint64_t kernel_shift; /* from the table's boot to the recorded one */
    /* The user halves that the kernel wrote later. Each is a count and so many addresses. */
    WW_VEC(uint64_t) deferred;
    struct ww_map deferred_by_cookie, deferred_by_content; /* to an index, plus 1 */

    /* For chains.c. */
    struct ww_map named; /* by a hash of the view and the addresses */
    uint64_t unwound, short_copies, other_failures;
};

/* Walks the file's records with that consumer. */
typedef struct ww_error *ww_perf_walker(struct ww_perf_file *file, ww_perf_consumer *consume,
                                        void *context);

/* Reads the mappings and the kernel's symbols. `*stacks` needs destroying even on failure. */
struct ww_error *ww_perf_stacks_create(struct ww_perf_file *file, ww_perf_walker *walk,
                                       struct ww_perf_stacks **stacks);
/* Accepts NULL. */
void ww_perf_stacks_destroy(struct ww_perf_stacks *stacks);

/* For ww_tracepoints.function_at. 0 if the address has no name. */
ww_name ww_perf_kernel_function(void *context, uint64_t address);

/* ---- chains.c ---- */

/* The stack of a whole sample record, which has all its fixed fields: from its call chain, its copy
 * of the user stack, or else its one address. */
ww_stack ww_perf_sample_stack(struct ww_perf_stacks *stacks, const struct ww_perf_attr *attr,
                              struct ww_cursor record, int64_t time);
/* Says how many stacks could not be unwound to their end. */
void ww_perf_stacks_report(const struct ww_perf_stacks *stacks);

#endif
