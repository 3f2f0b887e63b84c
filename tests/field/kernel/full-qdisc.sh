# shellcheck shell=bash
# Truth: the link's queue now and then drops what "stock-server" sends, so requests to "shop-server", which asks it, wait for TCP to retransmit.
c_program shop-server <<'C'
static struct sockaddr_in at(int port) { return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } }; }
static void ask(int fd) { char text[64]; MUST(write(fd, "stock?", 6)); MUST(read(fd, text, sizeof text)); }
/* Serves the first port and asks the second; 0 is none. */
int main(int count, char **words)
{
    struct sockaddr_in own = at(atoi(words[1])), next = at(atoi(words[2]));
    int listener = socket(AF_INET, SOCK_STREAM, 0), link = socket(AF_INET, SOCK_STREAM, 0);
    while (next.sin_port && connect(link, (void *)&next, sizeof next)) nap(100);
    while (!own.sin_port) { nap(20); TIMED(ask(link)); }
    MUST(bind(listener, (void *)&own, sizeof own));
    listen(listener, 64);
    char text[64];
    for (int fd = accept(listener, 0, 0); read(fd, text, sizeof text) > 0; write(fd, "12", 2))
        if (next.sin_port) ask(link);
}
C
cp shop-server stock-server
cp shop-server visitor
observe_guest shop-server stock-server visitor "$(command -v tc)" <<'SH'
/in/tc qdisc add dev lo root handle 1: prio
/in/tc qdisc add dev lo parent 1:3 handle 3: pfifo limit 100
/in/tc filter add dev lo parent 1: protocol ip u32 match ip sport 7404 0xffff flowid 1:3
stock-server 7404 0 &
shop-server 7403 7404 &
visitor 0 7403 &
while sleep 0.7; do
    /in/tc qdisc change dev lo parent 1:3 handle 3: pfifo limit 0
    sleep 0.5
    /in/tc qdisc change dev lo parent 1:3 handle 3: pfifo limit 100
done &
sleep 1
observe
SH
expect victim=shop-server port=7403 ms=300 mechanism=retransmission says=7404 says=qdisc
