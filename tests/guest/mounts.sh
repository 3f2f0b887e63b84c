# shellcheck shell=sh
# Runs in the guest: programs on mounts that are taken away or hang, for test_mounts.py.
insmod /mod/fuse.ko

await() {
    for _ in $(seq 60); do
        ! "$@" 2>/dev/null || return 0
        sleep 0.5
    done
    return 1
}

# note NAME COMMAND... notes after how many seconds the command succeeded, if it did.
note() {
    what=$1 began=$(date +%s)
    shift
    await "$@" && echo "$what $(($(date +%s) - began))" | tee -a mounts.txt
}

has_ended() { ! kill -0 "$1"; }
is_empty() { [ "$(df "$1" | awk 'END { print $3 }')" = 0 ]; }

# start NAME ARGUMENTS... waits until whywait has its probes.
start() {
    name=$1
    shift
    whywait "$@" >"mounts-$name.out" 2>"mounts-$name.txt" &
    recorder=$!
    await grep -q Ctrl-C "mounts-$name.txt"
}

stop() {
    kill $recorder
    note "$name-ended" has_ended $recorder
}

: >mounts.txt
mkdir -p /mnt/deleted /mnt/ended /mnt/replaced /mnt/fuse
for command in 'watch -o /tmp/watched --cpu-limit 100' 'record -g -a -o mounts-gone.data'; do
    for mount in deleted ended replaced; do
        mount -t tmpfs $mount /mnt/$mount
        cp /in/live_napper /bin/busybox /mnt/$mount/
    done
    # shellcheck disable=SC2086 # a list of words
    start "${command%% *}" $command
    /mnt/deleted/live_napper 3
    rm /mnt/deleted/*
    /mnt/ended/live_napper 3
    /mnt/replaced/busybox sh -c 'sleep 0.3; exec /in/live_napper 600' &
    heir=$!
    # shellcheck disable=SC2016 # for the inner shell
    unshare -m sh -c 'mount --bind /mnt/deleted /tmp && echo 1 1 name >/tmp/perf-$$.map &&
        exec /in/live_napper 3'
    rm /mnt/deleted/perf-*
    note "$name-freed" is_empty /mnt/deleted
    for mount in deleted ended replaced; do
        note "$name-unmounted-$mount" umount /mnt/$mount
    done
    kill $heir
    stop
done

serve() {
    live_fuse /mnt/fuse /in/live_napper &
    server=$!
    await test -e /mnt/fuse/a
}

end_server() {
    kill $server
    killall a b
    await umount /mnt/fuse
}

# The mount hangs once the recorder has its files.
serve
start during record -g -a -o mounts-during.data
/mnt/fuse/a 600 &
sleep 2
kill -USR1 $server
live_napper 30
stop
end_server

# It hangs before anything starts, under a program that runs from it and one that reads it.
serve
/mnt/fuse/b 600 &
program=$!
live_napper 0 /mnt/fuse/c &
sleep 1
kill -USR1 $server
start before record -g -a -o mounts-before.data
cp /in/live_napper /tmp/healthy
/tmp/healthy 5
stop
start hung-watch watch -o /tmp/watched --cpu-limit 100
stop
start perf record -g -a --no-ebpf -o mounts-perf.data
stop
whywait dump --pid $program >mounts-dump.txt &
note dump-ended has_ended $!
end_server
