/* Checks of what a program passes to the library. */
#ifndef WW_API_ARGUMENTS_H
#define WW_API_ARGUMENTS_H

#include "base/error.h"

#include <string.h>

/* Returns an error from the calling function if the argument is NULL. */
#define WW_REQUIRE(argument) \
    do { \
        if (!(argument)) \
            return ww_error_new(WW_ERROR_USAGE, "%s: `" #argument "` is NULL", __func__); \
    } while (0)

/* Copies a struct that begins with its size, from a program built for any release. `first_size` is
 * what it had in the first. False if the size is wrong, or a member of a later release is set. */
static inline bool ww_copy_sized(void *to, size_t size, size_t first_size, const void *from)
{
    enum { LARGEST = 4096 };
    size_t given = *(const size_t *)from;
    memset(to, 0, size);
    if (given < first_size || given > LARGEST)
        return false;
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return false;
    memcpy(to, from, WW_MIN(given, size));
    return true;
}

#endif
