# shellcheck shell=bash
# What the scenarios of kernel/ can call, besides lib.sh. They change the kernel's settings, so they
# run in a guest.

# observe_guest [PROGRAM...] < SCRIPT: runs SCRIPT as root in a guest, where `observe` records for
# three seconds. What it prints goes to the scenario's log. Settings: KERNEL, CPUS and DISK_BPS.
observe_guest() {
    local kernel=${KERNEL:-linux-image-6.12-cloud-amd64} status=0
    local folder=$GUESTS/$kernel
    cat > guest-script <<'SH'
set -e
exec >> /out/log 2>&1
trap 'jobs -p > /tmp/jobs; kill -9 $(cat /tmp/jobs) 2> /dev/null || :' EXIT
observe() { whywait record -q -g -a -d 3s -o /out/trace.data; }
ip link set lo up
SH
    cat >> guest-script
    # Debug information would put this machine's paths into the recording.
    strip --strip-debug -o whywait "$WHYWAIT"
    rm -rf "$folder/out"
    KERNEL=$kernel ALL_MODULES=yes \
        "$(dirname "${BASH_SOURCE[0]}")/../guest/boot.sh" "$folder" "${CPUS:-2}" guest-script whywait "$@" ||
        status=$?
    cat "$folder/out/log"
    [ "$status" = 0 ] || return "$status"
    mv "$folder/out/trace.data" "$OUT.data"
    echo all > "$OUT.pids"
}

# c_program NAME [FLAG...] < SOURCE: compiles it with the usual headers and these helpers.
# TIMED(call) logs a call of 10 ms or more, as the victim itself measured it.
c_program() {
    {
        echo '#define _GNU_SOURCE'
        printf '#include <%s.h>\n' arpa/inet fcntl pthread stdio stdlib string sys/ioctl sys/mman \
            sys/mount sys/prctl sys/stat sys/wait time unistd
        cat <<'C'
#define MB (1L << 20)
#define MUST(call) ({ long result_ = (long)(call); if (result_ == -1) { perror(#call); exit(1); } result_; })
#define TIMED(call) do { double from_ = now(); call; double ms_ = (now() - from_) * 1e3; \
    if (ms_ >= 10) dprintf(1, "at %.2f s: %.0f ms in %s\n", from_, ms_, #call); } while (0)
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
static void nap(int ms) { usleep(ms * 1000); }
static char *map_memory(long size, int flags) { return (char *)MUST(mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0)); }
static void put(const char *path, const char *text) { int fd = MUST(open(path, O_WRONLY)); MUST(write(fd, text, strlen(text))); close(fd); }
C
        cat
    } > "$1.c"
    gcc -O1 -fno-inline -pthread -o "$1" "$1.c" "${@:2}"
}

# shellcheck source=tests/field/remote_mounts.sh
. "$(dirname "${BASH_SOURCE[0]}")/remote_mounts.sh"
