# shellcheck shell=bash
# Truth: "importer" has taken most of the machine's memory, and has given back a quarter of it in small pieces.
# Truth: So "render", which asks for huge pages, compacts memory on its own CPU.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program importer <<'C'
int main(void)
{
    long kb = 0;
    char line[99];
    for (FILE *file = fopen("/proc/meminfo", "r"); fgets(line, sizeof line, file);) sscanf(line, "MemFree: %ld", &kb);
    long size = kb * 1024 - 100 * MB;
    char *rows = map_memory(size, MAP_POPULATE);
    for (long at = 0; at + 65536 <= size; at += 65536) madvise(rows + at, 16384, MADV_DONTNEED);
    close(creat("/tmp/taken", 0600));
    pause();
}
C
c_program render <<'C'
static void add_frame(void)
{
    char *frame = map_memory(24 * MB, 0);
    madvise(frame, 24 * MB, MADV_HUGEPAGE);
    for (long at = 0; at < 24 * MB; at += 2 * MB) frame[at] = 1;
}
int main(void)
{
    while (access("/tmp/go", F_OK)) nap(100);
    for (int frame = 0; frame < 10; frame++, nap(150)) TIMED(add_frame());
    pause();
}
C
observe_guest render importer <<'SH'
echo madvise > /sys/kernel/mm/transparent_hugepage/enabled
echo 0 > /proc/sys/vm/compaction_proactiveness
echo 0 > /proc/sys/vm/watermark_boost_factor
importer &
importer=$!
until [ -e /tmp/taken ]; do kill -0 $importer; sleep 0.1; done
render &
whywait record -q -g -a -o /out/trace.data -- sh -c 'touch /tmp/go; sleep 3'
grep -E 'compact_|thp_fault' /proc/vmstat
SH
expect victim=render total_ms=100 by_name=importer says=compacted says=add_frame
