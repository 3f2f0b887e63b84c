#include "base/system.h"

#include <errno.h>

bool ww_means_closed_pipe(int number)
{
    return number == EPIPE;
}
