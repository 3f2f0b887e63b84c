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

import collections
import os
import pathlib
import re
import subprocess
import tempfile

from harness import BUILD, PROGRAM, Case

HERE = pathlib.Path(__file__).resolve().parent
MS = 1_000_000


class Scenario(Case):
    def record(self, script):
        """Returns what the script expects, with a list of values for each key."""
        self.out = BUILD / "field" / script.stem
        self.out.parent.mkdir(exist_ok=True)
        for old in self.out.parent.glob(f"{script.stem}.*"):
            old.unlink()
        # The programs are gone by the time that the recording is read.
        with tempfile.TemporaryDirectory() as work, self.out.with_suffix(".log").open("w") as log:
            os.chmod(work, 0o755)  # some servers drop their rights
            path = f"{work}:{os.environ['PATH']}:/usr/sbin"
            subprocess.run(
                ["bash", "-c", '. "$0"; . "$1"', HERE / "lib.sh", script],
                cwd=work,
                env=os.environ | {"WHYWAIT": str(PROGRAM), "OUT": str(self.out), "PATH": path},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=180,
            )
        expected = collections.defaultdict(list)
        for line in self.out.with_suffix(".expect").read_text().splitlines():
            key, _, value = line.partition("=")
            expected[key].append(value)
        return expected

    def report(self, command):
        return self.rows(command, self.out.with_suffix(".data"), "-n0")

    def own_stalls(self, victims):
        pids = self.out.with_suffix(".pids").read_text().split()
        return [
            row
            for row in self.report("stalls")
            if str(row["pid"]) in pids or any(re.fullmatch(v, row["name"]) for v in victims)
        ]

    def assert_named(self, expected):
        def is_answer(row):
            keys = {"victim": "name"} | {k: k for k in ("by_name", "by_tid", "verdict", "open")}
            return (
                all(re.fullmatch(p, str(row[keys[key]])) for key in keys for p in expected[key])
                and all(row["ns"] >= float(least) * MS for least in expected["ms"])
                and all(row["total_ns"] >= float(least) * MS for least in expected["total_ms"])
                and all(re.search(words, row["sentence"], re.I) for words in expected["says"])
            )

        first = self.own_stalls(expected["victim"])[:3]
        self.assertTrue(any(map(is_answer, first)), [(r["name"], r["sentence"]) for r in first])

    def assert_quiet(self):
        for row in self.own_stalls([]):
            if row["verdict"] not in ("contention", "throttled"):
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
        expected = self.record(script)
        if expected["healthy"]:
            self.assert_quiet()
        elif expected["step"]:
            self.assert_path(expected)
        else:
            self.assert_named(expected)


for each in (HERE / "scenarios").glob("*.sh"):
    setattr(Scenario, f"test_{each.stem}", lambda self, script=each: self.judge(script))
