#include "symbol/demangle.h"

#include <libiberty/demangle.h>

char *ww_demangle(const char *symbol)
{
    return cplus_demangle(symbol, DMGL_AUTO);
}
