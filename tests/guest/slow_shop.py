"""A server whose every reply waits in `ask_warehouse`, and its client. It imports only what is
built into Debian's interpreter, since the guest has no more."""

import _socket
import posix
import time

ADDRESS = ("127.0.0.1", 8080)
REQUESTS = 4


def rename(name):
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)


def ask_warehouse():
    time.sleep(0.3)


def serve(listener):
    rename("shop")
    connection = _socket.socket(fileno=listener._accept()[0])
    while connection.recv(1000):
        ask_warehouse()
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def fetch_carts():
    rename("customer")
    connection = _socket.socket()
    connection.connect(ADDRESS)
    for cart in range(REQUESTS):
        connection.sendall(b"GET /cart/%d HTTP/1.1\r\n\r\n" % cart)
        connection.recv(1000)
    connection.close()


listener = _socket.socket()
listener.bind(ADDRESS)
listener.listen()
if posix.fork():
    fetch_carts()
    posix.wait()
else:
    serve(listener)
