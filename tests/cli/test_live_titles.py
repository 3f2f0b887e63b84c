"""The command line of a process that retitles itself."""

import os
import signal
import subprocess
import sys
import time

from harness import needs
from recording import Recorder

# The title runs over the arguments into the environment, as PostgreSQL's does.
RETITLES = """
import ctypes, os, time
start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[45:47])
title = "db: " + "x" * (end - start) + " idle in transaction"
ctypes.memmove(start, title.encode(), len(title) + 1)
print(os.getpid(), title, flush=True)
for _ in range(2):
    time.sleep(0.15)
"""

# A worker sleeps under its last title right after it has slept under the first, or under none.
RETITLES_TWICE = """
import ctypes, os, sys, time
start = int(open("/proc/self/stat").read().rpartition(")")[2].split()[45])
if os.fork():
    sys.exit(os.wait()[1])
for title in (sys.argv[1].encode(), b"db: idle in transaction"):
    ctypes.memmove(start, title.ljust(40, b"\\0"), title and 40 or 0)
    time.sleep(0.001)
print(os.getpid(), flush=True)
sys.stdin.read()
"""


@needs("sqlite")
class Titles(Recorder):
    def test_a_long_title_is_whole_and_has_none_of_the_environment(self):
        self.need_probes()
        said = self.text(
            *("record", "-q", "--", sys.executable, "-"),
            input=RETITLES.encode(),
            env={"SECRET": "s" * 99, **os.environ},
        )
        pid, title = said.strip().split(" ", 1)
        rows = self.rows("sql", self.path, f"SELECT command FROM process WHERE pid = {pid}")
        self.assertEqual([row["command"] for row in rows], [title])

    def test_the_title_that_a_process_still_sleeps_under_is_known(self):
        self.need_probes()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        for first_title in ("db: idle", ""):
            recorder = self.start("-a")
            command = [sys.executable, "-c", RETITLES_TWICE, first_title]
            with subprocess.Popen(command, **pipes) as server:
                worker = int(server.stdout.readline())
                time.sleep(0.5)
                recorder.send_signal(signal.SIGINT)
                self.assertEqual(recorder.wait(), 0)
            rows = self.rows("sql", self.path, f"SELECT command FROM process WHERE pid = {worker}")
            self.assertRegex(rows[0]["command"], "^db: idle in transaction")
