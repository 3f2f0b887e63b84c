#include "explain/role/namesakes.h"

enum fact { PORT_OF_PROCESS, CGROUP_OF_NAME, PORT_OF_NAME, IS_KNOWN };

static const uint64_t SEVERAL = UINT64_MAX;

static uint64_t key_of(enum fact fact, uint32_t subject)
{
    return (uint64_t)subject << 2 | fact;
}

static uint32_t process_of(const struct ww_timeline *timeline, size_t thread)
{
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    return process ? process->index + 1 : 0;
}

static bool note(struct ww_map *homes, uint64_t key, uint64_t value)
{
    uint64_t known = ww_map_get(homes, key);
    return !value || ww_map_put(homes, key, known && known != value ? SEVERAL : value);
}

/* The port of the first request that the thread reads, or 0. */
static uint32_t first_port(const struct ww_timeline *timeline, size_t thread)
{
    enum { REACH = 16 };
    const struct ww_turn_mark *mark;
    for (size_t i = 0; i < REACH && (mark = ww_track_mark(ww_track_of(timeline, thread), i)); i++)
        if (mark->edge == WW_TAKES_REQUEST)
            return ww_turn_connection(timeline, ww_timeline_turn(timeline, mark->turn))->port;
    return 0;
}

/* A process that serves several ports goes by the lowest. */
static bool find_homes(const struct ww_timeline *timeline, struct ww_map *homes)
{
    bool ok = ww_map_put(homes, IS_KNOWN, 1);
    for (size_t i = 1; ok && timeline->turns.count && i < timeline->tracks.count; i++) {
        uint64_t key = key_of(PORT_OF_PROCESS, process_of(timeline, i));
        uint32_t port = first_port(timeline, i);
        ok = !port || ww_map_get(homes, key) - 1 < port || ww_map_put(homes, key, port);
    }
    for (size_t i = 1; ok && i < timeline->tracks.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        ok = note(homes, key_of(CGROUP_OF_NAME, thread->name), thread->cgroup) &&
             note(homes, key_of(PORT_OF_NAME, thread->name),
                  ww_map_get(homes, key_of(PORT_OF_PROCESS, process_of(timeline, i))));
    }
    return ok;
}

struct ww_home ww_home_of(struct ww_waits *waits, size_t thread)
{
    const struct ww_thread *known = ww_timeline_thread(waits->timeline, thread);
    if (!known->name ||
        !(waits->timeline->facts.recorded & (WW_RECORDED_CGROUPS | WW_RECORDED_REQUESTS)))
        return (struct ww_home){0};
    if (!waits->homes.count)
        waits->failed |= !find_homes(waits->timeline, &waits->homes);
    if (ww_map_get(&waits->homes, key_of(CGROUP_OF_NAME, known->name)) == SEVERAL)
        return (struct ww_home){.cgroup = known->cgroup};
    bool has_ports = ww_map_get(&waits->homes, key_of(PORT_OF_NAME, known->name)) == SEVERAL;
    return (struct ww_home){
        .port = has_ports ? (uint32_t)ww_map_get(
                                &waits->homes,
                                key_of(PORT_OF_PROCESS, process_of(waits->timeline, thread)))
                          : 0};
}
