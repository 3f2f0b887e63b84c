# shellcheck shell=bash
# Truth: "order-server" logs each request over TCP. "log-collector" is now and then stopped, so its window closes and requests wait.
c_program order-server <<'C'
static int open_port(int port, int listens)
{
    struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, listens ? SO_RCVBUF : SO_SNDBUF, &(int){ 32768 }, sizeof(int));
    while (!listens && connect(fd, (void *)&address, sizeof address)) nap(100);
    if (!listens) return fd;
    MUST(bind(fd, (void *)&address, sizeof address));
    listen(fd, 64);
    return accept(fd, 0, 0);
}
static char text[1 << 16];
static void log_order(int fd) { MUST(write(fd, text, 16384)); }
static void order(int fd) { MUST(write(fd, "order", 5)); MUST(read(fd, text, 64)); }
int main(int count, char **words)
{
    if (strstr(words[0], "visitor"))
        for (int fd = open_port(7405, 0);; nap(10)) TIMED(order(fd));
    if (strstr(words[0], "log-collector"))
        for (int fd = open_port(7406, 1);;) MUST(read(fd, text, sizeof text));
    for (int log = open_port(7406, 0), fd = open_port(7405, 1); read(fd, text, 64) > 0; write(fd, "ok", 2)) log_order(log);
}
C
cp order-server log-collector
cp order-server visitor
observe_guest order-server log-collector visitor <<'SH'
log-collector &
collector=$!
order-server &
visitor &
while sleep 0.6; do kill -STOP $collector; sleep 0.7; kill -CONT $collector; done &
sleep 1
observe
SH
expect victim=order-server port=7405 ms=300 mechanism=zero_window says='zero window' says=log-collector
