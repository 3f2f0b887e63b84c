/* What the parts of the kdebug reader share. */
#ifndef WW_READ_KDEBUG_FILE_H
#define WW_READ_KDEBUG_FILE_H

#include "base/cursor.h"
#include "base/ticks.h"
#include "read/reader.h"

enum { WW_KDEBUG_V1 = 0x55aa0101, WW_KDEBUG_V2 = 0x55aa0200, WW_KDEBUG_V3 = 0x55aa0300 };
enum { WW_KDEBUG_EARLY_V3 = 0x1000 };

/* Event ids, with the two bits of the function cleared. */
enum {
    WW_KD_INTERRUPT = 0x01050000,
    WW_KD_SET_VOUCHER = 0x01200008,
    WW_KD_SEND = 0x0120000c,
    WW_KD_RECEIVE = 0x01200010,
    WW_KD_RECEIVE_REFUSED = 0x01200014,
    WW_KD_MESSAGE_FREE = 0x01200018,
    WW_KD_VOUCHER_CREATE = 0x0120001c,
    WW_KD_VOUCHER_DESTROY = 0x01200024,
    WW_KD_FAULT = 0x01300008,
    WW_KD_SWITCH = 0x01400000,
    WW_KD_HANDOFF = 0x01400008,
    WW_KD_MAKE_RUNNABLE = 0x01400018,
    WW_KD_IDLE = 0x01400024,
    WW_KD_BLOCK = 0x0140003c,
    WW_KD_DISPATCH = 0x01400080,
    WW_KD_DISK = 0x03020000, /* the low 16 bits are flags */
    WW_KD_PROCESS_EXIT = 0x04010004,
    WW_KD_JETSAM_SCAN = 0x04020004,
    WW_KD_JETSAM = 0x04020008,
    WW_KD_JETSAM_HIGH_WATER = 0x0402000c,
    WW_KD_JETSAM_FREEZE = 0x04020010,
    WW_KD_JETSAM_KILL = 0x04020034,
    WW_KD_NEW_THREAD = 0x07000004,
    WW_KD_EXEC = 0x07000008,
    WW_KD_TERMINATE = 0x0700000c,
    WW_KD_TERMINATE_PID = 0x07000010,
    WW_KD_NEW_THREAD_NAME = 0x07010004,
    WW_KD_EXEC_NAME = 0x07010008,
    WW_KD_THREAD_NAME = 0x07010010,
    WW_KD_LOST = 0x07020008,
    WW_KD_ON_CPU = 0x25010014,
};
enum { WW_KD_START = 1, WW_KD_END = 2 };

struct ww_kdebug_record {
    uint64_t ticks, tid;
    uint32_t id, cpu;
    unsigned function;
    const uint8_t *arguments;
};

/* Consecutive records. */
struct ww_kdebug_block {
    const uint8_t *start, *end;
    uint64_t earliest; /* ticks, of these and all later ones */
};

struct ww_kdebug_cpu {
    bool coprocessor, active;
    uint64_t borrowed; /* an old kernel idles on this waiting thread's stack */
    uint64_t blocking; /* the thread that has announced a wait */
    uint64_t served;   /* whose disk request the running thread has just completed */
    int32_t named_pid; /* to which the next string belongs, or WW_NONE */
    uint32_t vector;   /* of the open interrupt */
    char name[64];     /* a thread's, as far as it has come */
    size_t name_length;
};

struct ww_kdebug {
    struct ww_source *source;
    struct ww_input unpacked; /* where the file was in LZ4 blocks */
    const struct ww_input *input;
    bool wide; /* records of 64 bytes, and not 32 */
    struct ww_timebase timebase;
    bool looks_like_arm;
    WW_VEC(struct ww_kdebug_block) blocks;
    WW_VEC(struct ww_kdebug_cpu) cpus;
    struct ww_map processes; /* the living, by pid: their unique id plus 1 */
    struct ww_map user_threads;

    /* From the prescan. */
    bool has_switches, has_dispatches, has_blocks;
    struct ww_map idle_threads;

    struct ww_map issuers; /* of the open disk requests */
    int64_t latest;
};

static inline size_t ww_kdebug_record_size(const struct ww_kdebug *file)
{
    return file->wide ? 64 : 32;
}

static inline struct ww_kdebug_record ww_kdebug_record_at(bool wide, const uint8_t *at)
{
    uint64_t first = ww_load64(at, false);
    uint32_t id = ww_load32(at + (wide ? 48 : 28), false);
    if (wide)
        return (struct ww_kdebug_record){
            first, ww_load64(at + 40, false), id & ~3U, ww_load32(at + 52, false), id & 3, at + 8};
    return (struct ww_kdebug_record){first << 8 >> 8, ww_load32(at + 24, false),
                                     id & ~3U,        (uint32_t)(first >> 56),
                                     id & 3,          at + 8};
}

/* `number` counts from 1, as Apple's sources do. */
static inline uint64_t ww_kdebug_argument(const struct ww_kdebug *file,
                                          const struct ww_kdebug_record *record, size_t number)
{
    return file->wide ? ww_load64(record->arguments + 8 * (number - 1), false)
                      : ww_load32(record->arguments + 4 * (number - 1), false);
}

/* The model's tid: 0 for an idle thread, and WW_NONE for none. */
static inline int64_t ww_kdebug_tid(const struct ww_kdebug *file, uint64_t tid)
{
    return ww_map_get(&file->idle_threads, tid) ? 0
           : tid && tid <= INT64_MAX            ? (int64_t)tid
                                                : WW_NONE;
}

/* Failures are kept where the stream looks for them. */
static inline void ww_kdebug_check(struct ww_kdebug *file, bool ok)
{
    if (WW_UNLIKELY(!ok))
        ww_error_keep(&file->source->names->error, ww_error_no_memory());
}

/* container.c: finds the blocks, the timebase and the coprocessors, and lists the threads. */
bool ww_kdebug_is_packed(const uint8_t *data, size_t size);
struct ww_error *ww_kdebug_read_container(struct ww_kdebug *file);

/* lz4.c: fills `unpacked`, which then needs ww_input_close. */
struct ww_error *ww_kdebug_unpack(struct ww_kdebug *file);

/* other_events.c: all but the scheduler's. `event` has its time, CPU and actor. Returns whether it
 * is to be added. */
bool ww_kdebug_translate_other(struct ww_kdebug *file, const struct ww_kdebug_record *record,
                               struct ww_kdebug_cpu *cpu, struct ww_event *event);

#endif
