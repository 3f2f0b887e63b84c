"""Requests over loopback take few records, and keep their count and their wakers."""

import sys

from harness import needs
from recording import Recorder

TURNS = 300
CONNECT = f"""
import os, socket
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server = listener.accept()[0]
print(os.getpid(), listener.getsockname()[1], flush=True)
turns = range({TURNS})
"""
ALONE = """
for _ in turns:
    client.send(b"ask"), server.recv(9), server.send(b"answer"), client.recv(9)
"""
# The client asks once the server sleeps, so each request is a wake-up.
IN_TWO_PROCESSES = """
child = os.fork()
for _ in turns:
    if child:
        while open(f"/proc/{child}/stat").read().rpartition(")")[2].split()[0] != "S":
            os.sched_yield()
        client.send(b"ask"), client.recv(9)
    else:
        server.recv(9), server.send(b"answer")
child and os.wait()
"""


@needs("sqlite")
class Loopback(Recorder):
    def setUp(self):
        super().setUp()
        self.need_probes()

    def record(self, script, *options):
        """Returns the client's pid."""
        command = [sys.executable, "-c", CONNECT + script]
        options = ["-q", "--no-stacks", *options, "-o", self.path]
        done = self.whywait("record", *options, "--", *command)
        pid, port = map(int, done.stdout.split())
        self.assertEqual(self.count(f"request WHERE port = {port} AND NOT open"), TURNS)
        return pid

    def count(self, rows):
        return self.rows("sql", self.path, f"SELECT count(*) AS n FROM {rows}")[0]["n"]

    def test_a_short_delivery_is_part_of_its_write(self):
        pid = self.record(ALONE)
        softirqs = f"""interrupt i JOIN slice s ON s.cpu = i.cpu AND s.tid = {pid}
                       WHERE i.name = 'NET_RX' AND i.start_ns BETWEEN s.start_ns AND s.end_ns"""
        self.assertLess(self.count(softirqs), TURNS)

    def test_a_flight_recording_has_the_last_batch(self):
        self.record(ALONE, "--last", "1m")

    def test_the_writer_is_the_waker(self):
        pid = self.record(IN_TWO_PROCESSES)
        by_writer = f"wakeup WHERE waker = 'thread' AND waker_tid = {pid} AND NOT waker_inferred"
        self.assertGreater(self.count(by_writer), TURNS / 2)
