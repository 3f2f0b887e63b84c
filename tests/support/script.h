/* Small traces written in C, and what the machine makes of them. Times are plain nanoseconds. */
#ifndef WW_TESTS_SCRIPT_H
#define WW_TESTS_SCRIPT_H

#include "support/check.h"
#include "trace/trace.h"

struct script {
    WW_VEC(struct ww_event) events;
    bool faulty; /* some improvised events contradict others */
    bool higher_priority_wins;
    size_t buffer_events; /* script_report feeds this many at a time; 0 for all */
    struct ww_names names;
    struct ww_facts facts;
    struct ww_tasks tasks;
    struct ww_machine *machine;
    WW_VEC(struct script_interval {
        int64_t start, end, waker_tid;
        uint32_t thread;
        uint16_t cpu;
        uint8_t state, waker_kind;
    })
    intervals;
    WW_VEC(struct script_cpu_interval {
        int64_t start, end;
        uint32_t thread;
        uint16_t cpu;
        uint8_t state;
    })
    cpu_intervals;
};

struct script *script_create(void);
void script_destroy(struct script *script);

/* Each returns the event, to be filled further before the next is added. */
struct ww_event *script_add(struct script *script, enum ww_event_kind kind, int64_t time,
                            uint16_t cpu, int64_t actor);
struct ww_event *script_switch(struct script *script, int64_t time, uint16_t cpu, int64_t from,
                               enum ww_state state, int64_t to);
struct ww_event *script_wake(struct script *script, int64_t time, uint16_t cpu, int64_t actor,
                             int64_t tid);
struct ww_event *script_task(struct script *script, enum ww_event_kind kind, int64_t time,
                             uint16_t cpu, int64_t actor, int64_t tid);
struct ww_event *script_interrupt(struct script *script, enum ww_event_kind kind, int64_t time,
                                  uint16_t cpu, enum ww_interrupt_source source);
/* Appends seeded events of every kind; one in `faulty` contradicts the others (0: none does). */
void script_improvise(struct script *script, uint64_t seed, size_t count, unsigned faulty);

/* Feeds the events `batch` at a time to a fresh machine. */
void script_play(struct script *script, size_t batch, struct ww_corrections *corrections);
/* A thread's nonempty intervals, as in "running 0-10, sleeping 10-25". The text is static. */
const char *script_story(const struct script *script, const struct ww_thread *thread);

/* A trace of the events, to be destroyed before the script. */
struct ww_trace *script_trace(struct script *script, const struct ww_trace_options *options);

/* Runs a report on the events and returns its CSV, to be freed. `options` is pairs of name and
 * value, ended by NULL. */
char *script_report(struct script *script, const char *report, const char *const *options);

#endif
