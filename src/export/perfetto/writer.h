/* What the files of the Perfetto export share. */
#ifndef WW_EXPORT_PERFETTO_WRITER_H
#define WW_EXPORT_PERFETTO_WRITER_H

#include "export/export.h"
#include "export/perfetto/protobuf.h"
#include "read/perfetto/extension.h"

/* The fields of FtraceEvent. */
enum ww_ftrace_field {
    WW_FTRACE_PRINT = 3,
    WW_FTRACE_SWITCH = 4,
    WW_FTRACE_COMMON_FLAGS = 5,
    WW_FTRACE_FREQUENCY = 11,
    WW_FTRACE_IDLE = 13,
    WW_FTRACE_WAKING = 20,
    WW_FTRACE_SOFTIRQ_ENTRY = 24,
    WW_FTRACE_SOFTIRQ_EXIT = 25,
    WW_FTRACE_IRQ_ENTRY = 36,
    WW_FTRACE_IRQ_EXIT = 37,
    WW_FTRACE_WAKEUP_NEW = 114,
    WW_FTRACE_NEW_TASK = 235,
    WW_FTRACE_EXEC = 237,
    WW_FTRACE_FREE = 240,
    WW_FTRACE_MIGRATE = 491,
};

/* How a thread leaves a CPU. */
struct ww_departure {
    bool seen;
    uint8_t state; /* enum ww_state */
    char letter;
    bool by_loss;
    struct ww_wait_site site;
};

/* One CPU of the output. Lanes past the trace's CPUs hold the slices whose CPU is not known. */
struct ww_lane {
    WW_VEC(char) bundle;            /* the events that are not written yet */
    const struct ww_thread *thread; /* NULL while unknown */
    struct ww_departure departure;
    bool departing; /* the slice is over, and its switch is still to be written */
    bool lost_events;
    struct ww_interrupt *interrupts; /* those whose entry is written; NULL until there is one */
    uint8_t depth;                   /* how many they are */
    /* The latest values before the window; 0 for none. The idle state is one more than its own. */
    int64_t frequency, idle_state;
};

/* A thread of the output. Perfetto knows it under one id for its whole life. */
struct ww_task {
    int64_t tid; /* as a reader of the extensions knows it; 0 until it is mentioned */
    int32_t id;  /* 0 until it is introduced */
    uint16_t lane;
    bool awaits_first_wake;
    bool is_woken;         /* `waker` is about to end its interval */
    bool shows_wait;       /* a marker with its call and object is open */
    uint8_t next_state;    /* the enum ww_state that follows its slice, with all repairs */
    struct ww_waker waker; /* of its latest wake-up */
};

/* The counts of struct ww_facts that grow as a trace is played. */
struct ww_export_counts {
    uint64_t lost_events, untraced_runs, repairs[WW_REPAIR_COUNT];
};

struct ww_exporter {
    struct ww_trace *trace;
    struct ww_out *out;
    bool open;                                /* time is inside the window */
    struct ww_export_counts at_start, at_end; /* of the window */

    struct ww_lane *lanes; /* WW_MAX_CPUS */
    unsigned lane_count;
    size_t buffered;   /* bytes in all bundles */
    int64_t last_time; /* of the latest event, which went to `last_lane` */
    unsigned last_lane;

    struct ww_task *tasks;    /* by thread index */
    bool *process_introduced; /* by process index */
    struct ww_map by_id;      /* the living tasks: id to thread index */
    struct ww_map by_tid;     /* the same by `tid` */
    int32_t spare_id;         /* counts down, for threads whose tid cannot be their id */
    struct ww_map defined;    /* the stacks, objects and cgroups that are written, by id and kind */
};

/* An event being written. Corrections are gathered in `extension` until it ends. */
struct ww_draft {
    char *event, *payload; /* the starts of their bodies */
    char *to;
    char *extension_end;
    unsigned lane;
    char extension[WW_PROTO_MAX_TEXT + 200];
};

/* ---- bundles.c ---- */

/* Begins an event whose actor Perfetto knows as `id`. False, with the pass failed, without memory.
 */
bool ww_draft_begin(struct ww_exporter *writer, struct ww_draft *draft, unsigned lane, int64_t time,
                    int32_t id, enum ww_ftrace_field payload);
/* `common_flags` may be WW_NONE. */
void ww_draft_end(struct ww_exporter *writer, struct ww_draft *draft, int common_flags);

static inline void ww_draft_number(struct ww_draft *draft, unsigned field, int64_t value)
{
    draft->to = ww_proto_number(draft->to, field, value);
}

static inline void ww_draft_text(struct ww_draft *draft, unsigned field, const char *text)
{
    draft->to = ww_proto_text(draft->to, field, text);
}

static inline void ww_draft_correct(struct ww_draft *draft, unsigned field, int64_t value)
{
    draft->extension_end = ww_proto_number(draft->extension_end, field, value);
}

/* Names the actor or the subject, if its `id` does not. `thread` is NULL if it is not known. */
static inline void ww_draft_identify(struct ww_draft *draft, unsigned field,
                                     const struct ww_thread *thread, int32_t id)
{
    if (WW_UNLIKELY(!thread || thread->tid != id))
        ww_draft_correct(draft, field, thread ? thread->tid + 1 : 0);
}

/* Writes a TracePacket of these fields. */
void ww_export_packet(struct ww_exporter *writer, const char *fields, const char *end);
void ww_export_flush_lane(struct ww_exporter *writer, unsigned lane);
/* Says that events are missing after the lane's latest. */
void ww_export_mark_loss(struct ww_exporter *writer, unsigned lane);
void ww_export_flush(struct ww_exporter *writer);

/* ---- tasks.c ---- */

/* Describes the system, and the processes and threads that exist at the window's start. */
void ww_export_write_preamble(struct ww_exporter *writer);
/* Writes the thread's birth, or its change of tid. */
void ww_export_introduce(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane);
void ww_export_bury(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane);
const char *ww_exported_name(const struct ww_exporter *writer, const struct ww_thread *thread);

/* The id of a thread that is about to be mentioned on this lane; 0 for idle and NULL. It may write
 * events, so no draft may be open. */
static inline int32_t ww_export_id(struct ww_exporter *writer, const struct ww_thread *thread,
                                   unsigned lane)
{
    if (!thread)
        return 0;
    if (WW_UNLIKELY(writer->tasks[thread->index].tid != thread->tid))
        ww_export_introduce(writer, thread, lane);
    return writer->tasks[thread->index].id;
}

/* ---- stored.c ---- */

/* Writes the definition of a stack, object or cgroup if it is new. Returns `id`, which may be 0. */
uint32_t ww_export_define(struct ww_exporter *writer, enum ww_definition kind, uint32_t id);
/* Writes an event of the model as it is, if it is of a kind that can be stored. */
void ww_export_store(struct ww_exporter *writer, const struct ww_event *event,
                     const struct ww_thread *actor, unsigned lane);
/* Says that the thread is in a state which no switch or wake-up shows. */
void ww_export_state(struct ww_exporter *writer, const struct ww_thread *thread,
                     enum ww_state state, int64_t time, unsigned lane);
/* Writes what the thread is about to wait on. */
void ww_export_site(struct ww_exporter *writer, const struct ww_thread *thread,
                    const struct ww_wait_site *site, int64_t time, unsigned lane);
/* Writes the thread's cgroup, and its process's parent and command line. */
void ww_export_details(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane);

/* ---- totals.c ---- */

struct ww_export_counts ww_export_counts_of(const struct ww_facts *facts);
void ww_export_totals(struct ww_exporter *writer);

/* ---- requests.c ---- */

/* Makes a pass of its own, if the trace has requests. */
struct ww_error *ww_export_requests(struct ww_exporter *exporter);

/* ---- events.c ---- */

/* The lane for an event on this CPU, made ready for it. */
unsigned ww_export_lane_for(struct ww_exporter *writer, unsigned cpu);
/* Opens a marker that shows a wait's call and object to Perfetto's users; or, for NULL, closes it.
 */
void ww_export_show_wait(struct ww_exporter *writer, const struct ww_thread *thread,
                         const struct ww_wait_site *site, int64_t time, unsigned lane);

/* Puts `next`, or nobody for NULL, in place of the lane's thread, which leaves as the lane's
 * `departure` says. */
void ww_export_change(struct ww_exporter *writer, unsigned lane, int64_t time,
                      const struct ww_thread *next, bool seen_in);
/* Ends the lane's slice and interrupts, where the trace or the window ends. */
void ww_export_cut(struct ww_exporter *writer, unsigned lane, int64_t time);
/* An event that shows nothing, but makes the trace reach this instant. */
void ww_export_mark_time(struct ww_exporter *writer, int64_t time);
void ww_export_wake(struct ww_exporter *writer, int64_t time, const struct ww_thread *thread,
                    const struct ww_waker *waker);
void ww_export_migrate(struct ww_exporter *writer, const struct ww_thread *thread,
                       const struct ww_event *event);
/* Writes the entries of the lane's open interrupts that are not written yet. */
void ww_export_enter_interrupts(struct ww_exporter *writer, unsigned lane);
void ww_export_exit_interrupt(struct ww_exporter *writer, unsigned lane, int64_t time);
void ww_export_span(struct ww_exporter *writer, const struct ww_event *event,
                    const struct ww_thread *actor);
void ww_export_power(struct ww_exporter *writer, enum ww_ftrace_field kind, unsigned cpu,
                     int64_t value);

#endif
