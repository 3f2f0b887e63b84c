"""What runs on several threads gives what one core gives. ./dev test also runs this under TSan."""

import lzma
import os
import subprocess
import unittest

from harness import DATA, PROGRAM, Case
from perf_builder import Builder
from tracepoints import SWITCH, WAKING, Kernel


def one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def long_recording(rounds):
    """New threads, and so new names, turn up all the way through."""
    builder, parts, running = Builder(Kernel()), [], [1, 2]
    for number in range(rounds):
        events = []
        for turn in range(200):
            time, cpu = 10**9 + (200 * number + turn) * 40_000, turn % 2
            old, new = running[cpu], 10 + number // 10 * 10 + turn % 10
            events.append((time, cpu, old, WAKING, builder.kernel.waking(old, new, cpu)))
            events.append((time + 9000, cpu, old, SWITCH, builder.kernel.switch(old, 2, new)))
            running[cpu] = new
        parts.append(builder.samples(events) + builder.record(68, b""))
    return builder.file(b"".join(parts))


@unittest.skipUnless(
    hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1, "needs two cores"
)
class TwoCores(Case):
    def assert_same(self, *arguments, **options):
        alone = self.whywait(*arguments, preexec_fn=one_core, **options)
        beside = self.whywait(*arguments, **options)
        self.assertEqual((alone.stdout, alone.stderr), (beside.stdout, beside.stderr))
        return beside

    def test_reports_of_a_long_recording(self):
        trace = self.write("perf.data", long_recording(80))
        for command in ("info", "timehist", "map", "summary --step 100ms", "stalls --min 10us"):
            self.assertTrue(self.assert_same(*command.split(), trace).stdout)

    def test_recordings_and_text(self):
        paths = [*DATA.glob("mixed-*.data*"), DATA / "released" / "1.data.xz"]
        for path in [*paths, *DATA.glob("guide/*.data"), DATA / "mixed-ftrace.txt.xz"]:
            with self.subTest(path.name):
                self.assert_same("states", path, "--format", "csv")

    def test_a_recording_that_is_cut_or_damaged(self):
        whole = lzma.decompress((DATA / "mixed-pipe.data.xz").read_bytes())
        cut = self.assert_same("timehist", self.write("cut", whole[:-5001]))
        self.assertIn(b"cut short", cut.stderr)
        damaged = bytearray(long_recording(60))
        damaged[-90_000:-80_000] = bytes(10_000)
        refused = self.assert_same("timehist", self.write("damaged", damaged), status=(2,))
        self.assertIn(b"damaged", refused.stderr)

    def test_a_closed_pipe_ends_both_threads(self):
        command = [PROGRAM, "timehist", self.write("perf.data", long_recording(80))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            child.stdout.close()
            self.assertEqual(child.stderr.read(), b"")

    def test_batch(self):
        traces = sorted(DATA.glob("[abc]-*.xz"))
        self.assertEqual(self.text("batch", *traces, "-j", 3), self.text("batch", *traces, "-j", 1))
