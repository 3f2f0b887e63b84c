/* Threads that work and sleep in turn, for the tests of recording and of live dumps.
 *
 *   live_workload MS [NAME...]     a thread for each NAME works for MS, prints "TID RUN_NS", ends
 *   live_workload -w MS [NAME...]  the same, but all stay until standard input ends
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long long work_ns;
static bool interval;

static long long cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *work(void *name)
{
    char figures[128] = "";
    prctl(PR_SET_NAME, name);
    for (long long next = 0; cpu_time() < work_ns; usleep(2000))
        for (next += 4000000; cpu_time() < next;)
            continue;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (file && !fgets(figures, sizeof figures, file))
        figures[0] = 0;
    if (file)
        fclose(file);
    dprintf(STDOUT_FILENO, "%d %lld\n", gettid(),
            *figures ? strtoll(figures, NULL, 10) : cpu_time());
    if (interval)
        pause();
    return NULL;
}

int main(int count, char **arguments)
{
    static pthread_t threads[4096];
    interval = count > 1 && strcmp(arguments[1], "-w") == 0;
    int first = 2 + interval;
    if (count < first || count > 4096)
        return 2;
    work_ns = strtoll(arguments[first - 1], NULL, 10) * 1000000;
    for (int i = first; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, arguments[i]) != 0)
            return 1;
    while (interval && getchar() != EOF)
        continue;
    for (int i = first; !interval && i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
