"""Every command on every shape, at one size and at ten times that."""

import os
import pathlib
import sys

from dumps import DUMPS, dump_file
from measure import API, PROGRAM, WORK, Table, measure
from shapes import MAIN, SHAPES, shape_trace

SIZE = 2000
ROUNDS = int(os.environ.get("WHYWAIT_BENCH_ROUNDS", "3"))
COMMANDS = [
    "info",
    "threads",
    "states",
    "latency",
    "timehist -S",
    "map",
    "summary --by cpu,process,thread",
    "summary --step 1ms",
    "ipc",
    "dump --at 1ms",
    "stalls",
    "stalls -n0",
    f"why --tid {MAIN}",
    f"why --tid {MAIN} --format json",
    f"why --tid {MAIN} --format folded",
    "spans",
    f"path --family {MAIN}",
    "check --budget *:stall<1ms --format csv",
    "check --budgets BUDGETS",
    "diff TRACE",
    "batch",
    "sql TRACE select(count(*))from(stall)",
    "sql TRACE select(sum(ns))from(state)",
    "export -o -",
    "view -o -",
    "API stalls TRACE",
    f"API why TRACE {MAIN}",
    "API intervals TRACE",
]


def budgets(size: int) -> pathlib.Path:
    """One for every second thread, so that they grow with the trace."""
    path = WORK / f"budgets-{size}.txt"
    path.write_text("".join(f"w{1000 + i}:p99<1s\n" for i in range(0, size, 2)))
    return path


def words(command: str, trace: pathlib.Path, size: int) -> list[object]:
    files = {"TRACE": trace, "BUDGETS": budgets(size)}
    given = [files.get(word, word) for word in command.split()]
    if given[0] == "API":
        return [API, *given[1:]]
    return [PROGRAM, *given] if given[0] == "sql" else [PROGRAM, *given, trace]


def main() -> int:
    table = Table(f"growth of CPU time from a size of {SIZE} to ten times that: the worst command")
    for shape in SHAPES:
        traces = {size: shape_trace(shape, size) for size in (SIZE, 10 * SIZE)}
        growth = {}
        for command in COMMANDS:
            runs = (words(command, trace, size) for size, trace in traces.items())
            # A budget may be broken, and a shape may lack what a command reports on.
            small, large = measure(*runs, rounds=ROUNDS, statuses=(0, 1, 2))
            growth[command] = large.cpu / small.cpu
        worst = sorted(growth, key=growth.__getitem__, reverse=True)
        for command in worst[:1] + [other for other in worst[1:] if growth[other] > 15]:
            table.at_most(f"{shape.__name__}: {command}", growth[command], 15)
    for dump in DUMPS:
        dumps = ([PROGRAM, "dump", dump_file(dump, size)] for size in (SIZE, 10 * SIZE))
        small, large = measure(*dumps, rounds=ROUNDS)
        table.at_most(f"{dump.__name__}: dump", large.cpu / small.cpu, 15)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
