/* Writes what the eBPF programs saw as the records that perf would have written. Events that the
 * kernel has too keep its names and layouts, so that perf's own tools read them. */
#ifndef WW_LIVE_BPF_OUTPUT_H
#define WW_LIVE_BPF_OUTPUT_H

#include "base/limits.h"
#include "live/record/capture.h"
#include "model/drops.h"

#define WW_TASK_FIELDS "comm:c pid:i prio:i"
#define WW_WAKE_FIELDS WW_TASK_FIELDS " target_cpu:i object:u stack:u ends:u"
#define WW_BLOCK_FIELDS "dev:u sector:l nr_sector:u rwbs:c"

/* X(constant, system, name, fields). A field is 'i' for 32 bits with a sign, 'u' for 32 without,
 * 'l' for 64, 'c' for 16 characters, 't' for any text or 'b' for bytes, which perf does not print.
 * Those from FRAME on are there only with stacks. */
#define WW_OUTPUT_EVENTS(X) \
    X(SWITCH, "sched", "sched_switch", \
      "prev_comm:c prev_pid:i prev_prio:i prev_state:l next_comm:c next_pid:i next_prio:i") \
    X(WAKING, "sched", "sched_waking", WW_WAKE_FIELDS) \
    X(WAKEUP_NEW, "sched", "sched_wakeup_new", WW_WAKE_FIELDS) \
    X(MIGRATE, "sched", "sched_migrate_task", WW_TASK_FIELDS " orig_cpu:i dest_cpu:i") \
    X(FORK, "sched", "sched_process_fork", "parent_pid:i child_comm:c child_pid:i") \
    X(EXEC, "sched", "sched_process_exec", "pid:i old_pid:i") \
    X(EXIT, "sched", "sched_process_exit", WW_TASK_FIELDS) \
    X(RENAME, "task", "task_rename", "pid:i newcomm:c") \
    X(VICTIM, "oom", "mark_victim", "pid:i") \
    X(IRQ_ENTRY, "irq", "irq_handler_entry", "irq:i name:t") \
    X(IRQ_EXIT, "irq", "irq_handler_exit", "irq:i") \
    X(SOFTIRQ_ENTRY, "irq", "softirq_entry", "vec:u") \
    X(SOFTIRQ_EXIT, "irq", "softirq_exit", "vec:u") \
    X(TIMER_ENTRY, "timer", "hrtimer_expire_entry", "") \
    X(TIMER_EXIT, "timer", "hrtimer_expire_exit", "") \
    X(BLOCK_SUBMIT, "block", "block_getrq", WW_BLOCK_FIELDS " dirtier:i") \
    X(BLOCK_ISSUE, "block", "block_rq_issue", WW_BLOCK_FIELDS) \
    X(BLOCK_COMPLETE, "block", "block_rq_complete", WW_BLOCK_FIELDS) \
    X(RECLAIM_BEGIN, "vmscan", "mm_vmscan_direct_reclaim_begin", "") \
    X(CGROUP_RECLAIM_BEGIN, "vmscan", "mm_vmscan_memcg_reclaim_begin", "") \
    X(RECLAIM_END, "vmscan", "mm_vmscan_direct_reclaim_end", "") \
    X(CGROUP_RECLAIM_END, "vmscan", "mm_vmscan_memcg_reclaim_end", "") \
    X(RECORDER, "whywait", "whywait_recorder", "pid:i") \
    X(OBJECT, "whywait", "whywait_object", \
      "id:u kind:u side:u identity:l name:t local:t remote:t network:u") \
    X(CGROUP, "whywait", "whywait_cgroup", "id:u path:t quota:l period:l host_name:t") \
    X(PLACEMENT, "whywait", "whywait_placement", "tid:i cgroup:u in_kernel:u") \
    X(PROCESS, "whywait", "whywait_process", "pid:i parent:i command:t") \
    X(WAIT, "whywait", "whywait_wait", "call:i object:u holder:i stack:u sp:u flags:u listed:u") \
    X(TRANSFER, "whywait", "whywait_transfer", "object:u bytes:u kind:u flags:u label:u") \
    X(TRANSFERS, "whywait", "whywait_transfers", "since:l count:u packed:b") \
    X(LABEL, "whywait", "whywait_label", "id:u text:t") \
    X(THROTTLE, "whywait", "whywait_throttle", "cgroup:u until:l cpu:u") \
    X(STEAL, "whywait", "whywait_steal", "ns:l since:l") \
    X(CPU_OFFLINE, "whywait", "whywait_cpu_offline", "cpu:u") \
    X(DROPPED, "whywait", "whywait_dropped", "what:t count:l") \
    X(STRETCH, "whywait", "whywait_stretch", "since:l call:i object:u holder:i stack:u goes_on:u") \
    X(FRAME, "whywait", "whywait_frame", "id:u function:t module:t file:t line:u flags:u") \
    X(STACK, "whywait", "whywait_stack", "id:u frames:t") \
    X(SAMPLE, "whywait", "whywait_sample", "stack:u") \
    X(GOROUTINE, "whywait", "whywait_goroutine", \
      "pid:i id:u since:l reason:u stack:u holder:u holders_stack:u")

#define WW_AS_OUTPUT_EVENT(constant, system, name, fields) WW_OUT_##constant,
enum ww_output_event { WW_OUTPUT_EVENTS(WW_AS_OUTPUT_EVENT) WW_OUTPUT_EVENT_COUNT };

/* A field's value. The text of a 'c' field must have 16 readable bytes; that of a 't' may be NULL.
 */
union ww_field_value {
    int64_t number;
    const char *text;
    const struct ww_field_bytes {
        const void *data;
        size_t size;
    } * bytes;
};
#define WW_VALUES(...) ((const union ww_field_value[]){__VA_ARGS__})
#define WW_TEXT(value) \
    { \
        .text = (value) \
    }

/* When and where an event happened. The time 0 is for what held before the recording began. */
struct ww_origin {
    uint64_t time;
    int32_t pid, tid;
    uint32_t cpu;
    uint8_t flags; /* the kernel's trace flags */
};

/* Addresses as perf has them, with PERF_CONTEXT_ markers. */
struct ww_call_chain {
    const uint64_t *words;
    size_t count;
};

enum { WW_OUTPUT_FIELDS = 8, WW_LONGEST_TEXT = 4096, WW_LARGEST_PAYLOAD = 16 << 10 };
/* A stack's text has up to 10 digits and a space for each frame. */
enum { WW_LONGEST_STACK_TEXT = 11 * WW_MAX_STACK_FRAMES + 1 };

struct ww_output {
    /* Set these before adding events, and flush before changing them. */
    ww_span_sink *sink;
    void *context;

    uint64_t left_out; /* a bit for each event that will never be added, and is not declared */

    struct ww_error *error; /* the sink's first; nothing is written after it */
    struct ww_output_layout {
        uint8_t count, size;
        bool has_chain;
        char types[WW_OUTPUT_FIELDS];
        uint8_t offsets[WW_OUTPUT_FIELDS];
    } layouts[WW_OUTPUT_EVENT_COUNT];
    uint64_t dropped[WW_DROP_COUNT]; /* not yet written */
    size_t used;
    uint64_t span[WW_SPAN_SIZE / 8];
};

static inline bool ww_output_leaves_out(const struct ww_output *output, enum ww_output_event event)
{
    return output->left_out >> event & 1;
}

/* Adds the events, with their formats, to the capture's list. */
struct ww_error *ww_output_declare(struct ww_output *output, struct ww_capture *capture);

/* Puts the values in an event's layout, in `payload` of WW_LARGEST_PAYLOAD. Returns the size. */
size_t ww_output_encode(struct ww_output *output, enum ww_output_event event,
                        const union ww_field_value *values, uint8_t *payload);
void ww_output_encoded(struct ww_output *output, enum ww_output_event event,
                       const struct ww_origin *origin, const uint8_t *payload, size_t size);
/* Both in one. The chain is left out unless the event has one. */
void ww_output_chained(struct ww_output *output, enum ww_output_event event,
                       const struct ww_origin *origin, struct ww_call_chain chain,
                       const union ww_field_value *values);

static inline void ww_output_event(struct ww_output *output, enum ww_output_event event,
                                   const struct ww_origin *origin,
                                   const union ww_field_value *values)
{
    ww_output_chained(output, event, origin, (struct ww_call_chain){0}, values);
}

static inline void ww_count_drop(struct ww_output *output, enum ww_drop drop)
{
    output->dropped[drop]++;
}
/* Writes what has been counted since the last call. A file needs one call `with_zeros`, which says
 * what counters there are. */
void ww_output_drops(struct ww_output *output, int64_t time, bool with_zeros);

/* A COMM record, which gives a thread its name and its process. `name` has 16 bytes. */
void ww_output_name(struct ww_output *output, const struct ww_origin *origin, int32_t pid,
                    int32_t tid, const char *name);
/* A LOST record. The origin's time is that of the CPU's last event before the gap. */
void ww_output_loss(struct ww_output *output, const struct ww_origin *origin, uint64_t count);
/* Hands over what has been gathered, and returns the first failure since the last flush. */
struct ww_error *ww_output_flush(struct ww_output *output);

#endif
