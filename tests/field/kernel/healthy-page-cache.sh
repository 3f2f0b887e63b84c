# shellcheck shell=bash
# Truth: all is well. Two programs read through files that are larger than the cache, so old pages make way:
# Truth: for "backup" in the whole machine, and for "scanner" under its cgroup's memory.max.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program backup <<'C'
int main(int count, char **arguments)
{
    static char block[MB / 4];
    if (count > 2) put(arguments[2], "0");
    for (int file = MUST(open(arguments[1], O_RDONLY));; nap(20))
        for (int i = 0; i < 32; i++) MUST(read(file, block, sizeof block));
}
C
cp backup scanner
observe_guest backup scanner <<'SH'
truncate -s 100G /data/archive /data/mail
cd /sys/fs/cgroup
echo +memory > cgroup.subtree_control
mkdir scanner
echo 32M > scanner/memory.max
backup /data/archive &
until grep -q 'pgsteal_kswapd [1-9]' /proc/vmstat; do sleep 0.2; done
scanner /data/mail scanner/cgroup.procs &
sleep 1
observe
grep -E 'pgsteal|allocstall' /proc/vmstat
cat scanner/memory.pressure
SH
expect healthy=yes
