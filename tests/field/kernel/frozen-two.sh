# shellcheck shell=bash
# Truth: "snapshotter" freezes /data, where "event-logger" writes. "archiver" freezes another file system after that.
c_program snapshotter <<'C'
#include <linux/fs.h>
int main(int count, char **arguments)
{
    MUST(ioctl(MUST(open(arguments[count - 1], O_RDONLY)), FIFREEZE, 0));
    close(creat("/tmp/frozen", 0600));
    pause();
}
C
cp snapshotter archiver
c_program event-logger <<'C'
int main(void) { MUST(creat("/data/events.log", 0600)); }
C
PATH=$PATH:/usr/sbin mke2fs -q -t ext4 other.img 4M
observe_guest snapshotter archiver event-logger other.img <<'SH'
freeze() {
    rm -f /tmp/frozen
    "$@" &
    until [ -e /tmp/frozen ]; do sleep 0.05; done
}
modprobe loop
mkdir /other
mount -o loop /in/other.img /other
(
    until [ -s /out/trace.data ]; do sleep 0.1; done
    sleep 0.3
    freeze snapshotter /data
    freeze archiver /other
    event-logger
) &
observe
fsfreeze --unfreeze /other
fsfreeze --unfreeze /data
SH
expect victim=event-logger ms=300 by_name=snapshotter says=frozen says='events\.log'
