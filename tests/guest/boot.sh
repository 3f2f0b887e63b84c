#!/bin/sh
# Boot a throw-away Linux guest, run a script in it as root, collect its output.
#
#   boot.sh WORKDIR CPUS SCRIPT [PROGRAM...]
#
# SCRIPT runs under busybox sh in /out; what it leaves there appears in
# WORKDIR/out. PROGRAMs are put in /in, which is on its PATH, with their libraries.
# /data is an empty ext4 disk, slowed to 500 IO/s and 32 MB/s. There is no network.
# The exit status is SCRIPT's. The first call builds WORKDIR/base.cpio.
# If SCRIPT leaves a program /next-init, that becomes pid 1, and `finish STATUS` ends the guest.
#
# Needs Debian on x86-64 with the packages of scripts/packages/guest,
# and neither root nor KVM.
# Settings: KERNEL, QEMU_ARGS, TIMEOUT (seconds, default 900), DISK_BPS (the speed of /data), and
# ARCH (amd64, the default, or arm64, whose PROGRAMs are static or find their libraries in PACKAGES).
# The first call also reads PACKAGES, Debian's packages to unpack in the guest with all that they
# need, and ALL_MODULES, with which it packs every module for modprobe.
# KERNEL is a meta-package. After a slash it may name another of Debian's suites. On Debian 12:
#   linux-image-cloud-amd64/bullseye          5.10
#   linux-image-cloud-amd64                   6.1, the default, as linux-image-cloud-arm64 is there
#   linux-image-rt-amd64                      6.1 with PREEMPT_RT
#   linux-image-6.12-cloud-amd64              6.12
#   linux-image-cloud-amd64/trixie-backports  7.3
# The CPUs share one thread: with one each, QEMU 7.2 can freeze as the kernel patches its code.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 WORKDIR CPUS SCRIPT [PROGRAM...]" >&2; exit 2; }
PATH=$PATH:/usr/sbin
mkdir -p "$1"
work=$(realpath "$1") cpus=$2 script=$3
shift 3
arch=${ARCH:-amd64}
case $arch in
    # The guest reads the host's TSC. On a busy host it could measure its rate wrong many times over.
    amd64)
        khz=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)
        qemu=qemu-system-x86_64 options="console=ttyS0 tsc=reliable tsc_early_khz=${khz:-0}"
        ;;
    # QEMU's own algorithm signs pointers many times faster than Arm's.
    arm64) qemu='qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off' options=console=ttyAMA0 ;;
    *) echo "$0: ARCH is amd64 or arm64, not $arch" >&2; exit 2 ;;
esac

pack() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }

# Points apt at the guest's architecture, with all its state in the current folder. It reads the
# machine's own sources or, if one is named, that suite of the machine's Debian mirror.
own_apt() {
    mkdir -p lists/partial archives/partial
    cat > apt.conf <<CONF
APT::Architecture "$arch";
APT::Architectures "$arch";
Dir::State::Lists "$PWD/lists";
Dir::State::status "/dev/null";
Dir::Cache "$PWD";
Acquire::Languages "none";
#clear APT::Update;
CONF
    if [ $# = 1 ]; then
        # shellcheck disable=SC2016  # apt's own variable
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" > sources.list
        echo "Dir::Etc::SourceList \"$PWD/sources.list\"; Dir::Etc::SourceParts \"-\";" >> apt.conf
    fi
    apt-get -c apt.conf -qq --error-on=any update
}

# Since Linux 6.19, the image and the modules are packages of their own.
kernel_parts() { apt-cache -c apt.conf depends "$@" | awk '/Depends: linux-(image|binary|modules)-[0-9]/ { print $2 }'; }

# Unpacks the kernel and busybox into the current folder, and PACKAGES into ../root.
fetch() (
    kernel=${KERNEL:-linux-image-cloud-$arch}
    : > apt.conf
    if [ "$arch" != amd64 ] || [ "${PACKAGES:-}" ]; then own_apt; fi
    apt-get -c apt.conf -qq download busybox-static
    if [ "${PACKAGES:-}" ]; then
        # shellcheck disable=SC2086  # a list of packages
        apt-get -c apt.conf -o Debug::NoLocking=1 -qq --download-only --no-install-recommends install $PACKAGES
        for deb in archives/*.deb; do dpkg -x "$deb" ../root; done
        rm -rf ../root/usr/share/doc ../root/usr/share/locale ../root/usr/share/man
    fi
    case $kernel in */*) own_apt "${kernel#*/}" ;; esac
    image=$(kernel_parts "${kernel%/*}")
    [ "$image" ] || { echo "$0: apt knows no meta-package $kernel" >&2; exit 1; }
    # shellcheck disable=SC2046,SC2086  # lists of packages
    apt-get -c apt.conf -qq download $image $(kernel_parts $image)
    for deb in *.deb; do dpkg -x "$deb" .; done
)

build() (
    cd "$work"
    rm -rf pkg root && mkdir -p pkg root/bin root/mod
    (cd pkg && fetch)
    mv "$(find pkg -type f -name 'vmlinuz*')" vmlinuz
    cp "$(find pkg -type f -path '*bin/busybox')" root/bin/
    find pkg \( -name 'virtio*.ko*' -o -name 'fuse.ko*' -o -name '*_diag.ko*' \
        -o -name ext4.ko -o -name jbd2.ko -o -name mbcache.ko -o -name 'crc16.ko' -o -name crc32c_generic.ko \
        -o -path '*/nvdimm/*.ko*' \) -exec cp {} root/mod/ \;
    find root/mod -name '*.xz' -exec unxz {} +
    if [ "${ALL_MODULES:-}" ]; then
        mkdir -p root/lib root/sbin
        mv "$(find pkg -type d -path '*lib/modules')" root/lib/
        root/bin/busybox depmod -b root "$(ls root/lib/modules)"
        ln -sf ../bin/busybox root/sbin/modprobe
    fi
    cat > root/init <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/in:/usr/bin HOME=/tmp
mkdir -p /proc /sys /dev /tmp /out /data
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
hostname guest
for m in virtio virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk \
    crc16 crc32c_generic mbcache jbd2 ext4 inet_diag tcp_diag udp_diag unix_diag; do
    insmod /mod/$m.ko 2> /dev/null  # the first two swap order between kernels; some are built in
done
mount -t ext4 -o noinit_itable /dev/vda /data
cd /out
sh /in/script || finish $?
[ ! -e /next-init ] || exec /next-init
finish 0
INIT
    cat > root/bin/finish <<'FINISH'
#!/bin/sh
cd /out
echo $1 > .status
tar cf /dev/vdb . && sync /dev/vdb  # SCRIPT may have left /data frozen
poweroff -nf
FINISH
    chmod +x root/init root/bin/finish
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

# Merged writes would pass the disk's throttle at once, and delay whoever came next.
# shellcheck disable=SC2086  # qemu and QEMU_ARGS are lists of words
timeout --foreground "${TIMEOUT:-900}" $qemu -accel tcg,thread=single -smp "$cpus" -m 1536 \
    -nodefaults -nic none -display none -serial stdio -no-reboot -rtc base=2025-01-01 \
    -global virtio-blk-device.request-merging=off -kernel ../vmlinuz -initrd initrd \
    -append "$options loglevel=1 panic=-1 nokaslr mitigations=off cryptomgr.notests" \
    -drive "file=data.img,format=raw,if=virtio,cache=unsafe,throttling.iops-total=500,throttling.bps-total=${DISK_BPS:-32000000}" \
    -drive file=out.tar,format=raw,if=virtio,cache=unsafe ${QEMU_ARGS:-} < /dev/null ||
    { echo "$0: QEMU failed or timed out" >&2; exit 1; }

rm -f ../out/.status
tar xmf out.tar -C ../out
[ -e ../out/.status ] || { echo "$0: the guest stopped before the script ended" >&2; exit 1; }
exit "$(cat ../out/.status)"
