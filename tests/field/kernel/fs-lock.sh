# shellcheck shell=bash
# Truth: "bulk-loader" holds the inode lock of /data/orders.db through each large direct write in import_batch.
# Truth: "till" waits for that lock, not for the disk, to make a small buffered write to the same file.
c_program bulk-loader <<'C'
static void import_batch(int fd, char *rows) { MUST(write(fd, rows, 20 * MB)); }
int main(void)
{
    int fd = MUST(open("/data/orders.db", O_WRONLY | O_APPEND | O_DIRECT));
    char *rows = map_memory(20 * MB, MAP_POPULATE);
    for (;;) { import_batch(fd, rows); nap(600); MUST(ftruncate(fd, MB)); }
}
C
c_program till <<'C'
static void update_header(int fd) { MUST(pwrite(fd, "one more order", 14, 0)); }
int main(void)
{
    int fd = MUST(open("/data/orders.db", O_WRONLY));
    for (;;) { nap(20); TIMED(update_header(fd)); }
}
C
observe_guest bulk-loader till <<'SH'
mount -o remount,commit=600 /data
dd if=/dev/zero of=/data/orders.db bs=1M count=1 conv=fsync status=none
till &
bulk-loader &
sleep 1
observe
SH
expect victim=till ms=250 by_name=bulk-loader says='i_rwsem|inode.{0,20}(lock|rwsem|semaphore)|(lock|rwsem).{0,20}inode' \
    says='orders\.db' says=import_batch
