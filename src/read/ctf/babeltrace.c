/* Has libbabeltrace2 decode a trace, and sends it on as records. All of this runs in the child. */
#include "base/isolated.h"
#include "base/ticks.h"
#include "model/event.h"
#include "read/ctf/functions.h"
#include "read/ctf/records.h"

#include <babeltrace2/babeltrace.h>

static struct {
#define AS_POINTER(name) __typeof__(bt_##name) *(name);
    WW_BABELTRACE_FUNCTIONS(AS_POINTER)
} bt;

static bool load_library(void)
{
#define AS_ENTRY(name) {"bt_" #name, (void *)&bt.name},
    static const struct {
        const char *name;
        void *pointer;
    } functions[] = {WW_BABELTRACE_FUNCTIONS(AS_ENTRY)};
    for (size_t i = 0; i < WW_LENGTH(functions); i++) {
        void *address = ww_isolated_function(WW_BABELTRACE_FILE, functions[i].name);
        if (!address)
            return false;
        memcpy(functions[i].pointer, (void *)&address, sizeof address);
    }
    return true;
}

struct stream {
    int64_t last_time;
    uint64_t lost; /* what will be missing at the end of the open packet */
    bool will_lose;
    uint16_t cpu;
};

struct sender {
    FILE *output;
    struct ww_map classes; /* by address, to their number plus 1 */
    struct ww_map stream_numbers;
    WW_VEC(struct stream) streams;
    size_t losing; /* how many streams `will_lose` */
    bool stopped;
    size_t size, values; /* of the body so far */
    uint8_t body[WW_CTF_LONGEST_BODY];
};

/* ---- Records ---- */

static void put(struct sender *sender, enum ww_ctf_tag tag, const void *data, size_t size)
{
    if (sender->values++ > WW_CTF_MOST_FIELDS)
        return;
    sender->body[sender->size++] = (uint8_t)tag;
    memcpy(sender->body + sender->size, data, size);
    sender->size += size;
    if (tag == WW_CTF_TEXT)
        sender->body[sender->size++] = '\0';
}

static void put_number(struct sender *sender, uint64_t number)
{
    put(sender, WW_CTF_NUMBER, &number, sizeof number);
}

static void put_text(struct sender *sender, const char *text)
{
    put(sender, WW_CTF_TEXT, text ? text : "", text ? strnlen(text, WW_CTF_LONGEST_TEXT) : 0);
}

static void send_record(struct sender *sender, struct ww_ctf_record record)
{
    record.size = (uint32_t)sender->size;
    record.settled = !sender->losing;
    fwrite(&record, sizeof record, 1, sender->output);
    fwrite(sender->body, 1, sender->size, sender->output);
    sender->size = sender->values = 0;
    sender->stopped |= ferror(sender->output);
}

/* ---- Fields ---- */

/* Of an array, such as a system call's arguments, the first element. */
static bool read_number(const bt_field *field, uint64_t *number)
{
    bt_field_class_type type = bt.field_get_class_type(field);
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_ARRAY) &&
        bt.field_array_get_length(field)) {
        field = bt.field_array_borrow_element_field_by_index_const(field, 0);
        type = bt.field_get_class_type(field);
    }
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        *number = bt.field_integer_unsigned_get_value(field);
    else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
        *number = (uint64_t)bt.field_integer_signed_get_value(field);
    return bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_INTEGER);
}

static uint64_t member_count(const bt_field_class *structure)
{
    return structure ? bt.field_class_structure_get_member_count(structure) : 0;
}

static void put_names(struct sender *sender, const bt_field_class *structure, const char *mark)
{
    char name[WW_CTF_LONGEST_TEXT + 1];
    for (uint64_t i = 0; i < member_count(structure); i++) {
        snprintf(name, sizeof name, "%s%s", mark,
                 bt.field_class_structure_member_get_name(
                     bt.field_class_structure_borrow_member_by_index_const(structure, i)));
        put_text(sender, name);
    }
}

static void put_values(struct sender *sender, const bt_field *structure)
{
    uint64_t count = structure ? member_count(bt.field_borrow_class_const(structure)) : 0;
    for (uint64_t i = 0, number = 0; i < count; i++) {
        const bt_field *field = bt.field_structure_borrow_member_field_by_index_const(structure, i);
        if (read_number(field, &number))
            put_number(sender, number);
        else if (bt.field_get_class_type(field) == BT_FIELD_CLASS_TYPE_STRING)
            put_text(sender, bt.field_string_get_value(field));
        else
            put(sender, WW_CTF_NOTHING, "", 0);
    }
}

/* ---- The metadata ---- */

static void send_settings(struct sender *sender, const bt_trace *trace)
{
    for (uint64_t i = 0; i < bt.trace_get_environment_entry_count(trace); i++) {
        const char *key;
        const bt_value *value;
        bt.trace_borrow_environment_entry_by_index_const(trace, i, &key, &value);
        put_text(sender, key);
        if (bt.value_get_type(value) == BT_VALUE_TYPE_STRING)
            put_text(sender, bt.value_string_get(value));
        else
            put_number(sender, (uint64_t)bt.value_integer_signed_get(value));
        send_record(sender, (struct ww_ctf_record){.type = WW_CTF_SETTING});
    }
}

static void send_classes(struct sender *sender, const bt_stream_class *stream)
{
    for (uint64_t i = 0; i < bt.stream_class_get_event_class_count(stream); i++) {
        const bt_event_class *class = bt.stream_class_borrow_event_class_by_index_const(stream, i);
        if (ww_map_get(&sender->classes, (uintptr_t) class))
            return;
        sender->stopped |=
            !ww_map_put(&sender->classes, (uintptr_t) class, sender->classes.count + 1);
        put_text(sender, bt.event_class_get_name(class));
        put_names(sender, bt.event_class_borrow_payload_field_class_const(class), "");
        put_names(sender, bt.stream_class_borrow_event_common_context_field_class_const(stream),
                  "$");
        send_record(sender, (struct ww_ctf_record){.type = WW_CTF_CLASS});
    }
}

/* ---- Messages ---- */

static struct stream *find_stream(struct sender *sender, const bt_stream *stream)
{
    return &sender->streams.items[ww_map_get(&sender->stream_numbers, (uintptr_t)stream) - 1];
}

static void begin_stream(struct sender *sender, const bt_stream *stream)
{
    if (!sender->streams.count)
        send_settings(sender, bt.stream_borrow_trace_const(stream));
    send_classes(sender, bt.stream_borrow_class_const(stream));
    sender->stopped |=
        !WW_VEC_PUSH(&sender->streams, (struct stream){.cpu = WW_NO_CPU}) ||
        !ww_map_put(&sender->stream_numbers, (uintptr_t)stream, sender->streams.count);
}

static void begin_packet(struct sender *sender, const bt_packet *packet)
{
    const bt_field *context = bt.packet_borrow_context_field_const(packet);
    const bt_field *field =
        context ? bt.field_structure_borrow_member_field_by_name_const(context, "cpu_id") : NULL;
    uint64_t cpu = 0;
    if (field && read_number(field, &cpu))
        find_stream(sender, bt.packet_borrow_stream_const(packet))->cpu = ww_cpu_number(cpu);
}

/* Without the clock's offset, so that it is the kernel's monotonic time, as in other formats. */
static int64_t time_of(const bt_clock_snapshot *snapshot)
{
    enum { SECOND = 1000000000 };
    uint64_t rate =
        bt.clock_class_get_frequency(bt.clock_snapshot_borrow_clock_class_const(snapshot));
    uint64_t ticks = bt.clock_snapshot_get_value(snapshot);
    if (rate == SECOND)
        return ww_time_ns(ticks);
    struct ww_timebase base = ww_timebase_of(SECOND, rate);
    return base.denominator ? ww_ticks_ns(base, ticks) : WW_MAX_TIME;
}

static void send_event(struct sender *sender, const bt_message *message)
{
    const bt_event *event = bt.message_event_borrow_event_const(message);
    const bt_stream *origin = bt.event_borrow_stream_const(event);
    struct stream *stream = find_stream(sender, origin);
    if (!bt.stream_class_borrow_default_clock_class_const(bt.stream_borrow_class_const(origin)))
        return;
    stream->last_time = time_of(bt.message_event_borrow_default_clock_snapshot_const(message));
    put_values(sender, bt.event_borrow_payload_field_const(event));
    put_values(sender, bt.event_borrow_common_context_field_const(event));
    uint64_t class = ww_map_get(&sender->classes, (uintptr_t)bt.event_borrow_class_const(event));
    send_record(sender, (struct ww_ctf_record){.type = WW_CTF_EVENT,
                                               .time = stream->last_time,
                                               .class = (uint32_t)(class - 1),
                                               .cpu = stream->cpu});
}

static void send_loss(struct sender *sender, const struct stream *stream, int64_t time,
                      uint64_t count)
{
    put_number(sender, count);
    send_record(sender,
                (struct ww_ctf_record){.type = WW_CTF_LOSS, .time = time, .cpu = stream->cpu});
}

/* This is told before the packet that counts the events. The tracer drops them when that packet
 * is full and no other is free, so the gap follows its last event. */
static void expect_loss(struct sender *sender, const bt_message *message)
{
    struct stream *stream =
        find_stream(sender, bt.message_discarded_events_borrow_stream_const(message));
    uint64_t count = 0;
    bt.message_discarded_events_get_count(message, &count);
    sender->losing += !stream->will_lose;
    stream->will_lose = true;
    stream->lost += count;
}

static void end_packet(struct sender *sender, const bt_packet *packet)
{
    struct stream *stream = find_stream(sender, bt.packet_borrow_stream_const(packet));
    if (!stream->will_lose)
        return;
    send_loss(sender, stream, stream->last_time ? stream->last_time : WW_TIMELESS, stream->lost);
    sender->losing--;
    stream->will_lose = false;
    stream->lost = 0;
}

/* Whole packets were overwritten, from the end of the one before on. */
static void send_lost_packets(struct sender *sender, const bt_message *message)
{
    const bt_stream *origin = bt.message_discarded_packets_borrow_stream_const(message);
    const struct stream *stream = find_stream(sender, origin);
    bool timed = bt.stream_class_discarded_packets_have_default_clock_snapshots(
        bt.stream_borrow_class_const(origin));
    send_loss(
        sender, stream,
        timed ? time_of(bt.message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
                    message))
              : stream->last_time,
        0);
}

static void take_message(struct sender *sender, const bt_message *message)
{
    bt_message_type type = bt.message_get_type(message);
    if (type == BT_MESSAGE_TYPE_EVENT)
        send_event(sender, message);
    else if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        begin_stream(sender, bt.message_stream_beginning_borrow_stream_const(message));
    else if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING)
        begin_packet(sender, bt.message_packet_beginning_borrow_packet_const(message));
    else if (type == BT_MESSAGE_TYPE_PACKET_END)
        end_packet(sender, bt.message_packet_end_borrow_packet_const(message));
    else if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
        expect_loss(sender, message);
    else if (type == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
        send_lost_packets(sender, message);
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
                                                                  void *context)
{
    struct sender *sender = context;
    bt_message_array_const messages;
    uint64_t count;
    bt_message_iterator_next_status status = bt.message_iterator_next(iterator, &messages, &count);
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    for (uint64_t i = 0; i < count && !sender->stopped; i++) {
        take_message(sender, messages[i]);
        bt.message_put_ref(messages[i]);
    }
    ww_isolated_progress();
    return sender->stopped ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR
                           : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* ---- The graph: ctf.fs -> utils.muxer -> consume. Its functions return 0 for success. ---- */

static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt.plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    return plugin;
}

static bool add_source(bt_graph *graph, const bt_plugin *ctf, const char *folder,
                       const bt_component_source **source)
{
    bt_value *parameters = bt.value_map_create();
    bt_value *inputs;
    return parameters && !bt.value_map_insert_empty_array_entry(parameters, "inputs", &inputs) &&
           !bt.value_array_append_string_element(inputs, folder) &&
           !bt.graph_add_source_component(
               graph, bt.plugin_borrow_source_component_class_by_name_const(ctf, "fs"), "source",
               parameters, BT_LOGGING_LEVEL_NONE, source);
}

static bool run_graph(struct sender *sender, const bt_plugin *ctf, const bt_plugin *utils,
                      const char *folder)
{
    /* CTF 2 needs version 1 of the library's message protocol, which came with its release 2.1. */
    uint64_t protocol = WW_MIN(bt.get_maximal_mip_version(), 1);
    if (!protocol) {
        send_record(sender, (struct ww_ctf_record){.type = WW_CTF_ONLY_VERSION_1});
        fflush(sender->output);
    }
    bt_graph *graph = bt.graph_create(protocol);
    const bt_component_source *source;
    const bt_component_filter *muxer;
    const bt_component_sink *sink;
    if (!graph || !add_source(graph, ctf, folder, &source) ||
        bt.graph_add_filter_component(
            graph, bt.plugin_borrow_filter_component_class_by_name_const(utils, "muxer"), "muxer",
            NULL, BT_LOGGING_LEVEL_NONE, &muxer) ||
        bt.graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, sender, &sink))
        return false;
    for (uint64_t i = 0; i < bt.component_source_get_output_port_count(source); i++)
        if (bt.graph_connect_ports(
                graph, bt.component_source_borrow_output_port_by_index_const(source, i),
                bt.component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
            return false;
    return !bt.graph_connect_ports(
               graph, bt.component_filter_borrow_output_port_by_index_const(muxer, 0),
               bt.component_sink_borrow_input_port_by_index_const(sink, 0), NULL) &&
           !bt.graph_run(graph);
}

static const char *first_cause(void)
{
    const bt_error *error = bt.current_thread_take_error();
    return error && bt.error_get_cause_count(error)
               ? bt.error_cause_get_message(bt.error_borrow_cause_by_index(error, 0))
               : "no reason was given";
}

/* Nothing is freed, as the process ends after this. */
void ww_ctf_send_records(const void *folder, FILE *output)
{
    static struct sender sender;
    sender.output = output;
    const bt_plugin *ctf = load_library() ? find_plugin("ctf") : NULL;
    const bt_plugin *utils = ctf ? find_plugin("utils") : NULL;
    enum ww_ctf_record_type end = !utils                                   ? WW_CTF_NO_LIBRARY
                                  : run_graph(&sender, ctf, utils, folder) ? WW_CTF_END
                                                                           : WW_CTF_FAILURE;
    if (end == WW_CTF_FAILURE)
        put_text(&sender, first_cause());
    send_record(&sender, (struct ww_ctf_record){.type = (uint8_t)end});
}
