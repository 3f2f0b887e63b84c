/* The machine on small traces whose answers were worked out from docs/model.md. */
#include "support/script.h"

static void assert_story(struct script *script, int64_t tid, const char *story)
{
    script_play(script, SIZE_MAX, NULL);
    assert_string_equal(script_story(script, ww_machine_thread(script->machine, tid)), story);
}

/* Thread 1 runs on CPU 0 from time 0. */
static struct script *opening(void)
{
    struct script *script = script_create();
    script_switch(script, 0, 0, 0, WW_PREEMPTED, 1);
    return script;
}

TEST(a_thread_goes_through_its_states)
{
    struct script *script = opening();
    script_switch(script, 10, 0, 1, WW_BLOCKED, 2);
    script_wake(script, 25, 0, 2, 1);
    script_switch(script, 30, 0, 2, WW_PREEMPTED, 1);
    script_switch(script, 45, 0, 1, WW_EXITED, 2);
    script_switch(script, 50, 0, 2, WW_SLEEPING, 0);
    assert_story(script, 1, "running 0-10, blocked 10-25, runnable 25-30, running 30-45");
    assert_story(script, 2, "unknown 0-10, running 10-30, preempted 30-45, running 45-50");
    script_destroy(script);
}

TEST(an_interrupt_is_not_run_time_and_its_wakeup_is_not_the_threads)
{
    struct script *script = opening();
    script_switch(script, 5, 0, 1, WW_SLEEPING, 2);
    script_interrupt(script, WW_EVENT_INTERRUPT_ENTER, 10, 0, WW_SOURCE_OTHER);
    script_interrupt(script, WW_EVENT_INTERRUPT_ENTER, 11, 0, WW_SOURCE_TIMER);
    script_wake(script, 12, 0, 2, 1);
    script_interrupt(script, WW_EVENT_INTERRUPT_EXIT, 13, 0, WW_SOURCE_TIMER);
    script_interrupt(script, WW_EVENT_INTERRUPT_EXIT, 14, 0, WW_SOURCE_OTHER);
    script_switch(script, 20, 0, 2, WW_SLEEPING, 1);
    assert_story(script, 2, "unknown 0-5, running 5-10, interrupted 10-14, running 14-20");
    for (size_t i = 0; i < script->intervals.count; i++)
        if (script->intervals.items[i].end == 12)
            assert_int_equal(script->intervals.items[i].waker_kind, WW_WAKER_TIMER);
    script_destroy(script);
}

TEST(a_wakeup_that_overtakes_the_switch_out_counts_from_it)
{
    struct script *script = opening();
    script_wake(script, 9, 1, 2, 1);
    script_switch(script, 10, 0, 1, WW_SLEEPING, 0);
    script_switch(script, 14, 0, 0, WW_PREEMPTED, 1);
    assert_story(script, 1, "running 0-10, runnable 10-14");
    assert_int_equal(script->facts.repairs[WW_REPAIR_EARLY_WAKEUP], 1);
    script_destroy(script);
}

TEST(a_loss_makes_time_unknown)
{
    struct script *script = opening();
    script_add(script, WW_EVENT_LOSS, 10, 0, WW_NONE)->loss.count = 7;
    script_switch(script, 30, 0, 2, WW_SLEEPING, 1);
    script_switch(script, 40, 0, 1, WW_SLEEPING, 0);
    assert_story(script, 1, "running 0-10, unknown 10-30, running 30-40");
    assert_int_equal(script->facts.lost_events, 7);
    assert_int_equal(script->facts.repairs[WW_REPAIR_WRONG_THREAD], 0);
    script_destroy(script);
}

TEST(a_contradiction_reaches_back_to_the_last_evidence)
{
    struct script *script = opening();
    script_wake(script, 8, 0, 1, 3);
    script_switch(script, 30, 0, 2, WW_SLEEPING, 0);
    assert_story(script, 1, "running 0-8, unknown 8-30");
    assert_int_equal(script->facts.repairs[WW_REPAIR_WRONG_THREAD], 1);
    script_destroy(script);
}

TEST(a_move_before_switches_are_recorded_is_no_fault)
{
    struct script *script = script_create();
    script_task(script, WW_EVENT_FORK, 0, 0, 1, 2);
    script_switch(script, 10, 1, 0, WW_PREEMPTED, 1);
    script_switch(script, 20, 0, 0, WW_PREEMPTED, 2);
    script_play(script, SIZE_MAX, NULL);
    assert_int_equal(script->facts.repairs[WW_REPAIR_TWO_CPUS], 0);
    script_destroy(script);
}

TEST(two_cpus_are_a_fault_only_if_the_first_goes_on)
{
    struct script *script = opening();
    script_switch(script, 10, 1, 0, WW_PREEMPTED, 1);
    script_switch(script, 20, 1, 1, WW_SLEEPING, 0);
    assert_story(script, 1, "unknown 0-10, running 10-20");
    assert_int_equal(script->facts.repairs[WW_REPAIR_TWO_CPUS], 0);
    script_switch(script, 30, 0, 0, WW_PREEMPTED, 2);
    script_play(script, SIZE_MAX, NULL);
    assert_int_equal(script->facts.repairs[WW_REPAIR_TWO_CPUS], 1);
    script_destroy(script);
}

TEST(a_thread_queued_on_an_unrecorded_cpu_may_have_run)
{
    struct script *script = opening();
    script_wake(script, 5, 0, 1, 2)->wake.cpu = 1;
    script_wake(script, 500, 0, 1, 2)->wake.cpu = 1;
    script_switch(script, 510, 1, 0, WW_PREEMPTED, 2);
    assert_story(script, 2, "unknown 0-5, unknown 5-500, runnable 500-510");
    script_destroy(script);
}

TEST(a_thread_whose_cpu_misses_a_switch_and_idles_may_have_run)
{
    static const struct {
        int leaver, next;
        const char *story;
    } cases[] = {{0, 1, "unknown 0-5, unknown 5-500"},
                 {4, 0, "unknown 0-5, unknown 5-500"},
                 {4, 1, "unknown 0-5, runnable 5-500"},
                 {3, 0, "unknown 0-5, runnable 5-500"}};
    for (size_t i = 0; i < WW_LENGTH(cases); i++) {
        struct script *script = opening();
        script_wake(script, 5, 0, 1, 2)->wake.cpu = 0;
        script_switch(script, 10, 0, 1, WW_SLEEPING, 3);
        script_switch(script, 20, 0, cases[i].leaver, WW_PREEMPTED, cases[i].next);
        script_switch(script, 500, 0, cases[i].next, WW_PREEMPTED, 3);
        assert_story(script, 2, cases[i].story);
        script_destroy(script);
    }
}

TEST(a_reused_tid_is_a_new_thread)
{
    struct script *script = opening();
    script_switch(script, 10, 0, 1, WW_EXITED, 2);
    script_task(script, WW_EVENT_FORK, 20, 0, 2, 1);
    script_wake(script, 21, 0, 2, 1)->flags = WW_WAKE_NEW;
    script_switch(script, 25, 0, 2, WW_SLEEPING, 1);
    assert_story(script, 1, "sleeping 20-21, runnable 21-25");
    assert_string_equal(script_story(script, script->tasks.threads.items[1]), "running 0-10");
    script_destroy(script);
}

TEST(an_exec_from_a_second_thread_keeps_its_identity)
{
    struct script *script = opening();
    script_task(script, WW_EVENT_FORK, 1, 0, 1, 2);
    script_wake(script, 1, 0, 1, 2)->flags = WW_WAKE_NEW;
    script_switch(script, 2, 1, 0, WW_PREEMPTED, 2);
    script_task(script, WW_EVENT_EXITING, 5, 0, 1, 1);
    script_switch(script, 6, 0, 1, WW_EXITED, 0);
    script_switch(script, 8, 1, 1, WW_PREEMPTED, 0); /* already under the leader's tid */
    script_switch(script, 9, 1, 0, WW_PREEMPTED, 1);
    script_task(script, WW_EVENT_EXEC, 12, 1, 1, 1)->task.old_tid = 2;
    assert_story(script, 1, "runnable 1-2, running 2-8, preempted 8-9, running 9-12");
    script_destroy(script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_goes_through_its_states),
        cmocka_unit_test(an_interrupt_is_not_run_time_and_its_wakeup_is_not_the_threads),
        cmocka_unit_test(a_wakeup_that_overtakes_the_switch_out_counts_from_it),
        cmocka_unit_test(a_loss_makes_time_unknown),
        cmocka_unit_test(a_contradiction_reaches_back_to_the_last_evidence),
        cmocka_unit_test(a_move_before_switches_are_recorded_is_no_fault),
        cmocka_unit_test(two_cpus_are_a_fault_only_if_the_first_goes_on),
        cmocka_unit_test(a_thread_queued_on_an_unrecorded_cpu_may_have_run),
        cmocka_unit_test(a_thread_whose_cpu_misses_a_switch_and_idles_may_have_run),
        cmocka_unit_test(a_reused_tid_is_a_new_thread),
        cmocka_unit_test(an_exec_from_a_second_thread_keeps_its_identity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
