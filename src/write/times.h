/* Times as text, for the reports that print a line for each switch. */
#ifndef WW_WRITE_TIMES_H
#define WW_WRITE_TIMES_H

#include "write/out.h"

/* The numbers below 1000, as ".007" and as "   7". */
extern const char ww_thousandths[1000][4], ww_units[1000][4];

/* The same as ww_put_decimal(to, ns / 1000, 3, 10). */
static inline char *ww_put_ms(char *to, uint64_t ns)
{
    if (WW_UNLIKELY(ns >= 1000000000))
        return ww_put_decimal(to, ns / 1000, 3, 10);
    memset(to, ' ', 2);
    memcpy(to + 2, ww_units[(uint32_t)ns / 1000000], 4);
    memcpy(to + 6, ww_thousandths[(uint32_t)ns / 1000 % 1000], 4);
    return to + 10;
}

/* Remembers the text of one second. Set `width`, which is at most 32, and zero the rest. */
struct ww_clock_text {
    unsigned width;
    uint64_t start, length; /* of that second; the length is 0 until there is one */
    size_t size;
    char text[64];
};

/* For the function below. */
__attribute__((cold)) void ww_clock_text_set(struct ww_clock_text *clock, uint64_t ns);

/* The same as ww_put_decimal(to, ns / 1000, 6, clock->width). Needs 32 bytes of room. */
static inline char *ww_put_clock(char *to, struct ww_clock_text *clock, uint64_t ns)
{
    if (WW_UNLIKELY(ns - clock->start >= clock->length))
        ww_clock_text_set(clock, ns);
    uint32_t fraction = (uint32_t)(ns - clock->start);
    char *end = to + clock->size;
    memcpy(to, clock->text, 32);
    memcpy(end - 4, ww_thousandths[fraction / 1000 % 1000], 4);
    memcpy(end - 7, ww_thousandths[fraction / 1000000], 4);
    return end;
}

#endif
