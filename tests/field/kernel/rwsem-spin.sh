# shellcheck shell=bash
# Truth: "bulk-loader" writes 100 MB to /mnt/store/table with one call in load_table, and holds the file's inode lock meanwhile.
# Truth: "row-writer" needs that lock to write a row. It has a CPU of its own, and spins while the holder runs.
# Both are real-time threads, since the spin would end as soon as another thread took either CPU.
c_program bulk-loader <<'C'
static void load_table(int fd, const char *rows) { MUST(pwrite(fd, rows, 100 * MB, 4096)); }
int main(void)
{
    int fd = MUST(open("/mnt/store/table", O_WRONLY | O_CREAT, 0644));
    const char *rows = map_memory(100 * MB, MAP_POPULATE);
    MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
    for (;;) { load_table(fd, rows); nap(600); }
}
C
c_program row-writer <<'C'
static void write_row(int fd) { MUST(pwrite(fd, "row\n", 4, 0)); }
int main(void)
{
    int fd = MUST(open("/mnt/store/table", O_WRONLY | O_CREAT, 0644));
    MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
    for (;;) { nap(10); TIMED(write_row(fd)); }
}
C
observe_guest bulk-loader row-writer <<'SH'
mkdir -p /mnt/store
mount -t tmpfs store /mnt/store
taskset 1 bulk-loader &
taskset 2 row-writer &
sleep 1
observe
SH
expect victim=row-writer ms=30 by_name=bulk-loader says='spun in write_row for the inode lock of /mnt/store/table' says=load_table
