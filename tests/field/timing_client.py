"""Makes requests of which one in five is slow, and prints their port and times in nanoseconds.

Usage: timing_client.py http|postgres PORT plain|tls kept|fresh
A connection's first request includes the connecting."""

import json
import socket
import ssl
import sys
import time

import psycopg2

protocol, port, security, reuse = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname = False
context.verify_mode = ssl.CERT_NONE


def connect():
    if protocol == "postgres":
        link = psycopg2.connect(sslmode="require" if security == "tls" else "disable")
        link.autocommit = True
        return link
    link = socket.create_connection(("127.0.0.1", int(port)))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(link) if security == "tls" else link


def ask(link, is_slow):
    if protocol == "postgres":
        link.cursor().execute("select pg_sleep(0.012)" if is_slow else "select 1")
        return
    link.sendall(b"GET /%s HTTP/1.1\r\nHost: site\r\n\r\n" % (b"slow" if is_slow else b"fast"))
    reply = b""
    while not reply.endswith((b"\nok", b"0\r\n\r\n")) or b"\nok" not in reply:
        reply += link.recv(9999)


times, link = [], None
for number in range(100):
    start = time.perf_counter_ns()
    link = link or connect()
    ask(link, number % 5 == 0)
    times.append(time.perf_counter_ns() - start)
    if reuse == "fresh":
        link = link.close()
json.dump({"port": int(port), "times": times}, sys.stdout)
