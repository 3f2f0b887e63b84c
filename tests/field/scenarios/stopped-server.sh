# shellcheck shell=bash
# Truth: memcached is stopped for 800 ms by a signal, and "client" waits for its reply.
port=$(free_port)
memcached -u nobody -l 127.0.0.1 -p "$port" &
server=$!
await_port "$port"
python_as client <<P
import socket, time
peer = socket.create_connection(("127.0.0.1", $port))
while True:
    peer.send(b"get cart\r\n")
    peer.recv(99)
    time.sleep(0.02)
P
{
    sleep "$(after 1.3)"
    kill -STOP "$server"
    sleep 0.8
    kill -CONT "$server"
} &
sleep 0.2
observe
expect victim='client|mc-.*|memcached' ms=700 says=stopped
