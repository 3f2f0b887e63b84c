# shellcheck shell=bash
# Truth: "shipper" writes faster than "indexer" reads, so it waits on a full socket.
port=$(free_port)
python_as indexer <<P
import socket, time
server = socket.create_server(("127.0.0.1", $port))
while True:
    link = server.accept()[0]
    while link.recv(1 << 20):
        time.sleep(0.15)
P
await_port "$port"
python_as shipper <<P
import socket
link = socket.create_connection(("127.0.0.1", $port))
while True:
    link.sendall(bytes(1 << 16))
P
sleep 0.5
observe
expect victim=shipper ms=100 by_name=indexer says="$port" says=full
