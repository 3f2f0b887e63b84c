#!/bin/sh
# Runs in the guest, and makes the recordings of docs/guide.md, which are in tests/data/guide:
#
#   QEMU_ARGS='-icount shift=2,sleep=off' tests/guest/boot.sh build/guest 1 tests/guest/guide.sh \
#       build/whywait $(which redis-server redis-cli flock make gcc as ar sqlite3) \
#       $(gcc -print-prog-name=cc1)
#
# With -icount, the guest's clock does not depend on how busy the host is. It needs a single CPU.
set -u
ifconfig lo up
cd /tmp || exit
record() {
    name=$1
    shift
    whywait record -q -g -o "/out/$name.data" "$@"
}

# A client's GETs wait while the server runs another client's KEYS.
ln -s /in/redis-cli shop
redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes >/dev/null &
server=$!
until redis-cli debug populate 100000 2>/dev/null; do sleep 0.1; done
./shop -r -1 -i 0.05 get key:1 >/dev/null &
client=$!
redis-cli -r -1 -i 1 keys '*nomatch*' >/dev/null &
record request -a -d 2s
kill "$client" $!

# The server shares its CPU with a job in a cgroup that outweighs its own.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/cache /sys/fs/cgroup/batch
echo 10 >/sys/fs/cgroup/cache/cpu.weight
echo "$server" >/sys/fs/cgroup/cache/cgroup.procs
printf '#!/bin/sh\nwhile :; do :; done\n' >reindex && chmod +x reindex
./reindex &
echo $! >/sys/fs/cgroup/batch/cgroup.procs
./shop -r -1 -i 0.1 eval 'for i = 1, 100000 do end' 0 >/dev/null &
record neighbour -a -d 2s
for group in cache batch; do echo 1 >/sys/fs/cgroup/$group/cgroup.kill; done
sleep 0.5

# A job waits for a file lock that was taken before the recording.
mkdir -p /srv
ln -s /in/flock nightly
printf '#!/bin/sh\nread -r _ </tmp/never\n' >backup && chmod +x backup && mkfifo never
/in/flock -F /srv/backup.lock ./backup &
sleep 0.2
./nightly /srv/backup.lock true &
sleep 0.2
record hang -a -d 2s

# A build is as long as a download and one large file. The small files do not matter.
for part in lexer table main; do echo "int $part(void) { return 0; }" >$part.c; done
for i in $(seq 25); do
    echo "int rule$i(int *a, int n) { int s = 0; while (n--) s += a[n] * $i ^ s >> 3; return s; }"
done >grammar
printf '#!/bin/sh\nsleep 0.4\ncat grammar\n' >fetch-grammar && chmod +x fetch-grammar
printf '%b\n' 'libapp.a: parser.o lexer.o table.o main.o\n\t/in/ar rc $@ $^' \
    'parser.c:\n\t./fetch-grammar >$@' '%.o: %.c\n\tgcc -B/in/ -nostdinc -O2 -c $<' >Makefile
record build -- make -s -j2

# An import loses its transaction, and so commits each row.
seq 60 | sed 's/.*/insert into orders values (&);/' >rows.sql
sqlite3 /data/shop.db 'create table orders(id)'
record before -- sqlite3 /data/shop.db begin '.read rows.sql' commit
record after -- sqlite3 /data/shop.db '.read rows.sql'
