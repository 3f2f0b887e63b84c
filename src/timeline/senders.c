/* Linux delivers a local packet in a softirq on its sender. Without interrupt events that looks
 * like a device's softirq, which lands on any thread. But a device's lands on each process in
 * proportion to its time on the CPU, and two processes that talk wake each other far more often
 * than that. */
#include "timeline/timeline.h"

struct tally {
    const struct ww_timeline *timeline;
    double *cpu_share;     /* by party: the largest share that it had of one CPU */
    uint32_t *wakeups;     /* by party: how many softirqs ended a sleep of its */
    struct ww_map pairs;   /* by sleeper's party and host's party: how many of those */
    struct ww_map latest;  /* by the same: when the latest was */
    struct ww_map answers; /* by the same: 1 if one of them came as if in answer to a request */
    bool has_mutual_pair;  /* without one, `cpu_share` is not needed */
};

/* The index of the thread that stands for this one's process. */
static uint32_t party_of(const struct ww_timeline *timeline, uint32_t thread)
{
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    return thread && process && process->leader ? process->leader->index : thread;
}

/* `ns` is by party, and is all zeros before and after. */
static void add_cpu_shares(struct tally *tally, const struct ww_cpu_track *cpu, int64_t *ns)
{
    int64_t known_ns = 1;
    for (size_t i = 0; i < cpu->intervals.count; i++) {
        const struct ww_cpu_track_interval *interval = &cpu->intervals.items[i];
        int64_t length = interval->known ? ww_cpu_track_end(cpu, i) - interval->start : 0;
        ns[party_of(tally->timeline, interval->thread)] += length;
        known_ns += length;
    }
    for (size_t i = 0; i < cpu->intervals.count; i++) {
        uint32_t party = party_of(tally->timeline, cpu->intervals.items[i].thread);
        tally->cpu_share[party] =
            WW_MAX(tally->cpu_share[party], (double)ns[party] / (double)known_ns);
        ns[party] = 0;
    }
}

static uint64_t pair_of(uint32_t sleeper, uint32_t host)
{
    return (uint64_t)sleeper << 32 | host;
}

/* Whether the host had many times its share of the sleeper's wake-ups. One that is too busy for
 * that must have had most of those that its share leaves to others. */
static bool is_beyond_chance(const struct tally *tally, uint32_t sleeper, uint32_t host)
{
    enum { TIMES = 8, FEW = 3, MANY = 16 };
    double all = tally->wakeups[sleeper];
    double hosted = (double)ww_map_get(&tally->pairs, pair_of(sleeper, host));
    double expected = all * tally->cpu_share[host];
    return (hosted > expected * TIMES &&
            (hosted >= FEW || ww_map_get(&tally->answers, pair_of(sleeper, host)))) ||
           (hosted - expected >= MANY && hosted - expected > all - hosted);
}

/* Whether the thread did next to nothing but wait, from `time` up to that interval. */
static bool has_waited_since(const struct ww_thread_track *track, size_t index, int64_t time)
{
    enum { LONGEST_RUN_NS = 1000000, MOST_INTERVALS = 64 };
    int64_t ran = 0;
    for (int steps = 0; index && track->intervals.items[index].start > time; steps++) {
        if (track->intervals.items[--index].state == WW_RUNNING)
            ran += ww_window_length(
                ww_track_within(track, index, (struct ww_window){time, INT64_MAX}));
        if (ran > LONGEST_RUN_NS || steps == MOST_INTERVALS)
            return false;
    }
    return true;
}

static bool count_wakeup(struct tally *tally, const struct ww_softirq_wakeup *wakeup)
{
    const struct ww_thread_track *track = &tally->timeline->tracks.items[wakeup->thread];
    uint32_t sleeper = party_of(tally->timeline, wakeup->thread);
    uint32_t host = party_of(tally->timeline, wakeup->host);
    uint64_t pair = pair_of(sleeper, host);
    int64_t asked = (int64_t)ww_map_get(&tally->latest, pair_of(host, sleeper));
    bool answers = asked && has_waited_since(track, wakeup->interval, asked);
    tally->wakeups[sleeper]++;
    tally->has_mutual_pair |= asked || host == sleeper;
    return ww_map_put(&tally->pairs, pair, ww_map_get(&tally->pairs, pair) + 1) &&
           ww_map_put(&tally->latest, pair, (uint64_t)ww_track_end(track, wakeup->interval)) &&
           (!answers || ww_map_put(&tally->answers, pair, 1));
}

static bool count_wakeups(struct tally *tally, const struct ww_softirq_wakeup *wakeups,
                          size_t count)
{
    const struct ww_timeline *timeline = tally->timeline;
    int64_t *ns = calloc(timeline->tracks.count, sizeof *ns);
    bool ok = ns && tally->cpu_share && tally->wakeups;
    for (size_t i = 0; ok && i < count; i++)
        ok = count_wakeup(tally, &wakeups[i]);
    for (size_t i = 0; ok && tally->has_mutual_pair && i < timeline->cpus.count; i++)
        add_cpu_shares(tally, &timeline->cpus.items[i], ns);
    free(ns);
    return ok;
}

bool ww_timeline_find_senders(struct ww_timeline *timeline, const struct ww_softirq_wakeup *wakeups,
                              size_t count)
{
    if (!count)
        return true;
    struct tally tally = {.timeline = timeline,
                          .cpu_share = calloc(timeline->tracks.count, sizeof *tally.cpu_share),
                          .wakeups = calloc(timeline->tracks.count, sizeof *tally.wakeups)};
    bool ok = count_wakeups(&tally, wakeups, count);
    for (size_t i = 0; ok && i < count; i++) {
        uint32_t sleeper = party_of(timeline, wakeups[i].thread);
        uint32_t host = party_of(timeline, wakeups[i].host);
        /* One way must be beyond chance. A server's other clients dilute the other way. */
        if (!host || !ww_map_get(&tally.pairs, pair_of(host, sleeper)) ||
            !(is_beyond_chance(&tally, sleeper, host) || is_beyond_chance(&tally, host, sleeper)))
            continue;
        struct ww_track_interval *sleep =
            &timeline->tracks.items[wakeups[i].thread].intervals.items[wakeups[i].interval];
        sleep->waker_kind = WW_WAKER_THREAD;
        sleep->waker = wakeups[i].host;
        sleep->by_packet = sleep->inferred = true;
    }
    free(tally.cpu_share);
    free(tally.wakeups);
    ww_map_deinit(&tally.pairs);
    ww_map_deinit(&tally.latest);
    ww_map_deinit(&tally.answers);
    return ok;
}
