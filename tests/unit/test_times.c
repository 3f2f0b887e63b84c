/* The quick ways to write a time give the text of the general one. */
#include "support/check.h"
#include "write/times.h"

enum { ROOM = 96 };

TEST(times_of_any_size_are_written_alike)
{
    struct ww_clock_text clock = {.width = 15};
    for (uint64_t bound = 1; bound < INT64_MAX / 20; bound *= 10)
        for (uint64_t step = 0; step < 2000; step++) {
            uint64_t ns = bound - 1 + step * (bound / 199 + 1);
            char quick[ROOM];
            char general[ROOM];
            *ww_put_ms(quick, ns) = 0;
            *ww_put_decimal(general, ns / 1000, 3, 10) = 0;
            assert_string_equal(quick, general);
            *ww_put_clock(quick, &clock, ns) = 0;
            *ww_put_decimal(general, ns / 1000, 6, clock.width) = 0;
            assert_string_equal(quick, general);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(times_of_any_size_are_written_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
