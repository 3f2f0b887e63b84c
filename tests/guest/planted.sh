# shellcheck shell=sh
# Runs in the guest: records each planted scenario with whywait.
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
dd if=/dev/zero of=/data/blob bs=1M count=16 conv=fsync 2>/dev/null
sync

record() {
    kind=$1
    shift
    whywait record -g -o "$kind.data" -- live_scenarios "$kind" "$@" >"$kind.txt" || exit
}
record chain -p 500 -d 120 -n 2 ui cache loader pool
record contend -c 2 -p 500 -d 500 -n 3 audio indexer encode
record invert -c 1 -p 500 -w 40 -d 120 control planner logger
record disk -p 500 -d 500 -w 4 db viewer backup
record oom -p 300 -d 80 store importer
record quota -p 400 -d 700 -n 2 api batch
