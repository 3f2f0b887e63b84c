/* Threads are POSIX's everywhere: mingw-w64 brings them to Windows. The rest is in src/system. */
#ifndef WW_BASE_THREADS_H
#define WW_BASE_THREADS_H

#include "base/error.h"

#include <pthread.h>

/* The cores that this process may use, from 1 to `most`. */
size_t ww_core_count(size_t most);
/* Starts a thread that gets none of the program's signals. */
bool ww_start_helper(pthread_t *thread, void *(*work)(void *context), void *context);

#endif
