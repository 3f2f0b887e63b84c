# shellcheck shell=sh
# Runs in the guest: `watch` on what needs a machine of one's own, for test_watch.py.
groups=/sys/fs/cgroup
echo +cpu >$groups/cgroup.subtree_control

await() {
    for _ in $(seq 60); do
        ! grep -q "$1" "$2" || return
        sleep 1
    done
}

# start NAME COMMAND... leaves the lines in watch-NAME.json, and warnings in watch-NAME.txt.
start() {
    name=$1
    shift
    echo "watching $name"
    "$@" --cpu-limit 100 >"watch-$name.json" 2>"watch-$name.txt" &
    watcher=$!
    await Ctrl-C "watch-$name.txt"
}

stop() {
    kill $watcher
    wait $watcher
}

# spin GROUP NAME keeps CPU 1 busy from that cgroup, under that name.
spin() {
    printf '#!/bin/sh\nwhile :; do :; done\n' >"/tmp/$2"
    chmod +x "/tmp/$2"
    taskset -c 1 "/tmp/$2" &
    echo $! >"$groups/$1/cgroup.procs"
}

odd='say "a\b"'
mkdir -p $groups/limited/inner "$groups/$odd" $groups/neighbour
echo 20000 200000 >$groups/limited/cpu.max
start cgroups whywait watch -o cgroups --metrics cgroups.prom
spin limited/inner api
sleep 2
kill -9 $!
spin "$odd" web
web=$!
spin neighbour tar
sleep 2
kill -9 $web $!
stop

mkdir small
mount -t tmpfs -o size=4M small small
dd if=/dev/zero of=small/filler 2>/dev/null
start full whywait watch -o small --min 50ms --name waiter --metrics small/metrics.prom
live_waits mutex
await 'cannot save' watch-full.txt
ls -A small >watch-full-listing.txt
rm small/filler
live_waits mutex
stop
umount small

# Without CAP_SYS_ADMIN, on a program of another user. unit.sh runs the real unit.
echo 2 >/proc/sys/kernel/perf_event_paranoid
start modest /in/setpriv --bounding-set -all,+bpf,+perfmon,+sys_ptrace,+dac_read_search,+syslog \
    whywait watch -o modest --min 50ms --name waiter
/in/setpriv --reuid 65534 live_waits mutex
stop
echo 3 >/proc/sys/kernel/perf_event_paranoid
! /in/setpriv --bounding-set -sys_admin whywait watch -o paranoid -d 1s 2>watch-paranoid.txt
