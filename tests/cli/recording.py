"""What the tests of live recording share."""

import subprocess

from harness import PROGRAM, Case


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
