# shellcheck shell=bash
# Truth: "compactor" holds a mutex through compact_table; "lookup" waits for it in find_row.
# Truth: The program has no frame pointers, and is gone when the recording is read.
cat > table.c <<'C'
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa))
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long rows;
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
APART static void compact_table(void) { for (double end = now() + 0.12; now() < end;) for (int i = 0; i < 100000; i++) rows++; }
APART static void find_row(void) { pthread_mutex_lock(&table_lock); rows++; pthread_mutex_unlock(&table_lock); rows++; }
static void *compactor(void *unused)
{
    pthread_setname_np(pthread_self(), "compactor");
    for (;;) { usleep(900000); pthread_mutex_lock(&table_lock); compact_table(); pthread_mutex_unlock(&table_lock); }
}
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, compactor, NULL);
    pthread_setname_np(pthread_self(), "lookup");
    for (;;) { usleep(1000 + rows * 7919 % 30000); find_row(); }
}
C
gcc -O2 -fomit-frame-pointer -pthread table.c -o table
table &
sleep 0.3
observe
expect victim=lookup ms=80 by_name=compactor says=find_row says=compact_table
