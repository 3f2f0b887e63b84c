/* What tells a thread from those that have its name but belong to another service. */
#ifndef WW_EXPLAIN_ROLE_NAMESAKES_H
#define WW_EXPLAIN_ROLE_NAMESAKES_H

#include "explain/role/waits.h"

/* At most one of the two is given, and neither if the name is enough. */
struct ww_home {
    uint32_t cgroup; /* its unit or container */
    uint32_t port;   /* that its process serves */
};

struct ww_home ww_home_of(struct ww_waits *waits, size_t thread);

/* Equal for the threads of one pool of one service. */
static inline uint64_t ww_service_pool_key(struct ww_waits *waits, size_t thread)
{
    struct ww_home home = ww_home_of(waits, thread);
    return ww_hash_add(ww_pool_key(waits->timeline, thread),
                       (uint64_t)home.cgroup << 32 | home.port);
}

#endif
