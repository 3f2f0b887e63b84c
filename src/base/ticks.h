/* A trace's clock ticks as nanoseconds. */
#ifndef WW_BASE_TICKS_H
#define WW_BASE_TICKS_H

#include "base/limits.h"

/* Nanoseconds per tick. The product of the two must fit in 64 bits. */
struct ww_timebase {
    uint64_t numerator, denominator;
};

/* In lowest terms. Its denominator is 0 if no clock could have that rate. */
static inline struct ww_timebase ww_timebase_of(uint64_t numerator, uint64_t denominator)
{
    uint64_t divisor = numerator;
    uint64_t product;
    for (uint64_t rest = denominator, next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    if (!numerator || !denominator ||
        __builtin_mul_overflow(numerator / divisor, denominator / divisor, &product))
        return (struct ww_timebase){0};
    return (struct ww_timebase){numerator / divisor, denominator / divisor};
}

/* Rounded down. Too large a result is WW_MAX_TIME, at which the machine refuses the trace. */
static inline int64_t ww_ticks_ns(struct ww_timebase base, uint64_t ticks)
{
    uint64_t fraction = 0;
    uint64_t ns;
    /* Apple silicon's 125/3 is the one common fraction, and a constant divisor is cheaper. */
    if (!__builtin_mul_overflow(ticks, base.numerator, &ns) && ns <= (uint64_t)WW_MAX_TIME)
        return (int64_t)(base.denominator <= 1   ? ns
                         : base.denominator == 3 ? ns / 3
                                                 : ns / base.denominator);
    if (base.denominator > 1) {
        fraction = ticks % base.denominator * base.numerator / base.denominator;
        ticks /= base.denominator;
    }
    return __builtin_mul_overflow(ticks, base.numerator, &ns) ||
                   __builtin_add_overflow(ns, fraction, &ns) || ns > (uint64_t)WW_MAX_TIME
               ? WW_MAX_TIME
               : (int64_t)ns;
}

#endif
