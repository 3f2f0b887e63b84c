# shellcheck shell=bash
# Truth: "logd" pauses for 700 ms, and "app" blocks on its full datagram socket.
python_as logd <<P
import socket, time
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("$PWD/log")
while True:
    for _ in range(2000):
        log.recv(999)
    time.sleep(0.7)
P
sleep 0.3
python_as app <<P
import socket, time
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.connect("$PWD/log")
while True:
    log.send(b"served a request")
    time.sleep(0.0005)
P
sleep 0.3
observe
expect victim=app ms=500 by_name=logd says='full socket to .*/log'
