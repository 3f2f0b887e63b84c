# shellcheck shell=bash
# Truth: "order-store" syncs a small append, which waits for the journal's commit.
# Truth: The commit first writes the new pages that "report-writer" has dirtied in write_report.
c_program report-writer <<'C'
static void write_report(int fd, char *rows) { for (int i = 0; i < 12; i++) MUST(write(fd, rows, MB)); }
int main(void)
{
    int fd = MUST(creat("/data/report.csv", 0600));
    for (char *rows = map_memory(MB, MAP_POPULATE);; nap(900)) write_report(fd, rows);
}
C
c_program order-store <<'C'
static void commit_order(int fd) { static char row[4096]; MUST(write(fd, row, sizeof row)); MUST(fsync(fd)); }
int main(void)
{
    int fd = MUST(creat("/data/orders.wal", 0600));
    for (;;) { nap(100); TIMED(commit_order(fd)); }
}
C
observe_guest report-writer order-store <<'SH'
umount /data
mount -o noinit_itable,nodelalloc /dev/vda /data
order-store &
report-writer &
observe
SH
expect victim=order-store ms=150 by_name=report-writer says=journal says='orders\.wal' says=write_report
