"""The reports beside `perf sched`, and on a trace ten times as long."""

import pathlib
import re
import subprocess
import sys

from measure import BASELINE, PROGRAM, Command, Table, count, measure, own_trace, sched_trace

# Our command, perf's, and how many times less CPU time ours must take.
TARGETS = [
    ("latency", "latency", 12),
    ("summary", "latency", 11),
    ("map", "map", 10),
    ("timehist", "timehist", 13),
    ("stalls", "latency", 6),
]


def floor_of(report: str, trace: pathlib.Path) -> Command:
    """The loop that does only what the report must. It has to see every switch."""
    events = subprocess.check_output(["perf", "evlist", "-v", "-i", trace], text=True)
    ids = [
        re.findall(rf"sched_{name}:.*?config: (\w+)", events)[0] for name in ("switch", "waking")
    ]
    floor = [str(PROGRAM.parent / "tests" / "live_floor"), report, str(trace), *ids]
    if int(subprocess.check_output(floor).split()[-1]) != count(trace, "switches"):
        raise SystemExit(f"the floor of {report} has missed switches")
    return floor


def beside_floor() -> bool:
    trace = sched_trace()
    table = Table("beside a loop that only walks, merges, and sums or prints")
    for report, peer, _ in TARGETS[:-1]:
        ours, floor, perf = measure(
            [PROGRAM, report, trace], floor_of(report, trace), ["perf", "sched", peer, "-i", trace]
        )
        table.at_most(f"{report}: CPU over the loop's", ours.cpu / floor.cpu, 1.3)
        table.note("the loop: times less CPU than perf", perf.cpu / floor.cpu)
    return table.missed


def beside_perf() -> bool:
    trace = sched_trace()
    table = Table(
        f"perf sched record: {trace.stat().st_size >> 20} MiB, {count(trace, 'switches')} switches"
    )
    for ours, theirs, factor in TARGETS:
        command = [PROGRAM, ours, trace]
        peer = ["perf", "sched", theirs, "-i", trace]
        baselines = [[BASELINE, ours, trace]] if BASELINE else []
        our, their, *old = measure(command, peer, *baselines)
        table.cost(f"whywait {ours}", our)
        table.cost(f"perf sched {theirs}", their)
        table.at_least("times less CPU than perf", their.cpu / our.cpu, factor)
        for baseline in old:
            table.note("the baseline: times less CPU than perf", their.cpu / baseline.cpu)
            table.note("its wall time over ours", baseline.wall / our.wall)
    return table.missed


def on_other_traces() -> bool:
    traces = [sched_trace(), sched_trace(10), own_trace()]
    switches = [count(trace, "switches") for trace in traces]
    table = Table("{} switches, then {}, and {} in our recording with stacks".format(*switches))
    for command, _, _ in TARGETS:
        costs = measure(*([PROGRAM, command, trace] for trace in traces), rounds=3)
        short, long, own = (cost.cpu / n for cost, n in zip(costs, switches, strict=True))
        table.cost(f"{command}, long trace", costs[1])
        table.at_most("growth of time per tenfold length", 10 * long / short, 12)
        table.at_most("MiB", costs[1].mib, 128 if command == "stalls" else 64)
        table.cost(f"{command}, our recording", costs[2])
        table.note("times the CPU per switch of perf's file", own / short)
    return table.missed


if __name__ == "__main__":
    sys.exit(beside_perf() | beside_floor() | on_other_traces())
