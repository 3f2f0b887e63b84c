/* Perfetto's protobuf traces. */
#include "read/perfetto/parts.h"

#include <inttypes.h>

enum { FIRST_LOOK_SWITCHES = 8192 };

/* Interned keys hold within one sequence of packets, until that clears them. */
static uint64_t symbol_key(const struct ww_perfetto *reader, uint64_t key)
{
    uint64_t clearings = ww_map_get(&reader->clearings, reader->sequence);
    return ww_hash_add(ww_hash_add(reader->sequence, clearings), key);
}

static ww_name function_at(void *context, uint64_t key)
{
    const struct ww_perfetto *reader = context;
    return (ww_name)ww_map_get(&reader->symbols, symbol_key(reader, key));
}

static struct ww_error *intern_symbols(struct ww_perfetto *reader,
                                       const struct ww_perfetto_packet *packet)
{
    enum { KERNEL_SYMBOL = WW_WIRE_BYTES(26), KEY = 1, TEXT = 2 };
    if (packet->clears_interned &&
        !ww_map_put(&reader->clearings, packet->sequence,
                    ww_map_get(&reader->clearings, packet->sequence) + 1))
        return ww_error_no_memory();
    struct ww_cursor interned = packet->interned;
    struct ww_wire_record symbol;
    for (struct ww_wire_field field; ww_wire_next(&interned, &field);) {
        if (field.key != KERNEL_SYMBOL ||
            !ww_wire_read_record(ww_wire_bytes(&field), &symbol, TEXT + 1))
            continue;
        ww_name name = ww_perfetto_name(reader, &symbol.fields[TEXT]);
        if (name &&
            !ww_map_put(&reader->symbols, symbol_key(reader, symbol.fields[KEY].value), name))
            return ww_error_no_memory();
    }
    return NULL;
}

/* Passes on what no later packet can precede. */
static struct ww_error *make_promise(struct ww_perfetto *reader)
{
    const struct ww_perfetto_mark *marks = reader->marks.items;
    if (reader->next_mark == reader->marks.count ||
        marks[reader->next_mark].position > reader->position)
        return NULL;
    const struct ww_perfetto_mark *mark = &marks[reader->next_mark++];
    reader->source->done = (double)reader->next_mark / (double)reader->marks.count;
    ww_perfetto_add_tasks(reader, reader->latest);
    ww_perfetto_add_frames(reader, mark->earliest < WW_MAX_TIME ? mark->earliest : reader->latest);
    return ww_stream_promise(reader->stream, mark->earliest - 1);
}

static struct ww_error *translate(void *context, const struct ww_perfetto_packet *packet)
{
    struct ww_perfetto *reader = context;
    WW_TRY(make_promise(reader));
    if (packet->machine != reader->machine)
        return NULL;
    reader->sequence = packet->sequence;
    /* Every sequence begins with this flag, so it only counts for CPUs that have had events. */
    for (size_t i = 0; packet->follows_loss && i < reader->cpus.count; i++)
        if (reader->cpus.items[i].sequence == packet->sequence)
            ww_perfetto_add_loss(reader, (uint16_t)i);
    WW_TRY(intern_symbols(reader, packet));
    /* Each kind of bundle adds its events to reader->stream, and moves reader->latest on. */
    if (packet->ftrace.at)
        WW_TRY(ww_perfetto_add_bundle(reader, packet->ftrace));
    if (packet->etw.at)
        ww_perfetto_add_etw_bundle(reader, packet->etw);
    return ww_perfetto_has_generic_event(packet) ? ww_perfetto_add_generic_event(reader, packet)
                                                 : NULL;
}

static struct ww_error *look_at(void *context, const struct ww_perfetto_packet *packet)
{
    struct ww_perfetto *reader = context;
    if (!packet->ftrace.at || packet->machine != reader->machine)
        return NULL;
    WW_TRY(ww_perfetto_add_bundle(reader, packet->ftrace));
    WW_TRY(ww_stream_flush(reader->stream, INT64_MAX));
    return reader->tracepoints.evidence->switches < FIRST_LOOK_SWITCHES ? NULL : ww_error_stopped();
}

static struct ww_error *discard(void *context, const struct ww_event *events, size_t count)
{
    (void)context, (void)events, (void)count;
    return NULL;
}

/* The file holds prev_state as the kernel's number, and only the values betray a faulty one. */
static struct ww_error *take_first_look(struct ww_perfetto *reader)
{
    struct ww_facts *facts = reader->source->facts;
    struct ww_state_evidence evidence = {0};
    struct ww_stream scratch;
    WW_TRY(ww_stream_init(&scratch, WW_STREAM_HOLD, discard, NULL));
    ww_state_code_init(&reader->tracepoints.states, reader->release);
    reader->stream = &scratch;
    reader->tracepoints.evidence = &evidence;
    struct ww_error *error = ww_error_unless_stopped(ww_perfetto_walk(reader, look_at, reader));
    reader->tracepoints.evidence = NULL;
    reader->stream = reader->source->stream;
    ww_stream_deinit(&scratch);

    if (!reader->is_export)
        ww_state_code_settle(&reader->tracepoints.states, &evidence, facts);
    facts->recorded |= evidence.switches ? WW_SWITCH_RECORDS & ~reader->unrecorded : 0;
    facts->cpus = reader->is_export ? reader->exported_cpus : facts->cpus;
    reader->cpus.count = 0;
    reader->latest = WW_NONE;
    return error;
}

static struct ww_error *read_packets(struct ww_perfetto *reader)
{
    WW_TRY(ww_perfetto_prescan(reader));
    WW_TRY(reader->has_ftrace ? take_first_look(reader) : NULL);
    WW_TRY(ww_perfetto_walk(reader, translate, reader));
    ww_perfetto_add_tasks(reader, INT64_MAX);
    ww_perfetto_add_frames(reader, reader->latest);
    /* The bundles that are missing would have said what the CPUs did until the last event. */
    for (size_t i = 0; reader->cut && i < reader->cpus.count; i++)
        if (reader->cpus.items[i].last_time < reader->latest)
            ww_perfetto_add_loss(reader, (uint16_t)i);
    if (reader->damaged)
        ww_warn(reader->source->warnings, "%" PRIu64 " damaged packets or events were skipped",
                reader->damaged);
    return NULL;
}

static struct ww_error *read_perfetto(struct ww_source *source)
{
    struct ww_perfetto reader = {.source = source, .stream = source->stream, .latest = WW_NONE};
    source->facts->format = "perfetto";
    source->facts->advice =
        "perfetto -o trace.pftrace -t 10s sched/sched_switch sched/sched_waking";
    ww_tracepoints_init(&reader.tracepoints, source->names, ww_host_is_big_endian());
    reader.tracepoints.function_at = function_at;
    reader.tracepoints.context = &reader;
    ww_perfetto_find_kinds(&reader);
    struct ww_error *error = read_packets(&reader);
    ww_map_deinit(&reader.definitions);
    ww_map_deinit(&reader.idle_threads);
    free(reader.frames.items);
    ww_tracepoints_deinit(&reader.tracepoints);
    if (reader.etw.source)
        ww_etw_deinit(&reader.etw);
    ww_map_deinit(&reader.clearings);
    ww_map_deinit(&reader.symbols);
    free(reader.cpus.items);
    free(reader.compact_names.items);
    free(reader.marks.items);
    free(reader.tasks.items);
    free(reader.timeline.items);
    return error;
}

const struct ww_reader ww_reader_perfetto = {"perfetto", ww_perfetto_probe, read_perfetto};
