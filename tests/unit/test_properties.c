/* What must hold for any trace, on seeded ones with and without faults. */
#include "model/stream.h"
#include "support/csv.h"
#include "support/script.h"

enum { SEEDS = 120, EVENTS = 300 };

static void for_each_script(void (*check)(struct script *))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct script *script = script_create();
        script_improvise(script, seed, EVENTS, (unsigned)(seed % 3 * 15));
        script_play(script, SIZE_MAX, NULL);
        check(script);
        script_destroy(script);
    }
}

static void check_lifetimes(struct script *script)
{
    for (size_t index = 1; index < script->tasks.threads.count; index++) {
        const struct ww_thread *thread = script->tasks.threads.items[index];
        int64_t reached = thread->start;
        for (size_t i = 0; i < script->intervals.count; i++) {
            const struct script_interval *interval = &script->intervals.items[i];
            if (interval->thread != index)
                continue;
            assert_int_equal(interval->start, reached);
            assert_true(interval->end >= interval->start);
            reached = interval->end;
        }
        assert_int_equal(reached, ww_thread_end_time(&script->facts, thread));
    }
}

static void check_cpus(struct script *script)
{
    int64_t reached[8];
    int64_t run = 0;
    for (size_t cpu = 0; cpu < WW_LENGTH(reached); cpu++)
        reached[cpu] = script->facts.start;
    for (size_t i = 0; i < script->cpu_intervals.count; i++) {
        const struct script_cpu_interval *interval = &script->cpu_intervals.items[i];
        assert_int_equal(interval->start, reached[interval->cpu]);
        assert_true(interval->end >= interval->start);
        reached[interval->cpu] = interval->end;
        run += interval->state == WW_CPU_RUN ? interval->end - interval->start : 0;
        for (const struct script_cpu_interval *other = script->cpu_intervals.items;
             interval->thread && other < interval; other++)
            assert_false(other->thread == interval->thread &&
                         WW_MAX(other->start, interval->start) < WW_MIN(other->end, interval->end));
    }
    for (size_t cpu = 0; cpu < script->facts.cpus; cpu++)
        assert_int_equal(reached[cpu], script->facts.end);
    for (size_t i = 0; i < script->intervals.count; i++)
        run -= script->intervals.items[i].state == WW_RUNNING
                   ? script->intervals.items[i].end - script->intervals.items[i].start
                   : 0;
    assert_int_equal(run, 0);
}

/* Equal for equal sets of nonempty intervals, in any order. */
static uint64_t digest(const struct script *script)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < script->intervals.count; i++) {
        const struct script_interval *interval = &script->intervals.items[i];
        if (interval->end > interval->start)
            sum += ww_hash_add(ww_hash_add((uint64_t)interval->start, (uint64_t)interval->end),
                               (uint64_t)(interval->waker_tid + 1) << 40 | interval->thread << 8 |
                                   interval->state);
    }
    return sum;
}

static void check_batches_and_passes(struct script *script)
{
    uint64_t whole = digest(script);
    struct ww_corrections corrections = {0};
    for (size_t batch = 1; batch < 100; batch += 33) {
        corrections.complete = false;
        script_play(script, batch, &corrections);
        assert_int_equal(digest(script), whole);
    }
    script_play(script, SIZE_MAX, &corrections);
    check_lifetimes(script);
    check_cpus(script);
    assert_int_equal(digest(script), whole);
    ww_corrections_clear(&corrections);
}

/* Fed one by one, every event takes the machine's long way. */
static void check_buffers(struct script *script)
{
    static const struct {
        const char *name, *options[5];
    } reports[] = {{"summary", {"by", "cpu,process,thread"}},
                   {"summary", {"step", "97ns"}},
                   {"latency", {NULL}},
                   {"map", {NULL}},
                   {"ipc", {NULL}},
                   {"states", {NULL}},
                   {"timehist", {NULL}},
                   {"stalls", {"min", "1ns"}}};
    for (size_t i = 0; i < WW_LENGTH(reports); i++) {
        char *texts[3];
        for (size_t way = 0; way < WW_LENGTH(texts); way++) {
            script->buffer_events = way < 2 ? way : script->events.count / 2 + 1;
            texts[way] = script_report(script, reports[i].name, reports[i].options);
            assert_string_equal(texts[way], texts[0]);
        }
        for (size_t way = 0; way < WW_LENGTH(texts); way++)
            free(texts[way]);
    }
}

static void compare_steps(struct script *script, const char *levels, const char *const *keys)
{
    char *whole = script_report(script, "summary", (const char *[]){"by", levels, NULL});
    char *steps =
        script_report(script, "summary", (const char *[]){"by", levels, "step", "23ns", NULL});
    for (; *keys; keys++)
        if (csv_sum(steps, *keys) != csv_sum(whole, *keys))
            fail_msg("%s by %s differs in %s script", *keys, levels,
                     script->faulty ? "a faulty" : "a sound");
    free(steps);
    free(whole);
}

static void check_steps(struct script *script)
{
    compare_steps(script, "process,thread",
                  (const char *[]){"run_ns", "wanted_ns", "wallclock_run_ns", "switch_ins", "io_ns",
                                   "io_bytes", NULL});
    compare_steps(
        script, "cpu",
        (const char *[]){"run_ns", "idle_ns", "interrupt_ns", "unknown_ns", "all_idle_ns", NULL});
}

TEST(states_add_up_to_the_lifetime)
{
    for_each_script(check_lifetimes);
}
TEST(cpus_add_up_and_no_thread_is_on_two)
{
    for_each_script(check_cpus);
}
TEST(any_split_and_any_pass_gives_the_same)
{
    for_each_script(check_batches_and_passes);
}
TEST(reports_do_not_depend_on_the_buffers)
{
    for_each_script(check_buffers);
}
TEST(steps_add_up_to_the_whole)
{
    for_each_script(check_steps);
}

static struct ww_error *expect_order(void *context, const struct ww_event *events, size_t count)
{
    struct ww_event *last = context;
    for (const struct ww_event *event = events; event < events + count; event++) {
        assert_true(event->time > last->time ||
                    (event->time == last->time && event->tid > last->tid));
        *last = (struct ww_event){.time = event->time, .tid = event->tid, .pid = last->pid + 1};
    }
    return NULL;
}

TEST(the_stream_sorts_stably_in_memory_and_on_disk)
{
    enum { COUNT = 30000 };
    for (uint64_t round = 1, seed = 1; round <= 12; round++) {
        struct ww_event last = {.time = -1};
        struct ww_stream stream;
        int64_t clocks[4] = {0};
        assert_succeeds(
            ww_stream_init(&stream, round % 2 ? WW_STREAM_HOLD : 3000, expect_order, &last));
        for (int64_t i = 0, cpu = 0; i < COUNT; i++) {
            cpu = roll(&seed, round * round * 9) ? cpu : (int64_t)roll(&seed, 4);
            ww_stream_add(&stream, &(struct ww_event){
                                       .time = clocks[cpu] += (int64_t)roll(&seed, 3), .tid = i});
            if (round % 3 == 0)
                assert_succeeds(ww_stream_promise(
                    &stream, WW_MIN(WW_MIN(clocks[0], clocks[1]), WW_MIN(clocks[2], clocks[3]))));
        }
        assert_succeeds(ww_stream_flush(&stream, INT64_MAX));
        assert_int_equal(last.pid, COUNT);
        ww_stream_deinit(&stream);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_add_up_to_the_lifetime),
        cmocka_unit_test(cpus_add_up_and_no_thread_is_on_two),
        cmocka_unit_test(any_split_and_any_pass_gives_the_same),
        cmocka_unit_test(reports_do_not_depend_on_the_buffers),
        cmocka_unit_test(steps_add_up_to_the_whole),
        cmocka_unit_test(the_stream_sorts_stably_in_memory_and_on_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
