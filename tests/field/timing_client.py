"""Makes requests of which one in five is slow, and prints their port and times in nanoseconds.

Usage: timing_client.py http|postgres PORT plain|tls kept|fresh
A request is timed from the sending of its first byte to the kernel's stamp on the reply's last.
That leaves out what no server can see: the client's making of a TLS hello, and its wait for a CPU
on which to read the reply. A connection's first request includes the handshake and the log-in,
unless the client pauses in them for 5 ms."""

import json
import select
import socket
import ssl
import struct
import sys
import time

import psycopg2
from psycopg2.extensions import POLL_OK, POLL_READ

SO_TIMESTAMPNS = 35
PAUSE_NS = 5_000_000
protocol, port, security, reuse = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname = False
context.verify_mode = ssl.CERT_NONE


def stamping(link):
    link.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    return link


class Link:
    first_sent = last_arrived = None

    def note_sending(self):
        now = time.time_ns()
        if not self.first_sent or (self.last_arrived and now - self.last_arrived >= PAUSE_NS):
            self.first_sent = now
        self.last_arrived = None

    def receive(self, flags=0):
        data, notes, _, _ = self.socket.recvmsg(1 << 16, 64, flags)
        assert data, "the server has gone"
        seconds, ns = struct.unpack("ll", notes[0][2])
        self.last_arrived = seconds * 10**9 + ns
        return data


class Http(Link):
    def __init__(self):
        self.socket = stamping(socket.create_connection(("127.0.0.1", int(port))))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing) if security == "tls" else None
        if self.tls:
            self.through_tls(self.tls.do_handshake)

    def send(self, data):
        self.note_sending()
        self.socket.sendall(data)

    def through_tls(self, step, *arguments):
        while True:
            try:
                result, is_done = step(*arguments), True
            except ssl.SSLWantReadError:
                is_done = False
            if self.outgoing.pending:
                self.send(self.outgoing.read())
            if is_done:
                return result
            self.incoming.write(self.receive())

    def ask(self, is_slow):
        request = b"GET /%s HTTP/1.1\r\nHost: site\r\n\r\n" % (b"slow" if is_slow else b"fast")
        if self.tls:
            if select.select([self.socket], [], [], 0)[0]:  # tickets, which a pause counts from
                self.incoming.write(self.receive())
            self.through_tls(self.tls.write, request)
        else:
            self.send(request)
        reply = b""
        while not reply.endswith((b"\nok", b"0\r\n\r\n")) or b"\nok" not in reply:
            reply += self.through_tls(self.tls.read, 9999) if self.tls else self.receive()

    def close(self):
        self.socket.close()


class Postgres(Link):
    def __init__(self):
        sslmode = "require" if security == "tls" else "disable"
        self.library = psycopg2.connect(sslmode=sslmode, gssencmode="disable", async_=True)
        self.socket = stamping(
            socket.fromfd(self.library.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        )
        self.library.poll()  # which only asks whether the socket can be written to
        self.note_sending()
        while (state := self.library.poll()) != POLL_OK:
            if state == POLL_READ:
                self.await_reply()
                self.note_sending()

    def await_reply(self):
        select.select([self.socket], [], [])
        self.receive(socket.MSG_PEEK)

    def ask(self, is_slow):
        cursor = self.library.cursor()
        self.note_sending()
        cursor.execute("select pg_sleep(0.012)" if is_slow else "select 1")
        self.await_reply()
        while self.library.poll() != POLL_OK:
            self.await_reply()

    def close(self):
        self.library.close()
        self.socket.close()


def start_stamps():
    """The kernel stamps packets from a moment after some socket asks, for as long as it is open."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = stamping(socket.create_connection(listener.getsockname()))
        with listener.accept()[0] as far:
            while far.send(b"?") and not near.recvmsg(1, 64)[1]:
                time.sleep(0.001)
    return near


keeps_stamps_on = start_stamps()
times, link = [], None
for number in range(100):
    link = link or (Postgres if protocol == "postgres" else Http)()
    link.ask(number % 5 == 0)
    times.append(link.last_arrived - link.first_sent)
    link.first_sent = None
    if reuse == "fresh":
        link = link.close()
json.dump({"port": int(port), "times": times}, sys.stdout)
