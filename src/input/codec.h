/* Unpacks the blocks that a trace holds compressed inside it. */
#ifndef WW_INPUT_CODEC_H
#define WW_INPUT_CODEC_H

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

enum ww_codec_method { WW_CODEC_ZLIB, WW_CODEC_ZSTD }; /* zlib also takes a gzip header */

/* Set the first two members and zero the rest. */
struct ww_codec {
    enum ww_codec_method method;
    uint64_t file_size; /* all blocks together may not expand beyond the limit for this */
    uint64_t total;
    struct ZSTD_DCtx_s *zstd;
};

struct ww_unpacked {
    uint8_t *items;
    size_t count, capacity;
};

/* Replaces the content of `to`, which is a vector. Errors name `offset`. One block may unpack to
 * WW_MAX_BLOCK_BYTES. */
struct ww_error *ww_codec_unpack(struct ww_codec *codec, struct ww_cursor block, uint64_t offset,
                                 struct ww_unpacked *to);
void ww_codec_deinit(struct ww_codec *codec);

#endif
