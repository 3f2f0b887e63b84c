# shellcheck shell=sh
# Runs in the guest: records what needs a machine of one's own, for the tests of
# cli/test_guest_recordings.py.
groups=/sys/fs/cgroup
ifconfig lo up
echo +cpu >$groups/cgroup.subtree_control
uname -r >kernel.txt

# record NAME ARGUMENT... leaves NAME.data, and what was printed in NAME.txt.
record() {
    name=$1
    echo "recording $name"
    shift
    whywait record -q -o "$name.data" "$@" >"$name.txt" 2>&1 || { cat "$name.txt"; exit 1; }
}

# spin_in GROUP NAME keeps CPU 1 busy from that cgroup, under that name.
spin_in() {
    printf '#!/bin/sh\necho 0 >%s/cgroup.procs\nwhile :; do :; done\n' "$groups/$1" >"/tmp/$2"
    chmod +x "/tmp/$2"
    taskset -c 1 "/tmp/$2" &
}

await_recorder() { until grep -q Ctrl-C "$1" 2>/dev/null; do sleep 0.1; done; }

whywait record -q -a -o killed.data 2>killed.txt &
await_recorder killed.txt
sleep 1
bpftool prog show >programs-before-kill.txt
kill -9 $!
sleep 2
bpftool prog show >programs-after-kill.txt

for kind in mutex flock pipe read poll epoll; do
    record "$kind" -g -- live_waits "$kind"
done
live_waits deadlock &
sleep 1
record deadlock -g -p $! -d 300ms
kill -9 $!

mkdir -p $groups/shop/api $groups/system.slice/backup.service
echo +cpu >$groups/shop/cgroup.subtree_control
echo 20000 100000 >$groups/shop/api/cpu.max
spin_in shop/api api
api=$!
# This one needs little, and wakes on another CPU while the first has used up the quota.
sh -c "echo 0 >$groups/shop/api/cgroup.procs; exec taskset -c 2 live_waits tick" &
record throttled -a -d 2s
kill -9 $api $!

echo max >$groups/shop/api/cpu.max
echo 1 >$groups/shop/cpu.weight
spin_in shop/api api
api=$!
spin_in system.slice/backup.service tar
record neighbour -a -d 2s
kill -9 $api $!

unshare -p -f --mount-proc whywait record -g -o namespace.data -- live_waits mutex >namespace.txt 2>&1

# CPU 2 is offline at the start, and CPU 3 for a while in the middle.
echo 0 >/sys/devices/system/cpu/cpu2/online
record hotplug -- sh -c 'cd /sys/devices/system/cpu; echo 0 >cpu3/online; sleep 1
    echo 1 >cpu3/online; echo 1 >cpu2/online; cd /tmp
    taskset -c 2 live_waits mutex; taskset -c 3 live_waits flock'

# The command stops the recorder for a while.
# shellcheck disable=SC2016 # for that shell
record full-ring --buffer-size 4K -- sh -c 'kill -STOP $PPID; sleep 2; kill -CONT $PPID; sleep 1'

mount -t tmpfs none /sys/kernel/btf
record no-btf -- live_waits mutex
