/* The parts of `watch` that need no rights: packing, the trigger, queue times and the folder. */
#include "base/file.h"
#include "live/record/delta.h"
#include "report/watch/queue_times.h"
#include "report/watch/store.h"
#include "report/watch/trigger.h"
#include "support/check.h"

#include <sys/stat.h>
#include <unistd.h>

static const int64_t MS = 1000000;

TEST(packed_records_come_back_whole)
{
    enum { WORDS = 100000 };
    static uint64_t records[WORDS + 64], unpacked[WORDS + WW_LARGEST_RECORD / 8];
    static uint8_t packed[2 * sizeof records];
    static struct ww_delta packer, unpacker;
    uint64_t seed = 1;
    size_t count = 0;
    size_t size = 0;
    while (count < WORDS) {
        uint16_t words = (uint16_t)(1 + roll(&seed, 40));
        memcpy(&records[count], &(struct perf_event_header){9, 0, (uint16_t)(8 * words)}, 8);
        for (size_t i = 1; i < words; i++)
            records[count + i] = roll(&seed, 4) ? i : roll(&seed, 1000);
        size_t grown =
            ww_delta_pack(&packer, (uint8_t *)&records[count], 8UL * words, packed + size);
        assert_true(grown <= ww_delta_bound(8UL * words));
        size += grown;
        count += words;
    }
    size_t used = 0;
    for (const uint8_t *at = packed; at < packed + size;) {
        size_t span = ww_delta_unpack(&unpacker, &at, packed + size, (uint8_t *)unpacked + used);
        assert_in_range(span, 8, WW_SPAN_SIZE);
        used += span;
    }
    assert_int_equal(used, 8 * count);
    assert_memory_equal(unpacked, records, used);
}

static struct ww_trigger trigger;
static struct ww_known_thread thread;

static void reset_trigger(void)
{
    static const struct ww_choice everybody;
    trigger = (struct ww_trigger){.shortest = 100 * MS, .choice = &everybody};
    thread = (struct ww_known_thread){.tid = 7, .pid = 7, .name = "worker"};
}

/* Times are in milliseconds. */
static void sleep_for(int64_t start, int64_t length, uint32_t flags, bool times_out)
{
    thread.wait = (struct ww_recorded_wait){
        .since = (uint64_t)(start * MS), .stack_pointer = 64, .flags = flags, .state = WW_SLEEPING};
    ww_trigger_woken(&trigger, &thread, (struct ww_wait_ending){(start + length) * MS, times_out});
}

/* With events held for 10 s, and a last review at the time 0. */
static int64_t due_ms(int64_t cost_ms)
{
    int64_t due = ww_trigger_due(&trigger, (struct ww_review_pace){0, cost_ms * MS, 0, 10000 * MS});
    return due == INT64_MAX ? WW_NONE : due / MS;
}

TEST(a_stall_is_reviewed_soon_if_that_is_cheap_and_else_in_time)
{
    reset_trigger();
    sleep_for(1000, 99, WW_WAIT_FOR_LOCK, false);
    assert_int_equal(due_ms(1), WW_NONE);
    sleep_for(2000, 100, WW_WAIT_FOR_LOCK, false);
    assert_int_equal(due_ms(1), 2600);
    assert_int_equal(due_ms(300), 7100);
    ww_trigger_settle(&trigger, 3000 * MS);
    assert_int_equal(due_ms(1), WW_NONE);
}

TEST(a_sleep_on_a_timer_waits_for_spare_time)
{
    reset_trigger();
    sleep_for(1000, 500, 0, true);
    assert_int_equal(due_ms(300), 120000);
}

TEST(retries_are_one_wait)
{
    reset_trigger();
    for (int64_t start = 1000; start < 1100; start += 5)
        sleep_for(start, 5, 0, true);
    assert_int_equal(due_ms(1), WW_NONE);
    sleep_for(1100, 1, 0, false);
    assert_int_equal(due_ms(1), 1601);
}

TEST(short_waits_count_only_if_they_take_a_large_share)
{
    reset_trigger();
    for (int64_t i = 1; i <= 1000; i++)
        sleep_for(10 * i, 1, WW_WAIT_FOR_REPLY, false);
    assert_int_equal(due_ms(1), WW_NONE);
    for (int64_t i = 0; i < 1000; i++)
        sleep_for(20000 + 2 * i, 1, WW_WAIT_FOR_REPLY, false);
    assert_int_equal(due_ms(1), 26999);
}

/* The turns of a recording in memory. */
static struct {
    struct ww_output output;
    struct ww_capture capture;
    struct ww_dictionary dictionary;
    struct ww_known_threads threads;
    struct ww_open_turns turns;
} memory;

static int open_memory(__attribute__((unused)) void **state)
{
    memset(&memory, 0, sizeof memory);
    memory.dictionary = (struct ww_dictionary){.output = &memory.output, .defers = true};
    memory.threads.dictionary = &memory.dictionary;
    memory.turns.threads = &memory.threads;
    assert_succeeds(ww_output_declare(&memory.output, &memory.capture));
    reset_trigger();
    trigger.threads = &memory.threads;
    trigger.turns = &memory.turns;
    return 0;
}

static int close_memory(__attribute__((unused)) void **state)
{
    ww_open_turns_deinit(&memory.turns);
    ww_dictionary_deinit(&memory.dictionary);
    ww_capture_close(&memory.capture);
    return 0;
}

static struct ww_definition *end_of_connection(enum ww_socket_side side, int client)
{
    struct ww_description end = {.kind = WW_OBJECT_SOCKET, .side = side};
    bool serves = side == WW_SIDE_ACCEPTED;
    snprintf(serves ? end.local : end.remote, sizeof end.local, "[::1]:8000");
    snprintf(serves ? end.remote : end.local, sizeof end.local, "[::1]:%d", client);
    return ww_define_object(&memory.dictionary, &end);
}

/* Gives the length of the turn that this ends, or WW_NONE. */
static int64_t transfer(int64_t ms, struct ww_definition *end, unsigned kind, unsigned flags)
{
    struct ww_known_end turn;
    if (!ww_open_turns_take(&memory.turns, (struct ww_seen_transfer){end, kind, flags, NULL},
                            &(struct ww_origin){.time = (uint64_t)(ms * MS)}, &turn))
        return WW_NONE;
    assert_int_equal(turn.port, 8000);
    ww_trigger_turn_ended(&trigger, &turn, ms * MS);
    return ms - turn.since / MS;
}

TEST(a_request_lasts_from_its_arrival_to_its_answer)
{
    struct ww_definition *end = end_of_connection(WW_SIDE_ACCEPTED, 1);
    transfer(500, end, WW_TRANSFER_READ, WW_TRANSFER_HANDSHAKE);
    transfer(500, end, WW_TRANSFER_READ, 0);
    assert_int_equal(transfer(700, end, WW_TRANSFER_WRITE, 0), WW_NONE);
    assert_int_equal(due_ms(1), WW_NONE);
    transfer(1000, end, WW_TRANSFER_ARRIVAL, 0);
    transfer(1200, end, WW_TRANSFER_READ, 0);
    transfer(1201, end, WW_TRANSFER_READ, 0);
    assert_int_equal(transfer(1202, end, WW_TRANSFER_WRITE, 0), 202);
    assert_int_equal(transfer(1203, end, WW_TRANSFER_WRITE, 0), WW_NONE);
    assert_int_equal(due_ms(1), 1702);
}

TEST(a_call_that_goes_on_calls_for_one_review)
{
    struct ww_definition *end = end_of_connection(WW_SIDE_CONNECTED, 1);
    transfer(1000, end, WW_TRANSFER_WRITE, 0);
    ww_trigger_find_hangs(&trigger, 1900 * MS);
    assert_int_equal(due_ms(1), WW_NONE);
    ww_trigger_find_hangs(&trigger, 2000 * MS);
    assert_int_equal(due_ms(1), 2500);
    ww_trigger_settle(&trigger, 2500 * MS);
    ww_trigger_find_hangs(&trigger, 3000 * MS);
    assert_int_equal(due_ms(1), WW_NONE);
    assert_int_equal(transfer(4000, end, WW_TRANSFER_ARRIVAL, 0), 3000);
}

TEST(a_turn_whose_answer_may_be_lost_does_not_stay_open)
{
    struct ww_definition *poll = end_of_connection(WW_SIDE_CONNECTED, 1);
    struct ww_definition *quick = end_of_connection(WW_SIDE_CONNECTED, 2);
    struct ww_definition *later = end_of_connection(WW_SIDE_CONNECTED, 3);
    transfer(1000, poll, WW_TRANSFER_WRITE, 0);
    transfer(4999, quick, WW_TRANSFER_WRITE, 0);
    transfer(5200, later, WW_TRANSFER_WRITE, 0);
    ww_open_turns_doubt(&memory.turns, (struct ww_window){5000 * MS, 5100 * MS});
    assert_int_equal(transfer(6000, poll, WW_TRANSFER_ARRIVAL, 0), 5000);
    assert_int_equal(transfer(6000, quick, WW_TRANSFER_ARRIVAL, 0), WW_NONE);
    assert_int_equal(transfer(6000, later, WW_TRANSFER_ARRIVAL, 0), 800);
}

TEST(a_transfer_that_missed_its_drain_opens_no_turn)
{
    struct ww_definition *end = end_of_connection(WW_SIDE_ACCEPTED, 1);
    transfer(1001, end, WW_TRANSFER_READ, 0);
    assert_int_equal(transfer(1002, end, WW_TRANSFER_WRITE, 0), 1);
    transfer(1000, end, WW_TRANSFER_ARRIVAL, 0);
    assert_null(ww_next_open_turn(&memory.turns, &(size_t){0}));
}

TEST(connections_at_rest_give_way_to_an_open_turn)
{
    struct ww_definition *waiting = end_of_connection(WW_SIDE_CONNECTED, 1);
    transfer(1000, waiting, WW_TRANSFER_WRITE, 0);
    for (int client = 2; client < 3 * WW_KNOWN_ENDS; client++)
        transfer(1001, end_of_connection(WW_SIDE_ACCEPTED, client), WW_TRANSFER_WRITE, 0);
    assert_int_equal(transfer(1005, waiting, WW_TRANSFER_ARRIVAL, 0), 5);
    for (int client = 1; client <= 2 * WW_KNOWN_ENDS; client++)
        transfer(1006, end_of_connection(WW_SIDE_CONNECTED, client), WW_TRANSFER_WRITE, 0);
    assert_true(memory.output.dropped[WW_DROP_OPEN_TURN] >= WW_KNOWN_ENDS);
}

static struct ww_known_thread thread_in(struct ww_dictionary *dictionary, const char *path)
{
    return (struct ww_known_thread){
        .cgroup = ww_define(dictionary, WW_OUT_CGROUP,
                            WW_VALUES({0}, WW_TEXT(path), {0}, {0}, WW_TEXT("")))};
}

static uint64_t count_of(const struct ww_queue_times *times, const char *label,
                         enum ww_queue_cause cause, size_t bucket)
{
    for (size_t i = 0; i < WW_LENGTH(times->groups); i++)
        if (strcmp(times->groups[i].label, label) == 0)
            return times->groups[i].by_cause[cause].counts[bucket];
    return UINT64_MAX;
}

TEST(a_move_to_a_cgroup_outlasts_an_older_description)
{
    static struct ww_output output;
    struct ww_capture capture = {0};
    struct ww_dictionary dictionary = {.output = &output, .defers = true};
    struct ww_known_threads threads = {.dictionary = &dictionary};
    assert_succeeds(ww_output_declare(&output, &capture));
    ww_set_alias(&dictionary, 1, thread_in(&dictionary, "/").cgroup);
    ww_set_alias(&dictionary, 2, thread_in(&dictionary, "/web").cgroup);
    ww_take_description(&threads,
                        &(struct ww_probe_task){.header.time = 20, .tid = 7, .cgroup = 2});
    const struct ww_known_thread *known = ww_take_description(
        &threads, &(struct ww_probe_task){.header.time = 10, .tid = 7, .cgroup = 1});
    assert_string_equal(ww_defined_path(known->cgroup), "/web");
    ww_known_threads_deinit(&threads);
    ww_dictionary_deinit(&dictionary);
    ww_capture_close(&capture);
}

TEST(queue_times_tell_a_neighbour_from_a_quota_and_stay_bounded)
{
    static struct ww_output output;
    static struct ww_queue_times times;
    struct ww_capture capture = {0};
    struct ww_dictionary dictionary = {.output = &output, .defers = true};
    assert_succeeds(ww_output_declare(&output, &capture));
    struct ww_known_thread api = thread_in(&dictionary, "/shop/api");
    struct ww_known_thread tar = thread_in(&dictionary, "/backup");
    ww_queue_times_add(&times, &api, (struct ww_window){0, MS}, &tar);
    ww_queue_times_add(&times, &api, (struct ww_window){0, MS + 1}, &api);
    ww_queue_times_throttle(&times, thread_in(&dictionary, "/shop").cgroup,
                            (struct ww_window){10 * MS, 90 * MS});
    ww_queue_times_add(&times, &api, (struct ww_window){10 * MS, 91 * MS}, &tar);
    ww_queue_times_add(&times, &tar, (struct ww_window){10 * MS, 91 * MS}, &api);
    assert_int_equal(count_of(&times, "/shop/api", WW_BEHIND_NEIGHBOUR, 2), 1);
    assert_int_equal(count_of(&times, "/shop/api", WW_BEHIND_OWN, 3), 1);
    assert_int_equal(count_of(&times, "/shop/api", WW_BEHIND_QUOTA, 4), 1);
    assert_int_equal(count_of(&times, "/backup", WW_BEHIND_NEIGHBOUR, 4), 1);

    for (int i = 0; i < 1000; i++) {
        char path[32];
        snprintf(path, sizeof path, "/job-%d", i);
        struct ww_known_thread job = thread_in(&dictionary, path);
        ww_queue_times_add(&times, &job, (struct ww_window){0, 1}, NULL);
    }
    assert_int_equal(count_of(&times, "other", WW_BEHIND_NOBODY, 0), 1003 - WW_QUEUE_CGROUPS);
    ww_queue_times_collect(&times, 3600000 * MS);
    assert_int_equal(count_of(&times, "/backup", WW_BEHIND_NEIGHBOUR, 4), UINT64_MAX);
    ww_dictionary_deinit(&dictionary);
    ww_capture_close(&capture);
}

TEST(the_oldest_recordings_go_first_and_no_other_file)
{
    char folder[WW_PATH_SIZE];
    char *paths[5];
    int fd;
    assert_succeeds(ww_scratch_folder_create(folder));
    assert_succeeds(ww_scratch_open(&fd));
    assert_succeeds(ww_scratch_write(fd, (char[1000]){0}, 1000));
    struct ww_store store = {folder, 2500};
    for (size_t i = 0; i < WW_LENGTH(paths); i++) {
        assert_succeeds(
            ww_store_save(&store, fd, (struct timespec){(time_t)i, 0}, "../a b", &paths[i]));
        if (i == 0) /* the name is still a recording's, but the file is no longer that one */
            assert_int_equal(truncate(paths[i], 5000), 0);
    }
    assert_non_null(strstr(paths[0], "/19700101T000000.000Z-___a_b-"));
    for (size_t i = 0; i < WW_LENGTH(paths); i++) {
        assert_int_equal(access(paths[i], F_OK) == 0, i == 0 || i >= 3);
        free(paths[i]);
    }
    store.most_bytes = 999;
    assert_fails_with(ww_store_save(&store, fd, (struct timespec){0}, "", paths), "raise --disk");
    ww_scratch_close(fd);
    ww_scratch_folder_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_records_come_back_whole),
        cmocka_unit_test(a_stall_is_reviewed_soon_if_that_is_cheap_and_else_in_time),
        cmocka_unit_test(a_sleep_on_a_timer_waits_for_spare_time),
        cmocka_unit_test(retries_are_one_wait),
        cmocka_unit_test(short_waits_count_only_if_they_take_a_large_share),
        cmocka_unit_test_setup_teardown(a_request_lasts_from_its_arrival_to_its_answer, open_memory,
                                        close_memory),
        cmocka_unit_test_setup_teardown(a_call_that_goes_on_calls_for_one_review, open_memory,
                                        close_memory),
        cmocka_unit_test_setup_teardown(a_turn_whose_answer_may_be_lost_does_not_stay_open,
                                        open_memory, close_memory),
        cmocka_unit_test_setup_teardown(a_transfer_that_missed_its_drain_opens_no_turn, open_memory,
                                        close_memory),
        cmocka_unit_test_setup_teardown(connections_at_rest_give_way_to_an_open_turn, open_memory,
                                        close_memory),
        cmocka_unit_test(a_move_to_a_cgroup_outlasts_an_older_description),
        cmocka_unit_test(queue_times_tell_a_neighbour_from_a_quota_and_stay_bounded),
        cmocka_unit_test(the_oldest_recordings_go_first_and_no_other_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
