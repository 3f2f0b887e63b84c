/* Requests through the public API. */
#include "support/check.h"

#include <inttypes.h>
#include <string.h>

static int64_t integer_of(const char *key, size_t count, const char *const *keys,
                          const struct ww_value *values)
{
    size_t at = 0;
    while (at + 1 < count && strcmp(keys[at], key) != 0)
        at++;
    assert_string_equal(keys[at], key);
    assert_int_equal(values[at].kind, WW_VALUE_INTEGER);
    return values[at].integer;
}

struct request {
    int64_t number, ns;
};

static bool take_first(void *context, size_t count, const char *const *keys,
                       const struct ww_value *values)
{
    *(struct request *)context = (struct request){integer_of("request", count, keys, values),
                                                  integer_of("ns", count, keys, values)};
    return false;
}

static bool add_up(void *context, size_t count, const char *const *keys,
                   const struct ww_value *values)
{
    *(int64_t *)context += integer_of("ns", count, keys, values);
    return true;
}

static void ask(const char *report, const char *option, const char *value,
                ww_row_callback *callback, void *context)
{
    struct ww_query *query;
    assert_null(ww_query_create(report, &query));
    assert_null(ww_query_add_operand(query, "tests/data/field/nginx-upstream.data.xz"));
    assert_null(ww_query_set(query, option, value));
    assert_null(ww_query_rows(query, callback, context));
    ww_query_destroy(query);
}

TEST(the_causes_of_the_slowest_request_fill_it)
{
    struct request slowest = {0};
    int64_t explained_ns = 0;
    char number[24];
    ask("requests", "each", NULL, take_first, &slowest);
    assert_true(slowest.ns > 300000000);
    snprintf(number, sizeof number, "%" PRId64, slowest.number);
    ask("why", "request", number, add_up, &explained_ns);
    assert_int_equal(explained_ns, slowest.ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_causes_of_the_slowest_request_fill_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
