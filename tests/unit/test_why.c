/* Accounts, verdicts and the rule for stalls, on traces small enough to work out on paper. */
#include "explain/wording/rows.h"
#include "support/csv.h"
#include "support/script.h"
#include "trace/timeline_loader.h"

static const int64_t MS = 1000000;

struct explained {
    struct script *script;
    struct ww_warnings warnings;
    struct ww_trace *trace;
    struct ww_explainer explainer;
};

static void explain(struct explained *it, struct script *script, struct ww_window window)
{
    *it = (struct explained){.script = script, .explainer.finder.rule.shortest = 5 * MS};
    it->trace = script_trace(script, &(struct ww_trace_options){.window = window,
                                                                .window_on_clock = true,
                                                                .warnings = &it->warnings});
    assert_succeeds(ww_timeline_load(&it->explainer.timeline, it->trace));
    ww_explainer_start(&it->explainer);
}

static void explain_all(struct explained *it, struct script *script)
{
    explain(it, script, (struct ww_window){0, 0});
}

static void forget(struct explained *it)
{
    ww_explainer_deinit(&it->explainer);
    ww_trace_destroy(it->trace);
    ww_warnings_deinit(&it->warnings);
    script_destroy(it->script);
}

static size_t index_of(const struct explained *it, int64_t tid)
{
    return ww_machine_thread(it->trace->machine, tid)->index;
}

/* The sentence for a thread's worst stall, or "". The text is static. */
static const char *worst_stall(struct explained *it, int64_t tid)
{
    static struct ww_sentence sentence;
    struct ww_finding finding;
    sentence.text[0] = 0;
    assert_succeeds(ww_find_stalls(&it->explainer.finder, index_of(it, tid)));
    if (it->explainer.finder.groups.count) {
        struct ww_worst_stall worst = ww_worst_of_stalls(&it->explainer.finder);
        assert_succeeds(ww_explain_group(&it->explainer, &worst.group, &finding));
        sentence = ww_say_finding(&it->explainer.account, &finding, &worst);
    }
    return sentence.text;
}

static void wake_by_thread(struct script *script, int64_t time, uint16_t cpu, int64_t by,
                           int64_t tid)
{
    script_wake(script, time, cpu, by, tid)->flags = WW_WAKE_CONTEXT_KNOWN;
}

/* An interrupt on an idle CPU wakes the thread, which runs there at once. */
static void run_after(struct script *script, enum ww_interrupt_source source, int64_t time,
                      uint16_t cpu, int64_t tid)
{
    script_interrupt(script, WW_EVENT_INTERRUPT_ENTER, time, cpu, source);
    script_wake(script, time, cpu, WW_NONE, tid);
    script_interrupt(script, WW_EVENT_INTERRUPT_EXIT, time, cpu, source);
    script_switch(script, time, cpu, 0, WW_PREEMPTED, tid);
}

static void switch_ranked(struct script *script, int64_t time, int64_t from, enum ww_state state,
                          int64_t to, const int16_t *priorities)
{
    struct ww_event *event = script_switch(script, time, 0, from, state, to);
    event->change.priority = priorities[from];
    event->change.next_priority = priorities[to];
}

/* 1 waits for 3, which runs for 10 ms and is kept off the CPU by 2 for 30. */
static const char *verdict_on_priorities(const int16_t *priorities, bool higher_wins)
{
    struct script *script = script_create();
    struct explained it;
    script->higher_priority_wins = higher_wins;
    switch_ranked(script, 0, 3, WW_PREEMPTED, 1, priorities);
    switch_ranked(script, 1 * MS, 1, WW_BLOCKED, 3, priorities);
    switch_ranked(script, 5 * MS, 3, WW_PREEMPTED, 2, priorities);
    switch_ranked(script, 35 * MS, 2, WW_SLEEPING, 3, priorities);
    wake_by_thread(script, 41 * MS, 0, 3, 1);
    switch_ranked(script, 41 * MS, 3, WW_PREEMPTED, 1, priorities);
    switch_ranked(script, 45 * MS, 1, WW_SLEEPING, 3, priorities);
    explain_all(&it, script);
    const char *sentence = worst_stall(&it, 1);
    assert_int_equal(it.explainer.account.charges.count, 2);
    assert_int_equal(it.explainer.account.charges.items[0].ns, 30 * MS);
    assert_int_equal(it.explainer.account.charges.items[1].ns, 10 * MS);
    forget(&it);
    return sentence;
}

TEST(inversion_follows_each_systems_order_of_priorities)
{
    const char *inversion = "priority inversion: thread 3 could not run behind thread 2";
    const char *chain = "waited for thread 3, which waited for CPU 0 behind thread 2";
    assert_string_equal(verdict_on_priorities((int16_t[]){120, 10, 20, 30}, false), inversion);
    assert_string_equal(verdict_on_priorities((int16_t[]){0, 30, 20, 10}, true), inversion);
    assert_string_equal(verdict_on_priorities((int16_t[]){0, 30, 20, 10}, false), chain);
    assert_string_equal(verdict_on_priorities((int16_t[]){120, 20, 10, 30}, false), chain);
}

TEST(a_queued_thread_is_charged_to_each_cpu_in_turn)
{
    struct script *script = script_create();
    script_switch(script, 0, 0, 1, WW_PREEMPTED, 2);
    script_switch(script, 0, 1, 0, WW_PREEMPTED, 3);
    struct ww_event *move = script_add(script, WW_EVENT_MIGRATE, 7, 1, 3);
    move->migrate.tid = 1;
    move->migrate.from = 0;
    move->migrate.to = 1;
    script_switch(script, 10, 1, 3, WW_SLEEPING, 1);
    char *csv = script_report(script, "why", (const char *[]){"tid", "1", NULL});
    assert_int_equal(csv_rows(csv), 2);
    assert_int_equal(csv_number(csv, 0, "by_tid"), 2);
    assert_int_equal(csv_number(csv, 0, "ns"), 7);
    assert_int_equal(csv_number(csv, 1, "by_tid"), 3);
    assert_int_equal(csv_number(csv, 1, "ns"), 3);
    free(csv);
    script_destroy(script);
}

static void request(struct script *script, enum ww_event_kind kind, int64_t time, int64_t tid,
                    uint64_t bytes, uint32_t device)
{
    struct ww_event *event =
        script_add(script, kind, time, 0, kind == WW_EVENT_ACTIVITY_BEGIN ? tid : WW_NONE);
    event->activity.kind = WW_ACTIVITY_IO;
    event->activity.id = (uint64_t)tid;
    event->activity.bytes = bytes;
    event->activity.device = device;
}

TEST(a_disk_wait_blames_that_disks_user_and_not_the_bystander)
{
    struct script *script = script_create();
    struct explained it;
    request(script, WW_EVENT_ACTIVITY_BEGIN, 0, 2, 1 << 20, 8);
    script_switch(script, 0, 0, 2, WW_BLOCKED, 3);
    request(script, WW_EVENT_ACTIVITY_BEGIN, 0, 3, 9 << 20, 9);
    script_switch(script, 0, 0, 3, WW_BLOCKED, 1);
    request(script, WW_EVENT_ACTIVITY_BEGIN, 0, 1, 4096, 8);
    script_switch(script, 0, 0, 1, WW_BLOCKED, 4);
    script_interrupt(script, WW_EVENT_INTERRUPT_ENTER, 20 * MS, 0, WW_SOURCE_OTHER);
    request(script, WW_EVENT_ACTIVITY_END, 20 * MS, 3, 0, 9);
    request(script, WW_EVENT_ACTIVITY_END, 20 * MS, 2, 0, 8);
    request(script, WW_EVENT_ACTIVITY_END, 20 * MS, 1, 0, 8);
    script_wake(script, 20 * MS, 0, 4, 1);
    script_interrupt(script, WW_EVENT_INTERRUPT_EXIT, 21 * MS, 0, WW_SOURCE_OTHER);
    explain_all(&it, script);
    assert_string_equal(worst_stall(&it, 1), "disk wait; thread 2 had 1.0 MB in flight");
    forget(&it);
}

TEST(being_held_up_equally_long_in_every_round_is_a_stall)
{
    struct script *script = script_create();
    struct explained it;
    script_switch(script, 0, 0, 1, WW_SLEEPING, 0);
    script_switch(script, 0, 1, 0, WW_PREEMPTED, 2);
    for (int64_t base = 40 * MS; base < 400 * MS; base += 62 * MS) {
        run_after(script, WW_SOURCE_TIMER, base, 0, 1);
        script_switch(script, base + 1 * MS, 0, 1, WW_SLEEPING, 0);
        wake_by_thread(script, base + 21 * MS, 1, 2, 1);
        script_switch(script, base + 21 * MS, 0, 0, WW_PREEMPTED, 1);
        script_switch(script, base + 22 * MS, 0, 1, WW_SLEEPING, 0);
    }
    explain_all(&it, script);
    assert_string_equal(worst_stall(&it, 1),
                        "waited for thread 2, which ran; 6 times, every 62.0 ms");
    forget(&it);
}

TEST(a_timer_and_a_worker_waiting_for_work_are_no_stalls)
{
    static const int64_t gaps[] = {10, 10, 10, 300, 10, 10};
    struct script *script = script_create();
    struct explained it;
    int64_t time = 0;
    script_switch(script, 0, 0, 1, WW_SLEEPING, 0);
    script_switch(script, 0, 1, 2, WW_SLEEPING, 0);
    for (size_t i = 0; i < WW_LENGTH(gaps); i++) {
        run_after(script, WW_SOURCE_TIMER, time += gaps[i] * MS, 0, 1);
        wake_by_thread(script, time, 0, 1, 2);
        script_switch(script, time, 1, 0, WW_PREEMPTED, 2);
        script_switch(script, time + MS, 0, 1, WW_SLEEPING, 0);
        script_switch(script, time + 2 * MS, 1, 2, WW_SLEEPING, 0);
    }
    explain_all(&it, script);
    assert_string_equal(worst_stall(&it, 1), "");
    assert_string_equal(worst_stall(&it, 2), "");
    forget(&it);
    script = script_create();
    script_switch(script, 0, 0, 1, WW_SLEEPING, 0);
    run_after(script, WW_SOURCE_TIMER, 9 * MS, 0, 1);
    char *csv = script_report(script, "stalls", (const char *[]){"all", "", NULL});
    assert_string_equal(csv_cell(csv, 0, "verdict"), "other");
    free(csv);
    script_destroy(script);
}

/* 1 ticks every 10 ms, then waits 200 ms for its child 2, which runs and may then exit. */
static const char *verdict_on_child(bool exits)
{
    struct script *script = script_create();
    struct explained it;
    for (int64_t time = 0; time < 50 * MS; time += 10 * MS) {
        script_switch(script, time + MS, 0, 1, WW_SLEEPING, 0);
        run_after(script, WW_SOURCE_TIMER, time + 10 * MS, 0, 1);
    }
    script_task(script, WW_EVENT_FORK, 50 * MS, 0, 1, 2);
    script_switch(script, 51 * MS, 0, 1, WW_SLEEPING, 2);
    wake_by_thread(script, 251 * MS, 0, 2, 1);
    script_switch(script, 252 * MS, 0, 2, exits ? WW_EXITED : WW_SLEEPING, 1);
    explain_all(&it, script);
    const char *sentence = worst_stall(&it, 1);
    forget(&it);
    return sentence;
}

TEST(a_join_is_no_stall)
{
    assert_string_equal(verdict_on_child(true), "");
    assert_string_equal(verdict_on_child(false), "waited for thread 2, which ran");
}

TEST(a_chain_is_as_long_as_it_is)
{
    enum { THREADS = 100000 };
    struct script *script = script_create();
    struct explained it;
    for (int64_t tid = THREADS; tid > 1; tid--)
        script_switch(script, 0, 0, tid, WW_BLOCKED, tid - 1);
    for (int64_t tid = 1; tid < THREADS; tid++) {
        wake_by_thread(script, 50 * MS + tid, 0, tid, tid + 1);
        script_switch(script, 50 * MS + tid, 0, tid, WW_SLEEPING, tid + 1);
    }
    explain_all(&it, script);
    assert_succeeds(ww_attribute_time(&it.explainer.account, index_of(&it, THREADS),
                                      (struct ww_window){0, 50 * MS}));
    assert_int_equal(it.explainer.account.charges.count, 1);
    assert_string_equal(
        ww_say_cause(&it.explainer.account, it.explainer.account.charges.items, false).text,
        "waited for thread 99999, which waited for thread 99998, which waited for thread 99997, "
        "and through 99995 more threads for thread 1, "
        "which ran");
    forget(&it);
}

TEST(threads_that_wake_each_other_at_one_instant_are_unknown)
{
    struct script *script = script_create();
    struct explained it;
    script_switch(script, 0, 0, 1, WW_BLOCKED, 0);
    script_switch(script, 0, 1, 2, WW_BLOCKED, 0);
    wake_by_thread(script, 10, WW_NO_CPU, 1, 2);
    wake_by_thread(script, 10, WW_NO_CPU, 2, 1);
    explain_all(&it, script);
    assert_succeeds(
        ww_attribute_time(&it.explainer.account, index_of(&it, 1), (struct ww_window){0, 10}));
    assert_int_equal(it.explainer.account.unknown_ns, 10);
    forget(&it);
}

TEST(every_account_adds_up_to_its_window)
{
    for (uint64_t round = 1, seed = 7; round <= 150; round++) {
        struct script *script = script_create();
        struct explained it;
        script_improvise(script, round, 300, (unsigned)(round % 3 * 15));
        uint64_t last = (uint64_t)script->events.items[script->events.count - 1].time;
        int64_t start = round % 2 ? (int64_t)roll(&seed, last / 2) : 0;
        start = WW_MAX(start, script->events.items->time);
        explain(&it, script, (struct ww_window){start, start + 1 + (int64_t)roll(&seed, last)});
        for (size_t thread = 1; thread < it.explainer.timeline.tracks.count; thread++) {
            const struct ww_thread *known = ww_timeline_thread(&it.explainer.timeline, thread);
            int64_t life = ww_window_overlap(it.explainer.timeline.window, known->start,
                                             ww_thread_end_time(&it.trace->facts, known));
            struct ww_finding finding;
            assert_succeeds(ww_attribute_time(&it.explainer.account, thread,
                                              ww_timeline_life(&it.explainer.timeline, thread)));
            assert_succeeds(ww_account_judge(&it.explainer.account, &finding));
            assert_int_equal(it.explainer.account.links.items[0].ns, life);
            assert_int_equal(finding.main != NULL, life > 0);
        }
        forget(&it);
    }
}

TEST(pools_share_a_stem)
{
    assert_string_equal(ww_pool_stem("encode-12").text, "encode-*");
    assert_string_equal(ww_pool_stem("Binder:612_A").text, "Binder:*_*");
    assert_string_equal(ww_pool_stem("cc1plus").text, "cc1plus");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inversion_follows_each_systems_order_of_priorities),
        cmocka_unit_test(a_queued_thread_is_charged_to_each_cpu_in_turn),
        cmocka_unit_test(a_disk_wait_blames_that_disks_user_and_not_the_bystander),
        cmocka_unit_test(being_held_up_equally_long_in_every_round_is_a_stall),
        cmocka_unit_test(a_timer_and_a_worker_waiting_for_work_are_no_stalls),
        cmocka_unit_test(a_join_is_no_stall),
        cmocka_unit_test(a_chain_is_as_long_as_it_is),
        cmocka_unit_test(threads_that_wake_each_other_at_one_instant_are_unknown),
        cmocka_unit_test(every_account_adds_up_to_its_window),
        cmocka_unit_test(pools_share_a_stem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
