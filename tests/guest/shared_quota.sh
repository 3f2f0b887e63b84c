# shellcheck shell=sh
# Runs in the guest, with perf and live_scenarios: records tests/data/shared-cpu. In each trace api
# shares CPU 1 with the spinning `neighbour`, and is held back by a quota or only by its rivals.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control

# spin NAME NICE [CGROUP]
spin() {
    taskset 2 sh -c "printf $1 >/proc/self/comm
        renice -n $2 -p \$\$
        [ -z '$3' ] || echo 0 >/sys/fs/cgroup/$3/cgroup.procs
        while :; do :; done" &
    spinners="${spinners:-} $!"
}
# group NAME FILE VALUE
group() {
    mkdir "/sys/fs/cgroup/$1"
    echo "$3" >"/sys/fs/cgroup/$1/$2"
}
# record NAME COMMAND...
record() {
    name=$1
    shift
    spin neighbour 0
    sleep 0.2
    taskset 1 perf sched record -q -N -B -o "$name.data" -- "$@" >/dev/null || exit
    # shellcheck disable=SC2086  # a list of ids
    kill $spinners
    wait
    spinners=
}

record quota-pool live_scenarios quota -c 1 -t 1300 -p 100 -d 1100 -n 2 api batch

group short cpu.max '10000 50000'
spin api 0 short
record quota-50ms sleep 1

group light cpu.weight 4
spin api 0 light
record weight sleep 1.5

spin api 14
record nice sleep 1.5

for _ in $(seq 23); do spin rival 0; done
spin api 0
record crowd sleep 1.5
