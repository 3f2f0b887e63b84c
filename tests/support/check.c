#include "support/check.h"

#include <string.h>

void assert_succeeds(struct ww_error *error)
{
    if (error)
        fail_msg("%s", ww_error_message(error));
}

void assert_fails_with(struct ww_error *error, const char *words)
{
    const char *message = error ? ww_error_message(error) : "(no error)";
    if (!strstr(message, words))
        fail_msg("expected '%s' in: %s", words, message);
    ww_error_destroy(error);
}

uint64_t roll(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*seed >> 24) % bound;
}
