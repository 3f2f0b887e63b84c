"""The field trial: each script of scenarios/ records real programs that have a known problem.

A script's `expect` line gives the right answer. One of the first three rows that `stalls` has for
the script's processes must fit it:

    victim=PATTERN             the row's name
    ms=N, total_ms=N           its least length, and its least total
    by_name, by_tid, verdict, open
                               patterns for those keys
    says=PATTERN               in its sentence: what a user needs in order to act

With `healthy`, no row but queueing for a CPU may have 20 ms, or 300 ms in all. With `step=PATTERN`,
the long steps of `path` must have those commands in that order, and none that fits `never`.

The recordings stay in build/field. They cover the whole machine: never commit one.
"""

import os

from harness import Case
from scenario import MS, SCRIPTS, is_answer, is_queueing, output_of, own_rows, run_scenario


class Scenario(Case):
    def report(self, command):
        return self.rows(command, output_of(self.script).with_suffix(".data"), "-n0")

    def assert_named(self, expected):
        first = own_rows(self.script, self.report("stalls"), expected["victim"])[:3]
        told = [(row["name"], row["sentence"]) for row in first]
        self.assertTrue(any(is_answer(row, expected) for row in first), told)

    def assert_quiet(self):
        for row in own_rows(self.script, self.report("stalls")):
            if not is_queueing(row):
                self.assertLess(row["ns"], 20 * MS, row["sentence"])
                self.assertLess(row["total_ns"], 300 * MS, row["sentence"])

    def assert_path(self, expected):
        steps = "\n".join(r["command"] or "" for r in self.report("path") if r["ns"] >= 100 * MS)
        self.assertRegex(steps, r".*\n(?s:.*)".join(f"(?:{step})" for step in expected["step"]))
        for words in expected["never"]:
            self.assertNotRegex(steps, words)

    def judge(self, script):
        if os.geteuid():
            self.skipTest("needs root")
        self.script = script
        expected = run_scenario(script)
        if expected["healthy"]:
            self.assert_quiet()
        elif expected["step"]:
            self.assert_path(expected)
        else:
            self.assert_named(expected)


for each in SCRIPTS:
    setattr(Scenario, f"test_{each.stem}", lambda self, script=each: self.judge(script))
