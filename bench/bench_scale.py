"""1,024 CPUs with 500,000 threads beside a tenth of that, a trace of 4 GB, and two bad traces."""

import pathlib
import subprocess
import sys

from built import Event, text_line
from measure import PROGRAM, WORK, Table, count, measure, sched_trace

COMMANDS = [
    "threads",
    "latency",
    "timehist",
    "states",
    "map",
    "summary --by cpu,process,thread",
    "summary --step 10ms",
    "stalls --min 1us",
    "why --name parent",
    "dump --at 100ms",
    "check --budget *:p99<1s",
    "batch --min 1us",
    "export -o -",
    "view -o -",
]


def churn_trace(threads: int, cpus: int = 1024) -> pathlib.Path:
    path = WORK / f"churn-{cpus}-{threads}.txt"
    WORK.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as text:
        maker = [str(PROGRAM.parent / "tests" / "make_churn"), str(cpus), str(threads)]
        subprocess.run(maker, stdout=text, check=True)
    return path


def growth_with_cpus() -> bool:
    """Each row's sentence tells how many CPUs were idle."""
    table = Table("50,000 threads on 1,024 CPUs, in times the CPU that they take on 16")
    traces = [churn_trace(50_000, cpus) for cpus in (16, 1024)]
    for command in ("batch --min 1us", "stalls -n0 --min 1us"):
        few, many = measure(*([PROGRAM, *command.split(), trace] for trace in traces), rounds=3)
        table.at_most(command, many.cpu / few.cpu, 1.5)
    return table.missed


def bad_traces() -> bool:
    """Every switch contradicts the one before; and one thread more than the limit."""
    path, table = WORK / "bad.txt", Table("a million mismatched switches, and too many threads")
    turns = (Event(10**10 + 5000 * i, 0, 100 + i % 7, 200 + i % 11, "S") for i in range(1_000_000))
    path.write_text("".join(map(text_line, turns)))
    (cost,) = measure([PROGRAM, "latency", path], rounds=1)
    table.cost("latency", cost)
    table.at_most("MiB", cost.mib, 64)
    turns = (Event(10**10 + 5000 * i, 0, 100 + i, 101 + i, "S") for i in range(1 << 20))
    path.write_text("".join(map(text_line, turns)))
    table.cost("stalls refuses", measure([PROGRAM, "stalls", path], rounds=1, statuses=(2,))[0])
    path.unlink()
    return table.missed


def main() -> int:
    traces = [churn_trace(50_000), churn_trace(500_000)]
    table = Table("1,024 CPUs and 500,000 threads")
    for command in [*COMMANDS, "diff"]:
        operands = 2 if command == "diff" else 1
        runs = ([PROGRAM, *command.split(), *[trace] * operands] for trace in traces)
        small, large = measure(*runs, rounds=3)
        table.cost(command, large)
        table.at_most("growth from a tenth (quadratic would be 100)", large.cpu / small.cpu, 25)
    missed = table.missed | growth_with_cpus() | bad_traces()

    huge = sched_trace(32)
    table = Table(f"{huge.stat().st_size / 1e9:.1f} GB, {count(huge, 'switches')} switches")
    for command in ("latency", "summary", "timehist", "export -o -", "stalls"):
        (cost,) = measure([PROGRAM, *command.split(), huge], rounds=1)
        table.cost(command, cost)
        table.at_most("MiB", cost.mib, 128 if command == "stalls" else 64)
    return missed or table.missed


if __name__ == "__main__":
    sys.exit(main())
