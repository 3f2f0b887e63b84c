# shellcheck shell=sh
# Runs in the guest: the kernel holds threads up before whywait starts, for test_under_way.py.
# It needs a slow disk.
set -e
groups=/sys/fs/cgroup
echo +io +memory >$groups/cgroup.subtree_control
mkdir $groups/shop $groups/storefront $groups/tenant $groups/roomy
mount -o remount,commit=600 /data

# start NAME CGROUP COMMAND...
start() {
    name=$1 cgroup=$groups/$2
    shift 2
    (echo 0 >"$cgroup/cgroup.procs" && exec "$@") &
    echo $! >"held-$name.pid"
}

stop() { kill -9 "$(cat "held-$1.pid")"; }

await() {
    for _ in $(seq 300); do
        ! "$@" || return 0
        sleep 0.1
    done
    echo "never true: $*" >&2
    return 1
}

# is_in NAME FUNCTION
is_in() { grep -q "$2" "/proc/$(cat "held-$1.pid")/stack"; }

# A throttled thread runs for a moment between its pauses, and then has no wait to show.
dump_in_call() {
    whywait dump -p "$(cat "held-$1.pid")" >"held-$1.txt"
    grep -q 'state=[DS]' "held-$1.txt" && grep -q 'call=' "held-$1.txt" && grep -q 'kernel:' "held-$1.txt"
}

# observe NAME...
observe() {
    whywait record -q -g -a -d 500ms -o /tmp/held.data
    for name; do
        cp /tmp/held.data "held-$name.data"
        await dump_in_call "$name"
    done
}

start frozen_cgroup shop sleep 600
await is_in frozen_cgroup nanosleep
echo 1 >$groups/shop/cgroup.freeze

exec 3>/data/events.log
fsfreeze --freeze /data
start frozen_fs . echo event >&3
await is_in frozen_fs percpu_rwsem_wait
observe frozen_cgroup frozen_fs
fsfreeze --unfreeze /data

echo 4M >$groups/storefront/memory.high
start memory_high storefront dd if=/dev/zero of=/dev/null bs=768M
await is_in memory_high over_high
observe memory_high
stop memory_high

echo "$(cat /sys/block/vda/dev) wbps=4096" >$groups/tenant/io.max
start io_max tenant dd if=/dev/zero of=/data/wal.seg bs=1M oflag=direct
await is_in io_max dio_rw
observe io_max

sysctl -qw vm.dirty_bytes=1048576
start dirty_limit . dd if=/dev/zero of=/data/table.dump bs=64M
await is_in dirty_limit balance_dirty_pages

# This one waits for the disk itself, far below its limit.
echo "$(cat /sys/block/vda/dev) wbps=1000000000" >$groups/roomy/io.max
start disk roomy dd if=/dev/zero of=/data/backup bs=8M oflag=direct
await is_in disk dio_rw
observe dirty_limit disk
stop dirty_limit
