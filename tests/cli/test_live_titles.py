"""The command line of a process that retitles itself."""

import os
import sys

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
