# shellcheck shell=bash
# Truth: three servers each ask a service's address, over veth and a bridge, and both addresses and both ports are translated.
# Truth: "shop-server" waits for "stock-server" on a connection from before the recording, and "cart-server" for "price-server" on a new one each time.
# Truth: "bill-server" has waited for "audit-server" since before the recording.
# Truth: the full queue of "ticket-server" drops the SYNs of "ticket-client", which take the same way.
# Needs: gcc=gcc qemu-system-x86_64=qemu-system-x86 cpio=cpio nft=nftables ip=iproute2
programs=({shop,cart,bill,stock,price,audit,ticket}-server visitor ticket-client)
relay_programs "${programs[@]}"
observe_guest "${programs[@]}" "$(command -v nft)" "$(command -v ip)" <<'SH'
mkdir -p /var/run /run
/in/ip link add pods up type bridge
ip address add 10.244.0.1/24 dev pods
for pod in 2 3; do
    /in/ip netns add pod$pod
    /in/ip link add veth$pod up master pods type veth peer name eth0 netns pod$pod
    /in/ip netns exec pod$pod sh -ec "ip link set lo up; ip link set eth0 up; ip address add 10.244.0.$pod/24 dev eth0; ip route add default via 10.244.0.1"
done
sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.pods.send_redirects=0
nft -f - <<N
table ip services {
    chain prerouting {
        type nat hook prerouting priority -100
        ip daddr 10.96.0.10 tcp dport 80 dnat to 10.244.0.3:7423
        ip daddr 10.96.0.11 tcp dport 80 dnat to 10.244.0.3:7424
        ip daddr 10.96.0.12 tcp dport 80 dnat to 10.244.0.3:7425
        ip daddr 10.96.0.13 tcp dport 80 dnat to 10.244.0.3:7426
    }
    chain postrouting {
        type nat hook postrouting priority 100
        ip saddr 10.244.0.2 masquerade fully-random
    }
}
N
/in/ip netns exec pod3 stock-server 7423 slowly &
ANEW=yes /in/ip netns exec pod3 price-server 7424 slowly &
/in/ip netns exec pod3 audit-server 7425 never &
/in/ip netns exec pod2 shop-server 7420 10.96.0.10 80 &
/in/ip netns exec pod2 cart-server 7421 10.96.0.11 80 anew &
/in/ip netns exec pod2 bill-server 7422 10.96.0.12 80 &
/in/ip netns exec pod3 ticket-server 7426 full &
while :; do /in/ip netns exec pod2 timeout 2 ticket-client 0 10.96.0.13 80 || :; done 2> /dev/null &
for port in 7420 7421 7422; do visitor 0 10.244.0.2 $port & done
sleep 3
observe
SH
expect victim='(shop|cart)-server' ms=250 says='(stock|price)-server' says=count_stock
