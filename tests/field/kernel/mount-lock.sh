# shellcheck shell=bash
# Truth: "sandboxer" copies thousands of mounts in make_sandbox, under the kernel's namespace_sem.
# Truth: "disk-monitor" waits for that lock to read the list of mounts.
c_program sandboxer <<'C'
#include <sched.h>
static void make_sandbox(void) { MUST(unshare(CLONE_NEWNS)); }
int main(void)
{
    MUST(unshare(CLONE_NEWNS));
    MUST(mkdir("/tmp/many", 0755));
    MUST(mount("none", "/tmp/many", "tmpfs", 0, NULL));
    for (int i = 0; i < 13; i++) {
        char path[64];
        sprintf(path, "/tmp/many/%d", i);
        MUST(mkdir(path, 0755));
        MUST(mount("/tmp/many", path, NULL, MS_BIND | MS_REC, NULL));
    }
    close(creat("/tmp/ready", 0644));
    for (;;) { nap(500); make_sandbox(); }
}
C
c_program disk-monitor <<'C'
static void list_mounts(int fd) { char text[256]; MUST(pread(fd, text, sizeof text, 0)); }
int main(void)
{
    int fd = MUST(open("/proc/self/mounts", O_RDONLY));
    for (;;) { nap(20); TIMED(list_mounts(fd)); }
}
C
observe_guest sandboxer disk-monitor <<'SH'
taskset 1 sandboxer &
until [ -e /tmp/ready ]; do sleep 0.2; done
taskset 1 disk-monitor &
observe
SH
expect victim=disk-monitor ms=30 by_name=sandboxer says=namespace_sem says=make_sandbox
