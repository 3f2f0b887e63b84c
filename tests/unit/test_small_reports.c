/* The reports' arithmetic, on traces small enough to work out on paper. */
#include "support/csv.h"
#include "support/script.h"

/* 1 runs [0,4), [12,15) and [20,30), then blocks. 2 has the rest, up to 70. */
static struct script *taking_turns(void)
{
    struct script *script = script_create();
    script_switch(script, 0, 0, 0, WW_PREEMPTED, 1);
    script_switch(script, 4, 0, 1, WW_PREEMPTED, 2);
    script_switch(script, 12, 0, 2, WW_PREEMPTED, 1);
    script_switch(script, 15, 0, 1, WW_PREEMPTED, 2);
    script_switch(script, 20, 0, 2, WW_PREEMPTED, 1);
    script_switch(script, 30, 0, 1, WW_BLOCKED, 2);
    script_switch(script, 70, 0, 2, WW_SLEEPING, 0);
    return script;
}

TEST(the_look_ahead_leaves_out_a_piece_that_ends_in_a_wait)
{
    struct script *script = taking_turns();
    char *csv = script_report(script, "summary",
                              (const char *[]){"stop", "10ns", "by", "thread", "tid", "1", NULL});
    assert_int_equal(csv_number(csv, 1, "run_ns"), 4);
    assert_int_equal(csv_number(csv, 1, "future_run_ns"), 3);
    assert_int_equal(csv_number(csv, 1, "wanted_ns"), 7);
    free(csv);
    csv = script_report(script, "summary", (const char *[]){"step", "10ns", "by", "total", NULL});
    assert_int_equal(csv_rows(csv), 7);
    assert_int_equal(csv_number(csv, 1, "future_run_ns"), 3); /* thread 2, up to its cap */
    assert_int_equal(csv_number(csv, 2, "future_run_ns"), -1);
    free(csv);
    script_destroy(script);
}

TEST(concurrency_and_all_idle_look_across_cpus)
{
    struct script *script = script_create();
    script_switch(script, 0, 0, 0, WW_PREEMPTED, 1);
    script_switch(script, 0, 1, 3, WW_SLEEPING, 0);
    script_switch(script, 10, 1, 0, WW_PREEMPTED, 2);
    script_switch(script, 30, 0, 1, WW_SLEEPING, 0);
    script_switch(script, 40, 1, 2, WW_SLEEPING, 0);
    script_interrupt(script, WW_EVENT_INTERRUPT_ENTER, 50, 0, WW_SOURCE_TIMER);
    script_interrupt(script, WW_EVENT_INTERRUPT_EXIT, 55, 0, WW_SOURCE_TIMER);
    script_wake(script, 60, 0, 0, 1);
    char *csv = script_report(script, "summary", NULL);
    assert_int_equal(csv_number(csv, 0, "run_ns"), 60);
    assert_int_equal(csv_number(csv, 0, "wallclock_run_ns"), 40);
    assert_string_equal(csv_cell(csv, 0, "concurrency"), "1.5");
    assert_int_equal(csv_number(csv, 0, "all_idle_ns"), 15);
    free(csv);
    script_destroy(script);
}

TEST(latency_counts_each_stretch_that_ends_in_a_switch_in)
{
    struct script *script = taking_turns();
    char *csv = script_report(script, "latency", (const char *[]){"tid", "1", NULL});
    assert_int_equal(csv_number(csv, 0, "count"), 2);
    assert_int_equal(csv_number(csv, 0, "total_ns"), 13);
    assert_int_equal(csv_number(csv, 0, "max_start_ns"), 4);
    assert_int_equal(csv_number(csv, 0, "wakeup_ns"), -1);
    free(csv);
    script_destroy(script);
}

TEST(short_names_stay_unique)
{
    enum { THREADS = 3400 };
    struct script *script = script_create();
    struct ww_map seen = {0};
    for (int64_t tid = 0; tid < THREADS; tid++)
        script_switch(script, tid, 0, tid, WW_SLEEPING, tid + 1);
    char *text = script_report(script, "map", (const char *[]){"format", "text", NULL});
    for (const char *at = text; (at = strchr(at, '*')); at++)
        assert_true(ww_map_put(&seen, ww_hash_bytes(at, strcspn(at, " ")), 1));
    assert_int_equal(seen.count, THREADS);
    ww_map_deinit(&seen);
    free(text);
    script_destroy(script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_look_ahead_leaves_out_a_piece_that_ends_in_a_wait),
        cmocka_unit_test(concurrency_and_all_idle_look_across_cpus),
        cmocka_unit_test(latency_counts_each_stretch_that_ends_in_a_switch_in),
        cmocka_unit_test(short_names_stay_unique),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
