"""`summary` on the same events in each format, beside our perf.data reader and the peers."""

import sys

from built import FORMATS, SWITCHES, built_trace
from measure import ONE_CORE, PROGRAM, WORK, Table, count, measure

# The most that each may cost, as a multiple of perf.data.
TARGETS = {"plain.pftrace": 1.3, "compact.pftrace": 1.3, "kernel.etl": 1.5, "trace.kdebug": 1}


def summary(name: str) -> list[object]:
    return [PROGRAM, "summary", built_trace(name)]


def main() -> int:
    table = Table(f"summary of one built run with {SWITCHES} switches, in each format, on one core")
    runs = ([*ONE_CORE, *summary(name)] for name in FORMATS)
    costs = dict(zip(FORMATS, measure(*runs, rounds=15), strict=True))
    for name, cost in costs.items():
        if count(built_trace(name), "switches") != SWITCHES:
            raise SystemExit(f"{name} was misread")
        table.cost(f"{name}, {built_trace(name).stat().st_size >> 20} MiB", cost)
        table.at_most("MiB", cost.mib, 64)
        if name in TARGETS:
            table.at_most("times perf.data's CPU", cost.cpu / costs["perf.data"].cpu, TARGETS[name])

    text = summary("ftrace.txt")
    grep = ["grep", "-c", "sched_switch", built_trace("ftrace.txt")]
    # grep stops at the first match if its output is discarded.
    ours, alone, theirs = measure(
        text, [*ONE_CORE, *text], grep, rounds=15, output=str(WORK / "output")
    )
    table.cost("grep -c sched_switch", theirs)
    table.at_most("text: times grep's CPU", ours.cpu / theirs.cpu, 5)
    table.at_least("text: times faster on two cores", alone.wall / ours.wall, 1.4)
    report = ["trace-cmd", "report", "-i", built_trace("trace.dat")]
    ours, theirs = measure(summary("trace.dat"), report, rounds=3)
    table.cost("trace-cmd report", theirs)
    table.at_least("trace.dat: times less CPU than trace-cmd", theirs.cpu / ours.cpu, 10)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
