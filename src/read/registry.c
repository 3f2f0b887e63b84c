#include "read/reader.h"

#define WW_READER(name) extern const struct ww_reader ww_reader_##name;
#include "readers.inc"
#undef WW_READER

static const struct ww_reader *const readers[] = {
#define WW_READER(name) &ww_reader_##name,
#include "readers.inc"
};

const struct ww_reader *ww_reader_at(size_t index)
{
    return index < WW_LENGTH(readers) ? readers[index] : NULL;
}

const struct ww_reader *ww_reader_for(const uint8_t *data, size_t size)
{
    enum { CERTAIN = 100, HEAD_SIZE = 1 << 12 };
    /* A magic number is looked for first, so that no probe searches a large file in vain. */
    for (size_t i = 0; i < WW_LENGTH(readers); i++)
        if (readers[i]->probe(data, WW_MIN(size, HEAD_SIZE)) >= CERTAIN)
            return readers[i];
    const struct ww_reader *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < WW_LENGTH(readers); i++) {
        int score = readers[i]->probe(data, size);
        if (score > best_score) {
            best = readers[i];
            best_score = score;
        }
    }
    return best;
}

struct ww_error *ww_read_timebase(const struct ww_read_options *options,
                                  struct ww_timebase *timebase)
{
    const char *asked = options->timebase;
    char *rest;
    if (!asked)
        return NULL;
    uint64_t numerator = strtoull(asked, &rest, 10);
    uint64_t denominator = *rest == '/' ? strtoull(rest + 1, &rest, 10) : 1;
    *timebase = ww_timebase_of(numerator, denominator);
    if (*rest || *asked == '-' || !timebase->denominator)
        return ww_error_new(WW_ERROR_USAGE,
                            "--timebase takes nanoseconds per tick, as in 125/3, not '%s'", asked);
    return NULL;
}
