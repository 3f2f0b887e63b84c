/* A timeline that went through the scratch files equals one that stayed in memory. */
#include "support/script.h"
#include "trace/timeline_loader.h"

#include <glob.h>

#define ASSERT_SAME(a, b) \
    do { \
        assert_int_equal((a).count, (b).count); \
        if ((a).count) \
            assert_memory_equal((a).items, (b).items, (a).count * sizeof *(a).items); \
    } while (0)

static void assert_tracks_same(const struct ww_thread_track *a, const struct ww_thread_track *b)
{
    ASSERT_SAME(a->intervals, b->intervals);
    ASSERT_SAME(a->details, b->details);
    if (a->extras) {
        ASSERT_SAME(a->extras->samples, b->extras->samples);
        ASSERT_SAME(a->extras->marks, b->extras->marks);
    }
}

static void assert_cpus_same(const struct ww_cpu_track *a, const struct ww_cpu_track *b)
{
    ASSERT_SAME(a->intervals, b->intervals);
    ASSERT_SAME(a->idle_marks, b->idle_marks);
    struct ww_cpu_track unmarked = *a;
    unmarked.idle_marks.count = 0;
    for (size_t i = 0; i < a->intervals.count; i += 100) {
        struct ww_window window = {a->intervals.items[i / 3].start + 1, ww_cpu_track_end(a, i) - 1};
        assert_int_equal(ww_cpu_track_idle(b, window), ww_cpu_track_idle(&unmarked, window));
    }
}

/* Returns whether anything was long enough to be spilled. */
static bool compare(const char *path)
{
    struct ww_warnings warnings = {0};
    struct ww_trace_options options = {.read.stacks = true, .warnings = &warnings};
    struct ww_trace *trace;
    struct ww_timeline kept = {0};
    struct ww_timeline spilled = {0};
    assert_null(ww_trace_create(path, &options, &trace));
    assert_null(ww_timeline_load(&kept, trace));
    struct ww_timeline_loader loader = {
        .timeline = &spilled, .trace = trace, .next_spill = 700, .spill_stride = 700};
    struct ww_observer observer = ww_timeline_observer(&loader);
    assert_null(ww_timeline_load_with(&loader, &observer));
    for (size_t i = 0; i < kept.tracks.count; i++)
        assert_tracks_same(&kept.tracks.items[i], &spilled.tracks.items[i]);
    for (size_t i = 0; i < kept.cpus.count; i++)
        assert_cpus_same(&kept.cpus.items[i], &spilled.cpus.items[i]);
    ASSERT_SAME(kept.turns, spilled.turns);
    ASSERT_SAME(kept.turn_indices, spilled.turn_indices);
    bool was_spilled = spilled.pager;
    assert_null(kept.pager);
    ww_timeline_deinit(&kept);
    ww_timeline_deinit(&spilled);
    ww_trace_destroy(trace);
    ww_warnings_deinit(&warnings);
    return was_spilled;
}

static void test_recordings(void **state)
{
    (void)state;
    glob_t found;
    size_t spilled = 0;
    assert_int_equal(glob("tests/data/*.data*", 0, NULL, &found), 0);
    assert_int_equal(glob("tests/data/field/loaded-healthy-*.xz", GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        spilled += compare(found.gl_pathv[i]);
    assert_true(spilled * 2 > found.gl_pathc);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_recordings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
