"""Node's frames, from saved memory and against its own stack traces."""

import itertools
import re
import shutil
import subprocess
import unittest

from recording import Recorder
from saved_frames import SAVED, SavedFrames

TIERS = ("--no-sparkplug", "--always-sparkplug", "--allow-natives-syntax")


class Saved(SavedFrames):
    def test_each_version_names_baseline_optimised_and_inlined_functions(self):
        own = [("block", 13), ("price", 18), ("total", 24), ("größe", 36)]
        expected = [(function, "/tmp/app/waits.js", line, "own") for function, line in own]
        expected.append(("borrow", "/srv/node_modules/pool/index.js", 2, "library"))
        expected.append(("(anonymous)", "/tmp/app/waits.js", 37, "own"))
        for version in "20", "20-baseline", "22", "24", "24-baseline":
            with self.subTest(version):
                [frames] = filter(None, self.threads_of(SAVED / f"node-{version}.txt.xz"))
                self.assertEqual(frames[:6], expected)
                outer = {(f.file[:5], f.origin) for f in frames[6:]}
                self.assertEqual(outer, {("node:", "library")})

    def test_a_frame_that_is_in_no_call_has_no_line(self):
        for version in "22", "24-baseline":
            frames = self.frames_as_if_sampled(SAVED / f"node-{version}.txt.xz")
            self.assertIn("block", [frame.function for frame in frames])
            self.assertEqual({frame.line for frame in frames}, {0})

    def test_damage(self):
        for version in "20", "24-baseline":
            self.assert_survives_damage(SAVED / f"node-{version}.txt.xz")


@unittest.skipUnless(shutil.which("node"), "no node")
class Live(Recorder):
    def launch(self, tier):
        """Returns its pid and its stack trace."""
        self.need_probes()
        script = shutil.copy(SAVED / "waits.js", self.folder)  # out of any package's reach
        node = subprocess.Popen(["node", tier, script], stdout=subprocess.PIPE, text=True)
        self.addCleanup(node.communicate)
        self.addCleanup(node.kill)
        return node.pid, "".join(itertools.takewhile(lambda line: line != "ready\n", node.stdout))

    def test_record_and_dump_agree_with_its_stack_trace(self):
        for tier in TIERS:
            with self.subTest(tier):
                pid, trace = self.launch(tier)
                self.whywait("record", "-q", "-o", self.path, "-p", pid, "--duration", "1s")
                stacks = self.text("states", self.path, "--format", "folded")
                self.assertRegex(stacks, "borrow.*größe.*total.*price.*block")
                dump = self.text("dump", "-p", pid, status=(0, 1))
                ours, its = (re.findall(r"waits\.js:(\d+)", text) for text in (dump, trace))
                self.assertEqual(ours[-5:], ["13", *its[1:]])  # it waits a line later
