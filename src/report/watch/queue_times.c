#include "report/watch/queue_times.h"

#include "base/text.h"
#include "model/objects.h"

#include <stdio.h>

/* Longer than any usual interval between scrapes. */
static const int64_t SILENCE_NS = 600000000000;

static size_t find_place(struct ww_queue_times *times, const struct ww_definition *cgroup)
{
    char label[WW_QUEUE_LABEL_SIZE];
    size_t place = WW_QUEUE_CGROUPS;
    ww_text_printable(label, sizeof label, cgroup ? ww_defined_path(cgroup) : "");
    for (size_t i = WW_QUEUE_CGROUPS; *label && i--;) {
        if (strcmp(times->groups[i].label, label) == 0)
            return i;
        place = *times->groups[i].label ? place : i;
    }
    snprintf(times->groups[place].label, sizeof label, "%s",
             place < WW_QUEUE_CGROUPS ? label : "other");
    return place;
}

static struct ww_queue_group *group_of(struct ww_queue_times *times,
                                       const struct ww_definition *cgroup, int64_t now)
{
    uint64_t key = cgroup ? cgroup->hash : 0;
    uint64_t number = ww_map_get(&times->places, key);
    if (!number)
        ww_map_put(&times->places, key, number = find_place(times, cgroup) + 1);
    times->groups[number - 1].used_at = now;
    return &times->groups[number - 1];
}

/* A cgroup gets a new definition when its quota changes. */
static bool share_cgroup(const struct ww_known_thread *a, const struct ww_known_thread *b)
{
    return a->cgroup == b->cgroup ||
           (a->cgroup && b->cgroup &&
            strcmp(ww_defined_path(a->cgroup), ww_defined_path(b->cgroup)) == 0);
}

void ww_queue_times_add(struct ww_queue_times *times, const struct ww_known_thread *thread,
                        struct ww_window wait, const struct ww_known_thread *previous)
{
    struct ww_queue_group *group = group_of(times, thread->cgroup, wait.end);
    int64_t ns = WW_MAX(ww_window_length(wait), 0);
    enum ww_queue_cause cause = ww_window_overlap(group->throttled, wait.start, wait.end) > ns / 2
                                    ? WW_BEHIND_QUOTA
                                : !previous                      ? WW_BEHIND_NOBODY
                                : share_cgroup(thread, previous) ? WW_BEHIND_OWN
                                                                 : WW_BEHIND_NEIGHBOUR;
    size_t bucket = 0;
    for (int64_t bound = WW_FIRST_BUCKET_NS; ns > bound && bucket < WW_QUEUE_BUCKETS - 1;
         bound *= 10)
        bucket++;
    group->by_cause[cause].counts[bucket]++;
    group->by_cause[cause].total_ns += ns;
}

void ww_queue_times_throttle(struct ww_queue_times *times, const struct ww_definition *cgroup,
                             struct ww_window pause)
{
    const struct ww_queue_group *limited = group_of(times, cgroup, pause.start);
    for (struct ww_queue_group *group = times->groups; group < times->groups + WW_QUEUE_CGROUPS;
         group++) {
        if (!*group->label || !ww_cgroup_is_within(group->label, limited->label))
            continue;
        /* Each CPU tells of the same pause, as it runs out. */
        bool goes_on = pause.start < group->throttled.end;
        group->throttled =
            (struct ww_window){goes_on ? group->throttled.start : pause.start, pause.end};
    }
}

void ww_queue_times_collect(struct ww_queue_times *times, int64_t now)
{
    for (size_t i = 0; i < WW_QUEUE_CGROUPS; i++)
        if (*times->groups[i].label && now - times->groups[i].used_at > SILENCE_NS)
            times->groups[i] = (struct ww_queue_group){0};
    ww_map_deinit(&times->places);
}
