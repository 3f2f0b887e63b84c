# shellcheck shell=bash
# Truth: "sessions" has 95% of the memory.max of its cgroup "roomy", and never reaches that.
# Truth: Something else, here memory.reclaim, pushes its table out, so it swaps.
c_program sessions <<'C'
static void expire(volatile char *table) { for (long at = 0; at < 2 * MB; at += 4096) table[at]++; }
int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    put("/sys/fs/cgroup/roomy/cgroup.procs", "0");
    map_memory(58 * MB, MAP_POPULATE | MAP_LOCKED);
    close(creat("/tmp/ready", 0600));
    for (char *table = map_memory(2 * MB, 0);; nap(700)) TIMED(expire(table));
}
C
DISK_BPS=20000000 observe_guest sessions <<'SH'
dd if=/dev/zero of=/data/swap bs=1M count=8
mkswap /data/swap
swapon /data/swap
cd /sys/fs/cgroup
echo +memory > cgroup.subtree_control
mkdir roomy
echo 64M > roomy/memory.max
sessions &
until [ -e /tmp/ready ]; do sleep 0.2; done
while sleep 0.1; do echo 2M > roomy/memory.reclaim 2> /dev/null || :; done &
sleep 1
observe
cat roomy/memory.current roomy/memory.events.local
SH
expect victim=sessions total_ms=100 mechanism=swap_in
