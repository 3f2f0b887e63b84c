"""One `watch`, with no options, runs across the scenarios that are healthy or stall for 100 ms.

It must tell of each such stall, and have a recording that names its cause. While a healthy one is
observed, it must save nothing but for queueing. Its files stay in build/field/watch.
"""

import datetime
import json
import os
import re
import shutil
import subprocess
import time

from field_answers import further_answers, is_answer, is_queueing, own_rows
from harness import BUILD, PROGRAM, Case
from scenario import SCRIPTS, output_of, run_scenario

FOLDER = BUILD / "field" / "watch"


def is_for_watcher(script):
    least = re.search(r"^expect .*\b(?:ms=(\d+)|healthy)", script.read_text(), re.M)
    return least and int(least[1] or 100) >= 100


def overlaps(line, start, end):
    began = datetime.datetime.fromisoformat(line["time"]).timestamp()
    return began < end and began + line["ns"] / 1e9 > start


def watch_across(scripts):
    """Gives the watcher's lines, and for each script what it expects and when it ran."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    runs = {}
    with (FOLDER / "lines.json").open("w+") as lines:
        command = [PROGRAM, "watch", "-o", FOLDER, "--metrics", FOLDER / "whywait.prom"]
        with subprocess.Popen(command, stdout=lines, stderr=subprocess.PIPE) as watcher:
            try:
                watcher.stderr.readline()
                for script in scripts:
                    start = time.time()
                    runs[script] = run_scenario(script, WATCHED="yes"), start, time.time()
            finally:
                watcher.terminate()
                (FOLDER / "warnings.txt").write_bytes(watcher.stderr.read())
        lines.seek(0)
        return [json.loads(line) for line in lines], runs


class Watcher(Case):
    def assert_quiet(self, script, lines):
        start, end = map(float, output_of(script).with_suffix(".times").read_text().split())
        saved = [line for line in lines if line["saved"] and overlaps(line, start, end)]
        own = own_rows(output_of(script), saved)
        self.assertEqual([row["sentence"] for row in own if not is_queueing(row)], [])

    def assert_caught(self, script, expected, lines):
        expected = expected | {"label": []}
        if expected["open"]:  # a hang is told at any time after its first second, or at its end
            expected = expected | {"open": [], "ms": ["1000"]}
        own = own_rows(output_of(script), lines, expected["victim"])
        rows = list(own)
        for recording in {line["recording"] for line in own}:
            rows += self.rows("stalls", recording, "--min", "100ms", "-n0")
        told = [(line["victims"], line["sentence"]) for line in own]
        self.assertTrue(any(is_answer(row, expected) for row in rows), told)
        self.assertTrue(further_answers(rows, expected), told)

    def test_one_watcher_catches_every_long_stall(self):
        if os.geteuid():
            self.skipTest("needs root")
        lines, runs = watch_across(filter(is_for_watcher, SCRIPTS))
        for script, (expected, start, end) in runs.items():
            meanwhile = [line for line in lines if overlaps(line, start, end)]
            with self.subTest(script.stem):
                if expected["healthy"]:
                    self.assert_quiet(script, meanwhile)
                else:
                    self.assert_caught(script, expected, meanwhile)
