/* Without libiberty, names stay as the linker has them. */
#include "symbol/demangle.h"

#include <stddef.h>

char *ww_demangle(const char *symbol)
{
    (void)symbol;
    return NULL;
}
