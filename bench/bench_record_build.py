"""What the recorder's own process costs to start and end, and during builds of short processes."""

import pathlib
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time

from measure import BASELINE, PROGRAM, Command, Table, measure, run_once
from probe_costs import cpu_so_far

PROGRAMS = [PROGRAM, BASELINE] if BASELINE else [PROGRAM]
ROUNDS = 5
C_FILES = 30
DRAIN_SECONDS = 0.3  # the recorder reads what has gathered at least this often


def c_build(folder: pathlib.Path) -> Command:
    for number in range(C_FILES):
        body = f'int part{number}(int n) {{ return printf("%d", n * {number}); }}'
        (folder / f"part{number}.c").write_text(f"#include <stdio.h>\n{body}\n")
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    return ["sh", "-c", 'cd "$0" && cc -O2 *.c', folder]


def cargo_build(folder: pathlib.Path) -> Command:
    subprocess.run(["cargo", "new", "-q", "--vcs", "none", folder / "hello"], check=True)
    script = 'cd "$0" && for i in 1 2 3; do rm -rf target && cargo build -q --offline; done'
    return ["sh", "-c", script, folder / "hello"]


def cpu_with_helpers(pid: int) -> float:
    helpers = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(cpu_so_far(each) for each in [pid, *map(int, helpers)])


def cpu_beside(program: object, build: Command, trace: pathlib.Path) -> tuple[float, float]:
    """Seconds in a new recorder after its start, and in the build."""
    trace.unlink(missing_ok=True)
    command = [str(program), "record", "-q", "-a", "-g", "-o", str(trace)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
        try:
            while not trace.exists():
                if recorder.poll() is not None:
                    raise SystemExit(f"{program} cannot record")
                time.sleep(0.01)
            before = cpu_with_helpers(recorder.pid)
            cost = run_once(build)
            time.sleep(DRAIN_SECONDS)
            return cpu_with_helpers(recorder.pid) - before, cost.cpu
        finally:
            recorder.send_signal(signal.SIGINT)


def during(name: str, build: Command, trace: pathlib.Path) -> bool:
    run_once(build)
    rounds = [[cpu_beside(program, build, trace) for program in PROGRAMS] for _ in range(ROUNDS)]
    table = Table(f"record: {name}")
    for program, runs in zip(PROGRAMS, zip(*rounds, strict=True), strict=True):
        own, built = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"  {program!s:<44} {own * 1e3:5.0f} ms CPU, beside the build's {built * 1e3:.0f}")
        if program == PROGRAM:
            table.at_most("the recorder's CPU, as a share of the build's", own / built, 0.1)
    return table.missed


def start_and_end(trace: pathlib.Path) -> None:
    table = Table("record: starting and ending, around `true`")
    commands = [[each, "record", "-q", "-g", "-o", trace, "--", "true"] for each in PROGRAMS]
    for program, cost in zip(PROGRAMS, measure(*commands, rounds=ROUNDS), strict=True):
        table.cost(str(program), cost)


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        trace = folder / "build.data"
        start_and_end(trace)
        missed = during(f"cc on {C_FILES} small files", c_build(folder), trace)
        if shutil.which("cargo"):
            missed |= during("cargo on a new crate, three times", cargo_build(folder), trace)
    return missed


if __name__ == "__main__":
    sys.exit(main())
