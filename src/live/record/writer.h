/* Writes a capture as perf.data. */
#ifndef WW_LIVE_RECORD_WRITER_H
#define WW_LIVE_RECORD_WRITER_H

#include "base/map.h"
#include "live/record/capture.h"

/* A zeroed one is closed. */
struct ww_perf_writer {
    const struct ww_capture *capture;
    const char *path;
    char *draft; /* the file's name until it is published */
    FILE *file;
    int level; /* of zstd; 0 for none */
    struct ZSTD_CCtx_s *packer;
    uint64_t data_start, size;
    bool has_news;     /* since the last round */
    bool takes_frames; /* see ww_perf_writer_add_frame */
    bool in_frame;     /* the packer has begun one */
    struct ww_map stack_ids, kernel_addresses;
    WW_VEC(uint8_t) buffer;
    bool out_of_memory;
};

/* Writes the header under a temporary name, with mode 0600. Needs ww_perf_writer_close in any case.
 * `capture` and `path` must outlive the writer. */
struct ww_error *ww_perf_writer_open(struct ww_perf_writer *writer,
                                     const struct ww_capture *capture, const char *path, int level);
/* The same for a file that lives in memory only, which other code finds under `path`. */
struct ww_error *ww_perf_writer_open_in_memory(struct ww_perf_writer *writer,
                                               const struct ww_capture *capture, char path[32]);
/* Gives the file its name, keeping an older one as PATH.old. From here on it can be read, up to
 * the last whole round, whatever becomes of this process. */
struct ww_error *ww_perf_writer_publish(struct ww_perf_writer *writer);
/* A ww_span_sink. */
struct ww_error *ww_perf_writer_add(void *context, const uint8_t *records, size_t size);
/* Adds a span that is compressed already, as one zstd frame. Only for a file in memory. */
struct ww_error *ww_perf_writer_add_frame(struct ww_perf_writer *writer, const char *frame,
                                          size_t size);
/* Says that every ring has been emptied once more. */
struct ww_error *ww_perf_writer_end_round(struct ww_perf_writer *writer);
struct ww_error *ww_perf_writer_finish(struct ww_perf_writer *writer);
/* Removes a file that was never published. */
void ww_perf_writer_close(struct ww_perf_writer *writer);

/* ---- For writer_header.c ---- */

struct ww_error *ww_perf_write(struct ww_perf_writer *writer, const void *data, size_t size);
struct ww_error *ww_perf_write_opening(struct ww_perf_writer *writer);
struct ww_error *ww_perf_write_closing(struct ww_perf_writer *writer);

#endif
