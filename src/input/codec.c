#include "input/codec.h"

#include "base/limits.h"
#include "input/input.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

static struct ww_error *make_room(struct ww_unpacked *to, uint64_t offset)
{
    enum { LEAST_ROOM = 4096 };
    if (to->count >= WW_MAX_BLOCK_BYTES)
        return ww_error_at(offset, "a compressed block unpacks to more than the limit of %d MiB",
                           (int)(WW_MAX_BLOCK_BYTES >> 20));
    return to->count < to->capacity || WW_VEC_RESERVE(to, to->count + LEAST_ROOM)
               ? NULL
               : ww_error_no_memory();
}

static struct ww_error *damaged(uint64_t offset, const char *cause)
{
    return ww_error_at(offset, "the compressed data is damaged: %s",
                       cause ? cause : "it ends early");
}

static struct ww_error *inflate_all(z_stream *stream, uint64_t offset, struct ww_unpacked *to)
{
    int status = Z_OK;
    while (status == Z_OK) {
        WW_TRY(make_room(to, offset));
        stream->next_out = to->items + to->count;
        stream->avail_out = (uInt)(to->capacity - to->count);
        status = inflate(stream, Z_NO_FLUSH);
        to->count = (size_t)(stream->next_out - to->items);
    }
    return status == Z_STREAM_END ? NULL : damaged(offset, stream->msg);
}

static struct ww_error *unpack_zlib(struct ww_cursor block, uint64_t offset, struct ww_unpacked *to)
{
    enum { EITHER_HEADER = MAX_WBITS + 32 };
    z_stream stream = {.next_in = block.at, .avail_in = (uInt)ww_cursor_left(&block)};
    if (inflateInit2(&stream, EITHER_HEADER) != Z_OK)
        return ww_error_no_memory();
    struct ww_error *error = inflate_all(&stream, offset, to);
    inflateEnd(&stream);
    return error;
}

static struct ww_error *unpack_zstd(struct ww_codec *codec, struct ww_cursor block, uint64_t offset,
                                    struct ww_unpacked *to)
{
    if (!codec->zstd && !(codec->zstd = ZSTD_createDCtx()))
        return ww_error_no_memory();
    ZSTD_DCtx_reset(codec->zstd, ZSTD_reset_session_only);
    ZSTD_inBuffer in = {block.at, ww_cursor_left(&block), 0};
    for (size_t wanted = 1; wanted || in.pos < in.size;) {
        WW_TRY(make_room(to, offset));
        ZSTD_outBuffer out = {to->items, to->capacity, to->count};
        wanted = ZSTD_decompressStream(codec->zstd, &out, &in);
        to->count = out.pos;
        if (ZSTD_isError(wanted))
            return damaged(offset, ZSTD_getErrorName(wanted));
        if (wanted && in.pos == in.size && out.pos < out.size)
            return damaged(offset, NULL);
    }
    return NULL;
}

struct ww_error *ww_codec_unpack(struct ww_codec *codec, struct ww_cursor block, uint64_t offset,
                                 struct ww_unpacked *to)
{
    to->count = 0;
    WW_TRY(codec->method == WW_CODEC_ZLIB ? unpack_zlib(block, offset, to)
                                          : unpack_zstd(codec, block, offset, to));
    codec->total += to->count;
    return ww_check_expansion(codec->file_size, codec->total);
}

void ww_codec_deinit(struct ww_codec *codec)
{
    ZSTD_freeDCtx(codec->zstd);
}
