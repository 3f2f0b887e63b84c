# shellcheck shell=bash
# Truth: "exporter" holds a POSIX semaphore, as a lock, through write_report; "checkout" waits.
cat >sem.c <<'C'
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
volatile long sum;
__attribute__((noinline)) void write_report(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) for (long i = 0; i < 1000000; i++) sum += i; }
int main(void)
{
    sem_t *turn = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(turn, 1, 1);
    int exports = fork();
    prctl(PR_SET_NAME, exports ? "exporter" : "checkout");
    for (;; sem_post(turn)) {
        usleep(exports ? 800000 : 10000);
        sem_wait(turn);
        if (exports)
            write_report();
    }
}
C
gcc -O2 sem.c -o shop
shop &
sleep 0.3
observe
expect victim=checkout ms=40 by_name=exporter says=write_report
