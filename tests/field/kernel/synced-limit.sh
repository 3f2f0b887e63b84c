# shellcheck shell=bash
# Truth: the cgroup "tenant-7" may write 1 MiB a second (io.max), so each write of "wal-shipper" is held back.
# Truth: The disk itself is all but idle.
# Truth: It writes through the page cache, and then syncs.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program wal-shipper <<'C'
static void store_segment(int fd, char *segment) { MUST(pwrite(fd, segment, MB / 2, 0)); MUST(fdatasync(fd)); }
int main(void)
{
    put("/sys/fs/cgroup/tenant-7/cgroup.procs", "0");
    int fd = MUST(open("/data/wal.seg", O_WRONLY | O_CREAT, 0600));
    for (char *segment = map_memory(MB, MAP_POPULATE);; nap(200)) TIMED(store_segment(fd, segment));
}
C
observe_guest wal-shipper <<'SH'
cd /sys/fs/cgroup
echo +io +memory > cgroup.subtree_control
mkdir tenant-7
wal-shipper &
sleep 1
echo "the limit starts at $(cut -d ' ' -f 1 /proc/uptime) s"
echo "$(cat /sys/block/vda/dev) wbps=1048576" > tenant-7/io.max
sleep 1
observe
grep . tenant-7/io.pressure /sys/block/vda/stat
SH
expect victim=wal-shipper ms=150 says='io\.max|blk.?throtl|(I/?O|disk|write) (bandwidth )?(limit|throttl)' says=tenant-7 \
    says='\b1(\.0+|\.05)? ?Mi?B|1,?048,?576|1024 ?K'
