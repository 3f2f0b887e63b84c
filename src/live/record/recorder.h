/* One recording, from start to end. */
#ifndef WW_LIVE_RECORD_RECORDER_H
#define WW_LIVE_RECORD_RECORDER_H

#include "base/error.h"

struct ww_recording_plan {
    const char *path;
    const char *const *command; /* ended by NULL; may be NULL */
    const int32_t *pids;        /* the recording ends with them */
    size_t pid_count;
    int64_t duration_ns; /* 0 for no limit */
    int64_t last_ns;     /* above 0 for a flight recorder */
    size_t flight_bytes, ring_bytes;
    int level; /* of zstd; 0 for none */
    bool no_stacks, no_probes, no_commands, labels;
    bool perf_stacks;            /* without eBPF, take perf's stacks, which cost more */
    struct ww_listener listener; /* is told things at once */
};

struct ww_recording_outcome {
    int status; /* the command's, unless the time limit ended it */
    /* The command's or the first pid's process, as the file numbers it; 0 if not known. */
    int32_t subject;
    int lock; /* close it when done with the file: until then no other recorder replaces that */
};

/* Takes SIGINT, SIGTERM, SIGHUP, SIGUSR2 and SIGCHLD from the calling thread while it runs. */
struct ww_error *ww_record(const struct ww_recording_plan *plan,
                           struct ww_recording_outcome *outcome);

#endif
