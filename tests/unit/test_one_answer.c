/* The API's intervals are those of `states`. cli/test_one_answer.py holds the rest to `states`. */
#include "base/map.h"
#include "support/check.h"
#include "support/csv.h"
#include "support/script.h"
#include "trace/timeline_loader.h"

#include <glob.h>

/* Sums of these are equal if the same instants are spent in each state, however the intervals are
 * split. */
static uint64_t digest(int64_t state, int64_t start, int64_t end, int64_t waker_tid)
{
    uint64_t seed = ww_hash_add(1, (uint64_t)state);
    return ww_hash_add(seed, (uint64_t)end) - ww_hash_add(seed, (uint64_t)start) +
           (waker_tid > 0 ? ww_hash_add(seed, (uint64_t)end + 1) : 0);
}

static int64_t state_named(const char *name)
{
    int64_t state = 0;
    while (state < WW_UNKNOWN && strcmp(ww_state_name((enum ww_state)state), name) != 0)
        state++;
    return state;
}

static void add_interval(void *context, const struct ww_thread_interval *interval)
{
    const struct ww_waker *waker = interval->waker;
    if (interval->state != WW_UNKNOWN && interval->end > interval->start)
        *(uint64_t *)context += digest(interval->state, interval->start, interval->end,
                                       waker && waker->thread ? waker->thread->tid : 0);
}

static uint64_t digest_of_api(const char *path)
{
    struct ww_analysis *analysis;
    const struct ww_thread_info *thread;
    const struct ww_interval_info *at;
    uint64_t sum = 0;
    assert_succeeds(ww_analysis_create(path, NULL, &analysis));
    for (size_t i = 0; (thread = ww_analysis_thread_at(analysis, i)); i++)
        for (size_t j = 0; (at = ww_analysis_interval_at(analysis, thread, j)); j++)
            if (at->state != WW_UNKNOWN)
                sum += digest(at->state, at->start, at->end, at->waker ? at->waker->tid : 0);
    ww_analysis_destroy(analysis);
    return sum;
}

TEST(the_api_has_the_streamed_intervals_of_every_fixture)
{
    glob_t found;
    assert_int_equal(glob("tests/data/*.xz", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct ww_warnings warnings = {0};
        struct ww_trace *trace;
        uint64_t sum = 0;
        assert_succeeds(ww_trace_create(found.gl_pathv[i],
                                        &(struct ww_trace_options){.warnings = &warnings}, &trace));
        assert_succeeds(ww_trace_replay(trace, &(struct ww_observer){.context = &sum,
                                                                     .interval = add_interval,
                                                                     .wants_details = true}));
        assert_int_equal(digest_of_api(found.gl_pathv[i]), sum);
        ww_trace_destroy(trace);
        ww_warnings_deinit(&warnings);
    }
    globfree(&found);
}

static uint64_t digest_of_timeline(const struct ww_timeline *timeline)
{
    uint64_t sum = 0;
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = &timeline->tracks.items[thread];
        for (size_t i = 0; i < track->intervals.count; i++) {
            const struct ww_track_interval *at = &track->intervals.items[i];
            if (at->state != WW_UNKNOWN)
                sum += digest(at->state, at->start, ww_track_end(track, i),
                              at->waker_kind == WW_WAKER_THREAD);
        }
    }
    return sum;
}

TEST(the_timeline_behind_the_api_has_the_rows_of_states_also_with_losses)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct script *script = script_create();
        struct ww_warnings warnings = {0};
        struct ww_timeline timeline = {0};
        uint64_t sum = 0;
        script_improvise(script, seed, 200, (unsigned)(seed % 3 * 15));
        char *csv = script_report(script, "states", NULL);
        for (size_t row = 0, rows = csv_rows(csv); row < rows; row++) {
            int64_t state = state_named(csv_cell(csv, row, "state"));
            if (state != WW_UNKNOWN)
                sum +=
                    digest(state, csv_number(csv, row, "start_ns"), csv_number(csv, row, "end_ns"),
                           state >= WW_SLEEPING ? csv_number(csv, row, "waker_tid") : 0);
        }
        struct ww_trace *trace =
            script_trace(script, &(struct ww_trace_options){.warnings = &warnings});
        assert_succeeds(ww_timeline_load(&timeline, trace));
        assert_int_equal(digest_of_timeline(&timeline), sum);
        ww_timeline_deinit(&timeline);
        ww_trace_destroy(trace);
        ww_warnings_deinit(&warnings);
        free(csv);
        script_destroy(script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_api_has_the_streamed_intervals_of_every_fixture),
        cmocka_unit_test(the_timeline_behind_the_api_has_the_rows_of_states_also_with_losses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
