# shellcheck shell=sh
# Runs in the guest: the static program with nothing but busybox, for test_static.py. It needs
# 2 CPUs, and whywait and utf16.txt (a trace in that coding) in /in.
find / -xdev \( -name '*.so' -o -name '*.so.*' -o -name terminfo \) >libraries.txt
export LANG=en_US.UTF-8

# The reader is whywait itself, since busybox has no symbols.
ln -s /in/whywait /tmp/reader
cat >/tmp/plant <<'PLANT'
mkfifo /tmp/trace
(sleep 2 && cat /in/utf16.txt) >/tmp/trace &
/tmp/reader states --format json - </tmp/trace >utf16.json
PLANT
whywait record -g -o static.data -- sh /tmp/plant >record.txt 2>&1 || { cat record.txt; exit 1; }
whywait why static.data --name reader >why.txt
whywait sql static.data 'select name from thread' --format json >sql.json
whywait view static.data -o page.html

whywait watch -o incidents --cpu-limit 100 >watch.json 2>watch.txt &
watcher=$!
for _ in $(seq 120); do
    ! grep -q Ctrl-C watch.txt || break
    sleep 0.5
done
group=/sys/fs/cgroup/limited
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir $group
echo 20000 400000 >$group/cpu.max
printf '#!/bin/sh\necho $$ >%s/cgroup.procs\nwhile :; do :; done\n' $group >/tmp/api
chmod +x /tmp/api
timeout 2 /tmp/api
kill $watcher
wait $watcher

whywait --licences >licences.txt
mkdir /tmp/ctf
echo '/* CTF 1.8 */' >/tmp/ctf/metadata
whywait info /tmp/ctf 2>ctf.txt
DEBUGINFOD_URLS=file:///tmp whywait why static.data --name reader --debuginfod 2>debuginfod.txt
TERM=xterm timeout 5 whywait top <>/dev/console >&0 2>top.txt
exit 0
