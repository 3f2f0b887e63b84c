# shellcheck shell=bash
# Truth: "snapshotter" freezes /data in take_snapshot, and the writes of "event-logger" wait for the thaw.
c_program snapshotter <<'C'
#include <linux/fs.h>
static void take_snapshot(int fd) { MUST(ioctl(fd, FIFREEZE, 0)); nap(500); MUST(ioctl(fd, FITHAW, 0)); }
int main(void) { for (int fd = MUST(open("/data", O_RDONLY));; nap(600)) take_snapshot(fd); }
C
c_program event-logger <<'C'
static void log_event(int fd) { MUST(write(fd, "event\n", 6)); }
int main(void)
{
    int fd = MUST(creat("/data/events.log", 0600));
    for (;;) { nap(20); TIMED(log_event(fd)); }
}
C
observe_guest snapshotter event-logger <<'SH'
event-logger &
sleep 0.3
snapshotter &
observe
kill $!
fsfreeze --unfreeze /data || :
SH
expect victim=event-logger ms=300 by_name=snapshotter says=frozen says='events\.log' says=take_snapshot
