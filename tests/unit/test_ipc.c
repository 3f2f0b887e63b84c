/* The pairing of messages, the lives of vouchers, and the report on both. */
#include "support/csv.h"
#include "support/script.h"

/* Threads 1 and 2 are in process 10, and 3 is in process 30. */
static struct script *three_threads(void)
{
    struct script *script = script_create();
    for (int tid = 1; tid <= 3; tid++) {
        script_task(script, WW_EVENT_DESCRIBE, 0, WW_NO_CPU, WW_NONE, tid)->task.pid =
            tid < 3 ? 10 : 30;
        script_switch(script, 0, (uint16_t)tid, 0, WW_PREEMPTED, tid);
    }
    return script;
}

static struct ww_event *message(struct script *script, enum ww_event_kind kind, int64_t time,
                                int64_t tid, uint64_t id, uint64_t voucher)
{
    struct ww_event *event = script_add(script, kind, time, (uint16_t)tid, tid);
    event->message.id = id;
    event->message.voucher = voucher;
    event->message.code = event->message.bits = 0;
    event->flags = voucher ? WW_MESSAGE_HAS_VOUCHER : 0;
    return event;
}

static void voucher(struct script *script, enum ww_event_kind kind, int64_t time, int64_t tid,
                    uint64_t address)
{
    struct ww_event *event = script_add(script, kind, time, (uint16_t)tid, tid);
    event->voucher.address = address;
    event->voucher.tid = tid;
}

TEST(one_address_serves_message_after_message)
{
    static const char *const statuses[] = {"receive_only", "delivered", "from_kernel", "to_kernel",
                                           "send_only",    "delivered", "send_only"};
    struct script *script = three_threads();
    message(script, WW_EVENT_MESSAGE_RECEIVE, 1, 3, 7, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 2, 1, 7, 0)->flags = WW_MESSAGE_ONE_WAY;
    message(script, WW_EVENT_MESSAGE_RECEIVE, 5, 3, 7, 0)->flags = WW_MESSAGE_VOUCHER_REFUSED;
    message(script, WW_EVENT_MESSAGE_FREE, 6, 3, 7, 0);
    message(script, WW_EVENT_MESSAGE_RECEIVE, 7, 3, 7, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 8, 1, 7, 0);
    message(script, WW_EVENT_MESSAGE_FREE, 9, 1, 7, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 10, 1, 7, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 11, 2, 7, 0);
    message(script, WW_EVENT_MESSAGE_RECEIVE, 20, 3, 7, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 21, 3, 7, 0);
    char *csv = script_report(script, "ipc", (const char *[]){"kernel", "", NULL});
    assert_int_equal(csv_rows(csv), WW_LENGTH(statuses));
    for (size_t row = 0; row < WW_LENGTH(statuses); row++)
        assert_string_equal(csv_cell(csv, row, "status"), statuses[row]);
    assert_int_equal(csv_number(csv, 0, "send_ns"), -1);
    assert_string_equal(csv_cell(csv, 1, "flags"), "one_way voucher_refused");
    assert_int_equal(csv_number(csv, 5, "sender_tid"), 2);
    assert_int_equal(csv_sum(csv, "delivery_ns"), 3 + 9);
    free(csv);

    csv = script_report(script, "ipc", (const char *[]){"min", "4ns", NULL});
    assert_int_equal(csv_rows(csv), 1);
    free(csv);
    csv = script_report(script, "ipc", (const char *[]){"by", "process", NULL});
    assert_int_equal(csv_sum(csv, "count"), 5);
    assert_int_equal(csv_number(csv, 0, "sender_pid"), 10);
    assert_int_equal(csv_number(csv, 0, "receiver_pid"), 30);
    assert_int_equal(csv_number(csv, 0, "total_ns"), 12);
    assert_int_equal(csv_number(csv, 0, "max_ns"), 9);
    free(csv);
    csv = script_report(script, "ipc", (const char *[]){"by", "thread", "tid", "2", NULL});
    assert_int_equal(csv_rows(csv), 1);
    assert_int_equal(csv_number(csv, 0, "receiver_tid"), 3);
    free(csv);
    script_destroy(script);
}

TEST(a_loss_parts_a_send_from_its_receive_only_where_ids_are_reused)
{
    for (size_t reused = 0; reused < 2; reused++) {
        struct script *script = three_threads();
        if (reused)
            message(script, WW_EVENT_MESSAGE_FREE, 1, 1, 7, 0);
        message(script, WW_EVENT_MESSAGE_SEND, 2, 1, 7, 0);
        script_add(script, WW_EVENT_LOSS, 3, WW_NO_CPU, WW_NONE);
        message(script, WW_EVENT_MESSAGE_RECEIVE, 9, 3, 7, 0);
        char *csv = script_report(script, "ipc", NULL);
        assert_int_equal(csv_rows(csv), 1 + reused);
        assert_int_equal(csv_sum(csv, "delivery_ns"), reused ? 0 : 7);
        free(csv);
        script_destroy(script);
    }
}

TEST(vouchers_have_lives_and_holders)
{
    struct script *script = three_threads();
    voucher(script, WW_EVENT_VOUCHER_ADOPT, 1, 2, 0xa0);
    voucher(script, WW_EVENT_VOUCHER_CREATE, 2, 1, 0xb0);
    voucher(script, WW_EVENT_VOUCHER_ADOPT, 3, 1, 0xb0);
    message(script, WW_EVENT_MESSAGE_SEND, 4, 1, 7, 0xb0);
    message(script, WW_EVENT_MESSAGE_RECEIVE, 5, 3, 7, 0xb0);
    voucher(script, WW_EVENT_VOUCHER_ADOPT, 6, 1, 0);
    voucher(script, WW_EVENT_VOUCHER_DESTROY, 8, 1, 0xb0);
    voucher(script, WW_EVENT_VOUCHER_CREATE, 9, 3, 0xb0);
    script_switch(script, 10, 2, 2, WW_EXITED, 0);
    message(script, WW_EVENT_MESSAGE_SEND, 12, 1, 7, 0xb0);

    char *csv = script_report(script, "ipc", NULL);
    assert_string_equal(csv_cell(csv, 0, "voucher"), "0xb0");
    assert_string_equal(csv_cell(csv, 0, "sender_voucher"), "0xb0");
    assert_string_equal(csv_cell(csv, 1, "sender_voucher"), "0x0");
    assert_int_equal(csv_number(csv, 0, "voucher_id"), 2);
    assert_int_equal(csv_number(csv, 1, "voucher_id"), 3);
    free(csv);
    csv = script_report(script, "ipc", (const char *[]){"by", "voucher", NULL});
    assert_int_equal(csv_rows(csv), 3);
    assert_int_equal(csv_number(csv, 0, "start_ns"), -1);
    assert_int_equal(csv_number(csv, 1, "life_ns"), 6);
    assert_int_equal(csv_number(csv, 1, "messages"), 1);
    assert_int_equal(csv_number(csv, 2, "creator_tid"), 3);
    assert_int_equal(csv_number(csv, 2, "end_ns"), -1);
    free(csv);
    csv = script_report(script, "ipc", (const char *[]){"by", "holder", NULL});
    assert_int_equal(csv_rows(csv), 2);
    assert_int_equal(csv_number(csv, 0, "tid"), 1);
    assert_int_equal(csv_number(csv, 0, "end_ns"), 6);
    assert_string_equal(csv_cell(csv, 1, "voucher"), "0xa0");
    assert_int_equal(csv_number(csv, 1, "end_ns"), 10); /* with its thread */
    free(csv);
    script_destroy(script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_address_serves_message_after_message),
        cmocka_unit_test(a_loss_parts_a_send_from_its_receive_only_where_ids_are_reused),
        cmocka_unit_test(vouchers_have_lives_and_holders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
