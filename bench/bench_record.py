"""What recording adds to a pipe ping-pong on one CPU, beside `perf sched record`."""

import re
import statistics
import subprocess
import sys

from measure import PROGRAM, WORK, Table, count

LOAD = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", "200000"]
ROUNDS = 15


def round_trip(recorder: list[object]) -> float:
    """Microseconds, by the workload's own clock."""
    done = subprocess.run([*map(str, recorder), *LOAD], capture_output=True, text=True, check=True)
    return float(re.findall(r"([\d.]+) usecs/op", done.stdout)[0])


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    ours, theirs = WORK / "ours.data", WORK / "theirs.data"
    recorders: list[list[object]] = [
        [],
        [PROGRAM, "record", "-q", "-o", ours, "--"],
        ["perf", "sched", "record", "-q", "-o", theirs, "--"],
    ]
    runs, lost = [], 0
    for _ in range(ROUNDS):
        runs.append([round_trip(recorder) for recorder in recorders])
        lost += count(ours, "lost_events")
    bare, our, their = (statistics.median(times) for times in zip(*runs, strict=True))
    table = Table(
        f"record: a round trip takes {bare:.2f} us bare, {our:.2f} under whywait and {their:.2f}"
        f" under perf; {2e6 / our:.0f} switches a second"
    )
    table.at_most("added time, as a share of perf's", (our - bare) / (their - bare), 0.75)
    table.at_most(
        "file size, as a share of perf's", ours.stat().st_size / theirs.stat().st_size, 0.2
    )
    table.at_most("events lost", lost, 0)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
