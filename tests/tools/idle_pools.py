"""Threads named "pooled" that wait for jobs in ways that look like stalls. Usage: KIND"""

import os
import pathlib
import select
import socket
import sys
import threading
import time


def start(name, step):
    def run():
        pathlib.Path("/proc/thread-self/comm").write_text(name)
        while True:
            step()

    threading.Thread(target=run, daemon=True).start()


def take_turns():
    jobs, feed = os.pipe()
    turn = threading.Lock()

    def work():
        with turn:
            os.read(jobs, 1)
        time.sleep(0.001)

    for _ in range(3):
        start("pooled", work)
    return feed


def long_poll():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        worker, producer = (socket.create_connection(listener.getsockname()) for _ in range(2))
        to_worker, to_producer = (listener.accept()[0] for _ in range(2))

    def serve():
        for link in select.select([to_worker, to_producer], [], [])[0]:
            if link.recv(1) == b"j":
                to_worker.send(b"j")

    for role, step in (("pooled", lambda: (worker.send(b"?"), worker.recv(1))), ("broker", serve)):
        if not os.fork():
            start(role, step)
            time.sleep(1.5)
            os._exit(0)
    return producer.detach()


feed = take_turns() if sys.argv[1] == "turns" else long_poll()
for _ in range(12):
    time.sleep(0.08)
    os.write(feed, b"j")
