/* An account's charges come out as a stable sort by comparison would leave them. */
#include "explain/cause/walk.h"
#include "support/script.h"

static void assert_in_order(const struct ww_charge *a, const struct ww_charge *b)
{
    if (a->ns != b->ns)
        assert_true(a->ns > b->ns);
    else if (a->longest_start != b->longest_start)
        assert_true(a->longest_start < b->longest_start);
    else
        assert_true(a->id < b->id);
}

static void test_lengths_of_every_width(void **state)
{
    (void)state;
    struct ww_account account = {0};
    for (unsigned bits = 1; bits < 63; bits++) {
        uint32_t count = (uint32_t)(ww_hash_add(bits, 0) >> 32) % 300;
        uint64_t ids = 0;
        account.charges.count = 0;
        for (uint32_t id = 1; id <= count; id++) {
            uint64_t random = ww_hash_add(bits, id);
            struct ww_charge charge = {.ns = (int64_t)(random >> (64 - bits)) + 1,
                                       .id = id,
                                       .longest_start = (int64_t)(random % 3)};
            assert_true(WW_VEC_PUSH(&account.charges, charge));
            ids += ww_hash_add(id, 0);
        }
        assert_true(ww_sort_charges(&account));
        assert_int_equal(account.charges.count, count);
        for (size_t i = 0; i < account.charges.count; i++) {
            ids -= ww_hash_add(account.charges.items[i].id, 0);
            if (i)
                assert_in_order(&account.charges.items[i - 1], &account.charges.items[i]);
        }
        assert_int_equal(ids, 0);
    }
    ww_account_deinit(&account);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_lengths_of_every_width)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
