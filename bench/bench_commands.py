"""Every command beside `info` on the same input, the C API beside the command, and fixed costs."""

import json
import lzma
import pathlib
import subprocess
import sys

from measure import API, BASELINE, PROGRAM, ROOT, WORK, Command, Table, measure
from shapes import herd, long, shape_trace, stacks

DATA = ROOT / "tests" / "data"
RECORDINGS = ["field/loaded-n-plus-one.data", "mixed-schedrecord.data", "mixed-ftrace.v6.dat"]
# An input may lack what a command reports on, and a budget may be broken.
STATUSES = (0, 1, 2)
ROUNDS = 3

# With the most times `info`'s CPU that each may take on a recording.
COMMANDS = {
    "threads": 2,
    "states": 5,
    "states --format csv": 5,
    "states --format json": 6,
    "latency": 2,
    "timehist": 3,
    "map": 3,
    "summary": 3,
    "ipc": 3,
    "dump --at 1ms": 3,
    "stalls": 4,
    "requests": 4,
    "why --tid TID": 4,
    "spans": 4,
    "path --family TID": 4,
    "check --budget *:stall<1ms": 4,
    "diff TRACE": 8,
    "batch": 4,
    "sql select(sum(ns))from(state) -i": 6,
    "export -o -": 6,
    "export --to chrome -o -": 6,
    "export -o DATABASE": 25,
    "view -o -": 8,
}

# What tests/tools/ask_api.c is asked, and the command with that answer.
QUESTIONS = {
    "stalls TRACE": "stalls -n0",
    "why TRACE TID": "why --tid TID",
    "intervals TRACE": "states",
    "rows TRACE states": "states",
    "rows TRACE latency": "latency",
}


def unpacked(name: str) -> pathlib.Path:
    """So that the time of xz hides nothing."""
    path = WORK / pathlib.Path(name).name
    WORK.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.decompress((DATA / f"{name}.xz").read_bytes()))
    return path


class Input:
    def __init__(self, trace: pathlib.Path) -> None:
        self.trace = trace
        listed = subprocess.check_output([PROGRAM, "threads", "--format", "json", trace])
        busiest = max(json.loads(listed)["rows"], key=lambda row: int(row["running_ns"]))
        self.meanings = {"TRACE": trace, "TID": busiest["tid"], "DATABASE": WORK / "export.db"}

    def words(self, text: str) -> list[object]:
        return [self.meanings.get(word, word) for word in text.split()]

    def command(self, text: str, program: object = PROGRAM) -> Command:
        return [program, *self.words(text), self.trace]


def cpu_times(*commands: Command) -> list[float]:
    return [cost.cpu for cost in measure(*commands, rounds=ROUNDS, statuses=STATUSES)]


def beside_info(given: Input, judged: bool) -> bool:
    table = Table(f"{given.trace.name}: times the CPU of `info`")
    for text, most in COMMANDS.items():
        before = [given.command(text, BASELINE)] if BASELINE else []
        info, own, *baseline = cpu_times(given.command("info"), given.command(text), *before)
        if judged:
            table.at_most(text, own / info, most)
        else:
            table.note(text, own / info)
        if baseline:
            table.note("  the baseline", baseline[0] / info)
    return table.missed


def api_beside_commands(given: Input) -> bool:
    table = Table(f"{given.trace.name}: the C API, in times the CPU of the command")
    for question, text in QUESTIONS.items():
        asked, run = cpu_times([API, *given.words(question)], given.command(text))
        table.at_most(f"{question}, beside {text}", asked / run, 1.5)
    return table.missed


def fixed_costs() -> bool:
    given = Input(DATA / "phone.txt")
    table = Table("a trace of 14 KB: times the CPU of `whywait --version`")
    start, *costs = cpu_times([PROGRAM, "--version"], *map(given.command, COMMANDS))
    table.note("--version, in ms", 1000 * start)
    for cost, text in sorted(zip(costs, COMMANDS, strict=True), reverse=True)[:3]:
        table.at_most(text, cost / start, 5)
    return table.missed


def main() -> int:
    missed = fixed_costs()
    recordings = [unpacked(name) for name in RECORDINGS]
    # Nearly every wait in these is a stall, so explaining them is most of the work.
    generated = [shape_trace(shape, 2000) for shape in (long, herd, stacks)]
    for trace in recordings + generated:
        given = Input(trace)
        missed |= beside_info(given, trace in recordings)
        missed |= api_beside_commands(given)
    return missed


if __name__ == "__main__":
    sys.exit(main())
