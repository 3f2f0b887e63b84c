"""The memory of the reports that explain waits, on a trace that needs their scratch file."""

import sys

from measure import PROGRAM, Table, count, measure, redis_requests, sched_trace

COMMANDS = [
    "stalls",
    "why --name sched-pipe",
    "check --budget *:p99<1s --budget *:stall<1s",
]


def main() -> int:
    trace = sched_trace(10)
    table = Table(f"{trace.stat().st_size / 1e9:.1f} GB, {count(trace, 'switches')} switches")
    for command in COMMANDS:
        (cost,) = measure([PROGRAM, *command.split(), trace], rounds=1, statuses=(0, 1, 2))
        table.cost(command, cost)
        table.at_most("MiB", cost.mib, 128)
    trace = redis_requests(1_000_000, "ping_mbulk")
    requests, stalls = measure([PROGRAM, "requests", trace], [PROGRAM, "stalls", trace], rounds=3)
    table.cost("requests, on a million of them", requests)
    table.at_most("MiB", requests.mib, 128)
    table.at_most("CPU over that of stalls", requests.cpu / stalls.cpu, 1)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
