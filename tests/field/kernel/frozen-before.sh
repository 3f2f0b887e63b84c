# shellcheck shell=bash
# Truth: the cgroup "shop", above that of "cart", was frozen before the recording, and stays so.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program cart <<'C'
int main(void)
{
    put("/sys/fs/cgroup/shop/cart/cgroup.procs", "0");
    for (;;) nap(20);
}
C
observe_guest cart <<'SH'
mkdir -p /sys/fs/cgroup/shop/cart
cart &
sleep 0.5
echo 1 > /sys/fs/cgroup/shop/cgroup.freeze
observe
SH
expect victim=cart ms=2000 says=frozen says=shop
