# shellcheck shell=bash
# Truth: "lock-auditor" searches a file's 4,000 record locks again and again, under the spinlock of their list.
# Truth: "ledger" asks for the first of them in check_records, for each request. That is quick, but it spins for that spinlock.
c_program ledger <<'C'
static int fd;
static void keep_to(int cpu, const char *name)
{
    cpu_set_t set = { { 1 << cpu } };
    MUST(sched_setaffinity(0, sizeof set, &set));
    prctl(PR_SET_NAME, name);
}
static void on_record(int command, long at) { MUST(fcntl(fd, command, &(struct flock){ F_WRLCK, SEEK_SET, at, 1 })); }
static void check_records(void) { for (int i = 0; i < 1000; i++) on_record(F_OFD_GETLK, 0); }
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7000), { htonl(INADDR_LOOPBACK) } };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    char byte = 0;
    fd = MUST(open("/tmp/ledger", O_RDWR | O_CREAT, 0644));
    for (long at = 4000; at--;) on_record(F_SETLK, 2 * at);
    MUST(bind(listener, (void *)&address, sizeof address));
    MUST(listen(listener, 1));
    close(creat("/tmp/ready", 0600));
    if (!fork()) for (keep_to(0, "lock-auditor");;) on_record(F_OFD_GETLK, 1 << 20);
    if (!fork()) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        keep_to(1, "visitor");
        MUST(connect(server, (void *)&address, sizeof address));
        for (;; nap(500)) { MUST(write(server, &byte, 1)); MUST(read(server, &byte, 1)); }
    }
    keep_to(1, "ledger");
    for (int client = MUST(accept(listener, NULL, NULL)); read(client, &byte, 1) == 1; write(client, &byte, 1)) TIMED(check_records());
}
C
observe_guest ledger <<'SH'
ledger &
until [ -e /tmp/ready ]; do sleep 0.2; done
observe
SH
expect victim='ledger.*' ms=20 mechanism=kernel_lock says='spun in on_record for a lock in the kernel \(a spinlock taken in posix_test_lock\) \(inferred\)'
