/* Text that is copied whole holds nothing that needs escaping. */
#include "base/text.h"
#include "support/check.h"

TEST(a_run_ends_at_the_first_byte_that_is_not_plain)
{
    enum { SIZE = 21 };
    for (int byte = 0; byte < 256; byte++)
        for (size_t at = 0; at < SIZE; at++)
            for (const char *filler = " !#~"; *filler; filler++) {
                char text[SIZE];
                memset(text, *filler, SIZE);
                text[at] = (char)byte;
                bool plain = byte < 0x80 && !ww_text_is_control((uint32_t)byte) && byte != '"';
                assert_int_equal(ww_text_plain_run(text, SIZE), plain ? SIZE : at);
                assert_int_equal(ww_text_plain_run(text, at), at);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_ends_at_the_first_byte_that_is_not_plain)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
