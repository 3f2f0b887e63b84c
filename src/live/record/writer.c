/* The file and its records. */
#include "live/record/writer.h"

#include "read/perf_data/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/memfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zstd.h>

static struct ww_error *write_failure(const struct ww_perf_writer *writer)
{
    if (writer->draft)
        return ww_error_errno("%s: cannot write it", writer->path);
    return ww_error_errno("%s holds the recording up to here, but cannot take more", writer->path);
}

struct ww_error *ww_perf_write(struct ww_perf_writer *writer, const void *data, size_t size)
{
    writer->size += size;
    return fwrite(data, 1, size, writer->file) == size ? NULL : write_failure(writer);
}

/* A recorder locks its file for as long as it writes it or reports on it. */
static struct ww_error *refuse_if_in_use(const struct ww_perf_writer *writer)
{
    int fd = open(writer->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool in_use = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return in_use ? ww_error_new(WW_ERROR_USAGE,
                                 "%s: another recorder is writing it; choose "
                                 "another name with -o",
                                 writer->path)
                  : NULL;
}

static struct ww_error *create_draft(struct ww_perf_writer *writer)
{
    struct stat status;
    if (strcmp(writer->path, "-") == 0 ||
        (stat(writer->path, &status) == 0 && !S_ISREG(status.st_mode)))
        return ww_error_new(WW_ERROR_USAGE, "%s: a recording must be a regular file", writer->path);
    WW_TRY(refuse_if_in_use(writer));
    size_t size = strlen(writer->path) + sizeof ".XXXXXX";
    if (!(writer->draft = malloc(size)))
        return ww_error_no_memory();
    snprintf(writer->draft, size, "%s.XXXXXX", writer->path);
    int fd = mkstemp(writer->draft);
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && (writer->file = fdopen(fd, "wb"))) {
        flock(fd, LOCK_EX | LOCK_NB);
        return NULL;
    }
    struct ww_error *error = write_failure(writer);
    if (fd >= 0)
        close(fd);
    return error;
}

static struct ww_error *begin_file(struct ww_perf_writer *writer)
{
    const struct ww_capture *capture = writer->capture;
    int level = writer->level;
    if (level && !(writer->packer = ZSTD_createCCtx()))
        return ww_error_no_memory();
    if (level)
        ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_compressionLevel, level);
    /* This leaves the literals uncoded. They are mostly the low bytes of times, which do not
     * shrink. Shorter matches than these cost time, and save nothing. */
    if (level == 1) {
        ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_targetLength, 1);
        ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_minMatch, 7);
    }
    /* The probes name their frames themselves. */
    for (size_t i = 0; !capture->probes && i < capture->events.count; i++) {
        const struct ww_capture_event *event = &capture->events.items[i];
        for (size_t j = 0; j < event->ids.count; j++)
            if ((event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
                !ww_map_put(&writer->stack_ids, event->ids.items[j], 1))
                return ww_error_no_memory();
    }
    WW_TRY(ww_perf_write_opening(writer));
    return fflush(writer->file) == 0 ? NULL : write_failure(writer);
}

struct ww_error *ww_perf_writer_open(struct ww_perf_writer *writer,
                                     const struct ww_capture *capture, const char *path, int level)
{
    *writer = (struct ww_perf_writer){.capture = capture, .path = path, .level = level};
    WW_TRY(create_draft(writer));
    return begin_file(writer);
}

struct ww_error *ww_perf_writer_open_in_memory(struct ww_perf_writer *writer,
                                               const struct ww_capture *capture, char path[32])
{
    int fd = (int)syscall(SYS_memfd_create, "whywait", MFD_CLOEXEC);
    snprintf(path, 32, "/proc/self/fd/%d", fd);
    *writer = (struct ww_perf_writer){
        .capture = capture, .path = path, .level = 1, .takes_frames = !capture->call_chains};
    if (fd >= 0 && (writer->file = fdopen(fd, "wb")))
        return begin_file(writer);
    struct ww_error *error = ww_error_errno("cannot make a file in memory");
    if (fd >= 0)
        close(fd);
    return error;
}

static struct ww_error *take_name(struct ww_perf_writer *writer)
{
    WW_TRY(refuse_if_in_use(writer));
    char *old = writer->draft + strlen(writer->path);
    char kept[sizeof ".XXXXXX"];
    memcpy(kept, old, sizeof kept);
    memcpy(old, ".old", sizeof ".old");
    bool moved = rename(writer->path, writer->draft) == 0 || errno == ENOENT;
    memcpy(old, kept, sizeof kept);
    if (!moved || rename(writer->draft, writer->path) != 0)
        return write_failure(writer);
    free(writer->draft);
    writer->draft = NULL;
    return NULL;
}

/* Recorders that start together take turns, by a lock on the folder. Some other program may hold
 * that for good, so they do not wait long. */
struct ww_error *ww_perf_writer_publish(struct ww_perf_writer *writer)
{
    enum { TRIES = 100, PAUSE_US = 1000 };
    char *path = strdup(writer->path);
    int folder = path ? open(dirname(path), O_RDONLY | O_CLOEXEC) : -1;
    for (int i = 0; i < TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        usleep(PAUSE_US);
    struct ww_error *error = take_name(writer);
    if (folder >= 0)
        close(folder);
    free(path);
    return error;
}

/* Gathers the kernel's addresses, so that the file can keep their names. */
static bool note_stacks(struct ww_perf_writer *writer, const uint8_t *records, size_t size)
{
    enum { CHAIN_AT = 1 + (sizeof(struct ww_sample_start) + 8) / 8 }; /* in words */
    for (const uint8_t *end = records + size; records < end;) {
        const struct perf_event_header *header = (const void *)records;
        const uint64_t *words = (const void *)records;
        records += header->size;
        if (header->type != PERF_RECORD_SAMPLE || !ww_map_get(&writer->stack_ids, words[1]))
            continue;
        for (uint64_t i = 1; i <= words[CHAIN_AT] && words[CHAIN_AT + i] != PERF_CONTEXT_USER; i++)
            if (!ww_map_get(&writer->kernel_addresses, words[CHAIN_AT + i]) &&
                !ww_map_put(&writer->kernel_addresses, words[CHAIN_AT + i], 1))
                return false;
    }
    return true;
}

/* perf takes all compressed records for parts of one stream. */
static struct ww_error *pack(struct ww_perf_writer *writer, ZSTD_inBuffer in,
                             ZSTD_EndDirective directive)
{
    struct {
        struct perf_event_header header;
        uint8_t packed[WW_LARGEST_RECORD - 16];
    } record;
    for (size_t left = 1; in.pos < in.size || (left && directive != ZSTD_e_continue);) {
        ZSTD_outBuffer out = {record.packed, sizeof record.packed, 0};
        left = ZSTD_compressStream2(writer->packer, &out, &in, directive);
        if (ZSTD_isError(left))
            return ww_error_new(WW_ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(left));
        record.header = (struct perf_event_header){WW_PERF_COMPRESSED, 0,
                                                   (uint16_t)(sizeof record.header + out.pos)};
        WW_TRY(out.pos ? ww_perf_write(writer, &record, record.header.size) : NULL);
    }
    return NULL;
}

struct ww_error *ww_perf_writer_add(void *context, const uint8_t *records, size_t size)
{
    struct ww_perf_writer *writer = context;
    writer->has_news = true;
    if (writer->stack_ids.count && !note_stacks(writer, records, size))
        return ww_error_no_memory();
    writer->in_frame = writer->packer;
    return writer->packer ? pack(writer, (ZSTD_inBuffer){records, size, 0}, ZSTD_e_continue)
                          : ww_perf_write(writer, records, size);
}

struct ww_error *ww_perf_writer_add_frame(struct ww_perf_writer *writer, const char *frame,
                                          size_t size)
{
    WW_TRY(writer->in_frame ? pack(writer, (ZSTD_inBuffer){0}, ZSTD_e_end) : NULL);
    writer->in_frame = false;
    writer->has_news = true;
    for (size_t part; (part = WW_MIN(size, WW_SPAN_SIZE)); frame += part, size -= part) {
        struct perf_event_header header = {WW_PERF_COMPRESSED, 0, (uint16_t)(sizeof header + part)};
        WW_TRY(ww_perf_write(writer, &header, sizeof header));
        WW_TRY(ww_perf_write(writer, frame, part));
    }
    return NULL;
}

struct ww_error *ww_perf_writer_end_round(struct ww_perf_writer *writer)
{
    const struct perf_event_header marker = {WW_PERF_FINISHED_ROUND, 0, sizeof marker};
    if (!writer->has_news)
        return NULL;
    writer->has_news = false;
    WW_TRY(writer->in_frame ? pack(writer, (ZSTD_inBuffer){0}, ZSTD_e_flush) : NULL);
    WW_TRY(ww_perf_write(writer, &marker, sizeof marker));
    return fflush(writer->file) == 0 ? NULL : write_failure(writer);
}

struct ww_error *ww_perf_writer_finish(struct ww_perf_writer *writer)
{
    WW_TRY(ww_perf_writer_end_round(writer));
    WW_TRY(ww_perf_write_closing(writer));
    return fflush(writer->file) == 0 ? NULL : write_failure(writer);
}

void ww_perf_writer_close(struct ww_perf_writer *writer)
{
    if (writer->file && writer->draft)
        unlink(writer->draft);
    if (writer->file)
        fclose(writer->file);
    free(writer->draft);
    free(writer->buffer.items);
    ZSTD_freeCCtx(writer->packer);
    ww_map_deinit(&writer->stack_ids);
    ww_map_deinit(&writer->kernel_addresses);
    *writer = (struct ww_perf_writer){0};
}
