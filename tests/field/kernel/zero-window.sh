# shellcheck shell=bash
# Truth: "log-collector" now and then sleeps 600 ms in rotate_index and does not read, so its window closes on "log-shipper".
c_program log-collector <<'C'
static void rotate_index(void) { nap(600); }
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7402), { htonl(INADDR_LOOPBACK) } };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){ 32768 }, sizeof(int));
    MUST(bind(listener, (void *)&address, sizeof address));
    listen(listener, 64);
    static char text[1 << 16];
    for (int fd = accept(listener, 0, 0), reads = 1; read(fd, text, sizeof text) > 0; reads++)
        if (reads % 60 == 0) rotate_index();
}
C
c_program log-shipper <<'C'
static void ship_batch(int fd) { static char text[16384]; MUST(write(fd, text, sizeof text)); }
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7402), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 32768 }, sizeof(int));
    while (connect(fd, (void *)&address, sizeof address)) nap(100);
    for (;;) { nap(10); TIMED(ship_batch(fd)); }
}
C
observe_guest log-collector log-shipper <<'SH'
log-collector &
log-shipper &
sleep 1
observe
SH
expect victim=log-shipper ms=300 mechanism=zero_window by_name=log-collector says='zero window' says=7402 says='read by log-collector, which slept'
