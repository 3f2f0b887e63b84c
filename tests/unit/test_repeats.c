/* Summing a streak of sleeps gives what looking at each one gives. */
#include "explain/incident/explainer.h"
#include "explain/role/repeats.h"
#include "support/script.h"
#include "trace/timeline_loader.h"

#include <glob.h>

static size_t compare_thread(struct ww_waits *waits, size_t thread)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    size_t found = 0;
    for (size_t i = 0; i < track->intervals.count; i++) {
        if (!ww_state_in(track->intervals.items[i].state, WW_WAITING_STATES))
            continue;
        struct ww_wait first = ww_wait_at(waits, thread, i);
        struct ww_streak_limits limits = {track->intervals.count, INT64_MAX, INT64_MAX, INT64_MAX,
                                          INT64_MAX};
        i = first.last;
        if (!ww_limit_to_repeats(waits, &first, &limits))
            continue;
        struct ww_streak streak = ww_streak_after(track, i, limits, NULL, NULL);
        found += (size_t)streak.count;
        while (i < streak.last) {
            if (!ww_state_in(track->intervals.items[++i].state, WW_WAITING_STATES))
                continue;
            struct ww_wait wait = ww_wait_at(waits, thread, i);
            assert_int_equal(wait.rule, first.rule);
            assert_int_equal(wait.first, wait.last);
            assert_int_equal(wait.turn, 0);
            assert_int_equal(ww_stall_group_key(waits, &wait), ww_stall_group_key(waits, &first));
            streak.count--;
            streak.total_ns -= ww_wait_length(&wait);
        }
        assert_int_equal(streak.count, 0);
        assert_int_equal(streak.total_ns, 0);
    }
    return found;
}

static void assert_profile_adds_up(struct ww_waits *waits, size_t thread)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    const struct ww_thread_profile *profile = ww_profile_of(waits, thread);
    int64_t ns[WW_STATE_COUNT] = {0};
    for (size_t i = 0; i < track->intervals.count; i++)
        ns[track->intervals.items[i].state] += ww_track_length(track, i);
    assert_memory_equal(ns, profile->ns, sizeof ns);
    for (size_t at = 0; at < profile->sites.count; at++) {
        const struct ww_site_profile *site = &profile->sites.items[at];
        struct ww_site_profile own = {0};
        for (size_t i = 0; i < track->intervals.count; i++) {
            if ((track->intervals.items[i].flags & WW_WAIT_FOR_WORK) ||
                ww_site_of(waits, thread, i) != site)
                continue;
            own.count++;
            own.total_ns += ww_track_length(track, i);
            own.longest_ns = WW_MAX(own.longest_ns, ww_track_length(track, i));
            own.last = (uint32_t)i;
        }
        assert_int_equal(own.count, site->count);
        assert_int_equal(own.total_ns, site->total_ns);
        assert_int_equal(own.longest_ns, site->longest_ns);
        assert_int_equal(own.last, site->last);
    }
}

static bool has_every_cpu(const void *context, unsigned cpu)
{
    (void)context, (void)cpu;
    return true;
}

/* A finder that chooses CPUs looks at each wait. Returns how many of the groups add up. */
static size_t compare_stalls(struct ww_waits *waits, size_t thread)
{
    struct ww_stall_finder quick = {.waits = waits, .rule.shortest = WW_DEFAULT_SHORTEST_STALL};
    struct ww_stall_finder plain = quick;
    plain.rule.has_cpu = has_every_cpu;
    size_t summed = 0;
    assert_null(ww_find_stalls(&quick, thread));
    assert_null(ww_find_stalls(&plain, thread));
    assert_int_equal(quick.calls, plain.calls);
    assert_int_equal(quick.stalls.count, plain.stalls.count);
    assert_int_equal(quick.groups.count, plain.groups.count);
    for (size_t i = 0; i < quick.groups.count; i++) {
        const struct ww_stall_group *a = &quick.groups.items[i];
        const struct ww_stall_group *b = &plain.groups.items[i];
        assert_int_equal(a->short_count, b->short_count);
        assert_int_equal(a->short_total_ns, b->short_total_ns);
        assert_int_equal(a->longest.start, b->longest.start);
        assert_null(ww_sample_group(&quick, a));
        assert_null(ww_sample_group(&plain, b));
        assert_int_equal(quick.sample.count, plain.sample.count);
        for (size_t at = 0; at < quick.sample.count; at++)
            assert_int_equal(quick.sample.items[at].start, plain.sample.items[at].start);
        summed += a->adds_up && quick.sample.count < (size_t)a->count;
    }
    ww_stall_finder_deinit(&quick);
    ww_stall_finder_deinit(&plain);
    return summed;
}

struct seen {
    size_t repeats, sampled_groups;
};

/* Destroys the trace. */
static void compare(struct ww_trace *trace, struct seen *seen)
{
    struct ww_explainer explainer = {0};
    assert_null(ww_timeline_load(&explainer.timeline, trace));
    ww_explainer_start(&explainer);
    for (size_t thread = 1; thread < explainer.timeline.tracks.count; thread++) {
        seen->repeats += compare_thread(&explainer.waits, thread);
        seen->sampled_groups += compare_stalls(&explainer.waits, thread);
        assert_profile_adds_up(&explainer.waits, thread);
    }
    ww_explainer_deinit(&explainer);
    ww_trace_destroy(trace);
}

static void test_recordings(void **state)
{
    (void)state;
    glob_t paths;
    struct seen seen = {0};
    assert_int_equal(glob("tests/data/field/[g-jp-x]*.xz", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct ww_warnings warnings = {0};
        struct ww_trace_options options = {.read.stacks = true, .warnings = &warnings};
        struct ww_trace *trace;
        assert_null(ww_trace_create(paths.gl_pathv[i], &options, &trace));
        compare(trace, &seen);
        ww_warnings_deinit(&warnings);
    }
    globfree(&paths);
    assert_true(seen.repeats > 100);
}

/* Mostly tens of microseconds, and now and then some milliseconds. */
static int64_t some_time(uint64_t *seed)
{
    uint64_t draw = (*seed = ww_hash_add(*seed, 1)) >> 32;
    return (int64_t)(draw % 256 ? draw % 90001 : draw % 7000001) + 1;
}

/* Two threads take turns, each on its own CPU, until one exits. The trace has no sites. */
static void test_partners(void **state)
{
    (void)state;
    enum { TURNS = 10000, FIRST_TID = 10 };
    struct seen seen = {0};
    for (uint64_t round = 1; round <= 3; round++) {
        struct ww_warnings warnings = {0};
        struct script *script = script_create();
        uint64_t seed = round;
        int64_t time = 1;
        script_switch(script, time, 0, 0, WW_PREEMPTED, FIRST_TID);
        for (int turn = 0; turn < TURNS; turn++) {
            uint16_t cpu = turn % 2;
            uint16_t other = !cpu;
            script_wake(script, time += some_time(&seed), cpu, FIRST_TID + cpu, FIRST_TID + other);
            script_switch(script, time += 10, cpu, FIRST_TID + cpu,
                          turn + 1 < TURNS ? WW_SLEEPING : WW_EXITED, 0);
            script_switch(script, time += some_time(&seed) / 8, other, 0, WW_PREEMPTED,
                          FIRST_TID + other);
        }
        compare(script_trace(script, &(struct ww_trace_options){.warnings = &warnings}), &seen);
        script_destroy(script);
        ww_warnings_deinit(&warnings);
    }
    assert_true(seen.repeats > TURNS);
    assert_true(seen.sampled_groups > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_recordings),
                                       cmocka_unit_test(test_partners)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
