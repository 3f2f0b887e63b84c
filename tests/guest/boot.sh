#!/bin/sh
# Boot a throw-away Linux guest, run a script in it as root, collect its output.
#
#   boot.sh WORKDIR CPUS SCRIPT [PROGRAM...]
#
# SCRIPT runs under busybox sh in /out; what it leaves there appears in
# WORKDIR/out. PROGRAMs are put in /in, which is on its PATH, with their libraries.
# /data is an empty ext4 disk, slowed to 500 IO/s and 32 MB/s. There is no network.
# The exit status is SCRIPT's. The first call builds WORKDIR/base.cpio.
#
# Needs Debian on x86-64 with the packages of scripts/packages/guest,
# and neither root nor KVM.
# Settings: KERNEL (a meta-package), QEMU_ARGS, TIMEOUT (seconds, default 900), DISK_BPS (the speed of
# /data), and ALL_MODULES, with which the first call packs every module for modprobe.
# The CPUs share one thread: with one each, QEMU 7.2 can freeze as the kernel patches its code.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 WORKDIR CPUS SCRIPT [PROGRAM...]" >&2; exit 2; }
PATH=$PATH:/usr/sbin
mkdir -p "$1"
work=$(realpath "$1") cpus=$2 script=$3
shift 3

pack() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }

build() (
    cd "$work"
    rm -rf pkg root && mkdir -p pkg root/bin root/mod
    kernel=$(apt-cache depends "${KERNEL:-linux-image-cloud-amd64}" |
        awk '/Depends: linux-image/ { print $2 }')
    (cd pkg && apt-get -qq download "$kernel" busybox-static &&
        for deb in *.deb; do dpkg -x "$deb" .; done)
    cp pkg/boot/vmlinuz-* vmlinuz
    cp "$(find pkg -type f -path '*bin/busybox')" root/bin/
    find pkg \( -name 'virtio*.ko*' -o -name 'fuse.ko*' -o -name '*_diag.ko*' -o -path '*/nvdimm/*.ko*' \) -exec cp {} root/mod/ \;
    find root/mod -name '*.xz' -exec unxz {} +
    if [ "${ALL_MODULES:-}" ]; then
        mkdir root/lib root/sbin
        mv "$(find pkg -type d -path '*lib/modules')" root/lib/
        root/bin/busybox depmod -b root "$(ls root/lib/modules)"
        ln -s ../bin/busybox root/sbin/modprobe
    fi
    cat > root/init <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/in HOME=/tmp
mkdir -p /proc /sys /dev /tmp /out /data
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
hostname guest
for m in virtio virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk \
    inet_diag tcp_diag udp_diag unix_diag; do
    insmod /mod/$m.ko 2> /dev/null  # the first two swap order between kernels; some are built in
done
mount -t ext4 -o noinit_itable /dev/vda /data
cd /out
sh /in/script
echo $? > .status
tar cf /dev/vdb . && sync /dev/vdb  # SCRIPT may have left /data frozen
poweroff -nf
INIT
    chmod +x root/init
    pack root > base.tmp && mv base.tmp base.cpio
    rm -rf pkg root
)
[ -n "$(find "$work" -maxdepth 1 -name base.cpio -newer "$0")" ] || build

run=$(mktemp -d "$work/run.XXXXXX")
trap 'rm -rf "$run"' EXIT
mkdir -p "$run/top/in" "$work/out"
cp "$script" "$run/top/in/script"
for program; do
    cp "$program" "$run/top/in/"
    ldd "$program" 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp -L --parents -t "$run/top"
done
cd "$run"
{ cat ../base.cpio; pack top; } > initrd
truncate -s 512M data.img out.tar
mke2fs -q -t ext4 -b 4096 data.img

# shellcheck disable=SC2086  # QEMU_ARGS is a list of words
timeout --foreground "${TIMEOUT:-900}" qemu-system-x86_64 -accel tcg,thread=single -smp "$cpus" -m 1536 \
    -nodefaults -nic none -display none -serial stdio -no-reboot -rtc base=2025-01-01 \
    -kernel ../vmlinuz -initrd initrd \
    -append 'console=ttyS0 loglevel=1 panic=-1 nokaslr mitigations=off tsc=reliable cryptomgr.notests' \
    -drive "file=data.img,format=raw,if=virtio,cache=unsafe,throttling.iops-total=500,throttling.bps-total=${DISK_BPS:-32000000}" \
    -drive file=out.tar,format=raw,if=virtio,cache=unsafe ${QEMU_ARGS:-} < /dev/null ||
    { echo "$0: QEMU failed or timed out" >&2; exit 1; }

rm -f ../out/.status
tar xmf out.tar -C ../out
[ -e ../out/.status ] || { echo "$0: the guest stopped before the script ended" >&2; exit 1; }
exit "$(cat ../out/.status)"
