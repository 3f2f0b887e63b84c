# shellcheck shell=bash
# Truth: "resolver" asks a UDP port that never answers, and waits out its timeout of 500 ms, once.
port=$(free_port)
python_as resolver <<P
import socket, time
silent = socket.socket(type=socket.SOCK_DGRAM)
silent.bind(("127.0.0.1", $port))
for turn in range(1000):
    time.sleep(0.05)
    if turn == round($(after 1.25) / 0.05):
        asking = socket.socket(type=socket.SOCK_DGRAM)
        asking.connect(("127.0.0.1", $port))
        asking.settimeout(0.5)
        asking.send(b"question")
        try:
            asking.recv(99)
        except TimeoutError:
            pass
P
sleep 0.3
observe
expect victim=resolver ms=480 says="$port" says='timed? ?out'
