/* The typed part of the public API, on guest recordings. */
#include "support/check.h"

static const char mixed[] = "tests/data/mixed-zstd.data";

static void check_thread(struct ww_analysis *analysis, const struct ww_thread_info *thread)
{
    const struct ww_interval_info *interval;
    const struct ww_cause_info *cause;
    const struct ww_answer *answer;
    int64_t reached = thread->start;
    for (size_t i = 0; (interval = ww_analysis_interval_at(analysis, thread, i)); i++) {
        assert_int_equal(interval->start, reached);
        assert_true(interval->end > interval->start);
        reached = interval->end;
    }
    assert_int_equal(reached, thread->end);
    assert_null(ww_analysis_why(analysis, thread, 0, INT64_MAX, &answer));
    for (size_t i = 0; (cause = ww_analysis_cause_at(analysis, i)); i++) {
        assert_ptr_equal(cause->chain[0], thread);
        for (size_t link = 0; link < cause->chain_length; link++)
            assert_non_null(cause->chain[link]);
        reached -= cause->ns;
    }
    assert_int_equal(reached, thread->start);
}

TEST(intervals_and_causes_fill_each_life)
{
    const char *paths[] = {mixed, "tests/data/mixed-lost.data.xz", "tests/data/e-churn.data.xz"};
    for (size_t turn = 0; turn < 12; turn++) {
        struct ww_analysis_options options = {sizeof options, (int64_t)(turn / 3) * 190000000,
                                              (int64_t)(turn / 3) * 290000000, 0};
        struct ww_analysis *analysis;
        size_t count = 0;
        assert_null(ww_analysis_create(paths[turn % 3], &options, &analysis));
        for (; ww_analysis_thread_at(analysis, count); count++)
            check_thread(analysis, ww_analysis_thread_at(analysis, count));
        assert_true(count > 10);
        assert_int_equal(ww_analysis_warning_at(analysis, 0) != NULL, turn % 3 == 1);
        ww_analysis_destroy(analysis);
    }
}

TEST(the_worst_stall_is_the_planted_inversion)
{
    struct ww_analysis *analysis;
    const struct ww_answer *answer;
    assert_null(ww_analysis_create(mixed, NULL, &analysis));
    const struct ww_stall_info *stall = ww_analysis_stall_at(analysis, 0);
    assert_string_equal(stall->thread->name, "control");
    assert_null(ww_analysis_why(analysis, stall->thread, stall->start, stall->end, &answer));
    assert_int_equal(answer->verdict, WW_VERDICT_INVERSION);
    assert_string_equal(answer->by->name, "planner");
    const struct ww_cause_info *cause = ww_analysis_cause_at(analysis, 0);
    assert_int_equal(cause->chain_length, 2);
    assert_string_equal(cause->chain[1]->name, "logger");

    struct ww_error *error = ww_analysis_why(analysis, stall->thread, 1, 2, &answer);
    assert_int_equal(ww_error_code(error), WW_ERROR_USAGE);
    assert_null(ww_analysis_cause_at(analysis, 0));
    ww_error_destroy(error);
    ww_analysis_destroy(analysis);
}

TEST(a_foreign_file_is_an_error)
{
    struct ww_analysis *analysis;
    struct ww_error *error = ww_analysis_create("LICENSE", NULL, &analysis);
    assert_int_equal(ww_error_code(error), WW_ERROR_INPUT);
    assert_null(analysis);
    ww_error_destroy(error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_and_causes_fill_each_life),
        cmocka_unit_test(the_worst_stall_is_the_planted_inversion),
        cmocka_unit_test(a_foreign_file_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
