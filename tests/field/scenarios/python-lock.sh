# shellcheck shell=bash
# Truth: a thread of "shop" calls the slow "tokens" with a threading.Lock held, and another needs it.
tokens=$(free_port)
python_as tokens <<P
import socket, time
server = socket.create_server(("127.0.0.1", $tokens))
while True:
    peer, _ = server.accept()
    if peer.recv(9):
        time.sleep(0.5)
        peer.send(b"token")
P
await_port "$tokens"
python_as shop <<P
import ctypes, socket, threading, time
lock = threading.Lock()
def refresh():
    ctypes.CDLL(None).prctl(15, b"refresh")
    time.sleep($(after 1.3))
    with lock, socket.create_connection(("127.0.0.1", $tokens)) as peer:
        peer.send(b"please")
        peer.recv(9)
    time.sleep(9)
threading.Thread(target=refresh).start()
while True:
    with lock:
        pass
    time.sleep(0.02)
P
sleep 0.3
observe
expect victim='shop|refresh' ms=450 by_name=tokens says="$tokens"
