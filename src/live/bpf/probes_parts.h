/* What the files behind probes.h share. */
#ifndef WW_LIVE_BPF_PROBES_PARTS_H
#define WW_LIVE_BPF_PROBES_PARTS_H

#include "live/bpf/observer.h"
#include "live/bpf/probes.h"
#include "live/bpf/unwinder.h"
#include "live/labels/labeler.h"

struct ww_probed_cpu {
    uint64_t last_time; /* of its latest record */
    uint64_t switched_at;
    uint64_t stolen_ticks;
    uint64_t dropped[WW_DROP_COUNT]; /* the programs' counts when they were last written */
    bool in_timer;
    struct ww_stack_copy stack;
    struct ww_probe_mechanism mechanism; /* the latest */
    uint64_t labelled_key;               /* the connection whose next transfer has `label`; or 0 */
    char label[WW_LABEL_SIZE];
};

struct ww_probes {
    struct ww_capture *capture;
    bool commands, labels, in_memory;
    int32_t own_pid; /* as the kernel counts */
    struct ww_loader loader;
    struct ww_probed_cpu *cpus;
    struct ww_ring_cursor {
        uint64_t at, time; /* of its next record */
        unsigned cpu;
        bool of_batches;                      /* it takes only those, and otherwise none of them */
        uint16_t in_batch;                    /* the index of its next transfer */
    } * heap;                                 /* room for two of each ring */
    const struct ww_probe_observer *observer; /* or NULL */
    uint64_t drains;
    size_t notes_given;
    int32_t first_waits[16]; /* the tids; see first_waits.c */
    size_t first_wait_count;
    int64_t started_at;
    int64_t released;      /* see ww_probes_release */
    int64_t steal_read_at; /* 0 before the first time */
    /* For the looks at goroutines. The timer is 0 until there is a Go process. */
    int64_t next_look_at, look_debt_ns;
    int look_timer;
    int64_t next_wait_look_at; /* these two are for ww_look_at_long_waits */
    size_t wait_look_slot;
    struct ww_dictionary dictionary;
    struct ww_known_threads threads;
    struct ww_open_turns turns; /* only `in_memory` */
    struct ww_window gap; /* around the losses that this drain has met; its end is 0 without any */
    struct ww_labeler labeler;
    struct ww_names names;
    struct ww_spaces spaces;
    size_t mappings;      /* seen since those two were made */
    uint64_t lost_before; /* the capture's count as the epoch began */
    WW_VEC(struct ww_ended_process {
        int32_t pid;
        uint64_t drain;
    })
    ended; /* whose code is still to be forgotten */
    struct ww_unwinder unwinder;
    struct ww_output output;
};

/* translate.c */

/* Takes the records that say who a thread is. They come first, for all rings, since a thread may be
 * described on one CPU and then run on another. */
void ww_translate_description(struct ww_probes *probes, unsigned cpu,
                              const struct ww_probe_header *record);
/* Takes all other records but batches. */
void ww_translate_event(struct ww_probes *probes, unsigned cpu,
                        const struct ww_probe_header *record);

/* translate_transfers.c */

/* Writes a transfer, whether a program or a listing has found it. */
void ww_translate_transfer(struct ww_probes *probes, const struct ww_seen_transfer *transfer,
                           uint32_t bytes, const struct ww_origin *origin);
void ww_translate_piece(struct ww_probes *probes, const struct ww_probe_piece *record,
                        unsigned cpu);
void ww_translate_single_transfer(struct ww_probes *probes, const struct ww_probe_transfer *record,
                                  const struct ww_origin *origin);
/* For a capture `in_memory`. Call it in time order, and before the batch is translated. */
void ww_follow_batched_transfer(struct ww_probes *probes, unsigned cpu,
                                const struct ww_batched_transfer *transfer);
void ww_translate_batch(struct ww_probes *probes, unsigned cpu, const struct ww_probe_batch *batch);

/* walk.c */

/* Translates the programs' records that the backlog has claimed. */
void ww_translate_claimed(struct ww_probes *probes);

/* observer.c */

/* Call it before the record is translated. */
void ww_tell_observer(struct ww_probes *probes, unsigned cpu, const struct ww_probe_header *header);

/* listed_waits.c */

/* Lists every thread, and writes the waits that are under way. */
struct ww_error *ww_list_first_waits(struct ww_probes *probes);
/* Writes who holds each lock that is still waited for, and the stacks and titles that open waits
 * lack. */
void ww_complete_open_waits(struct ww_probes *probes);
/* If a look is due, writes the holders in deadlocks of runtimes' locks, and the readers of full
 * pipes. Their process may be gone by the end. */
void ww_look_at_long_waits(struct ww_probes *probes);

/* goroutine_waits.c */

/* If a look is due, takes it and writes the waits that have ended. */
void ww_look_at_go_processes(struct ww_probes *probes);
/* Writes those that were under way at the last look. With the time 0 it only defines their stacks,
 * which a file made from memory needs at its head. */
void ww_list_goroutine_waits(struct ww_probes *probes, int64_t time);

/* probes.c */

/* Takes in what the rings hold now, where that must be known before going on. */
struct ww_error *ww_probes_catch_up(struct ww_probes *probes);

/* For a thread whose wait has just begun, and whose stack is owed. */
void ww_note_first_wait(struct ww_probes *probes, const struct ww_known_thread *thread);
void ww_read_first_waits(struct ww_probes *probes);

#endif
