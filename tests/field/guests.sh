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

# memory_hog NAME: makes a program that takes all free memory but 170 MB, and then creates /tmp/taken.
memory_hog() {
    c_program "$1" <<'C'
int main(void)
{
    long kb = 0;
    char line[99];
    for (FILE *file = fopen("/proc/meminfo", "r"); fgets(line, sizeof line, file);) sscanf(line, "MemFree: %ld", &kb);
    map_memory(kb * 1024 - 170 * MB, MAP_POPULATE);
    close(creat("/tmp/taken", 0600));
    pause();
}
C
}

# relay_programs NAME...: makes one program under each name.
#   NAME PORT [HOW]        serves at once, "slowly", or "never" answers; a "full" one accepts nothing
#   NAME PORT HOST PORT    serves by asking there; a last word is the port to ask from, or "anew"
#                          for a connection each time. With the PORT 0 it asks by itself.
# A server closes its listener once it has a client, unless ANEW is set.
relay_programs() {
    c_program relay <<'C'
static struct sockaddr_in at(const char *host, int port) { return (struct sockaddr_in){ AF_INET, htons(port), { inet_addr(host) } }; }
static int bound_to(int port)
{
    struct sockaddr_in own = at("0.0.0.0", port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    MUST(bind(fd, (void *)&own, sizeof own));
    return fd;
}
static void ask(int count, char **words)
{
    static int link;
    char text[64];
    struct sockaddr_in next = at(words[2], atoi(words[3]));
    if (!link)
        for (link = bound_to(count > 4 ? atoi(words[4]) : 0); connect(link, (void *)&next, sizeof next);) nap(100);
    MUST(write(link, "stock?", 6));
    MUST(read(link, text, sizeof text));
    if (count > 4 && !atoi(words[4])) link = close(link);
}
static void count_stock(void) { static int calls; if (++calls % 8 == 0) usleep(300000); }
static void await_audit(void) { sleep(600); }
int main(int count, char **words)
{
    while (!atoi(words[1])) { nap(20); ask(count, words); }
    int listener = bound_to(atoi(words[1]));
    int is_full = count == 3 && !strcmp(words[2], "full");
    listen(listener, is_full ? 0 : 64);
    struct sockaddr_in own = at("127.0.0.1", atoi(words[1]));
    if (is_full) MUST(connect(bound_to(0), (void *)&own, sizeof own));
    while (is_full) pause();
    for (char text[64];;) {
        int fd = MUST(accept(listener, 0, 0));
        if (!getenv("ANEW")) close(listener);
        for (; read(fd, text, sizeof text) > 0; write(fd, "12", 2))
            if (count > 3) ask(count, words);
            else if (count > 2) strcmp(words[2], "never") ? count_stock() : await_audit();
        close(fd);
    }
}
C
    local name
    for name; do cp relay "$name"; done
}

# shellcheck source=tests/field/remote_mounts.sh
. "$(dirname "${BASH_SOURCE[0]}")/remote_mounts.sh"
