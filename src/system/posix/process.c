#ifdef __linux__
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif
#include "base/system.h"
#include "base/threads.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>
#endif

size_t ww_core_count(size_t most)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    return WW_MIN((size_t)WW_MAX(cores, 1), most);
}

bool ww_start_helper(pthread_t *thread, void *(*work)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* as when a mapped file shrinks */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool started = pthread_create(thread, NULL, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

int32_t ww_own_pid(void)
{
    return (int32_t)getpid();
}

uint64_t ww_page_faults(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)(usage.ru_minflt + usage.ru_majflt) : 0;
}

void ww_release_free_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

const void *ww_own_vdso(size_t *size)
{
#ifdef __linux__
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    *size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    return header;
#else
    *size = 0;
    return NULL;
#endif
}
