"""What runs on several threads gives what one core gives. ./dev test also runs this under TSan."""

import os
import unittest

from harness import DATA, Case


def one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@unittest.skipUnless(
    hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1, "needs two cores"
)
class TwoCores(Case):
    def test_text(self):
        arguments = ["states", DATA / "mixed-ftrace.txt.xz", "--format", "csv"]
        alone = self.whywait(*arguments, preexec_fn=one_core)
        beside = self.whywait(*arguments)
        self.assertEqual((alone.stdout, alone.stderr), (beside.stdout, beside.stderr))

    def test_batch(self):
        traces = sorted(DATA.glob("[abc]-*.xz"))
        self.assertEqual(self.text("batch", *traces, "-j", 3), self.text("batch", *traces, "-j", 1))
