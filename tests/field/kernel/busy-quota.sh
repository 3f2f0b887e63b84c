# shellcheck shell=bash
# Truth: the cgroup "batch", above that of "encoder", may use 20 ms of every 200 ms (cpu.max).
# Truth: Two spinners use the CPUs meanwhile, but they are not what holds "encoder" up.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program encoder <<'C'
int main(void)
{
    put("/sys/fs/cgroup/batch/job/cgroup.procs", "0");
    for (;; nap(1)) for (double end = now() + 0.01; now() < end;);
}
C
c_program spinner <<'C'
int main(void) { MUST(nice(19)); for (;;); }
C
observe_guest encoder spinner <<'SH'
cd /sys/fs/cgroup
echo +cpu > cgroup.subtree_control
mkdir -p batch/job
echo 20000 200000 > batch/cpu.max
encoder &
spinner &
spinner &
observe
SH
expect victim=encoder ms=100 verdict=throttled says=batch
