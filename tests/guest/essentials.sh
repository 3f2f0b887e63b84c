# shellcheck shell=sh
# Runs in the guest, on every kernel: records planted causes, and the requests of a Python server,
# for test_essentials.py. It needs 2 CPUs, and whywait, live_scenarios, live_waits, python3,
# encodings.zip (that package of Python's) and slow_shop.py in /in.
ifconfig lo up
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
uname -a >kernel.txt
dd if=/dev/zero of=/data/blob bs=1M count=16 conv=fsync 2>/dev/null

# Loading the programs takes an emulated CPU seconds, so one recording holds all.
cat >/tmp/plant <<'PLANT'
set -e
live_scenarios chain -t 900 -p 400 -d 120 -n 2 ui cache loader pool
live_scenarios contend -t 900 -c 1 -p 400 -d 400 -n 3 audio indexer encode
live_scenarios invert -t 900 -c 1 -p 400 -w 40 -d 120 control planner logger
live_scenarios disk -t 1200 -p 400 -d 800 -w 16 db viewer backup
live_scenarios quota -t 900 -p 400 -d 700 -n 2 api batch
live_waits flock
PYTHONHOME=/in PYTHONPATH=/in/encodings.zip python3 -S /in/slow_shop.py
PLANT
whywait record -q -g --labels -o essentials.data -- sh /tmp/plant >essentials.txt 2>&1 ||
    { cat essentials.txt; exit 1; }
