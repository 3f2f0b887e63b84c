/* The eBPF side of a capture: it loads the programs and turns their rings into perf's records.
 * capture.c and rings.c call this; each function that takes a sink has flushed when it returns. */
#ifndef WW_LIVE_BPF_PROBES_H
#define WW_LIVE_BPF_PROBES_H

#include "live/record/capture.h"

/* Makes `capture->probes`, or returns as a clause why eBPF cannot be used. `ring_size` is a power
 * of 2. */
struct ww_error *ww_probes_open(struct ww_capture *capture,
                                const struct ww_capture_options *options, size_t ring_size);
/* Adds their events to the capture's, and their rings to its empty backlog. */
struct ww_error *ww_probes_declare(struct ww_probes *probes);
/* Accepts NULL. */
void ww_probes_close(struct ww_probes *probes);

/* Switches them on, and lists the threads that exist and the waits that are under way. */
struct ww_error *ww_probes_start(struct ww_probes *probes, ww_span_sink *sink, void *context);
/* Call it before a claim, so that the rings have all that has happened. */
void ww_probes_collect(const struct ww_probes *probes);
/* A drain has two steps, so that code is known before the stacks that pass through it: show each
 * claimed record of perf's own rings, and then take those of the programs. */
void ww_probes_observe(struct ww_probes *probes, const struct perf_event_header *record);
struct ww_error *ww_probes_drain(struct ww_probes *probes, ww_span_sink *sink, void *context);
/* Adds what /proc says now of the waits that go on. Call it before a file's last drain. */
struct ww_error *ww_probes_look_again(struct ww_probes *probes, ww_span_sink *sink, void *context);
void ww_probes_stop(struct ww_probes *probes);
/* Writes what ends a file; the loss that no record has told of too, once they have stopped. */
struct ww_error *ww_probes_write_ending(struct ww_probes *probes, ww_span_sink *sink,
                                        void *context);

/* For a capture `in_memory`. Writes what precedes the records from `since` on, so that those make
 * a whole recording. */
struct ww_error *ww_probes_write_opening(struct ww_probes *probes, int64_t since,
                                         ww_span_sink *sink, void *context);
/* Says that the records before that time will not be written again. */
void ww_probes_release(struct ww_probes *probes, int64_t before);
/* Starts them again after ww_probes_stop. Earlier records no longer make a recording. */
struct ww_error *ww_probes_restart(struct ww_probes *probes, ww_span_sink *sink, void *context);
/* Switches the stacks of a capture that has them off, or on again. */
void ww_probes_take_stacks(struct ww_probes *probes, bool takes);
/* Frees the symbols of the programs that have shown no new code since the last call. */
void ww_probes_unload_symbols(struct ww_probes *probes);
/* Gives each line for the user once, such as that a runtime's layout is not known; then NULL. */
const char *ww_probes_next_note(struct ww_probes *probes);

const struct ww_known_threads *ww_probes_threads(const struct ww_probes *probes);
const struct ww_open_turns *ww_probes_turns(const struct ww_probes *probes);
/* The kernel's number for a process of this pid namespace, or 0. */
int32_t ww_probes_kernel_pid(const struct ww_probes *probes, int32_t pid);

#endif
