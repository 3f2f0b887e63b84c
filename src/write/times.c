#include "write/times.h"

#define TEN(row, n) \
    row(n), row((n) + 1), row((n) + 2), row((n) + 3), row((n) + 4), row((n) + 5), row((n) + 6), \
        row((n) + 7), row((n) + 8), row((n) + 9)
#define HUNDRED(row, n) \
    TEN(row, n), TEN(row, (n) + 10), TEN(row, (n) + 20), TEN(row, (n) + 30), TEN(row, (n) + 40), \
        TEN(row, (n) + 50), TEN(row, (n) + 60), TEN(row, (n) + 70), TEN(row, (n) + 80), \
        TEN(row, (n) + 90)
#define THOUSAND(row) \
    HUNDRED(row, 0), HUNDRED(row, 100), HUNDRED(row, 200), HUNDRED(row, 300), HUNDRED(row, 400), \
        HUNDRED(row, 500), HUNDRED(row, 600), HUNDRED(row, 700), HUNDRED(row, 800), \
        HUNDRED(row, 900)

#define DIGIT(n, place) ('0' + (n) / (place) % 10)
#define DIGIT_OR_BLANK(n, place) ((n) < (place) ? ' ' : DIGIT(n, place))
#define THOUSANDTHS(n) \
    { \
        '.', DIGIT(n, 100), DIGIT(n, 10), DIGIT(n, 1) \
    }
#define UNITS(n) \
    { \
        ' ', DIGIT_OR_BLANK(n, 100), DIGIT_OR_BLANK(n, 10), DIGIT(n, 1) \
    }

const char ww_thousandths[1000][4] = {THOUSAND(THOUSANDTHS)};
const char ww_units[1000][4] = {THOUSAND(UNITS)};

void ww_clock_text_set(struct ww_clock_text *clock, uint64_t ns)
{
    clock->length = 1000000000;
    clock->start = ns - ns % clock->length;
    clock->size = (size_t)(ww_put_decimal(clock->text, ns / 1000, 6, clock->width) - clock->text);
}
