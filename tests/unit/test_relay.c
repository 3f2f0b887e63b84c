/* Both sides of a relay add names, and neither waits for ever or gets a second id for one text. */
#include "model/relay.h"
#include "support/script.h"

enum { EVENTS = 200000, NEW_NAME_EVERY = 5000 };

struct run {
    struct ww_stream stream;
    struct ww_names names;
    int64_t played;
};

static ww_name name_of(struct run *run, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "name%d", (int)(number / NEW_NAME_EVERY));
    return ww_names_add_string(&run->names, text);
}

static struct ww_error *read_events(void *context)
{
    struct run *run = context;
    for (int64_t time = 0; time < EVENTS; time++) {
        struct ww_event event = ww_event_at(WW_EVENT_DESCRIBE, time, 0);
        event.name = name_of(run, time);
        ww_stream_add(&run->stream, &event);
        WW_TRY(ww_stream_promise(&run->stream, time));
    }
    return NULL;
}

static struct ww_error *play_events(void *context, const struct ww_event *events, size_t count)
{
    struct run *run = context;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(events[i].time, run->played++);
        assert_int_equal(events[i].name, name_of(run, events[i].time));
        if (events[i].time % (3 * (int64_t)NEW_NAME_EVERY) ==
            0) /* one that the reader is yet to add */
            name_of(run, (events[i].time + 2 * (int64_t)NEW_NAME_EVERY) % EVENTS);
    }
    return NULL;
}

static void both_sides_add_names(void **state)
{
    static struct run run;
    (void)state;
    assert_null(ww_stream_init(&run.stream, WW_STREAM_HOLD, play_events, &run));
    assert_null(ww_relay_run(&run.stream, &run.names, read_events, &run));
    assert_null(ww_stream_flush(&run.stream, INT64_MAX));
    assert_int_equal(run.played, EVENTS);
    assert_int_equal(run.names.texts.count, EVENTS / NEW_NAME_EVERY);
    ww_stream_deinit(&run.stream);
    ww_names_deinit(&run.names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_sides_add_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
