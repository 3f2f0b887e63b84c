/* Turning perf.data's records into events. */
#ifndef WW_READ_PERF_DATA_RECORDS_H
#define WW_READ_PERF_DATA_RECORDS_H

#include "read/perf_data/stacks.h"

enum { WW_PERF_ID_CACHE = 1024 };

struct ww_perf_records {
    struct ww_perf_file *file;
    struct ww_stream *stream;
    struct ww_perf_stacks *stacks; /* NULL unless they are wanted */
    /* The first look at a file reads its opening records only, to settle the next group. */
    bool first_look;
    uint64_t records_left;
    bool settled; /* the attrs know their tracepoints */

    bool switch_samples; /* sched_switch is there, so SWITCH records add nothing */
    bool foreign_ids;    /* the recorder was in a pid namespace; payloads have the kernel's ids */
    bool preempt_flags;  /* SWITCH records say whether the thread could still run */
    bool task_switches;  /* SWITCH records cover the traced threads only */
    bool cpu_switches;
    /* eBPF recorded it, so its call chains are only there for perf. Its faults and its records of
     * tasks came through other rings than its switches, and go on while those are lost. */
    bool names_itself;
    int32_t listed_pid, listed_parent_pid; /* of the latest fork without a time */

    bool has_rounds;
    uint16_t sample_cpu; /* of the latest sample */
    int64_t latest, latest_at_round;
    uint64_t lost, lost_samples, unreadable;
    struct ww_map kernel_id; /* by the recorder's id */
    WW_VEC(struct ww_perf_cpu {
        int64_t last_time;
        int64_t announced; /* the thread that the last OUT record named, plus 2 */
    })
    cpus;
    struct ww_perf_cached_id {
        uint64_t id;
        const struct ww_perf_attr *attr;
        /* For the fast path; zero where the sample cannot take it. */
        const struct ww_tracepoint *layout;
        uint16_t least_size;
        uint8_t kind;
        struct ww_perf_shape {
            uint8_t tid_at, time_at, cpu_at, fixed_size;
            bool has_callchain;
        } shape;
    } ids[WW_PERF_ID_CACHE];
    bool has_uncommon_offsets, has_uncommon_shapes; /* among those that take it */
};

/* fast_path.c */

/* Opens the fast path to the samples of an id whose attr has just been found, if they suit it. */
void ww_perf_plan_fast_path(struct ww_perf_records *records, struct ww_perf_cached_id *cached);
/* Takes samples of this CPU by that way. Returns the first record that needs the slow path. */
const uint8_t *ww_perf_take_fast_path(struct ww_perf_records *records, const uint8_t *record,
                                      const uint8_t *end, uint16_t cpu);

/* records.c */

/* A ww_perf_consumer whose context is a struct ww_perf_records. */
struct ww_error *ww_perf_translate(void *context, const uint8_t *data, size_t size, size_t *used);
/* Binds the attrs to the formats that have been read. */
void ww_perf_records_settle(struct ww_perf_records *records);
/* Sets the facts that follow from the attrs and the first look. */
void ww_perf_declare(struct ww_perf_records *records);
/* Frees what the records and their file hold. */
void ww_perf_records_deinit(struct ww_perf_records *records);
/* Steps over the counter values and the call chain, which follow a sample's fixed fields.
 * Returns the chain's addresses. */
struct ww_cursor ww_perf_skip_to_payload(const struct ww_perf_attr *attr, struct ww_cursor *rest);

/* Gives a file that lacks its formats those of switches and wake-ups, if they can be recognised. */
struct ww_error *ww_perf_salvage_formats(struct ww_perf_file *file);

#endif
