# shellcheck shell=bash
# Truth: "ticket-server" accepts nothing and its queue is full, so the kernel drops the SYNs of "ticket-client".
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio
c_program ticket-server <<'C'
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7401), { htonl(INADDR_ANY) } };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (void *)&address, sizeof address));
    listen(listener, 1);
    for (;;) nap(1000);
}
C
c_program ticket-client <<'C'
static void open_link(void)
{
    struct sockaddr_in address = { AF_INET, htons(7401), { htonl(INADDR_LOOPBACK) } };
    struct timeval patience = { 1, 500000 };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (void *)&address, sizeof address)) close(fd);
}
int main(void) { for (;;) { nap(20); TIMED(open_link()); } }
C
observe_guest ticket-server ticket-client <<'SH'
ticket-server &
sleep 0.3
ticket-client &
sleep 1
observe
SH
expect victim=ticket-client ms=900 mechanism=accept_queue says=retransmi says=7401 says='accept.queue.of.ticket-server'
