"""The memory of the reports that explain waits, on a trace that needs their scratch file."""

import pathlib
import subprocess
import sys
import time

from measure import PROGRAM, WORK, Table, count, measure, run_once, sched_trace

COMMANDS = [
    "stalls",
    "why --name sched-pipe",
    "check --budget *:p99<1s --budget *:stall<1s",
]


def million_requests() -> pathlib.Path:
    trace = WORK / "requests.data"
    if not trace.exists():
        path = WORK / "redis.sock"
        server = ["redis-server", "--port", "0", "--unixsocket", str(path), "--save", ""]
        load = ["redis-benchmark", "-s", path, "-n", 1000000, "-t", "ping_mbulk", "-q"]
        with subprocess.Popen(server, stdout=subprocess.DEVNULL) as redis:
            try:
                time.sleep(1)
                run_once([PROGRAM, "record", "-q", "-a", "-o", trace, "--", *load])
            finally:
                redis.terminate()
    return trace


def main() -> int:
    trace = sched_trace(10)
    table = Table(f"{trace.stat().st_size / 1e9:.1f} GB, {count(trace, 'switches')} switches")
    for command in COMMANDS:
        (cost,) = measure([PROGRAM, *command.split(), trace], rounds=1, statuses=(0, 1, 2))
        table.cost(command, cost)
        table.at_most("MiB", cost.mib, 128)
    trace = million_requests()
    requests, stalls = measure([PROGRAM, "requests", trace], [PROGRAM, "stalls", trace], rounds=3)
    table.cost("requests, on a million of them", requests)
    table.at_most("MiB", requests.mib, 128)
    table.at_most("CPU over that of stalls", requests.cpu / stalls.cpu, 1)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
