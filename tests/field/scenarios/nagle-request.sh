# shellcheck shell=bash
# Truth: "client" sends each request in two writes, so Nagle's rule holds the second for a delayed ACK.
port=$(free_port)
python_as server <<P
import socket
listener = socket.create_server(("127.0.0.1", $port))
peer = listener.accept()[0]
while peer.recv(8, socket.MSG_WAITALL):
    peer.send(b"ok")
P
sleep 0.3
python_as client <<P
import socket, time
link = socket.create_connection(("127.0.0.1", $port))
while True:
    link.send(b"head")
    link.send(b"body")
    link.recv(2)
    time.sleep(0.02)
P
sleep 0.3
observe
expect victim=client total_ms=1000 says='delayed ACK'
