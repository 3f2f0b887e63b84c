# shellcheck shell=bash
# Truth: "search" maps an index of 24 MiB under the memory.max of 32 MiB of the cgroup "pod", above its own.
# Truth: "sidecar" has taken 20 MiB of that, so the index is evicted and read again and again.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program search <<'C'
static void look_up(volatile char *index) { for (long at = 0; at < 24 * MB; at += 4096) index[at]; }
int main(void)
{
    put("/sys/fs/cgroup/pod/search/cgroup.procs", "0");
    char *index = (char *)MUST(mmap(0, 24 * MB, PROT_READ, MAP_SHARED, MUST(open("/data/index", O_RDONLY)), 0));
    for (;; nap(100)) TIMED(look_up(index));
}
C
c_program sidecar <<'C'
int main(void)
{
    put("/sys/fs/cgroup/pod/sidecar/cgroup.procs", "0");
    map_memory(20 * MB, MAP_POPULATE);
    pause();
}
C
DISK_BPS=40000000 observe_guest search sidecar <<'SH'
dd if=/dev/zero of=/data/index bs=1M count=24
sync
echo 3 > /proc/sys/vm/drop_caches
cd /sys/fs/cgroup
echo +memory > cgroup.subtree_control
mkdir -p pod/search pod/sidecar
echo 32M > pod/memory.max
sidecar &
search &
sleep 2
observe
SH
expect victim=search total_ms=500 says='memory\.max' says=pod says='32 MiB' says=sidecar
