# shellcheck shell=sh
# Runs in the guest, for test_unit.py: under Debian's systemd, the unit and a plain root's `watch`
# see the same stalls. It needs PACKAGES=systemd, and the unit among the programs.
set -e

# The first call installs the unit as docs/watch.md says, and hands pid 1 to systemd, which calls again.
if [ ! -e /run/systemd/system ]; then
    mkdir -p /usr/local/bin /etc/default /etc/systemd/system /root /home /var/lib /var/tmp
    cp /in/whywait /usr/local/bin/
    cp /in/whywait-watch.service /etc/systemd/system/
    echo 0123456789abcdef0123456789abcdef >/etc/machine-id
    cat >/etc/systemd/system/script.service <<UNIT
[Service]
Environment=PATH=$PATH
WorkingDirectory=/out
StandardOutput=tty
ExecStart=/bin/sh -c 'sh /in/script; finish \$\$?'
UNIT
    printf '#!/bin/sh\nexec /lib/systemd/systemd --unit=script.service --show-status=no\n' >/next-init
    chmod +x /next-init
    exit
fi

await() {
    for _ in $(seq 200); do
        ! "$@" || return 0
        sleep 0.5
    done
    echo "never true: $*" >&2
    return 1
}

journal() { journalctl -q -o cat -u whywait-watch "$@"; }
trap 'journal >unit-journal.txt' EXIT

unit_said() { journal | grep -q "$1"; }
both_said() { grep -q "$1" unit-root.txt && unit_said "$1"; }
is_deadlocked() { [ "$(grep -l futex /proc/"$1"/task/*/wchan | wc -l)" = 2 ]; }

# A program whose C library is replaced on disk while it hangs.
mkdir -p /opt/lib
cp /lib/x86_64-linux-gnu/libc.so.6 /opt/lib/
LD_LIBRARY_PATH=/opt/lib live_waits deadlock &
await is_deadlocked $!
rm /opt/lib/libc.so.6
echo upgraded >/opt/lib/libc.so.6

# A server with a network and files of its own, whose client already waits.
mkdir -p /srv
unshare -n -m sh -c 'mount -t tmpfs srv /srv && cp /in/redis-server /srv && ifconfig lo up &&
    exec /srv/redis-server --bind 127.0.0.1 --save "" --enable-debug-command yes >/dev/null' &
server=$!
await nsenter -t $server -n redis-cli ping >/dev/null 2>&1
ln -s /in/redis-cli /tmp/client
nsenter -t $server -n /tmp/client debug sleep 600 &
await grep -q nanosleep /proc/$server/stack

mkdir -m 700 /home/ada /var/lib/node_exporter
cp /in/live_waits /home/ada/report
cp /in/live_waits /tmp/job
metrics=/var/lib/node_exporter/whywait.prom
touch $metrics
chmod 640 $metrics
chown -R 1000:1000 /home/ada /var/lib/node_exporter

options='--cpu-limit 100 --min 50ms --last 60s --name waiter --name client'
echo "OPTIONS=$options --metrics $metrics" >/etc/default/whywait-watch
# The only change to the unit: a call that its filter refuses cannot go unnoticed.
mkdir /etc/systemd/system/whywait-watch.service.d
printf '[Service]\nSystemCallErrorNumber=kill\n' >/etc/systemd/system/whywait-watch.service.d/test.conf
systemctl -q enable --now whywait-watch
unit=$(systemctl show -P MainPID whywait-watch)
# shellcheck disable=SC2086  # a list of words
whywait watch -o unit-root --format text $options >unit-root.txt 2>&1 &
root=$!
await both_said deadlock
systemctl kill -s USR2 whywait-watch
await unit_said asked

# A program of another user, in a home that is closed to others.
/in/setpriv --reuid 1000 /home/ada/report unread &
await grep -q wait "/proc/$!/wchan"
# This one has ended before the watchers hear of it, so they can find it only by its path.
kill -STOP "$unit" $root
/tmp/job deadlock &
await is_deadlocked $!
sleep 1
kill $!
wait $! || echo $! >unit-job.pid
kill -CONT "$unit" $root

cat /proc/sys/kernel/perf_event_paranoid >unit-paranoid.txt
cp "/proc/$unit/mounts" unit-mounts.txt
for thread in /proc/"$unit"/task/*; do cut -d ' ' -f 2,19 "$thread/stat"; done >unit-nice.txt
kill $root
systemctl stop whywait-watch
wait $root
systemctl show -p Result -p ExecMainStatus whywait-watch >unit-stopped.txt
journalctl --sync
journal -t whywait >unit-service.txt
cp -r /var/lib/whywait unit-service
cp $metrics unit-metrics.prom
stat -c '%u:%g %a' $metrics >unit-metrics-owner.txt

echo 'OPTIONS=-o /data/stalls' >/etc/default/whywait-watch
systemctl start whywait-watch
await unit_said /data/stalls
