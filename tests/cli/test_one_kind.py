"""A wait has one kind, whatever --min is and whichever command asks."""

import base64
import json
import random
import re
import subprocess
import zlib

from harness import DATA, LACKING, TOOLS, Case
from story import CARD, DISK, TIMER, Story

MS = 1_000_000
SHORTEST = (MS, 5 * MS, 20 * MS, 100 * MS)
REVIEW = TOOLS / "live_review"
# How `why` words each kind in its sum of a thread's time.
LABELS = {
    "cpu": "CPU queue",
    "disk": "disk",
    "kernel": "kernel|disk",  # where it ends at one
    "lock": "locks",
    "room": "full pipes or sockets",
    "stopped": "stopped",
    "call": "calls",
    "thread": "other threads",
    "starved": "starved",
    "span": "waits in open work",
    "unclassed": "unclassed",
}


def improvise(seed):
    """Threads that wait in turn for timers, devices and each other, for 0.3 to 300 ms."""
    dice, story = random.Random(seed), Story()
    threads = [story.thread(f"task{chr(97 + i)}", pid=100 + i // 2 * 2) for i in range(6)]
    time = 1
    for _ in range(40):
        sleeper, waker = dice.sample(threads, 2)
        end = time + round(0.3 * 1000 ** dice.random(), 3)
        by = dice.choice([TIMER, DISK, CARD, waker, waker, waker])
        story.wait(sleeper, time, end, by, state=dice.choice("SSSD"))
        if dice.random() < 0.1:
            story.marker(sleeper, time - 0.1, end + 0.1, "work")
        time = end + dice.randrange(1, 20)
    return story.text(time)


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def name_of(wait):
    return wait["tid"], wait["start_ns"], wait["end_ns"]


def is_wait(row):
    return row["kind"] in LABELS


class OneKind(Case):
    def note(self, wait, kind, source):
        """Holds the kind against the first that any command gave this wait."""
        first = self.kinds.setdefault(wait, (kind, source))
        self.assertEqual(kind, first[0], f"{wait}: {source} against {first[1]}")
        self.compared += source != first[1]

    def note_stall(self, wait, source):
        """For a command that tells only that the wait is a stall."""
        kind, first = self.kinds.get(wait, (None, None))
        self.assertNotEqual(kind, "unclassed", f"{wait}: {source} against {first}")

    def ask_stalls(self, trace, shortest):
        answer = self.json("stalls", trace, "--min", f"{shortest}ns", "--limit", 0)
        for row in filter(is_wait, answer["rows"]):
            self.note(name_of(row), row["kind"], f"stalls --min {shortest}")
        for wait in answer["unclassed"]:
            self.note(name_of(wait), "unclassed", f"stalls --min {shortest}")
        return answer

    def ask_why(self, trace, wait, kind, shortest):
        tid, start, end = wait
        window = f"{seconds(start)},{seconds(end)}"
        text = self.text("why", trace, "--tid", tid, "--time", window, "--min", f"{shortest}ns")
        if kind == "call" and not re.search(r"\n  running 0 ns, [^,\n]*\n", text):
            # An event loop does other things during its call, which is then among its stalls.
            self.assertRegex(text, rf"\({tid}\) .*at {seconds(start)[:-3]}", wait)
        elif re.search(rf"\({tid}\b.* at {seconds(start)[:-3]}: waited on a CPU", text):
            # A thread that reclaims memory itself stays running in the totals.
            self.assertEqual(kind, "kernel", wait)
        else:
            self.assertRegex(text, rf"\n  running .*, ({LABELS[kind]}) \d", wait)

    def ask_check(self, trace, shortest, answer):
        budget = f"*:stall<{shortest}ns"
        rows = self.rows("check", trace, "--budget", budget, status=(0, 1, 2))
        longest = {}
        for row in rows:
            if row["result"] == "broken":
                longest[row["tid"]] = max(row["value"], longest.get(row["tid"], 0))
                self.note_stall(name_of(row), f"check {budget}")
        for row in filter(is_wait, answer["rows"]):
            if row["ns"] >= shortest and row["name"]:
                self.assertGreaterEqual(longest.get(row["tid"], 0), row["ns"], (budget, row))

    def ask_watch(self, trace, shortest, answer):
        done = subprocess.run(
            [REVIEW, str(shortest), trace], capture_output=True, check=True, text=True, timeout=120
        )
        stalled = {row["tid"] for row in answer["rows"]}
        for row in filter(is_wait, map(json.loads, done.stdout.splitlines())):
            self.assertNotEqual(row["kind"], "unclassed")
            self.assertIn(row["tid"], stalled)
            self.note(name_of(row), row["kind"], f"watch --min {shortest}")
        notes = done.stderr.count("unclassed, and may be idleness")
        self.assertLessEqual(notes, len(answer["unclassed"]))
        self.assertEqual(bool(notes), bool(answer["unclassed"]))

    def ask_page(self, trace, shortest, answer):
        """What its module says of a wait is held to `why` in viewer/answers.test.js."""
        self.whywait("view", trace, "--min", f"{shortest}ns", "-o", "page")
        part = re.search(rb'"facts-part"[^>]*>([^<]*)<', (self.folder / "page").read_bytes())
        facts = json.loads(zlib.decompress(base64.b64decode(part[1])))

        def name_on_page(wait):
            origin = int(facts["origin"])
            tid = int(facts["tids"][wait["thread"]])
            return tid, origin + wait["start"], origin + wait["end"]

        for wait in facts["unclassed"]:
            self.note(name_on_page(wait), "unclassed", "the page")
        self.assertEqual(facts["unclassedCount"], len(answer["unclassed"]))
        stalls = set(map(name_of, answer["rows"]))
        for incident in facts["incidents"]:
            for stall in incident["stalls"]:
                if not stall["addsUp"]:
                    self.assertIn(name_on_page(stall), stalls)

    def ask_all(self, traces):
        self.compared = 0
        for trace in traces:
            with self.subTest(trace.name):
                self.kinds, dice = {}, random.Random(trace.name)
                answers = {shortest: self.ask_stalls(trace, shortest) for shortest in SHORTEST}
                of_each_kind = {kind: wait for wait, (kind, _) in self.kinds.items()}
                for kind, wait in of_each_kind.items():
                    self.ask_why(trace, wait, kind, min(dice.choice(SHORTEST), wait[2] - wait[1]))
                shortest = dice.choice(SHORTEST[:3])
                self.ask_check(trace, shortest, answers[shortest])
                if REVIEW.exists():
                    self.ask_watch(trace, shortest, answers[shortest])
                if "wasm" not in LACKING:
                    self.ask_page(trace, shortest, answers[shortest])
        self.assertGreater(self.compared, len(traces))

    def test_recordings(self):
        self.ask_all(sorted([*DATA.glob("*/*.data"), *DATA.glob("field/*.data.xz")]))

    def test_generated_traces(self):
        self.ask_all([self.write(f"seed-{seed}", improvise(seed)) for seed in range(12)])
