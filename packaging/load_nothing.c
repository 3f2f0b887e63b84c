/* Stands for dlopen in the static program, also inside glibc. A library from the machine, such as
 * the module for a locale's character set, would bring a second C library of another version. */
#include <stddef.h>

void *ww_load_nothing(const char *path, int flags);

void *ww_load_nothing(const char *path, int flags)
{
    (void)path;
    (void)flags;
    return NULL;
}
