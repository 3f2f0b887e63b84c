# shellcheck shell=bash
# Truth: "sessions" walks 24 MiB under the memory.max of 16 MiB of its cgroup "small", so it swaps.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program sessions <<'C'
static void expire(volatile char *table) { for (long at = 0; at < 24 * MB; at += 4096) table[at]++; }
int main(void)
{
    put("/sys/fs/cgroup/small/cgroup.procs", "0");
    for (char *table = map_memory(24 * MB, 0);; nap(100)) TIMED(expire(table));
}
C
DISK_BPS=20000000 observe_guest sessions <<'SH'
dd if=/dev/zero of=/data/swap bs=1M count=40
mkswap /data/swap
swapon /data/swap
cd /sys/fs/cgroup
echo +memory > cgroup.subtree_control
mkdir small
echo 16M > small/memory.max
sessions &
sleep 2
observe
SH
expect victim=sessions total_ms=500 says='memory\.max' says=small says='16 MiB'
