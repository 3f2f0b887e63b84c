#include "live/record/delta.h"

#include "base/map.h"

#include <string.h>

/* Precedes a record's words. One that is too long for a slot has 0 words, and follows as it is. */
struct heading {
    uint16_t changed; /* a bit for each word */
    uint8_t slot, words;
};

static size_t size_of(const uint8_t *record)
{
    struct perf_event_header header;
    memcpy(&header, record, sizeof header);
    return header.size;
}

size_t ww_delta_pack(struct ww_delta *delta, const uint8_t *records, size_t size, uint8_t *to)
{
    enum { IDS_WORD = 2 }; /* a sample's pid and tid */
    const uint8_t *start = to;
    for (const uint8_t *end = records + size; records < end; records += size) {
        const uint64_t *words = (const void *)records;
        size_t count = (size = size_of(records)) / 8;
        uint8_t *body = to + sizeof(struct heading);
        struct heading heading = {0};
        if (count > WW_DELTA_WORDS || count <= IDS_WORD) {
            body = (uint8_t *)memcpy(body, records, size) + size;
        } else {
            unsigned changed = 0;
            uint8_t slot = (uint8_t)((words[IDS_WORD] + count) * WW_HASH_FACTOR >> 56);
            uint64_t *last = delta->last[slot];
            for (size_t i = 0; i < count; i++) {
                uint64_t word = words[i];
                size_t differs = word != last[i];
                last[i] = word;
                memcpy(body, &word, 8);
                body += 8 * differs;
                changed |= (unsigned)differs << i;
            }
            heading = (struct heading){(uint16_t)changed, slot, (uint8_t)count};
        }
        memcpy(to, &heading, sizeof heading);
        to = body;
    }
    return (size_t)(to - start);
}

size_t ww_delta_unpack(struct ww_delta *delta, const uint8_t **at, const uint8_t *end,
                       uint8_t *span)
{
    size_t used = 0;
    for (struct heading heading; *at < end;) {
        memcpy(&heading, *at, sizeof heading);
        const uint8_t *body = *at + sizeof heading;
        size_t size = heading.words ? 8 * (size_t)heading.words : size_of(body);
        if (used && used + size > WW_SPAN_SIZE)
            break;
        uint64_t *last = delta->last[heading.slot];
        for (unsigned left = heading.changed; left; left &= left - 1, body += 8)
            memcpy(&last[__builtin_ctz(left)], body, 8);
        memcpy(span + used, heading.words ? (const void *)last : body, size);
        used += size;
        *at = heading.words ? body : body + size;
    }
    return used;
}
