# shellcheck shell=bash
# Truth: "snapshotter" freezes the cgroup "shop", above that of "cart", for 400 ms at a time.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program cart <<'C'
int main(void)
{
    put("/sys/fs/cgroup/shop/cart/cgroup.procs", "0");
    for (;;) nap(20);
}
C
c_program snapshotter <<'C'
static void take_snapshot(void) { put("/sys/fs/cgroup/shop/cgroup.freeze", "1"); nap(400); put("/sys/fs/cgroup/shop/cgroup.freeze", "0"); }
int main(void) { for (;; nap(700)) take_snapshot(); }
C
observe_guest cart snapshotter <<'SH'
mkdir -p /sys/fs/cgroup/shop/cart
cart &
sleep 0.5
snapshotter &
observe
SH
expect victim=cart ms=300 says=frozen says=shop says=snapshotter
