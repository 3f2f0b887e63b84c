# shellcheck shell=bash
# Truth: "sidecar" has taken 40 MiB of the memory.max of 64 MiB of the cgroup "pod", and "viewer" maps more than the rest.
# Truth: Its file has only holes, so "viewer" never sleeps: it reclaims pages on its own CPU.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program viewer <<'C'
static void draw(volatile char *tiles) { for (long at = 0; at < 32 * MB; at += 4096) tiles[at]; }
int main(void)
{
    put("/sys/fs/cgroup/pod/viewer/cgroup.procs", "0");
    char *tiles = (char *)MUST(mmap(0, 32 * MB, PROT_READ, MAP_SHARED, MUST(open("/data/tiles", O_RDONLY)), 0));
    for (;; nap(100)) TIMED(draw(tiles));
}
C
c_program sidecar <<'C'
int main(void)
{
    put("/sys/fs/cgroup/pod/sidecar/cgroup.procs", "0");
    map_memory(40 * MB, MAP_POPULATE);
    pause();
}
C
observe_guest viewer sidecar <<'SH'
truncate -s 32M /data/tiles
cd /sys/fs/cgroup
echo +memory > cgroup.subtree_control
mkdir -p pod/viewer pod/sidecar
echo 64M > pod/memory.max
sidecar &
sleep 1
viewer &
sleep 2
observe
cat pod/memory.pressure pod/memory.events
SH
expect victim=viewer total_ms=200 by_name=sidecar says='memory\.max' says=pod says='64 MiB'
