"""`top` at 1 Hz over 1,000 threads, beside `pidstat -t`."""

import subprocess
import sys

from measure import PROGRAM, Table, measure

SECONDS = 20


def main() -> int:
    names = [f"worker-{number}" for number in range(1000)]
    workload = [str(PROGRAM.parent / "tests" / "live_workload"), "-w", "0", *names]
    with subprocess.Popen(workload, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        for _ in names:
            child.stdout.readline()
        ours, theirs = measure(
            [PROGRAM, "top", "-p", child.pid, "--count", SECONDS],
            ["pidstat", "-t", "-p", child.pid, 1, SECONDS],
            rounds=3,
        )
    table = Table(f"top: {len(names)} threads for {SECONDS} s")
    table.cost("whywait top", ours)
    table.cost("pidstat -t", theirs)
    table.at_most("% of a CPU", 100 * ours.cpu / ours.wall, 2)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
