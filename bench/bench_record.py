"""What recording costs a pipe ping-pong, Redis and PostgreSQL, beside `perf sched record`."""

import contextlib
import os
import pathlib
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from measure import PROGRAM, ROOT, WORK, Command, Table, count

OURS, THEIRS = WORK / "ours.data", WORK / "theirs.data"
RECORDERS: dict[str, Command] = {
    "whywait": [PROGRAM, "record", "-q", "-a", "--no-stacks", "-o", OURS],
    "whywait -g": [PROGRAM, "record", "-q", "-a", "-g", "-o", OURS],
    "perf": ["perf", "sched", "record", "-q", "-o", THEIRS],
}
PERF_WITH_DWARF = ["perf", "sched", "record", "-q", "--call-graph", "dwarf", "-o", THEIRS]
PING_PONG = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", "100000"]
START_SECONDS = 1  # by then each recorder has attached
ROUNDS = int(os.environ.get("WHYWAIT_BENCH_ROUNDS", "5"))


@dataclass
class Run:
    figure: float = 0  # what the workload printed
    cpu: float = 0  # seconds in the recorder's own process, its start included
    ending: float = 0  # seconds from Ctrl-C to the recorder's exit
    size: int = 0  # bytes
    lost: int = 0  # events


@contextlib.contextmanager
def recording(command: Command) -> Iterator[Run]:
    """Records the machine while the body runs, and then fills in what that cost."""
    run, path = Run(), pathlib.Path(str(command[-1]))
    path.unlink(missing_ok=True)
    recorder = subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL)
    try:
        time.sleep(START_SECONDS)
        yield run
    finally:
        start = time.perf_counter()
        recorder.send_signal(signal.SIGINT)
        _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
    run.ending = time.perf_counter() - start
    run.cpu, run.size = usage.ru_utime + usage.ru_stime, path.stat().st_size
    run.lost = count(path, "lost_events") if path == OURS else 0
    path.unlink()


def figure_of(load: Command, pattern: str) -> float:
    done = subprocess.run([*map(str, load)], capture_output=True, text=True, check=True)
    return float(re.findall(pattern, done.stdout)[-1])


def compare(load: Command, pattern: str, rounds: int) -> tuple[float, dict[str, Run]]:
    """The workload's figure when bare, and the run under each recorder: medians, but all losses.

    A virtual machine's speed drifts by more than recording costs. So each run is taken as a ratio
    to the bare runs on either side of it.
    """
    bare = [figure_of(load, pattern)]
    runs: dict[str, list[Run]] = {name: [] for name in RECORDERS}
    for _ in range(rounds):
        for name, command in RECORDERS.items():
            with recording(command) as run:
                run.figure = figure_of(load, pattern)
            bare.append(figure_of(load, pattern))
            run.figure /= statistics.mean(bare[-2:])
            runs[name].append(run)
    return statistics.median(bare), {
        name: Run(
            statistics.median(run.figure for run in each) * statistics.median(bare),
            statistics.median(run.cpu for run in each),
            statistics.median(run.ending for run in each),
            statistics.median_low(run.size for run in each),
            sum(run.lost for run in each),
        )
        for name, each in runs.items()
    }


def ping_pong() -> bool:
    bare, runs = compare(PING_PONG, r"([\d.]+) usecs/op", 4 * ROUNDS)
    ours, stacks, perf = runs["whywait"], runs["whywait -g"], runs["perf"]
    table = Table(f"record: a pipe round trip takes {bare:.2f} us bare")
    for name, run in runs.items():
        print(
            f"  {name:<12} {run.figure:5.2f} us, {2e6 / run.figure:6.0f} switches a second,"
            f" {run.cpu:.2f} s CPU, {run.size / 1e6:.1f} MB, ends in {run.ending:.2f} s"
        )
    added = perf.figure - bare
    table.at_most("added time, as a share of perf's", (ours.figure - bare) / added, 0.3)
    table.at_most("with -g, as a share of perf's without", (stacks.figure - bare) / added, 0.6)
    table.at_most("the recorder's CPU, as a share of perf's", ours.cpu / perf.cpu, 1)
    table.at_most("file size, as a share of perf's", ours.size / perf.size, 0.2)
    table.at_most("seconds to end", ours.ending, 0.2)
    table.at_most("events lost", ours.lost + stacks.lost, 0)
    return table.missed


def highest_rate() -> bool:
    """A ping-pong on each of two CPUs, so that the recorder has none to itself."""
    both = "for cpu in 0 1; do taskset -c $cpu perf bench sched pipe -l 400000 & done; wait"
    with recording(RECORDERS["whywait"]) as run:
        printed = subprocess.run(["sh", "-c", both], capture_output=True, text=True, check=True)
    slowest = max(map(float, re.findall(r"([\d.]+) usecs/op", printed.stdout)))
    table = Table("record: two pipes at once")
    table.at_least("thousand switches a second", 4e3 / slowest, 250)
    table.at_most("events lost", run.lost, 0)
    return table.missed


def server(name: str, load: Command, pattern: str) -> bool:
    bare, runs = compare(load, pattern, ROUNDS)
    table = Table(f"record: {name} makes {bare:.0f} requests a second bare")
    for recorder, run in runs.items():
        print(f"  {recorder:<12} loses {1 - run.figure / bare:5.1%}, in {run.size / 1e6:.1f} MB")
    with recording(PERF_WITH_DWARF) as dwarf:
        figure_of(load, pattern)
    table.at_most(
        "file with -g, against perf's with DWARF", runs["whywait -g"].size / dwarf.size, 0.1
    )
    return table.missed


@contextlib.contextmanager
def servers() -> Iterator[list[str]]:
    """Runs Redis and PostgreSQL as the field scenarios do. Yields their ports."""
    script = """folder=$(mktemp -d) && chmod 755 "$folder" && cd "$folder" && . "$0"
        { start_redis; start_postgres; } >/dev/null 2>&1
        echo "$REDIS $PGPORT"; cat; rm -r "$folder" """
    command = ["bash", "-c", script, str(ROOT / "tests" / "field" / "lib.sh")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        yield shell.stdout.readline().decode().split()


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    missed = ping_pong() | highest_rate()
    with servers() as (redis_port, postgres_port):
        redis = f"redis-benchmark -p {redis_port} -c 4 -n 100000 -t get -q"
        missed |= server("redis-benchmark", redis.split(), r"([\d.]+) requests per second")
        pgbench = f"pgbench -h 127.0.0.1 -p {postgres_port} -U postgres -n -S -c 4 -T 2 postgres"
        missed |= server("pgbench", pgbench.split(), r"tps = ([\d.]+)")
    return missed


if __name__ == "__main__":
    sys.exit(main())
