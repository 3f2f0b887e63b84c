/* The kernel's side of a recording: events opened with perf_event_open(2), a ring per CPU and,
 * where they can be loaded, the eBPF programs in place of perf's tracepoints. */
#ifndef WW_LIVE_RECORD_CAPTURE_H
#define WW_LIVE_RECORD_CAPTURE_H

#include "base/warnings.h"
#include "live/record/backlog.h"

#include <linux/perf_event.h>

/* What the user's rights allow, from the most to the least. */
enum ww_capture_reach {
    WW_REACH_PROBES, /* eBPF, which also tells what each wait is on */
    WW_REACH_TRACEPOINTS,
    WW_REACH_CPU_SWITCHES,  /* switch records of all CPUs */
    WW_REACH_TASK_SWITCHES, /* switch records of some processes, and of those that they start */
};

struct ww_capture_options {
    enum ww_capture_reach least; /* below this, opening fails */
    bool stacks;
    bool stacks_need_probes; /* without eBPF, leave them out */
    bool no_probes, no_commands;
    bool labels;         /* needs eBPF */
    bool no_call_chains; /* leaves out what only perf's tools need; then stacks need eBPF */
    bool in_memory;      /* files are made from the latest records; see probes.h */
    const struct ww_probe_observer *observer; /* with `in_memory`; may be NULL */
    unsigned sample_hz;                       /* with `stacks`; 0 for the default */
    uint32_t long_wait_ns; /* with eBPF, shorter waits get no stack of their waker; may be 0 */
    size_t ring_size;      /* bytes per CPU; 0 for the default */
    /* The processes for WW_REACH_TASK_SWITCHES; with none, all of the user's own. */
    const int32_t *pids;
    size_t pid_count;
};

struct ww_capture_event {
    const char *system, *name; /* `system` is NULL unless it is a tracepoint */
    char *format;
    struct perf_event_attr attr;
    WW_VEC(uint64_t) ids;
};

struct ww_capture_ring {
    unsigned cpu;
    int fd;
    struct perf_event_mmap_page *page;
    uint64_t lost; /* as its LOST records have said */
};

struct ww_capture {
    enum ww_capture_reach reach;
    bool stacks;
    bool call_chains;           /* samples have the addresses of their stacks */
    bool task_records;          /* perf's records of tasks and mappings are part of the recording */
    bool renumbered;            /* those have other ids than the tracepoints, for a pid namespace */
    struct ww_probes *probes;   /* NULL below WW_REACH_PROBES */
    struct ww_error *shortfall; /* then a clause that says why; NULL if they were not wanted */
    unsigned cpus;
    size_t ring_size, wanted_ring_size; /* of perf's rings, and of those that hold the switches */
    /* The first carries the records of tasks, and leads each CPU's group. */
    WW_VEC(struct ww_capture_event) events;
    WW_VEC(struct ww_capture_ring) rings;
    WW_VEC(struct ww_capture_handle {
        int fd;
        unsigned ring;
        bool leads;
    })
    handles;
    WW_VEC(int32_t) pids; /* those that WW_REACH_TASK_SWITCHES attached to */
    int ready;            /* the backlog's: readable when a drain is due */
    uint64_t lost;
    size_t spared_bytes;       /* by packing, since the last ww_capture_weigh */
    struct ww_backlog backlog; /* its last lanes are those of `rings` */
};

/* For a sink: what its span would take with each event by itself, which is what reading it costs.
 */
static inline size_t ww_capture_weigh(struct ww_capture *capture, size_t span_size)
{
    size_t weight = span_size + capture->spared_bytes;
    capture->spared_bytes = 0;
    return weight;
}

/* The fields that begin every sample, after its header, and those that end every other record.
 * A fault, or a sample with a stack, has its instruction pointer between `id` and `pid`. */
struct ww_sample_start {
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
};
struct ww_record_trailer {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t id;
};

/* Gets whole records, aligned to 8 bytes: up to WW_SPAN_SIZE bytes of them, or a single one. */
typedef struct ww_error *ww_span_sink(void *context, const uint8_t *records, size_t size);
enum { WW_SPAN_SIZE = 60 << 10, WW_LARGEST_RECORD = 64 << 10 };

/* Opens the events, stopped. What is left out is noted. Needs ww_capture_close in any case. */
struct ww_error *ww_capture_open(struct ww_capture *capture,
                                 const struct ww_capture_options *options,
                                 struct ww_warnings *notes);
void ww_capture_close(struct ww_capture *capture);

struct ww_error *ww_capture_start(struct ww_capture *capture, ww_span_sink *sink, void *context);
/* Hands over all that has happened until now. */
struct ww_error *ww_capture_drain(struct ww_capture *capture, ww_span_sink *sink, void *context);
/* Stops the events and drains. Loss that the kernel had no chance to report gets a record too. */
struct ww_error *ww_capture_stop(struct ww_capture *capture, ww_span_sink *sink, void *context);

/* What all events have in common. */
struct perf_event_attr ww_capture_attr(uint32_t type, uint64_t config);

/* For any record but a sample. */
static inline const struct ww_record_trailer *ww_trailer_of(const struct perf_event_header *record)
{
    return (const struct ww_record_trailer *)((const char *)record + record->size) - 1;
}

/* The time on the events' clock, CLOCK_MONOTONIC. */
int64_t ww_capture_now(void);

#endif
