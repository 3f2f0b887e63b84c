# shellcheck shell=bash
# Truth: two network namespaces have the same addresses and ports. "stock-server" is slow for "stock-client", and "price-server" is quick for "price-client".
# Truth: on another port, the queue of "ticket-server" is full for "ticket-client", and "seat-server" serves "seat-client".
# Truth: "audit-server" has kept "audit-client" waiting since before the recording, and "tax-server" serves "tax-client".
programs=({stock,price,ticket,seat,audit,tax}-{server,client})
relay_programs "${programs[@]}"
observe_guest "${programs[@]}" <<'SH'
cat > /tmp/slow <<'N'
ip link set lo up
stock-server 7410 slowly &
ticket-server 7411 full &
audit-server 7412 never &
sleep 0.5
stock-client 0 127.0.0.1 7410 30000 &
audit-client 0 127.0.0.1 7412 30002 &
while :; do timeout 2 ticket-client 0 127.0.0.1 7411 30001; done
N
cat > /tmp/healthy <<'N'
ip link set lo up
price-server 7410 &
seat-server 7411 &
tax-server 7412 &
sleep 0.5
price-client 0 127.0.0.1 7410 30000 &
seat-client 0 127.0.0.1 7411 30001 &
tax-client 0 127.0.0.1 7412 30002
N
unshare -n sh /tmp/slow &
unshare -n sh /tmp/healthy &
sleep 2
observe
SH
expect victim=stock-server port=7410 ms=250 says=count_stock
