# shellcheck shell=bash
# Truth: "importer" has taken nearly all of the machine's memory, and there is no swap.
# Truth: So the index that "search" maps is evicted and read again and again, on the CPU that kswapd needs too.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program search <<'C'
static void look_up(volatile char *index) { for (long at = 0; at < 200 * MB; at += 4096) index[at]; }
int main(void)
{
    char *index = (char *)MUST(mmap(0, 200 * MB, PROT_READ, MAP_SHARED, MUST(open("/data/index", O_RDONLY)), 0));
    for (;; nap(100)) TIMED(look_up(index));
}
C
memory_hog importer
CPUS=1 DISK_BPS=2000000000 observe_guest search importer <<'SH'
fallocate -l 200M /data/index
importer &
importer=$!
until [ -e /tmp/taken ]; do kill -0 $importer; sleep 0.1; done
search &
sleep 2
observe
grep -E 'pgsteal|allocstall|refault' /proc/vmstat
SH
expect victim=search total_ms=500 by_name=importer says=memory
