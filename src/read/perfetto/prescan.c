/* The first walk: what the file says of the machine and its clocks, and when each bundle begins.
 * The format promises no order between bundles, so this is what lets the rest be streamed. */
#include "read/perfetto/parts.h"

#include "base/text.h"

enum { MARK_STRIDE = 16 << 10, NUMBERS = 11 };
enum { CLOCK_BOOT, CLOCK_UNKNOWN, CLOCK_GLOBAL, CLOCK_LOCAL, CLOCK_RAW, CLOCK_COUNT };

struct prescan {
    struct ww_perfetto *reader;
    bool other_machines;
    uint64_t clock;
    bool offset_known, raw_offset_known;
    int64_t raw_offset, monotonic_offset;
    struct ww_map open_frames;
    uint64_t lost_at_start, lost_at_end;
    WW_VEC(int64_t) last_begin;   /* by CPU: of its latest bundle */
    struct ww_map sequence_begin; /* the same by sequence, + 1 */
};

/* The first field 1 of an event is its timestamp. */
static int64_t event_time(struct ww_cursor event)
{
    for (struct ww_wire_field field; ww_wire_next(&event, &field);)
        if (field.key == WW_WIRE_NUMBER(1))
            return ww_time_ns(field.value);
    return INT64_MAX;
}

static int64_t compact_begin(struct ww_cursor compact)
{
    int64_t begin = INT64_MAX;
    for (struct ww_wire_field field; ww_wire_next(&compact, &field);)
        if ((field.key == WW_WIRE_BYTES(1) || field.key == WW_WIRE_BYTES(7)) && field.value) {
            struct ww_cursor times = ww_wire_bytes(&field);
            int64_t first = ww_time_ns(ww_varint_take(&times));
            begin = WW_MIN(begin, first);
        }
    return begin;
}

/* When a bundle of ftrace's or ETW's begins, and its numbers up to field 10. */
static int64_t scan_bundle(struct ww_perfetto *reader, struct ww_cursor bundle,
                           uint64_t numbers[NUMBERS])
{
    int64_t plain = INT64_MAX;
    int64_t compact = INT64_MAX;
    bool past_events = false;
    for (struct ww_wire_field field; ww_wire_next(&bundle, &field);) {
        if (field.key == WW_WIRE_BYTES(2)) {
            plain = plain == INT64_MAX ? event_time(ww_wire_bytes(&field)) : plain;
            past_events = true;
            if (plain != INT64_MAX)
                ww_wire_skip_short(&bundle, WW_WIRE_BYTES(2));
            continue;
        }
        reader->has_late_fields |= past_events && field.key < WW_WIRE_NUMBER(5);
        if (field.key == WW_WIRE_BYTES(4))
            compact = compact_begin(ww_wire_bytes(&field));
        else if (field.key < WW_WIRE_NUMBER(NUMBERS) && (field.key & 7) == WW_WIRE_VARINT)
            numbers[field.key >> 3] = field.value;
    }
    reader->has_late_fields |= bundle.failed;
    return WW_MIN(plain, compact);
}

static struct ww_error *note_time(struct ww_perfetto *reader, int64_t time)
{
    size_t count = reader->marks.count;
    if (!count || reader->position - reader->marks.items[count - 1].position >= MARK_STRIDE)
        if (!WW_VEC_PUSH(&reader->marks, (struct ww_perfetto_mark){reader->position, time}))
            return ww_error_no_memory();
    struct ww_perfetto_mark *mark = &reader->marks.items[reader->marks.count - 1];
    mark->earliest = WW_MIN(mark->earliest, time);
    return NULL;
}

static struct ww_error *prescan_ftrace(struct prescan *prescan,
                                       const struct ww_perfetto_packet *packet)
{
    enum { CPU = 1, LOST = 3, CLOCK = 5, FTRACE_NOW = 6, BOOT_NOW = 7 };
    enum { LAST_READ = 9, LAST_WRITTEN = 10 }; /* the time of the event before the bundle */
    struct ww_perfetto *reader = prescan->reader;
    struct ww_facts *facts = reader->source->facts;
    uint64_t numbers[NUMBERS] = {0};
    int64_t begin = scan_bundle(reader, packet->ftrace, numbers);
    uint16_t cpu = ww_cpu_number(numbers[CPU]);
    reader->has_ftrace = true;
    facts->cpus = WW_MAX(facts->cpus, cpu + 1U);
    prescan->clock = numbers[CLOCK] ? numbers[CLOCK] : prescan->clock;
    /* One offset for the whole trace keeps every duration as it was measured. */
    if (numbers[CLOCK] && numbers[FTRACE_NOW] && numbers[BOOT_NOW] && !prescan->offset_known) {
        reader->clock_offset = (int64_t)(numbers[BOOT_NOW] - numbers[FTRACE_NOW]);
        prescan->offset_known = true;
    }
    int64_t *last_begin = WW_VEC_AT(&prescan->last_begin, cpu);
    if (!last_begin)
        return ww_error_no_memory();
    /* A loss is stamped with the last event before it. */
    WW_TRY(numbers[LOST] && *last_begin ? note_time(reader, *last_begin) : NULL);
    if (begin == INT64_MAX)
        return NULL;
    if (!*last_begin)
        reader->covered_from =
            WW_MAX(reader->covered_from,
                   WW_MIN(begin, ww_time_ns(WW_MAX(numbers[LAST_READ], numbers[LAST_WRITTEN]))));
    *last_begin = begin;
    reader->earliest = WW_MIN(reader->earliest, begin);
    if (!ww_map_put(&prescan->sequence_begin, packet->sequence, (uint64_t)begin + 1))
        return ww_error_no_memory();
    return note_time(reader, begin);
}

static const char *text_of(struct ww_perfetto *reader, const struct ww_wire_field *field)
{
    return ww_names_text(reader->source->names, ww_perfetto_name(reader, field));
}

static void prescan_system(struct ww_perfetto *reader, struct ww_cursor message)
{
    enum { UTSNAME = 1, FINGERPRINT = 2, SDK = 5, CPUS = 8, SYSTEM = 1, RELEASE = 3, MACHINE = 4 };
    struct ww_facts *facts = reader->source->facts;
    struct ww_wire_record info;
    struct ww_wire_record uts;
    if (!ww_wire_read_record(message, &info, CPUS + 1) ||
        !ww_wire_read_record(ww_wire_bytes(&info.fields[UTSNAME]), &uts, MACHINE + 1))
        return;
    const char *system = text_of(reader, &uts.fields[SYSTEM]);
    const char *release = text_of(reader, &uts.fields[RELEASE]);
    if (system && strcmp(system, "Linux") == 0) {
        reader->release = release;
        facts->os = facts->os ? facts->os : "linux";
    }
    if (info.fields[FINGERPRINT].value || info.fields[SDK].value)
        facts->os = "android";
    facts->cpus = WW_MAX(facts->cpus, ww_cpu_number(info.fields[CPUS].value));
    ww_facts_detail(facts, "kernel", release);
    const char *machine = text_of(reader, &uts.fields[MACHINE]);
    ww_facts_detail(facts, "architecture", machine);
    reader->tracepoints.calls.architecture = ww_architecture_named(machine);
    ww_facts_detail(facts, "build", text_of(reader, &info.fields[FINGERPRINT]));
}

/* The kernel's counters for each CPU, at the start or the end. */
static void prescan_stats(struct prescan *prescan, struct ww_cursor stats)
{
    enum { AT_START = 1, CPU = 1, OVERRUN = 3, COMMIT_OVERRUN = 4, DROPPED = 8 };
    struct ww_facts *facts = prescan->reader->source->facts;
    uint64_t phase = 0;
    uint64_t lost = 0;
    struct ww_wire_record cpu;
    for (struct ww_wire_field field; ww_wire_next(&stats, &field);) {
        if (field.key == WW_WIRE_NUMBER(1))
            phase = field.value;
        if (field.key != WW_WIRE_BYTES(2) ||
            !ww_wire_read_record(ww_wire_bytes(&field), &cpu, DROPPED + 1))
            continue;
        facts->cpus = WW_MAX(facts->cpus, ww_cpu_number(cpu.fields[CPU].value) + 1U);
        lost += cpu.fields[OVERRUN].value + cpu.fields[COMMIT_OVERRUN].value +
                cpu.fields[DROPPED].value;
    }
    *(phase == AT_START ? &prescan->lost_at_start : &prescan->lost_at_end) = lost;
}

static void prescan_clocks(struct prescan *prescan, struct ww_cursor snapshot)
{
    enum { ID = 1, NOW = 2, MONOTONIC = 3, RAW = 5, BOOT = 6 };
    uint64_t now[BOOT + 1] = {0};
    struct ww_wire_record clock;
    for (struct ww_wire_field field; ww_wire_next(&snapshot, &field);)
        if (field.key == WW_WIRE_BYTES(1) &&
            ww_wire_read_record(ww_wire_bytes(&field), &clock, NOW + 1) &&
            clock.fields[ID].value <= BOOT)
            now[clock.fields[ID].value] = clock.fields[NOW].value;
    if (now[MONOTONIC] && now[BOOT] && !prescan->monotonic_offset)
        prescan->monotonic_offset = (int64_t)(now[BOOT] - now[MONOTONIC]);
    if (now[RAW] && now[BOOT] && !prescan->raw_offset_known) {
        prescan->raw_offset = (int64_t)(now[BOOT] - now[RAW]);
        prescan->raw_offset_known = true;
    }
}

static bool has_events(const struct ww_perfetto_packet *packet)
{
    return packet->ftrace.at || packet->etw.at || packet->task_state.at;
}

/* A host that only relays a guest's events has none of its own. */
static struct ww_error *choose_machine(void *context, const struct ww_perfetto_packet *packet)
{
    if (!has_events(packet))
        return NULL;
    ((struct ww_perfetto *)context)->machine = packet->machine;
    return ww_error_stopped();
}

static struct ww_error *prescan_packet(void *context, const struct ww_perfetto_packet *packet)
{
    struct prescan *prescan = context;
    struct ww_perfetto *reader = prescan->reader;
    if (packet->machine != reader->machine) {
        prescan->other_machines |= has_events(packet);
        return NULL;
    }
    uint64_t last_begin = ww_map_get(&prescan->sequence_begin, packet->sequence);
    WW_TRY(packet->follows_loss && last_begin ? note_time(reader, (int64_t)last_begin - 1) : NULL);
    if (packet->system_info.at)
        prescan_system(reader, packet->system_info);
    if (packet->extension.at)
        ww_perfetto_read_facts_extension(reader, packet->extension);
    if (packet->ftrace_stats.at)
        prescan_stats(prescan, packet->ftrace_stats);
    if (packet->clocks.at)
        prescan_clocks(prescan, packet->clocks);
    if (packet->etw.at || ww_perfetto_has_generic_event(packet)) {
        int64_t begin = packet->etw.at ? scan_bundle(reader, packet->etw, (uint64_t[NUMBERS]){0})
                                       : ww_time_ns(packet->time);
        reader->earliest = WW_MIN(reader->earliest, begin);
        WW_TRY(note_time(reader, begin));
    }
    WW_TRY(packet->process_tree.at || packet->task_tree.at
               ? ww_perfetto_collect_tasks(reader, packet)
               : NULL);
    WW_TRY(packet->frame.at ? ww_perfetto_collect_frame(reader, &prescan->open_frames, packet)
                            : NULL);
    return packet->ftrace.at ? prescan_ftrace(prescan, packet) : NULL;
}

static void settle_clock(struct prescan *prescan)
{
    static const char *const own[CLOCK_COUNT] = {"boot", "unknown", "global", "local", "mono_raw"};
    static const char *const moved[CLOCK_COUNT] = {"boot", "boot, from unknown",
                                                   "boot, from global", "boot, from local",
                                                   "boot, from mono_raw"};
    struct ww_perfetto *reader = prescan->reader;
    if (prescan->clock == CLOCK_RAW && !prescan->offset_known && prescan->raw_offset_known) {
        reader->clock_offset = prescan->raw_offset;
        prescan->offset_known = true;
    }
    size_t clock = prescan->clock < CLOCK_COUNT ? (size_t)prescan->clock : CLOCK_UNKNOWN;
    if (reader->has_ftrace)
        ww_facts_detail(reader->source->facts, "clock",
                        (prescan->offset_known ? moved : own)[clock]);
    int64_t earliest = INT64_MAX;
    for (size_t i = reader->marks.count; i-- > 0;) {
        earliest = WW_MIN(earliest, reader->marks.items[i].earliest);
        reader->marks.items[i].earliest = ww_perfetto_time(reader, (uint64_t)earliest);
    }
    reader->earliest = ww_perfetto_time(reader, (uint64_t)reader->earliest);
}

/* A ring buffer drops the oldest bundles, so one CPU's events can begin long after another's. Until
 * all are there, a thread that seems to wait may be running. */
static void settle_coverage(struct ww_perfetto *reader)
{
    enum { SLACK_NS = 1000000 };
    int64_t from = ww_perfetto_time(reader, (uint64_t)reader->covered_from);
    reader->covered_from = reader->covered_from && from - reader->earliest > SLACK_NS ? from : 0;
    if (!reader->covered_from)
        return;
    ww_warn(reader->source->warnings,
            "the ring buffer was overwritten; the first %s, which not all CPUs cover, were left "
            "out. Record with a larger buffer",
            ww_say_duration(from - reader->earliest).text);
    reader->earliest = from;
}

struct ww_error *ww_perfetto_prescan(struct ww_perfetto *reader)
{
    struct ww_source *source = reader->source;
    struct prescan prescan = {.reader = reader};
    reader->earliest = INT64_MAX;
    WW_TRY(ww_error_unless_stopped(ww_perfetto_walk(reader, choose_machine, reader)));
    struct ww_error *error = ww_perfetto_walk(reader, prescan_packet, &prescan);
    free(prescan.last_begin.items);
    ww_map_deinit(&prescan.sequence_begin);
    ww_map_deinit(&prescan.open_frames);
    WW_TRY(error);
    WW_TRY(ww_perfetto_settle_frames(reader, prescan.monotonic_offset));
    settle_clock(&prescan);
    settle_coverage(reader);
    ww_perfetto_sort_tasks(reader);
    if (reader->has_ftrace && !source->facts->os)
        source->facts->os = "linux";
    if (prescan.lost_at_end > prescan.lost_at_start)
        source->facts->lost_events +=
            WW_MIN(prescan.lost_at_end - prescan.lost_at_start, UINT32_MAX);
    if (prescan.other_machines)
        ww_warn(source->warnings,
                "the trace holds several machines; only the first with events was read");
    return NULL;
}
