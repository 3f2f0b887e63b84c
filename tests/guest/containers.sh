# shellcheck shell=sh
# Runs in the guest: pods and containers, made as their engines make them, are recorded from inside
# a privileged container. cli/test_containers.py judges the recordings.
set -e
groups=/sys/fs/cgroup
ifconfig lo up

# id_of DIGITS repeats eight digits to make a container's id.
id_of() { echo "$1$1$1$1$1$1$1$1"; }
burstable=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod
cache_0=${burstable}0a1b2c3d_0000_4000_8000_00000000000a.slice/cri-containerd-$(id_of 1111aaaa).scope
cache_1=${burstable}1a1b2c3d_0000_4000_8000_00000000000b.slice/crio-$(id_of 2222bbbb).scope/container
api_pod=kubepods/burstable/pod2a1b2c3d-0000-4000-8000-00000000000c
api=$api_pod/$(id_of 3333cccc)
agent=kubepods/besteffort/pod3a1b2c3d-0000-4000-8000-00000000000d/crio-$(id_of 4444dddd)
shop=system.slice/docker-$(id_of 5555eeee).scope
migrate=machine.slice/libpod-$(id_of 6666ffff).scope/container
thumbs=lxc.payload.thumbs
tools=system.slice/docker-$(id_of 7777abab).scope
for group in "$cache_0" "$cache_1" "$api" "$agent" "$shop" "$migrate" "$thumbs" "$tools"; do
    mkdir -p "$groups/$group"
done
echo +cpu +memory >$groups/cgroup.subtree_control
echo +cpu >$groups/kubepods/cgroup.subtree_control
echo +cpu >$groups/kubepods/burstable/cgroup.subtree_control
echo 20000 100000 >"$groups/$api_pod/cpu.max"
echo 4M >$groups/$thumbs/memory.high

# contain CGROUP HOST_NAME COMMAND...
cat >/tmp/contain <<'SCRIPT'
#!/bin/sh
echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
shift
exec /in/unshare --uts --cgroup sh -c 'hostname "$0" && exec "$@"' "$@"
SCRIPT

# The recorder's image has none of the programs that it records.
mkdir -p /image/in /image/proc /image/sys /image/dev /image/out /image/tmp
cp -a /bin /lib* /image/
[ ! -d /usr ] || cp -a /usr /image/
cp /in/whywait /image/in/
cat >/tmp/enter <<'SCRIPT'
#!/bin/sh
set -e
mount -t proc proc /image/proc
mount -t sysfs sysfs /image/sys
if [ "${HOSTS_CGROUPS:-}" ]; then
    mount -o bind,ro /sys/fs/cgroup /image/sys/fs/cgroup
else
    mount -t cgroup2 cgroup2 /image/sys/fs/cgroup
fi
mount -o bind /dev /image/dev
mount -o bind /out /image/out
exec chroot /image "$@"
SCRIPT
chmod +x /tmp/contain /tmp/enter

serve() {
    /tmp/contain "$1" "$2" redis-server --bind "$3" --save '' --enable-debug-command yes --hz 1 \
        --protected-mode no --logfile /tmp/redis.log &
    until redis-cli -h "$3" ping >/dev/null 2>&1; do sleep 0.2; done
}
serve "$cache_0" cache-0 127.0.0.2
serve "$cache_1" cache-1 127.0.0.3
ln -s /in/redis-cli /tmp/checkout
printf '#!/bin/sh\nwhile :; do :; done\n' >/tmp/api
chmod +x /tmp/api

# start NAME COMMAND... runs the command with the rights and namespaces of a privileged container.
start() {
    name=$1
    shift
    /tmp/contain "$tools" tools /in/unshare --mount "$@" >"$name.txt" 2>"$name.log" &
    recorder=$!
    until grep -q Ctrl-C "$name.log" 2>/dev/null; do
        kill -0 $recorder || { cat "$name.log" && exit 1; }
        sleep 0.2
    done
}

stop() {
    kill "$(pidof whywait | tr ' ' '\n' | sort -n | head -n 1)"
    wait $recorder
}

work() {
    /tmp/contain "$shop" shop /tmp/checkout -h 127.0.0.2 debug sleep 0.3
    /tmp/contain "$shop" shop /tmp/checkout -h 127.0.0.3 ping
    /tmp/contain "$migrate" migrate /bin/true
    (cd /tmp && /tmp/contain "$agent" guest live_waits mutex)
    /tmp/contain "$api" api-7d9c5b6f4-x2x4q /tmp/api &
    api_pid=$!
    /tmp/contain "$thumbs" other dd if=/dev/zero of=/dev/null bs=256M &
    until grep -q over_high /proc/$!/stack; do sleep 0.2; done
    sleep 1
    kill -9 $! $api_pid
}

start containers /tmp/enter whywait record -q -a -g -o /out/containers.data
work
stop

export HOSTS_CGROUPS=1
start own-pids --pid --fork /tmp/enter whywait record -q -a -g -o /out/own-pids.data
work
stop
unset HOSTS_CGROUPS

start watch-pod /tmp/enter whywait watch --container cache-1 --cpu-limit 100 --format json \
    -o /tmp/saved
for address in 127.0.0.2 127.0.0.3; do
    /tmp/contain "$shop" shop /tmp/checkout -h $address debug sleep 0.3
done
stop
