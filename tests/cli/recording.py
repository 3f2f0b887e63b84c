"""What the tests of live recording share."""

import os
import pathlib
import subprocess
import time

from harness import BUILD, PROGRAM, Case


def with_refusals(**names):
    """The environment in which the kernel treats the named probes as refuse_probes.c describes."""
    environment = os.environ | {key: f" {value} " for key, value in names.items()}
    environment["LD_PRELOAD"] = str(BUILD / "tests" / "librefuse_probes.so")
    environment["ASAN_OPTIONS"] = os.getenv("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return environment


def stolen_ticks():
    return int(pathlib.Path("/proc/stat").read_text().split()[8])


def despite_steal(check):
    """Repeats a check that fails. A host that takes the virtual CPU away makes a thread seem to run
    for longer than it did, and may do so for many seconds. So of the five tries, those with
    stolen time count only after two minutes."""
    deadline = time.monotonic() + 120
    tries_left = 5
    while True:
        before = stolen_ticks()
        try:
            return check()
        except AssertionError:
            tries_left -= stolen_ticks() == before or time.monotonic() > deadline
            if not tries_left:
                raise


class Recorder(Case):
    def setUp(self):
        super().setUp()
        done = self.whywait("record", "-q", "-o", "probe.data", "--", "true", status=(0, 2))
        if done.returncode:
            self.assertIn("`whywait top` needs no rights", done.stderr.decode())
            self.skipTest("perf_event_open is not allowed here")
        self.traces = b"without tracing rights" not in done.stderr
        self.probes = self.traces and b"without eBPF" not in done.stderr
        self.path = self.folder / "perf.data"

    def need_tracing(self):
        if not self.traces:
            self.skipTest("no tracing rights")

    def need_probes(self):
        if not self.probes:
            self.skipTest("no rights for eBPF")

    def start(self, *arguments):
        """Returns once the recorder has said that it runs."""
        command = [PROGRAM, "record", "-q", *map(str, arguments)]
        recorder = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE)
        self.addCleanup(recorder.communicate)
        self.addCleanup(recorder.kill)
        self.assertTrue(any(b"Ctrl-C" in line for line in recorder.stderr))
        return recorder
