#include "live/bpf/optional_facts.h"

#include <string.h>

#define PROGRAMS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define EVENT(name) (1ULL << WW_OUT_##name)

/* A program that is in two rows costs the first. */
static const struct ww_optional_fact facts[] = {
    {"migrations", PROGRAMS("on_migrate"), EVENT(MIGRATE)},
    {"samples of running threads", PROGRAMS("on_sample"), EVENT(SAMPLE)},
    {"the names of the kernel's functions", PROGRAMS("name_address"), 0},
    {"OOM kills", PROGRAMS("on_victim"), EVENT(VICTIM)},
    {"CPUs that go offline", PROGRAMS("on_hotplug"), EVENT(CPU_OFFLINE)},
    {"the throttling of threads as they wake", PROGRAMS("on_queued"), 0},
    {"the holders of file locks", PROGRAMS("on_flock", "on_posix_lock"), 0},
    {"who froze a cgroup", PROGRAMS("on_freeze", "on_thaw"), 0},
    {"the files of page faults", PROGRAMS("on_file_fault", "on_writeback_wait"), 0},
    {"who dirtied the pages that are written back", PROGRAMS("on_dirty_page"), 0},
    {"disk requests", PROGRAMS("on_block_submit", "on_block_issue", "on_block_complete"),
     EVENT(BLOCK_SUBMIT) | EVENT(BLOCK_ISSUE) | EVENT(BLOCK_COMPLETE)},
    {"the reclaim of memory",
     PROGRAMS("on_direct_reclaim", "on_direct_reclaimed", "on_memcg_reclaim", "on_memcg_reclaimed"),
     EVENT(RECLAIM_BEGIN) | EVENT(RECLAIM_END) | EVENT(CGROUP_RECLAIM_BEGIN) |
         EVENT(CGROUP_RECLAIM_END)},
    {"the compaction of memory", PROGRAMS("on_compaction", "on_compacted"), 0},
    {NULL, PROGRAMS("on_write_lock", "on_write_lock_end"), 0}, /* needs the function tracer */
    {"the holders of the kernel's locks, and spins on them",
     PROGRAMS("on_contention", "on_contention_end", "on_write_lock", "on_write_lock_end"), 0},
    {NULL, PROGRAMS("on_syn"), 0}, /* needs the function tracer */
    {"the servers of calls through NAT that were under way at the start", PROGRAMS("list_sequence"),
     0},
    {"retransmissions", PROGRAMS("on_retransmission"), 0},
    {"dropped packets", PROGRAMS("on_packet_drop"), 0},
    {"when data arrived, and zero windows", PROGRAMS("on_segment"), 0},
    {"requests",
     PROGRAMS("on_read", "on_write", "on_return", "on_tcp_state", "on_segment", "on_retransmission",
              "on_packet_drop"),
     EVENT(TRANSFER) | EVENT(TRANSFERS) | EVENT(LABEL)},
};
_Static_assert(WW_LENGTH(facts) <= WW_MOST_OPTIONAL_FACTS, "each has a place in the loader");
_Static_assert(WW_OUTPUT_EVENT_COUNT <= 64, "each has a bit");

const struct ww_optional_fact *ww_optional_fact_at(size_t index)
{
    return index < WW_LENGTH(facts) ? &facts[index] : NULL;
}

bool ww_fact_has_program(const struct ww_optional_fact *fact, const char *program)
{
    for (const char *const *name = fact->programs; *name; name++)
        if (strcmp(*name, program) == 0)
            return true;
    return false;
}

int ww_fact_of_program(const char *program)
{
    for (size_t i = 0; i < WW_LENGTH(facts); i++)
        if (ww_fact_has_program(&facts[i], program))
            return (int)i;
    return -1;
}
