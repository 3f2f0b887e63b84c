/* On Windows no running process's files are read, so there is none to close. */
#include "symbol/live_file.h"

void ww_guard_deinit(struct ww_guard *guard)
{
    (void)guard;
}

void ww_live_file_destroy(struct ww_live_file *file)
{
    (void)file;
}
