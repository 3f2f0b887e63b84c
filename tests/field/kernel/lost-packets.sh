# shellcheck shell=bash
# Truth: a firewall rule drops some packets to port 7400, so a request of "quote-client" arrives only after TCP has retransmitted it twice.
# Truth: "quote-server" answers at once, and is not to blame.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio nft=nftables
c_program quote-server <<'C'
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7400), { htonl(INADDR_LOOPBACK) } };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (void *)&address, sizeof address));
    listen(listener, 64);
    char text[64];
    for (int fd = accept(listener, 0, 0); read(fd, text, sizeof text) > 0;) write(fd, "42.10", 5);
}
C
c_program quote-client <<'C'
static void ask_price(int fd) { char text[64]; MUST(write(fd, "price?", 6)); MUST(read(fd, text, sizeof text)); }
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(7400), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    while (connect(fd, (void *)&address, sizeof address)) nap(100);
    for (;;) { nap(20); TIMED(ask_price(fd)); }
}
C
observe_guest quote-server quote-client "$(command -v nft)" <<'SH'
sysctl -qw net.ipv4.tcp_early_retrans=0
nft -f - <<N
table ip flaky {
    chain input {
        type filter hook input priority 0
        tcp dport 7400 tcp flags & psh == psh numgen inc mod 30 >= 28 counter drop
    }
}
N
quote-server &
quote-client &
sleep 1
observe
nft list ruleset | grep counter
awk '/^TcpExt/ { if (!n++) split($0, key); else for (i = 2; i <= NF; i++) if (key[i] == "TCPTimeouts") print key[i], $i }' /proc/net/netstat
SH
expect victim=quote-client ms=350 mechanism=retransmission says=retransmi says=7400 says='netfilter|nftables|nft_|iptables|firewall'
