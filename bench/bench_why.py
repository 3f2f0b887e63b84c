"""`stalls` beside `perf sched latency`, and its growth on long traces and long rings."""

import pathlib
import sys

from measure import PROGRAM, WORK, Table, count, measure, sched_trace


def ring_trace(threads: int, laps: int = 20) -> pathlib.Path:
    """Threads that wake each other in turn, so that every wait leads through all the others."""
    path = WORK / f"ring-{threads}.txt"
    with path.open("w") as text:
        for turn in range(threads * laps):
            tid, after = 100 + turn % threads, 100 + (turn + 1) % threads
            start = f"ring-{tid} [000] d..2 {10 + turn / 100000:.6f}:"
            text.write(
                f"{start} sched_waking: comm=ring pid={after} prio=120 target_cpu=000\n"
                f"{start} sched_switch: prev_comm=ring prev_pid={tid} prev_prio=120 prev_state="
                f"{'DS'[turn // threads % 2]} ==> next_comm=ring next_pid={after} next_prio=120\n"
            )
    return path


def main() -> int:
    trace, long = sched_trace(), sched_trace(10)
    switches, long_switches = count(trace, "switches"), count(long, "switches")
    table = Table(f"stalls: {switches} switches, and {long_switches}")
    peer = ["perf", "sched", "latency", "-i", trace]
    our, their, grown = measure([PROGRAM, "stalls", trace], peer, [PROGRAM, "stalls", long])
    table.cost("whywait stalls", our)
    table.cost("perf sched latency", their)
    table.cost("whywait stalls, long trace", grown)
    table.at_least("times less CPU than perf", their.cpu / our.cpu, 3)
    table.at_most("MiB", our.mib, 64 + (switches * 64 >> 20))
    table.at_most("MiB, long trace", grown.mib, 64 + (long_switches * 64 >> 20))
    per_tenfold = grown.cpu / our.cpu * 10 * switches / long_switches
    table.at_most("growth of time per tenfold length", per_tenfold, 12)
    small, large = measure(*([PROGRAM, "stalls", ring_trace(size)] for size in (5000, 50000)))
    table.cost("a ring of 5,000 threads", small)
    table.cost("a ring of 50,000 threads", large)
    # Linear work, plus cache misses once the threads no longer fit.
    table.at_most("growth of time (quadratic would be 100)", large.cpu / small.cpu, 25)
    table.at_most("growth of memory", large.mib / small.mib, 11)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
