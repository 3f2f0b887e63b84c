# shellcheck shell=bash
# Truth: two threads take two mutexes in opposite orders, during the recording, and never go on.
cat > bank.c <<C
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static void take(const char *name, pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_setname_np(pthread_self(), name);
    usleep($(after 1.2) * 1000000);
    pthread_mutex_lock(first);
    usleep(50000);
    pthread_mutex_lock(second);
}
static void *audit(void *unused) { take("audit", &ledger, &accounts); return unused; }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, audit, NULL);
    take("transfer", &accounts, &ledger);
}
C
gcc -O2 -pthread bank.c -o bank
bank &
sleep 0.3
observe
expect victim='audit|transfer' ms=1500 verdict=deadlock open=True by_name='audit|transfer'
