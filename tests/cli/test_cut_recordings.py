"""A recording of whywait's own, cut short anywhere."""

import random
import struct

from harness import DATA, Case

NAMES = ("ebpf/mutex.data", "ebpf/deadlock.data", "ebpf/no-btf.data", "guide/request.data")


def events_of(whole):
    start, size = struct.unpack_from("<QQ", whole, 40)
    return start, start + size


class Cuts(Case):
    def read(self, content):
        """The span, the stalls and the warnings."""
        path = self.write("cut.data", content)
        info = self.json("info", path)
        stalls = self.rows("stalls", path, "--all")
        return (info["start_ns"], info["end_ns"]), stalls, str(info["warnings"])

    def test_a_cut_after_the_events_changes_nothing(self):
        for name in NAMES:
            whole = (DATA / name).read_bytes()
            span, stalls, _ = self.read(whole)
            end = events_of(whole)[1]
            last = [len(whole) - lost for lost in (1, 100, 300, 3000)]
            for size in [end, end + 20, *last, *random.Random(1).sample(range(end, len(whole)), 4)]:
                with self.subTest(name=name, size=size):
                    *answer, warnings = self.read(whole[:size])
                    self.assertEqual(answer, [span, stalls])
                    self.assertIn("cut short", warnings)

    def test_a_cut_among_the_events_keeps_the_beginning(self):
        for name in NAMES:
            whole = (DATA / name).read_bytes()
            span, _, _ = self.read(whole)
            start, end = events_of(whole)
            reached = span[0]
            for size in sorted(random.Random(2).sample(range(start, end), 12)) + [end - 1]:
                with self.subTest(name=name, size=size):
                    path = self.write("cut.data", whole[:size])
                    done = self.whywait("info", path, status=(0, 2))
                    self.assertIn(b"cut short", done.stdout + done.stderr)
                    if done.returncode or not self.json("info", path)["switches"]:
                        self.assertEqual(reached, span[0])
                        continue
                    part, stalls, _ = self.read(whole[:size])
                    self.assertEqual(part[0], span[0])
                    self.assertTrue(reached <= part[1] <= span[1], (part, span))
                    reached = part[1]
                    for stall in stalls:
                        self.assertLessEqual(stall["ns"], part[1] - part[0])
            self.assertEqual(reached, span[1])
