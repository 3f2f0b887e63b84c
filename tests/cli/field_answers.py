"""Holds a recording of a scenario in tests/field against the script's `expect` line.

One of the first three rows that `stalls` has for the script's processes must fit it:

    victim=PATTERN             the row's name
    ms=N, total_ms=N           its least length, and its least total
    incident_ms=N              the least sum of the totals in its incident
    by_name, by_tid, verdict, open, mechanism, port
                               patterns for those keys
    says=PATTERN               in its sentence: what a user needs in order to act
    label=PATTERN              the same, for what a sentence has only with `--labels`

The same keys after `then_` are for a further row of that row's incident, such as a client's.

With `healthy`, no row but queueing for a CPU may have 20 ms, or 300 ms in all. With `step=PATTERN`,
the long steps of `path` must have those commands in that order, and none that fits `never`.
Clients named "visitor" stand for other machines, so their rows do not count.

A run leaves STEM.expect and STEM.pids beside its recording.
"""

import collections
import re

from harness import DATA, Case

RECORDINGS = DATA / "field"
MS = 1_000_000
UNJUDGED = ("visitor", "whywait")


def read_expected(stem):
    """A list of values for each key."""
    expected = collections.defaultdict(list)
    for line in stem.with_suffix(".expect").read_text().splitlines():
        key, _, value = line.partition("=")
        expected[key].append(value)
    return expected


def own_rows(stem, rows, victims=()):
    """Those of the script's processes, and of threads with these names."""
    pids = stem.with_suffix(".pids").read_text().split()
    return [
        row
        for row in rows
        if row["name"] not in UNJUDGED
        and (
            "all" in pids
            or str(row["pid"]) in pids
            or any(re.fullmatch(v, row["name"]) for v in victims)
        )
    ]


def is_answer(row, expected):
    plain = ("by_name", "by_tid", "verdict", "open", "mechanism", "port")
    keys = {"victim": "name"} | {k: k for k in plain}
    return (
        all(re.fullmatch(p, str(row[keys[key]])) for key in keys for p in expected[key])
        and all(row["ns"] >= float(least) * MS for least in expected["ms"])
        and all(row["total_ns"] >= float(least) * MS for least in expected["total_ms"])
        and all(
            re.search(words, row["sentence"], re.I)
            for words in expected["says"] + expected["label"]
        )
    )


def further_answers(rows, expected):
    further = collections.defaultdict(list)
    for key in [key for key in expected if key.startswith("then_")]:
        further[key.removeprefix("then_")] = expected[key]
    return [row for row in rows if is_answer(row, further)]


def is_queueing(row):
    return row["verdict"] in ("contention", "throttled")


def describe(rows):
    return "".join(
        f"\n{row['name']}, {row['ns'] // MS} ms of {row['total_ns'] // MS}: {row['sentence']}"
        for row in rows
    )


class FieldCase(Case):
    def assert_named(self, rows, expected):
        first = rows[:3]
        harm = collections.Counter()
        for row in rows:
            harm[row["incident"]] += row["total_ns"]
        least = max(map(float, expected["incident_ms"]), default=0) * MS
        large = [row for row in first if harm[row["incident"]] >= least]
        answers = [row for row in large if is_answer(row, expected)]
        self.assertTrue(answers, describe(first))
        incident = [row for row in rows if row["incident"] == answers[0]["incident"]]
        self.assertTrue(further_answers(incident, expected), describe(incident))

    def assert_quiet(self, rows):
        long = [row for row in rows if row["ns"] >= 20 * MS or row["total_ns"] >= 300 * MS]
        alarms = [row for row in long if not is_queueing(row)]
        self.assertFalse(bool(alarms), describe(alarms))

    def assert_path(self, rows, expected):
        steps = "\n".join(row["command"] or "" for row in rows if row["ns"] >= 100 * MS)
        self.assertRegex(steps, r".*\n(?s:.*)".join(f"(?:{step})" for step in expected["step"]))
        for words in expected["never"]:
            self.assertNotRegex(steps, words)

    def judge(self, recording, stem, expected):
        if expected["step"]:
            self.assert_path(self.rows("path", recording, "-n0"), expected)
            return
        rows = own_rows(stem, self.rows("stalls", recording, "-n0"), expected["victim"])
        if expected["healthy"]:
            self.assert_quiet(rows)
        else:
            self.assert_named(rows, expected)
