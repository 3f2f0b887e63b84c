/* cmocka, with what it needs before it, and assertions on the library's errors. */
#ifndef WW_TESTS_CHECK_H
#define WW_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <whywait.h>

#define TEST(name) static void name(__attribute__((unused)) void **unused_state)

void assert_succeeds(struct ww_error *error);
/* The message must hold `words`. Consumes the error. */
void assert_fails_with(struct ww_error *error, const char *words);

/* A seeded generator: the next number below `bound`. */
uint64_t roll(uint64_t *seed, uint64_t bound);

#endif
