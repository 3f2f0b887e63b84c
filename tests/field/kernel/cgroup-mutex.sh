# shellcheck shell=bash
# Truth: "slice-tuner" turns controllers on and off for hundreds of cgroups in toggle_controller, under cgroup_mutex.
# Truth: "job-tagger" waits for that lock to read which cgroup it is in.
c_program slice-tuner <<'C'
static void toggle_controller(const char *change) { put("/sys/fs/cgroup/cgroup.subtree_control", change); }
int main(void)
{
    char path[64];
    for (int i = 0; i < 400; i++) { sprintf(path, "/sys/fs/cgroup/job%d", i); MUST(mkdir(path, 0755)); }
    close(creat("/tmp/ready", 0644));
    for (;;) { toggle_controller("+cpu +memory +io"); nap(400); toggle_controller("-cpu -memory -io"); nap(400); }
}
C
c_program job-tagger <<'C'
static void read_own_cgroup(int fd) { char text[256]; MUST(pread(fd, text, sizeof text, 0)); }
int main(void)
{
    int fd = MUST(open("/proc/self/cgroup", O_RDONLY));
    for (;;) { nap(20); TIMED(read_own_cgroup(fd)); }
}
C
observe_guest slice-tuner job-tagger <<'SH'
taskset 1 slice-tuner &
until [ -e /tmp/ready ]; do sleep 0.2; done
taskset 1 job-tagger &
observe
SH
expect victim=job-tagger ms=50 by_name=slice-tuner says=cgroup_mutex says=toggle_controller
