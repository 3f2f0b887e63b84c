"""The reports beside `perf sched`, and their growth on a trace ten times as long."""

import sys

from measure import PROGRAM, Table, count, measure, sched_trace

# Our command, perf's, and how many times less CPU time ours must take.
TARGETS = [
    ("latency", "latency", 8),
    ("threads", "latency", 8),
    ("summary", "latency", 8),
    ("map", "map", 5),
    ("timehist", "timehist", 6),
]


def main() -> int:
    trace, long = sched_trace(), sched_trace(10)
    length = long.stat().st_size / trace.stat().st_size
    table = Table(
        f"perf sched record: {trace.stat().st_size >> 20} MiB, {count(trace, 'switches')} switches;"
        f" the long trace is {length:.1f} times as large"
    )
    for ours, theirs, factor in TARGETS:
        peer = ["perf", "sched", theirs, "-i", trace]
        our, their, grown = measure([PROGRAM, ours, trace], peer, [PROGRAM, ours, long])
        table.cost(f"whywait {ours}", our)
        table.cost(f"perf sched {theirs}", their)
        table.at_least("times less CPU than perf", their.cpu / our.cpu, factor)
        table.at_most("MiB, on either trace", max(our.mib, grown.mib), 64)
        table.at_most("growth of time per tenfold length", grown.cpu / our.cpu * 10 / length, 11)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
