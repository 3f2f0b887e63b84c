# shellcheck shell=bash
# Truth: "resolver" asks a name server that never answers, and gives up after a second each time.
port=$(free_port)
python_as named <<P
import socket, time
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", $port))
time.sleep(99)
P
sleep 0.3
python_as resolver <<P
import socket, time
while True:
    link = socket.socket(type=socket.SOCK_DGRAM)
    link.settimeout(1)
    link.connect(("127.0.0.1", $port))
    link.send(b"name")
    try:
        link.recv(512)
    except TimeoutError:
        time.sleep(0.1)
P
sleep 0.3
observe
expect victim=resolver ms=900 says="$port" says='timed out|timeout'
