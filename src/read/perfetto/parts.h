/* What the files of the Perfetto reader share. A file is walked three times: a prescan of when its
 * bundles begin, a first look at its switches, and the translation. */
#ifndef WW_READ_PERFETTO_PARTS_H
#define WW_READ_PERFETTO_PARTS_H

#include "read/etw/etw.h"
#include "read/perfetto/extension.h"
#include "read/perfetto/wire.h"
#include "read/tracepoint/tracepoint.h"

/* The parts of a TracePacket that are read. An absent message has a NULL `at`. */
struct ww_perfetto_packet {
    struct ww_cursor ftrace, etw, process_tree, interned, system_info, ftrace_stats, clocks,
        extension;
    /* The events that Perfetto defines for any kernel. */
    struct ww_cursor task_state, task_rename, task_tree, frequency;
    struct ww_cursor frame; /* of Android's frame timeline */
    uint64_t time, clock, machine;
    uint32_t sequence;
    bool follows_loss, clears_interned;
};

struct ww_perfetto_cpu {
    int64_t last_time; /* of the latest event; WW_NONE before the first */
    /* Who arrived last. A compact switch does not name who leaves, and a faulty prev_state
     * cannot be decoded without. */
    int32_t tid;
    ww_name name;
    uint32_t sequence; /* that writes its bundles */
};

/* A line of a process tree. */
struct ww_perfetto_task {
    int64_t time;
    uint32_t order;
    int32_t tid, pid; /* a process has the tid WW_NONE */
    ww_name name;
    /* Of a process. Each is 0 if it is not listed. */
    int32_t parent_pid;
    ww_name command;
};

/* A frame as it was expected, or as it turned out. */
struct ww_perfetto_frame {
    int64_t start, end; /* `end` is WW_NONE until its packet comes */
    uint64_t token;     /* equal for a frame and what was expected of it */
    uint32_t budget_ns;
    uint16_t jank, delay_ms;
    int32_t pid;
    ww_name layer;
    bool is_expectation, on_monotonic_clock;
};

/* No packet at or after `position` has an event before `earliest`. */
struct ww_perfetto_mark {
    uint64_t position;
    int64_t earliest;
};

enum { WW_PERFETTO_EVENT_FIELDS = 640 };

struct ww_perfetto {
    struct ww_source *source;
    struct ww_stream *stream; /* a scratch one during the first look */
    struct ww_tracepoints tracepoints;
    struct ww_etw etw; /* begun at the first bundle of Windows events */

    /* Of the current walk. */
    uint64_t position; /* the unpacked size of the packets before this one */
    uint64_t damaged;
    bool cut;
    WW_VEC(struct ww_perfetto_cpu) cpus;
    int64_t latest; /* of the events that were added or skipped */
    uint32_t sequence;
    size_t next_mark, next_task, next_frame;
    struct ww_map clearings, symbols; /* by sequence; by sequence, clearing and key */
    WW_VEC(ww_name) compact_names;

    /* From the prescan. */
    WW_VEC(struct ww_perfetto_mark) marks;
    WW_VEC(struct ww_perfetto_task) tasks;     /* in time order */
    WW_VEC(struct ww_perfetto_frame) timeline; /* by end */
    const char *release;
    int64_t earliest;
    int64_t clock_offset; /* from ftrace's clock to the boot clock */
    int64_t covered_from; /* before this, a ring buffer has overwritten some CPU's events */
    uint64_t machine;     /* the one that is read */
    bool has_ftrace;
    bool has_late_fields;       /* in some bundle, damage or what its events need comes after one */
    struct ww_map idle_threads; /* the tids that a generic process tree marks so */
    struct ww_map definitions;  /* of an export: by kind and id */
    WW_VEC(struct ww_frame) frames; /* of the stack that is being defined */
    bool is_export;                 /* whywait wrote it; the next two are about the original */
    unsigned unrecorded, exported_cpus;

    /* By FtraceEvent's field number. */
    const struct ww_tracepoint_kind *kinds[WW_PERFETTO_EVENT_FIELDS];
};

static inline ww_name ww_perfetto_name(struct ww_perfetto *reader,
                                       const struct ww_wire_field *field)
{
    struct ww_cursor text = ww_wire_bytes(field);
    return ww_names_add(reader->source->names, text.at, ww_cursor_left(&text));
}

/* A timestamp of ftrace's, on the trace's clock. */
static inline int64_t ww_perfetto_time(const struct ww_perfetto *reader, uint64_t timestamp)
{
    return ww_time_ns(timestamp + (uint64_t)reader->clock_offset);
}

/* ---- packets.c ---- */

typedef struct ww_error *ww_perfetto_visitor(void *context,
                                             const struct ww_perfetto_packet *packet);

int ww_perfetto_probe(const uint8_t *data, size_t size);
/* Visits every packet, also those inside compressed ones. Sets `position`, `damaged` and `cut`. */
struct ww_error *ww_perfetto_walk(struct ww_perfetto *reader, ww_perfetto_visitor *visit,
                                  void *context);

/* ---- prescan.c ---- */

/* Fills its part of the reader, and the facts that the file states. */
struct ww_error *ww_perfetto_prescan(struct ww_perfetto *reader);

/* ---- processes.c ---- */

struct ww_error *ww_perfetto_collect_tasks(struct ww_perfetto *reader,
                                           const struct ww_perfetto_packet *packet);
void ww_perfetto_sort_tasks(struct ww_perfetto *reader);
/* Adds the tasks that were listed up to `time`. None begins or prolongs the trace. */
void ww_perfetto_add_tasks(struct ww_perfetto *reader, int64_t time);

/* ---- frames.c ---- */

/* `open` maps the cookies of unfinished frames to their index, plus 1. */
struct ww_error *ww_perfetto_collect_frame(struct ww_perfetto *reader, struct ww_map *open,
                                           const struct ww_perfetto_packet *packet);
/* Gives each frame its budget, moves it to the boot clock, and drops the expectations. */
struct ww_error *ww_perfetto_settle_frames(struct ww_perfetto *reader, int64_t monotonic_offset);
/* Adds the frames that end by `time`. None begins the trace. */
void ww_perfetto_add_frames(struct ww_perfetto *reader, int64_t time);

/* ---- bundle.c ---- */

/* NULL without memory. `number` comes from ww_cpu_number. */
struct ww_perfetto_cpu *ww_perfetto_cpu(struct ww_perfetto *reader, uint16_t number);
/* Marks a gap after the CPU's latest event, if it has had one. */
void ww_perfetto_add_loss(struct ww_perfetto *reader, uint16_t number);
struct ww_error *ww_perfetto_add_bundle(struct ww_perfetto *reader, struct ww_cursor message);

/* ---- stored_event.c ---- */

void ww_perfetto_read_definition(struct ww_perfetto *reader, struct ww_cursor message);
/* The model's id for one of the file's; 0 if that was not defined. */
uint32_t ww_perfetto_defined(const struct ww_perfetto *reader, enum ww_definition kind,
                             uint64_t id);
/* Fills an event that has its time and CPU. False if it is of an unknown kind, or damaged. */
bool ww_perfetto_decode_stored(struct ww_perfetto *reader, struct ww_cursor message,
                               struct ww_event *event);

/* ---- extension.c ---- */

void ww_perfetto_read_facts_extension(struct ww_perfetto *reader, struct ww_cursor extension);
/* Returns whether the event is to be kept. */
bool ww_perfetto_correct(struct ww_perfetto *reader, struct ww_cursor extension,
                         struct ww_event *event);

/* ---- etw_bundle.c ---- */

void ww_perfetto_add_etw_bundle(struct ww_perfetto *reader, struct ww_cursor message);

/* ---- generic_events.c ---- */

static inline bool ww_perfetto_has_generic_event(const struct ww_perfetto_packet *packet)
{
    return packet->task_state.at || packet->task_rename.at || packet->frequency.at;
}

struct ww_error *ww_perfetto_add_generic_event(struct ww_perfetto *reader,
                                               const struct ww_perfetto_packet *packet);

/* ---- ftrace_events.c ---- */

void ww_perfetto_find_kinds(struct ww_perfetto *reader);
/* Fills an event, whose time, CPU and actor are set, from an FtraceEvent's payload other than a
 * switch or wake-up. Returns false to skip it. */
bool ww_perfetto_decode(struct ww_perfetto *reader, const struct ww_wire_field *payload,
                        struct ww_event *event);

#endif
