/* Who held the CPU for which an account's subject was queued. */
#ifndef WW_EXPLAIN_CAUSE_CPU_HOLDERS_H
#define WW_EXPLAIN_CAUSE_CPU_HOLDERS_H

#include "explain/cause/verdict.h"

enum { WW_MOST_HOLDING_POOLS = 64 };

/* The threads of one pool that held the CPU. */
struct ww_cpu_holders {
    uint32_t first;
    bool several, one_name;
    int64_t ns;
};

/* Fills `pools`, longest first, and returns how many there are. */
size_t ww_find_cpu_holders(const struct ww_account *account,
                           struct ww_cpu_holders pools[WW_MOST_HOLDING_POOLS]);
/* A thread of the pool that held the CPU longest, or 0. */
uint32_t ww_contention_leader(const struct ww_account *account);
/* How many CPUs were idle meanwhile, on average. */
double ww_contention_idle_cpus(const struct ww_account *account, const struct ww_finding *finding);

#endif
