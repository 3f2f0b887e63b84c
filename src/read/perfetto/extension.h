/* What whywait's Perfetto export adds to the standard fields, so that it reads back as it was.
 *
 * Perfetto's events cannot say that a CPU's state is unknown, that a switch was not seen, or that a
 * thread changed its id. The export writes the nearest standard event, and corrects it in a field
 * that Perfetto skips. These numbers are stored in files: never change or reuse one. */
#ifndef WW_READ_PERFETTO_EXTENSION_H
#define WW_READ_PERFETTO_EXTENSION_H

/* The extension's field number, both in an FtraceEvent and in a TracePacket. */
enum { WW_EXTENSION_FIELD = 7777 };

/* In an FtraceEvent. Each replaces what the event says. */
enum {
    WW_EXTENSION_ACTOR = 1,   /* one more than its tid; 0 if it is not known */
    WW_EXTENSION_SUBJECT = 2, /* the same for the thread that arrives, is woken, is born or ends */
    WW_EXTENSION_MEANING = 3, /* enum ww_extension_meaning */
    WW_EXTENSION_NO_CPU = 4,  /* the event claims nothing about its bundle's CPU */
    WW_EXTENSION_STATE = 5,   /* the enum ww_state in which the actor leaves */
    WW_EXTENSION_REASON = 6,  /* text: why it waits */
    WW_EXTENSION_CAUSE = 7,   /* of a wait, wake-up or interrupt: enum ww_extension_cause */
    WW_EXTENSION_SOFT = 8,    /* the interrupt is a soft one, such as a DPC */
    WW_EXTENSION_PID = 9,     /* the process of a new thread */
    WW_EXTENSION_STACK = 10,  /* the id of the actor's */
    WW_EXTENSION_OBJECT = 11, /* the id of the descriptor that ended a poll */
    WW_EXTENSION_WAKE = 12,   /* WW_EXTENSION_BY_ bits */
};

enum ww_extension_meaning {
    WW_EXTENSION_PRESENCE = 1,   /* a switch only shows that its subject is on the CPU */
    WW_EXTENSION_ARRIVAL = 2,    /* a switch has an arrival, and no departure */
    WW_EXTENSION_PROCESS = 3,    /* a new task is a process, and no thread */
    WW_EXTENSION_END = 4,        /* the subject ends at once */
    WW_EXTENSION_DECORATION = 5, /* a marker shows a wait's call and object, and is no span */
};

enum {
    WW_EXTENSION_BY_SIGNAL = 1,
    WW_EXTENSION_BY_REPLY = 2,
    WW_EXTENSION_BY_PACKET = 4,
    WW_EXTENSION_BY_GUESS = 8
};

enum ww_extension_cause { WW_EXTENSION_TIMER = 1, WW_EXTENSION_DISK = 2, WW_EXTENSION_NO_WORK = 3 };

/* In a TracePacket: facts about the original trace. */
enum {
    WW_EXTENSION_OS = 1, /* text */
    WW_EXTENSION_HIGHER_PRIORITY_WINS = 2,
    WW_EXTENSION_NO_PREEMPTIONS = 3,
    WW_EXTENSION_NO_WAIT_STATES = 4,
    WW_EXTENSION_CPUS = 5,
    WW_EXTENSION_EXPLICIT_STATES = 6, /* every repair is written out; not so in version 1 */
    WW_EXTENSION_RECORDED = 7,        /* the original's WW_RECORDED_ bits */
    WW_EXTENSION_RECORDER_PID = 8,
    WW_EXTENSION_DEFINITION = 9, /* a message with the fields below, in a packet of its own */
    WW_EXTENSION_TOTALS = 10,    /* the same, after the last event */
};

/* What was lost, dropped and repaired in the part of the original that was exported. */
enum {
    WW_TOTALS_LOST_EVENTS = 1,
    WW_TOTALS_HARMLESS_MISMATCHES = 2,
    WW_TOTALS_RECORDED = 3, /* the WW_RECORDED_ bits, all of which hold for the export too */
    WW_TOTALS_PARTIAL = 4,
    WW_TOTALS_SAMPLED = 5,
    WW_TOTALS_MISSES_CPUS = 6,
    WW_TOTALS_GUESSES_WAKERS = 7,
    WW_TOTALS_HAS_DEVICE_INTERRUPTS = 8,
    WW_TOTALS_REPAIR = 9, /* repeated: a count for each enum ww_repair */
    WW_TOTALS_DROP = 10,  /* repeated: a message with the next two */
    WW_TOTALS_DROP_KEY = 1,
    WW_TOTALS_DROP_COUNT = 2,
};

/* A stack consists of the frames that were defined since the stack before it. */
enum ww_definition { WW_DEFINES_FRAME = 1, WW_DEFINES_STACK, WW_DEFINES_OBJECT, WW_DEFINES_CGROUP };
enum {
    WW_DEFINITION_KIND = 1,
    WW_DEFINITION_ID = 2,
    WW_DEFINITION_TEXTS = 3, /* three: function, module, file; or name, local, remote; or path */
    WW_DEFINITION_NUMBERS =
        6, /* two: line, flags; or identity, side << 8 | kind; or quota, period */
    WW_DEFINITION_FIELDS = 8,
};

#endif
