/* The Windows kernel's events, whichever container they come in. A container gives its records to
 * ww_etw_prescan, then calls ww_etw_settle, then gives them to ww_etw_translate. The first two
 * steps may be left out, at the price of names, stacks and the detection of filtering. */
#ifndef WW_READ_ETW_ETW_H
#define WW_READ_ETW_ETW_H

#include "base/cursor.h"
#include "base/ticks.h"
#include "read/reader.h"
#include "symbol/spaces.h"

/* A group times 256, plus an opcode. */
enum ww_etw_hook {
    WW_ETW_DISK_READ = 0x010a,
    WW_ETW_DISK_WRITE = 0x010b,
    WW_ETW_READ_ISSUE = 0x010c,
    WW_ETW_WRITE_ISSUE = 0x010d,
    WW_ETW_DISK_FLUSH = 0x010e,
    WW_ETW_FLUSH_ISSUE = 0x010f,
    WW_ETW_HARD_FAULT = 0x0220,
    WW_ETW_PROCESS = 0x0300, /* plus an enum ww_etw_life */
    WW_ETW_IMAGE_LOAD = 0x030a,
    WW_ETW_FILE_NAME = 0x0400,
    WW_ETW_FILE_CREATE = 0x0420,
    WW_ETW_FILE_DELETE = 0x0423,
    WW_ETW_FILE_LISTED = 0x0424,
    WW_ETW_THREAD = 0x0500, /* the same */
    WW_ETW_SWITCH = 0x0524,
    WW_ETW_SWITCH_BATCH = 0x0525,
    WW_ETW_READY = 0x0532,
    WW_ETW_THREAD_NAME = 0x0548,
    WW_ETW_MESSAGE_ISR = 0x0f32,
    WW_ETW_ISR = 0x0f43,
    WW_ETW_DPC = 0x0f44,
    WW_ETW_TIMER_DPC = 0x0f45,
    WW_ETW_IMAGE = 0x1400, /* the same, or 10 for a load */
    WW_ETW_STACK = 0x1820,
    WW_ETW_KEY_EVICTED = 0x1823,
    WW_ETW_KEY_LISTED = 0x1824,
    WW_ETW_KERNEL_KEY = 0x1825,
    WW_ETW_USER_KEY = 0x1826,
};
enum ww_etw_life { WW_ETW_START = 1, WW_ETW_END, WW_ETW_LISTED_FIRST, WW_ETW_LISTED_LAST };

/* Stands for a thread whose id the recorder left out. Real ids are multiples of 4. */
#define WW_ETW_WITHHELD_TID UINT32_MAX

struct ww_etw_record {
    int64_t time;
    int64_t tid; /* of whoever logged it; WW_NONE if the header has none */
    struct ww_cursor payload;
    uint16_t hook, cpu;
    uint8_t version, pointer_size;
};

/* A context switch, from a record of its own or from a batch. */
struct ww_etw_switch {
    int64_t time, from, to; /* `to` is WW_NONE where a batch does not say */
    int16_t priority, next_priority;
    uint8_t state, reason, idle_state;
    uint8_t mode;          /* a WW_WAIT_IN_ flag, or 0 */
    uint8_t doubtful_code; /* a batch's, if it may be a wait reason or a state; else 0 */
};

struct ww_etw_cpu {
    int64_t last_in; /* the thread that the last switch brought, plus 1; 0 if not known */
    int64_t idle_since;
    struct ww_etw_switch pending; /* a batch's last, which waits to learn who came */
    bool has_pending;
    size_t last_mark; /* plus 1 */
};

/* A switch-in or a wake-up, to which a stack may belong. */
struct ww_etw_mark {
    int64_t time;
    int64_t key; /* the thread that comes in, or -1 minus the one that is woken */
    int64_t tid; /* whose stack it is, or WW_NONE */
    ww_stack stack;
};

/* The kernel's or the user's half of a stack, or both together. */
struct ww_etw_stack_part {
    int64_t tid, time; /* of the event that it belongs to */
    int64_t logged;
    ww_stack stack;
    bool is_user_half;
};

enum { WW_ETW_REASONS = 64 };

/* Set the first group, zero the rest, and call ww_etw_init. */
struct ww_etw {
    struct ww_source *source;
    /* For the times inside payloads; its denominator is 0 where the container does not say. */
    struct ww_timebase timebase;
    uint64_t epoch;
    unsigned reason_count; /* the kernel's number of wait reasons; 0 if it is not known */

    WW_VEC(struct ww_etw_cpu) cpus;
    struct ww_etw_cpu spare_cpu;
    ww_name reasons[WW_ETW_REASONS];
    uint64_t unknown_versions, damaged;
    int64_t floor; /* no event may be earlier; the container keeps it up to date */

    /* From the prescan. */
    int64_t earliest,
        latest; /* of the events that are no listing; the container may reset the first */
    uint64_t switches, mismatches;
    bool has_batches, filtered;
    struct ww_map threads;      /* the tids that have any record */
    struct ww_map code_counts;  /* see state_codes.c */
    struct ww_map first_starts; /* by tid, or by pid plus 2^32, plus 1 */
    WW_VEC(struct ww_event) listings;
    WW_VEC(struct ww_etw_issue {
        uint64_t request;
        int64_t time, tid;
    })
    issues;
    WW_VEC(uint64_t) entry_addresses; /* a listing's traits.entry is an index here */
    struct ww_spaces images;
    struct ww_map routines;
    WW_VEC(struct ww_etw_file {
        uint64_t key;
        int64_t time;
        ww_name path;
        bool is_last; /* the record ends the key's life, or lists it at the session's end */
    })
    files;

    /* Stacks, where they are wanted. */
    WW_VEC(struct ww_etw_key {
        uint64_t key;
        int64_t time;
        size_t first, count;
    })
    keys;
    WW_VEC(uint64_t) key_addresses;
    WW_VEC(struct ww_etw_mark) marks;
    WW_VEC(struct ww_etw_stack_part) stack_parts;
    struct ww_map stack_names;
    uint64_t impossible_stacks;
};

/* ---- etw.c ---- */

void ww_etw_init(struct ww_etw *etw);
/* Also warns of what was skipped. */
void ww_etw_deinit(struct ww_etw *etw);
void ww_etw_prescan(struct ww_etw *etw, const struct ww_etw_record *record);
/* Adds the listings to the stream. */
void ww_etw_settle(struct ww_etw *etw);
void ww_etw_translate(struct ww_etw *etw, const struct ww_etw_record *record);
/* The group of a kernel provider, from the first number of its GUID; WW_NONE for others. */
int ww_etw_group(uint32_t guid_start);

static inline int64_t ww_etw_time(const struct ww_etw *etw, uint64_t ticks)
{
    return ww_ticks_ns(etw->timebase, ticks - WW_MIN(ticks, etw->epoch));
}

/* Failures are kept where the stream looks for them. */
static inline void ww_etw_check(struct ww_etw *etw, bool ok)
{
    if (WW_UNLIKELY(!ok))
        ww_error_keep(&etw->source->names->error, ww_error_no_memory());
}

static inline struct ww_etw_cpu *ww_etw_cpu(struct ww_etw *etw, uint16_t number)
{
    struct ww_etw_cpu *cpu = WW_VEC_AT(&etw->cpus, number);
    ww_etw_check(etw, cpu);
    return cpu ? cpu : &etw->spare_cpu;
}

/* ---- switches.c ---- */

typedef void ww_etw_switch_sink(struct ww_etw *etw, uint16_t cpu,
                                const struct ww_etw_switch *change);

/* Decodes a SWITCH or SWITCH_BATCH. */
void ww_etw_read_switches(struct ww_etw *etw, const struct ww_etw_record *record,
                          ww_etw_switch_sink *sink);
/* Completes the CPU's pending switch, now that `to` is known or never will be. */
void ww_etw_end_batch(struct ww_etw *etw, uint16_t cpu, int64_t to, ww_etw_switch_sink *sink);
void ww_etw_add_switch(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change);
void ww_etw_add_ready(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_name_reasons(struct ww_etw *etw);

/* ---- state_codes.c ---- */

void ww_etw_set_build(struct ww_etw *etw, uint32_t build);
/* Sets the state and the reason from a batch's code. */
void ww_etw_decode_state(const struct ww_etw *etw, unsigned code, struct ww_etw_switch *change);
/* While `reason_count` is not known, the prescan counts these, from which it is then inferred. */
void ww_etw_count_code(struct ww_etw *etw, const struct ww_etw_switch *change);
void ww_etw_count_wakeup(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_settle_codes(struct ww_etw *etw);

/* ---- tasks.c ---- */

/* For the records of processes, threads and images. */
void ww_etw_prescan_task(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_add_listings(struct ww_etw *etw);
void ww_etw_add_task(struct ww_etw *etw, const struct ww_etw_record *record);

/* Reads UTF-16 up to its zero. Only what follows the last `after` is kept. */
ww_name ww_etw_wide_text(struct ww_etw *etw, struct ww_cursor *rest, uint32_t after);

/* ---- files.c ---- */

void ww_etw_prescan_file(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_sort_files(struct ww_etw *etw);
/* Says that the thread's next wait is on the file that has this key, if its name is known. */
void ww_etw_add_file_wait(struct ww_etw *etw, int64_t tid, int64_t time, uint64_t key);

/* ---- activities.c ---- */

/* For the records of interrupts, disks and faults. These are logged as they end. */
void ww_etw_prescan_activity(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_sort_issues(struct ww_etw *etw);
void ww_etw_add_activity(struct ww_etw *etw, const struct ww_etw_record *record);

/* ---- stacks.c ---- */

void ww_etw_prescan_key(struct ww_etw *etw, const struct ww_etw_record *record);
/* If this is true after ww_etw_settle, the records go to ww_etw_mark and then ww_etw_sort_marks is
 * called, before they are translated. */
bool ww_etw_wants_marks(const struct ww_etw *etw);
void ww_etw_sort_keys(struct ww_etw *etw);
void ww_etw_mark(struct ww_etw *etw, const struct ww_etw_record *record);
void ww_etw_sort_marks(struct ww_etw *etw);
/* The stack of the first mark with this key at or after the time, or 0. */
ww_name ww_etw_stack_from(const struct ww_etw *etw, int64_t key, int64_t time);
/* "ntdll.dll+0x9d1f4", or the bare address. */
ww_name ww_etw_frame(struct ww_etw *etw, int32_t pid, int64_t time, uint64_t address);

/* ---- xpress.c ---- */

/* False unless it expands to exactly `size` bytes. */
bool ww_xpress_expand(struct ww_cursor packed, uint8_t *to, size_t size);

#endif
