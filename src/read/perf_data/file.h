/* What the parts of the perf.data reader share. */
#ifndef WW_READ_PERF_DATA_FILE_H
#define WW_READ_PERF_DATA_FILE_H

#include "read/reader.h"
#include "read/tracepoint/tracing_data.h"

enum ww_perf_record_type {
    WW_PERF_MMAP = 1,
    WW_PERF_LOST = 2,
    WW_PERF_COMM = 3,
    WW_PERF_EXIT = 4,
    WW_PERF_FORK = 7,
    WW_PERF_SAMPLE = 9,
    WW_PERF_MMAP2 = 10,
    WW_PERF_LOST_SAMPLES = 13,
    WW_PERF_SWITCH = 14,
    WW_PERF_SWITCH_CPU_WIDE = 15,
    WW_PERF_DEFERRED_CHAIN = 22,
    WW_PERF_ATTR = 64,
    WW_PERF_TRACING_DATA = 66,
    WW_PERF_FINISHED_ROUND = 68,
    WW_PERF_AUXTRACE = 71,
    WW_PERF_FEATURE = 80,
    WW_PERF_COMPRESSED = 81,
    WW_PERF_COMPRESSED2 = 83,
    WW_PERF_SIMPLEPERF_TRACING_DATA = 32777,
};

enum ww_perf_feature {
    WW_PERF_FEATURE_TRACING_DATA = 1,
    WW_PERF_FEATURE_BUILD_IDS = 2,
    WW_PERF_FEATURE_RELEASE = 4,
    WW_PERF_FEATURE_ARCHITECTURE = 6,
    WW_PERF_FEATURE_CPUS = 7,
    WW_PERF_FEATURE_DIRECTORY = 24,
    WW_PERF_FEATURE_COMPRESSED = 27,
    WW_PERF_FEATURE_SIMPLEPERF_META = 129,
    WW_PERF_FEATURE_COUNT = 256
};

/* The bits of a record's `misc` that say whose code it is about. */
enum { WW_PERF_MODE = 7, WW_PERF_IN_KERNEL = 1, WW_PERF_IN_USER_MODE = 2 };

enum { WW_PERF_RECORD_HEADER = 8, WW_PERF_TYPE_TRACEPOINT = 2 };

/* One recorded event, with the places of its fields worked out. Offsets count from the start of a
 * sample, or back from the end of another record; 0 means absent. */
struct ww_perf_attr {
    uint32_t type;
    uint64_t config, sample_type, read_format;
    uint64_t branch_type;    /* 0 unless a branch stack follows the payload */
    uint64_t user_registers; /* a mask; 0 unless they follow, and then a copy of the stack */
    bool is_profile;         /* each sample stands for some CPU time */
    bool is_summary;         /* its samples are totals with made-up times, as --off-cpu writes */
    bool switch_records, has_trailer;
    uint16_t address_at, tid_at, time_at, id_at, cpu_at;
    uint16_t fixed_size; /* up to the fields of varying size */
    uint16_t tid_back, time_back, id_back, cpu_back, trailer_size;
    bool has_read, has_callchain, has_raw;
    bool shows_stack;                       /* it is a switch or wake-up with a call chain */
    bool is_fault;                          /* each sample is one page fault */
    bool skips_events;                      /* it has a frequency, or a period above 1 */
    const struct ww_tracepoint *tracepoint; /* NULL if it is none that the model uses */
};

/* The records of one file, and how far the walk through them has come. */
struct ww_perf_span {
    const struct ww_input *input;
    size_t start, end;
    bool cut; /* the header promised more */
};

struct ww_perf_file {
    struct ww_source *source;
    bool big_endian, pipe_mode, directory_mode;
    struct ww_perf_span records;
    WW_VEC(struct ww_perf_attr) attrs;
    struct ww_map attr_by_id; /* to its index + 1 */
    struct ww_tracepoints tracepoints;
    bool has_formats;
    const char *release;
    struct ww_cursor build_ids, kallsyms; /* in the input; they may be empty */
};

/* ---- header.c ---- */

/* Reads the header, and in file mode the attrs and features. */
struct ww_error *ww_perf_read_header(struct ww_perf_file *file);
/* Takes a perf_event_attr and the ids of its events. */
struct ww_error *ww_perf_add_attr(struct ww_perf_file *file, struct ww_cursor bytes,
                                  struct ww_cursor ids);
/* Takes a record that stands for a section in pipe mode. `body` includes what trails it. */
struct ww_error *ww_perf_read_meta_record(struct ww_perf_file *file, uint32_t type,
                                          struct ww_cursor body);

/* ---- walk.c ---- */

/* Takes whole records from the start of `data`, and sets `*used` to their size. It stops at a
 * record that is incomplete or that ww_perf_is_container names. */
typedef struct ww_error *ww_perf_consumer(void *context, const uint8_t *data, size_t size,
                                          size_t *used);

static inline bool ww_perf_is_container(uint32_t type)
{
    return type == WW_PERF_TRACING_DATA || type == WW_PERF_AUXTRACE || type == WW_PERF_COMPRESSED ||
           type == WW_PERF_COMPRESSED2;
}

/* Gives all records of the span to `consume`, decompressed. With `read_formats`, tracing data
 * among them goes to ww_perf_read_meta_record. */
struct ww_error *ww_perf_walk(struct ww_perf_file *file, const struct ww_perf_span *span,
                              bool read_formats, ww_perf_consumer *consume, void *context);

#endif
