/* What follows the prefix of an event line, and the event that it becomes. */
#ifndef WW_READ_FTRACE_TEXT_BODY_H
#define WW_READ_FTRACE_TEXT_BODY_H

#include "base/ticks.h"
#include "read/ftrace_text/prefix.h"
#include "read/ftrace_text/scan.h"
#include "read/tracepoint/tracepoint.h"

/* What no single line tells. The file's opening settles it; decoding then only reads it. */
struct ww_dialect {
    struct ww_state_code numbers; /* for prev_state as a number */
    struct ww_state_code letters; /* for prev_state as letters, if it has a fault */
    enum ww_architecture architecture;
    struct ww_timebase timebase; /* for times that are counts; zero unless the user gave one */
    bool old_plugin;             /* the short form has the letters of libtraceevent before 1.8 */
    bool counts_faults;          /* each of perf's fault samples is one fault */
    bool stacks;                 /* whether to collect them */
    bool foreign_ids;            /* perf ran in a pid namespace: its ids are not the tracepoints' */
    bool switch_samples;         /* sched_switch is there, so perf's switch records add nothing */
    bool cpu_switches;           /* perf's switch records are those of whole CPUs */
    bool preempt_flags;          /* they say "preempt" where that is so */
};

/* What lines have shown, from which the dialect is settled. A zeroed one is empty. */
struct ww_clues {
    struct ww_state_evidence numbers, letters;
    uint64_t switches;    /* of any sort */
    uint64_t foreign_ids; /* switches whose prefix names another thread than their body */
    bool cpu_switches, task_switches, preempt_flags, old_plugin, sampled_faults;
};

struct ww_body {
    struct ww_line text;
    struct ww_line event_name;             /* without its system and colon */
    const struct ww_tracepoint_kind *kind; /* or NULL */
    struct ww_tracepoints *tracepoints;
    const struct ww_prefix *prefix;
    const struct ww_dialect *dialect;
    struct ww_names *names;
    struct ww_clues *clues; /* NULL once the dialect is settled */
    const char *readable;   /* memory may be read up to here, which is past most lines' ends */
    bool cut;               /* the line has no newline, so it may be incomplete */
    bool by_android;        /* set by the decoders of what only Android logs */
    bool mended_letters;    /* set by a decoder that corrects a plugin's state letter */
};

enum ww_outcome {
    WW_LINE_EVENT,
    WW_LINE_SKIPPED, /* of no use to the model, but part of the trace's extent */
    WW_LINE_IGNORED, /* not even that */
    WW_LINE_DAMAGED,
};

static inline enum ww_outcome ww_event_if(bool understood)
{
    return understood ? WW_LINE_EVENT : WW_LINE_DAMAGED;
}

/* Fills in the event, whose time, CPU and actor's ids are set. */
typedef enum ww_outcome ww_body_decoder(struct ww_body *body, struct ww_event *event);

/* NULL for an event that the model has no use for. */
ww_body_decoder *ww_body_decoder_for(struct ww_line event_name,
                                     const struct ww_tracepoint_kind *kind);
/* The same for perf's events that are not tracepoints. */
ww_body_decoder *ww_counter_decoder_for(struct ww_line event_name);

ww_body_decoder ww_decode_switch, ww_decode_waking, ww_decode_wakeup, ww_decode_wakeup_new;
/* For the lines of the tracers wakeup and wakeup_rt, which have no event's name. */
ww_body_decoder ww_decode_tracers_line;
/* For any kind in the table of tracepoints. */
ww_body_decoder ww_decode_by_fields;
/* For the lines whose text begins with "PERF_RECORD_". */
ww_body_decoder ww_decode_perf_record;

/* On the SWITCH of a system-wide IN record, which usually repeats the OUT record before it. */
enum { WW_SWITCH_MAY_REPEAT = 0x80 };

static inline ww_name ww_body_name(const struct ww_body *body, const char *at, const char *end)
{
    static const char ones[2 * WW_COMM_SIZE] =
        "\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377";
    size_t length = (size_t)(end - at);
    if (WW_UNLIKELY(length > WW_COMM_SIZE || body->readable - at < WW_COMM_SIZE))
        return ww_names_add(body->names, at, length);
    /* Padded with zeros, a short name can use the pool's cache. */
    uint64_t words[2];
    uint64_t mask[2];
    memcpy(words, at, sizeof words);
    memcpy(mask, ones + WW_COMM_SIZE - length, sizeof mask);
    words[0] &= mask[0];
    words[1] &= mask[1];
    return ww_names_add_comm(body->names, words);
}

static inline ww_name ww_body_actor_name(const struct ww_body *body)
{
    struct ww_line name = ww_prefix_name(body->prefix);
    return ww_body_name(body, name.at, name.end);
}

#endif
