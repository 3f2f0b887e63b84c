/* The sums of all CPUs' idle time give what asking each CPU gives. */
#include "support/check.h"
#include "timeline/timeline.h"

static void improvise(struct ww_cpu_track *cpu, uint64_t *seed)
{
    cpu->end = (int64_t)roll(seed, 50);
    for (uint64_t left = roll(seed, 40); left; left--) {
        struct ww_cpu_track_interval interval = {.start = cpu->end, .state = roll(seed, 4) & 3};
        assert_true(WW_VEC_PUSH(&cpu->intervals, interval));
        cpu->end += 1 + (int64_t)roll(seed, 20);
    }
}

TEST(sums_equal_searches)
{
    for (uint64_t round = 1; round <= 20; round++) {
        uint64_t seed = round;
        struct ww_timeline summed = {.idle_sums = calloc(1, sizeof *summed.idle_sums)};
        for (size_t i = 0; i < 2 * round; i++) {
            assert_true(WW_VEC_REACH(&summed.cpus, i));
            improvise(&summed.cpus.items[i], &seed);
        }
        struct ww_timeline searched = summed;
        searched.idle_sums = NULL;
        for (int i = 0; i < 1000; i++) {
            struct ww_window window = {(int64_t)roll(&seed, 600), (int64_t)roll(&seed, 600)};
            assert_true(ww_timeline_idle_cpus(&summed, window) ==
                        ww_timeline_idle_cpus(&searched, window));
        }
        assert_true(summed.idle_sums->made);
        ww_timeline_deinit(&summed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_equal_searches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
