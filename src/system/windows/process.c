#include "base/system.h"
#include "base/threads.h"
#include "system/windows/win32.h"

size_t ww_core_count(size_t most)
{
    return WW_MIN(WW_MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1), most);
}

bool ww_start_helper(pthread_t *thread, void *(*work)(void *context), void *context)
{
    return pthread_create(thread, NULL, work, context) == 0;
}

int32_t ww_own_pid(void)
{
    return (int32_t)GetCurrentProcessId();
}

uint64_t ww_page_faults(void)
{
    return 0;
}

void ww_release_free_memory(void)
{
}

const void *ww_own_vdso(size_t *size)
{
    *size = 0;
    return NULL;
}
