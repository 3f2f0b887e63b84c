"""`watch` counts the stalls that TCP's mechanisms cause. All sockets are on loopback."""

import os
import select
import socket
import subprocess
import sys

from test_live_watch import PATIENCE, Watching

SENDER = "link = socket.create_connection(address)\nwhile True: link.sendall(bytes(1 << 20))"
CALLER = "socket.create_connection(address)"


class Metrics(Watching):
    def setUp(self):
        super().setUp()
        self.listener = self.enterContext(socket.create_server(("127.0.0.1", 0), backlog=0))
        self.listener.settimeout(PATIENCE)
        (self.folder / "nightly").symlink_to(os.path.realpath(sys.executable))

    def run_client(self, steps):
        script = f"import socket\naddress = {self.listener.getsockname()}\n{steps}"
        client = self.enterContext(subprocess.Popen(["./nightly", "-c", script], cwd=self.folder))
        self.addCleanup(client.kill)

    def assert_counted(self, mechanism, others):
        self.incident(mechanism=mechanism)
        self.stop()
        metrics = self.metrics()
        key = 'whywait_kernel_stalls_total{{mechanism="{}"}}'
        self.assertGreaterEqual(metrics[key.format(mechanism)], 1)
        self.assertEqual([metrics[key.format(other)] for other in others], [0] * len(others))

    def test_a_zero_window(self):
        self.start("--metrics", "m.prom")
        self.run_client(SENDER)
        self.enterContext(self.listener.accept()[0])
        self.assert_counted("zero_window", ["accept_queue"])

    def test_a_full_accept_queue(self):
        self.start("--metrics", "m.prom", "--min", "2s")  # the SYN is sent again after a second
        self.enterContext(socket.create_connection(self.listener.getsockname()))
        select.select([self.listener], [], [], PATIENCE)
        self.run_client(CALLER)
        self.assert_counted("accept_queue", ["zero_window", "retransmission"])
