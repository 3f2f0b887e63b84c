/* Whom a wait for a frozen file system is put down to. */
#include "live/freezers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void test_each_file_system_has_its_own_freezer(void **state)
{
    (void)state;
    struct ww_freezers freezers = {0};
    ww_note_freeze(&freezers, "/dev/vda", 10);
    ww_note_freeze(&freezers, "/dev/vdb", 20);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vda", 1).tid, 10);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vdb", 1).tid, 20);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vdc", 1).tid, 0);
    assert_false(ww_freezer_of(&freezers, "/dev/vda", 1).inferred);
    ww_note_freeze(&freezers, "/dev/vda", 30);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vda", 1).tid, 30);
}

static void test_an_unknown_device_names_only_a_sole_freezer(void **state)
{
    (void)state;
    struct ww_freezers freezers = {0};
    ww_note_freeze(&freezers, "", 10);
    assert_true(ww_freezer_of(&freezers, "/dev/vda", 1).inferred);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vda", 1).tid, 10);
    ww_note_freeze(&freezers, "/dev/vdb", 20);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vdb", 1).tid, 20);
    assert_int_equal(ww_freezer_of(&freezers, "", 1).tid, 0);
    ww_note_thaw(&freezers, "", 5);
    assert_int_equal(ww_freezer_of(&freezers, "", 6).tid, 20);
    assert_true(ww_freezer_of(&freezers, "", 6).inferred);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vda", 6).tid, 0);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/vda", 4).tid, 10);
}

static void test_the_oldest_freezes_are_forgotten(void **state)
{
    (void)state;
    struct ww_freezers freezers = {0};
    for (int i = 0; i <= WW_REMEMBERED_FREEZES; i++) {
        char device[32];
        snprintf(device, sizeof device, "/dev/loop%d", i);
        ww_note_freeze(&freezers, device, 100 + i);
    }
    assert_int_equal(ww_freezer_of(&freezers, "/dev/loop0", 1).tid, 0);
    assert_int_equal(ww_freezer_of(&freezers, "/dev/loop1", 1).tid, 101);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_file_system_has_its_own_freezer),
        cmocka_unit_test(test_an_unknown_device_names_only_a_sole_freezer),
        cmocka_unit_test(test_the_oldest_freezes_are_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
