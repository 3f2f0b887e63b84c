# shellcheck shell=bash
# Truth: the server accepts nothing and its backlog is full, so "shopper" hangs in connect.
port=$(free_port)
python_as shop <<P
import socket, time
server = socket.create_server(("127.0.0.1", $port), backlog=1)
time.sleep(99)
P
await_port "$port"
python_as shopper <<P
import socket, time
time.sleep($(after 1))
links = [socket.create_connection(("127.0.0.1", $port)) for _ in range(9)]
P
sleep 0.3
observe
expect victim=shopper ms=1000 says=connect says="$port"
