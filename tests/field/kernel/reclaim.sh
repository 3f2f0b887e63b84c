# shellcheck shell=bash
# Truth: "importer" has taken most of the machine's memory, and "viewer" maps more than the rest.
# Truth: "viewer" outranks kswapd on the only CPU, so it reclaims pages itself, without ever sleeping.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program viewer <<'C'
#include <sched.h>
static void draw(volatile char *tiles) { for (long at = 0; at < 224 * MB; at += 4096) tiles[at]; }
int main(void)
{
    char *tiles = (char *)MUST(mmap(0, 224 * MB, PROT_READ, MAP_SHARED, MUST(open("/data/tiles", O_RDONLY)), 0));
    MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}));
    for (;; nap(500)) TIMED(draw(tiles));
}
C
memory_hog importer
CPUS=1 observe_guest viewer importer <<'SH'
truncate -s 224M /data/tiles
importer &
importer=$!
until [ -e /tmp/taken ]; do kill -0 $importer; sleep 0.1; done
viewer &
sleep 2
observe
grep -E 'pgsteal|allocstall|refault' /proc/vmstat
SH
expect victim=viewer total_ms=200 by_name=importer says=reclaimed
