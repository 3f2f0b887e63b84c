"""What the benchmarks share: the benchmark trace, timing beside a peer, and the table."""

import json
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

ROOT = pathlib.Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build" / "whywait"
API = PROGRAM.parent / "tests" / "ask_api"
# Recordings of this machine hold other programs' names, so they stay out of the repository.
WORK = pathlib.Path(os.environ.get("WHYWAIT_BENCH_DIR", ROOT / "build" / "bench"))

Command = Sequence[object]
ONE_CORE = ["taskset", "-c", "0"]
# Another build of whywait, such as the last release, to measure beside this one.
BASELINE = os.environ.get("WHYWAIT_BENCH_BASELINE")


@dataclass
class Cost:
    cpu: float  # seconds, user and system, children included
    wall: float  # seconds
    mib: float  # peak resident memory


def run_once(command: Command, output: str = os.devnull, statuses: Sequence[int] = (0,)) -> Cost:
    """GNU time gives the memory, since a direct child would inherit Python's own peak."""
    with open(output, "wb") as sink, tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)]
        start = time.perf_counter()
        child = subprocess.Popen(timed, stdout=sink, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            raise SystemExit(f"exit status {child.returncode}: {' '.join(timed[5:])}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(report.read().split()[-1]) / 1024)


def measure(
    *commands: Command, rounds: int = 9, output: str = os.devnull, statuses: Sequence[int] = (0,)
) -> list[Cost]:
    """Runs the commands in turn, `rounds` times, and gives each one's median cost."""
    runs = [[run_once(command, output, statuses) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.cpu for cost in costs),
            statistics.median(cost.wall for cost in costs),
            max(cost.mib for cost in costs),
        )
        for costs in zip(*runs, strict=True)
    ]


def record_load(name: str, recorder: Command, scale: int) -> pathlib.Path:
    """Records about a million events per `scale`, unless the file is there."""
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        load = (
            f"perf bench sched messaging -g 10 -l {400 * scale} &"
            f"perf bench sched pipe -l {150000 * scale}; wait"
        )
        draft = path.with_suffix(".part")
        record = [*map(str, recorder), "-q", "-o", str(draft), "--", "sh", "-c", load]
        subprocess.run(record, check=True, stdout=subprocess.DEVNULL)
        draft.rename(path)
    return path


def sched_trace(scale: int = 1) -> pathlib.Path:
    return record_load(f"sched-{scale}.data", ["perf", "sched", "record"], scale)


def own_trace() -> pathlib.Path:
    """The same load in our own recording, which is compressed and has stacks."""
    return record_load("own.data", [PROGRAM, "record", "-a", "-g"], 1)


def redis_requests(each: int, commands: str, *options: str) -> pathlib.Path:
    """A recording of so many requests for each of redis-benchmark's commands."""
    trace = WORK / f"requests-{each}-{commands}.data"
    if not trace.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        path = WORK / "redis.sock"
        server = ["redis-server", "--port", "0", "--unixsocket", str(path), "--save", ""]
        load = ["redis-benchmark", "-s", path, "-n", each, "-t", commands, "-q"]
        with subprocess.Popen(server, stdout=subprocess.DEVNULL) as redis:
            try:
                time.sleep(1)
                run_once([PROGRAM, "record", "-q", "-a", *options, "-o", trace, "--", *load])
            finally:
                redis.terminate()
    return trace


def count(trace: pathlib.Path, key: str) -> int:
    info = subprocess.run([PROGRAM, "info", trace, "--format", "json"], capture_output=True)
    return int(json.loads(info.stdout)[key])


class Table:
    """Prints figures beside their targets, and remembers a miss."""

    def __init__(self, title: str) -> None:
        self.missed = False
        print(f"\n{title}")

    def cost(self, name: str, cost: Cost) -> None:
        print(f"  {name:<44} {cost.cpu:7.3f} s CPU {cost.wall:7.3f} s wall {cost.mib:7.1f} MiB")

    def note(self, name: str, value: float) -> None:
        print(f"    {name:<42} {value:7.2f}", flush=True)

    def at_least(self, name: str, value: float, target: float) -> None:
        self._judge(name, value, f"at least {target:g}", value >= target)

    def at_most(self, name: str, value: float, target: float) -> None:
        self._judge(name, value, f"at most {target:g}", value <= target)

    def _judge(self, name: str, value: float, target: str, met: bool) -> None:
        self.missed |= not met
        print(f"    {name:<42} {value:7.2f}   {target}: {'met' if met else 'MISSED'}", flush=True)
