/* The typed part of the public API, on guest recordings. */
#include "base/file.h"
#include "support/check.h"

#include <string.h>
#include <unistd.h>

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
        struct ww_analysis_options options = {sizeof options,
                                              .start = (int64_t)(turn / 3) * 190000000,
                                              .stop = (int64_t)(turn / 3) * 290000000};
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
    assert_ptr_equal(stall->by, answer->by);
    assert_int_equal(stall->verdict, WW_VERDICT_INVERSION);
    assert_int_equal(stall->incident, 1);
    const struct ww_cause_info *cause = ww_analysis_cause_at(analysis, 0);
    assert_int_equal(cause->chain_length, 2);
    assert_string_equal(cause->chain[1]->name, "logger");

    struct ww_error *error = ww_analysis_why(analysis, stall->thread, 1, 2, &answer);
    assert_int_equal(ww_error_code(error), WW_ERROR_USAGE);
    assert_null(ww_analysis_cause_at(analysis, 0));
    ww_error_destroy(error);
    ww_analysis_destroy(analysis);
}

TEST(listing_the_stalls_keeps_what_was_asked_before)
{
    struct ww_analysis *analysis;
    const struct ww_answer *answer;
    assert_null(ww_analysis_create(mixed, NULL, &analysis));
    const struct ww_thread_info *thread;
    for (size_t i = 0; strcmp((thread = ww_analysis_thread_at(analysis, i))->name, "control") != 0;)
        i++;
    assert_null(ww_analysis_why(analysis, thread, 0, INT64_MAX, &answer));
    int64_t cause_ns = ww_analysis_cause_at(analysis, 1)->ns;
    int64_t stall_start = ww_analysis_thread_stall_at(analysis, thread, 0)->start;
    assert_ptr_equal(ww_analysis_stall_at(analysis, 0)->thread, thread);
    assert_int_equal(ww_analysis_cause_at(analysis, 1)->ns, cause_ns);
    assert_int_equal(ww_analysis_thread_stall_at(analysis, thread, 0)->start, stall_start);
    ww_analysis_destroy(analysis);
}

TEST(a_chain_is_the_same_after_any_other)
{
    struct ww_analysis *analysis;
    const struct ww_thread_info *thread;
    const struct ww_answer *answer;
    size_t longest = 0;
    assert_null(ww_analysis_create(mixed, NULL, &analysis));
    for (size_t i = 0; (thread = ww_analysis_thread_at(analysis, i)); i++) {
        assert_null(ww_analysis_why(analysis, thread, 0, INT64_MAX, &answer));
        for (size_t at = 0; at < 20 && ww_analysis_cause_at(analysis, at); at++) {
            const struct ww_thread_info *chain[64];
            for (size_t other = 20; other--;)
                ww_analysis_cause_at(analysis, other);
            const struct ww_cause_info *cause = ww_analysis_cause_at(analysis, at);
            size_t length = cause->chain_length;
            assert_in_range(length, 1, 64);
            for (size_t link = 0; link < length; link++)
                chain[link] = cause->chain[link];
            assert_null(ww_analysis_why(analysis, thread, 0, INT64_MAX, &answer));
            for (size_t link = 0; link < length; link++)
                assert_ptr_equal(ww_analysis_cause_at(analysis, at)->chain[link], chain[link]);
            longest = length > longest ? length : longest;
        }
    }
    assert_true(longest > 2);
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

static void assert_fails(struct ww_error *error, enum ww_error_code code)
{
    assert_int_equal(ww_error_code(error), code);
    ww_error_destroy(error);
}

TEST(a_thread_is_found_by_tid_and_may_be_copied)
{
    struct ww_analysis *analysis;
    struct ww_analysis *other;
    const struct ww_answer *answer;
    assert_null(ww_analysis_create(mixed, NULL, &analysis));
    assert_null(ww_analysis_create(mixed, NULL, &other));
    struct ww_stall_info worst = *ww_analysis_stall_at(analysis, 0);
    struct ww_thread_info copy = *worst.thread;
    assert_ptr_equal(ww_analysis_find_thread(analysis, copy.tid, WW_NONE), worst.thread);
    assert_ptr_equal(ww_analysis_find_thread(analysis, copy.tid, worst.start), worst.thread);
    assert_null(ww_analysis_find_thread(analysis, copy.tid, copy.end));
    assert_null(ww_analysis_why(analysis, &copy, worst.start, worst.end, &answer));
    assert_string_equal(answer->by->name, "planner");
    bool lists_worst = false;
    const struct ww_stall_info *stall;
    for (size_t i = 0; (stall = ww_analysis_thread_stall_at(analysis, &copy, i)); i++)
        lists_worst |= stall->start == worst.start && stall->end == worst.end;
    assert_true(lists_worst);

    assert_fails(ww_analysis_why(other, worst.thread, 0, INT64_MAX, &answer), WW_ERROR_USAGE);
    assert_null(ww_analysis_interval_at(other, worst.thread, 0));
    assert_null(ww_analysis_thread_stall_at(other, worst.thread, 0));
    ww_analysis_destroy(other);
    ww_analysis_destroy(analysis);
}

TEST(ordinary_mistakes_are_errors)
{
    struct ww_analysis *analysis;
    struct ww_query *query;
    struct {
        struct ww_analysis_options known;
        int64_t later;
    } newer = {{.size = sizeof newer}, 1};
    assert_fails(ww_analysis_create(NULL, NULL, &analysis), WW_ERROR_USAGE);
    assert_fails(ww_analysis_create(mixed, NULL, NULL), WW_ERROR_USAGE);
    assert_fails(ww_analysis_create(mixed, &(struct ww_analysis_options){.stop = 1}, &analysis),
                 WW_ERROR_USAGE);
    assert_fails(ww_analysis_create(mixed, &newer.known, &analysis), WW_ERROR_USAGE);
    assert_null(ww_analysis_stall_at(NULL, 0));
    assert_null(ww_analysis_interval_at(NULL, NULL, 0));
    assert_string_equal(ww_error_message(NULL), "no error");
    assert_fails(ww_query_create(NULL, &query), WW_ERROR_USAGE);
    assert_null(ww_query_create("info", &query));
    assert_fails(ww_query_add_operand(query, NULL), WW_ERROR_USAGE);
    assert_null(ww_query_add_operand(query, mixed));
    ww_query_listen(query, &(struct ww_listener){0});
    assert_fails(ww_query_write(query, NULL, 0), WW_ERROR_USAGE);
    ww_query_listen(query, NULL);
    assert_null(ww_query_write(query, NULL, 0));
    ww_query_destroy(query);
}

static bool always(void *context)
{
    (void)context;
    return true;
}

TEST(reading_takes_options_and_can_be_cancelled)
{
    struct ww_analysis *analysis;
    struct ww_query *query;
    struct ww_analysis_options options = {.size = sizeof options, .input_format = "trace.dat"};
    assert_fails(ww_analysis_create(mixed, &options, &analysis), WW_ERROR_INPUT);
    options = (struct ww_analysis_options){.size = sizeof options, .cancelled = always};
    assert_fails(ww_analysis_create(mixed, &options, &analysis), WW_ERROR_CANCELLED);
    const char *reports[] = {"stalls", "states", "batch"};
    for (size_t i = 0; i < WW_LENGTH(reports); i++) {
        assert_null(ww_query_create(reports[i], &query));
        assert_null(ww_query_add_operand(query, mixed));
        ww_query_listen(query,
                        &(struct ww_listener){sizeof(struct ww_listener), .cancelled = always});
        assert_fails(ww_query_write(query, NULL, 0), WW_ERROR_CANCELLED);
        ww_query_destroy(query);
    }
}

static bool empty_the_file(void *fd)
{
    assert_int_equal(ftruncate(*(int *)fd, 0), 0);
    return false;
}

TEST(a_file_that_shrinks_is_an_error)
{
    int fd;
    char path[32];
    struct ww_analysis *analysis;
    assert_null(ww_scratch_open(&fd));
    /* Long enough that the first events are handed on before the last are read. */
    for (int i = 0; i < 100000; i++) {
        char line[200];
        int size =
            snprintf(line, sizeof line,
                     "a-%d [000] 1.%06d: sched_switch: prev_comm=a prev_pid=%d prev_prio=120 "
                     "prev_state=R ==> next_comm=a next_pid=%d next_prio=120\n",
                     1 + i % 2, i, 1 + i % 2, 2 - i % 2);
        assert_null(ww_scratch_write(fd, line, (size_t)size));
    }
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    struct ww_analysis_options options = {
        .size = sizeof options, .cancelled = empty_the_file, .context = &fd};
    struct ww_error *error = ww_analysis_create(path, &options, &analysis);
    assert_non_null(strstr(ww_error_message(error), "shrank"));
    assert_fails(error, WW_ERROR_INPUT);
    ww_scratch_close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_and_causes_fill_each_life),
        cmocka_unit_test(the_worst_stall_is_the_planted_inversion),
        cmocka_unit_test(listing_the_stalls_keeps_what_was_asked_before),
        cmocka_unit_test(a_chain_is_the_same_after_any_other),
        cmocka_unit_test(a_foreign_file_is_an_error),
        cmocka_unit_test(a_thread_is_found_by_tid_and_may_be_copied),
        cmocka_unit_test(ordinary_mistakes_are_errors),
        cmocka_unit_test(reading_takes_options_and_can_be_cancelled),
        cmocka_unit_test(a_file_that_shrinks_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
