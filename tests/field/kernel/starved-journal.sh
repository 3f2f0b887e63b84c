# shellcheck shell=bash
# Truth: "order-store" syncs a small append, which waits for the journal's commit. The disk is idle.
# Truth: The journal's thread may only use CPU 0, which the real-time "mixer" keeps for 300 ms at a time.
c_program mixer <<'C'
static void mix_tracks(void) { for (double end = now() + 0.3; now() < end;) for (volatile int i = 0; i < 100000; i++); }
int main(void)
{
    MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
    for (;; nap(600)) mix_tracks();
}
C
c_program order-store <<'C'
static void commit_order(int fd) { static char row[4096]; MUST(write(fd, row, sizeof row)); MUST(fsync(fd)); }
int main(void)
{
    int fd = MUST(creat("/data/orders.wal", 0600));
    for (;;) { nap(100); TIMED(commit_order(fd)); }
}
C
observe_guest mixer order-store <<'SH'
umount /data
mount -o noinit_itable /dev/vda /data
taskset -p 1 "$(grep -l '^jbd2/vda' /proc/[0-9]*/comm | cut -d/ -f3)"
taskset 2 order-store &
taskset 1 mixer &
observe
SH
expect victim=order-store ms=150 mechanism=journal says='a job of jbd2/vda-8, which waited for CPU 0 behind mixer'
