"""`watch`, when nobody reads what it says."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import termios
import time

import test_live_watch
from harness import PROGRAM
from test_live_watch import PATIENCE


def filled(reader, writer):
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return reader, writer


def full_pipe():
    return filled(*os.pipe())


def full_socket():
    return filled(*(end.detach() for end in socket.socketpair()))


def stopped_terminal():
    reader, writer = os.openpty()
    termios.tcflow(writer, termios.TCOOFF)
    return reader, writer


class Unread(test_live_watch.Watching):
    def setUp(self):
        super().setUp()
        self.start()  # skips without rights
        self.stop()

    def await_files(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not list(self.folder.glob(pattern)):
            self.assertLess(time.monotonic(), deadline, pattern)
            time.sleep(0.02)

    def start_behind(self, ends, name, stderr=None):
        """Its recordings go to the folder `name`."""
        for end in ends:
            self.addCleanup(os.close, end)
        command = [PROGRAM, "watch", "-o", name, "--cpu-limit", "100", "--name", "nightly"]
        command += ["--metrics", f"{name}.prom"]
        self.watcher = subprocess.Popen(
            command, cwd=self.folder, stdout=ends[1], stderr=stderr or ends[1]
        )
        self.addCleanup(self.watcher.communicate)
        self.addCleanup(self.watcher.kill)
        self.await_files(f"{name}.prom")

    def test_it_saves_and_ends_all_the_same(self):
        for make in (full_pipe, full_socket, stopped_terminal):
            with self.subTest(name := make.__name__):
                self.start_behind(ends := make(), name)
                self.stall()
                self.await_files(f"{name}/*nightly*.data")
                self.watcher.send_signal(signal.SIGUSR2)
                self.await_files(f"{name}/*asked*.data")
                self.assertTrue(os.get_blocking(ends[1]))
                self.stop()

    def test_dropped_lines_are_counted_and_leave_no_part(self):
        self.start_behind(ends := full_pipe(), "kept", stderr=subprocess.PIPE)
        self.stall()
        self.await_files("kept/*nightly*.data")
        self.stop()
        said = self.watcher.stderr.read().decode()
        self.assertRegex(said, r"dropped [1-9]\d* lines? that standard output did not take")
        self.assertEqual(os.read(ends[0], 1 << 20).strip(), b"")

    def test_a_reader_that_comes_back_gets_what_was_queued(self):
        self.start_behind(ends := full_pipe(), "kept", stderr=subprocess.PIPE)
        self.stall()
        self.await_files("kept/*nightly*.data")
        os.read(ends[0], fcntl.fcntl(ends[0], fcntl.F_GETPIPE_SZ))
        self.stop()
        os.set_blocking(ends[0], False)
        rows = [json.loads(line) for line in os.read(ends[0], 1 << 20).splitlines()]
        self.assertIn("lock", [row["kind"] for row in rows])
        self.assertNotIn(b"did not take", self.watcher.stderr.read())
