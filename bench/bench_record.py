"""What recording costs a pipe ping-pong and three servers, beside `perf sched record`.

Arguments choose among the parts: pipe, probes and throughput, and redis, postgres and nginx.
"""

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

from measure import BASELINE, PROGRAM, ROOT, WORK, Command, Table, count
from probe_costs import Spent, cpu_so_far, spent_in_programs, timing_programs

OURS, THEIRS = WORK / f"ours-{os.getpid()}.data", WORK / f"theirs-{os.getpid()}.data"
RECORDERS: dict[str, Command] = {
    "whywait": [PROGRAM, "record", "-q", "-a", "--no-stacks", "-o", OURS],
    "whywait -g": [PROGRAM, "record", "-q", "-a", "-g", "-o", OURS],
    "perf": ["perf", "sched", "record", "-q", "-o", THEIRS],
    "least probes": [sys.executable, ROOT / "bench" / "least_probes.py", THEIRS],
}
PERF_WITH_DWARF = ["perf", "sched", "record", "-q", "--call-graph", "dwarf", "-o", THEIRS]
PING_PONG = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", "100000"]
START_SECONDS = 1  # by then each recorder has attached
ROUNDS = int(os.environ.get("WHYWAIT_BENCH_ROUNDS", "5"))
# The programs that watch for the kernel's rarer causes, which a healthy server must not pay for.
FOR_CAUSES = re.compile(
    "contention|_f?lock|reclaim|compact|freeze|thaw|fault|dirty|writeback|retransmission|drop"
)


@dataclass
class Load:
    name: str
    command: Command
    rate: str  # patterns for what it prints: the requests in a second, and in all
    total: str


@dataclass
class Run:
    pid: int = 0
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
    run.pid = recorder.pid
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
            figure=statistics.median(run.figure for run in each) * statistics.median(bare),
            cpu=statistics.median(run.cpu for run in each),
            ending=statistics.median(run.ending for run in each),
            size=statistics.median_low(run.size for run in each),
            lost=sum(run.lost for run in each),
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
    table.at_most("added time, as a share of perf's", (ours.figure - bare) / added, 0.25)
    table.at_most("with -g, as a share of perf's without", (stacks.figure - bare) / added, 0.35)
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


def cost_of_requests(recorder: Command, load: Load) -> dict[str, Spent]:
    """What one request takes in each program, and in the recorder after its start."""
    with recording(recorder) as run:
        at_start = cpu_so_far(run.pid)
        before = spent_in_programs(run.pid)
        with timing_programs():
            requests = figure_of(load.command, load.total)
        after = spent_in_programs(run.pid)
    return {
        name: Spent(
            (spent.runs - before[name].runs) / requests, (spent.ns - before[name].ns) / requests
        )
        for name, spent in after.items()
    } | {"the recorder": Spent(0, (run.cpu - at_start) * 1e9 / requests)}


def probes(load: Load) -> bool:
    """Each figure is the median of runs that alternate with the baseline's."""
    ours = RECORDERS["whywait -g"]
    recorders = [ours, [BASELINE, *ours[1:]]] if BASELINE else [ours]
    recorders.append(RECORDERS["least probes"])
    rounds = [[cost_of_requests(each, load) for each in recorders] for _ in range(ROUNDS)]
    costs = [
        {
            name: Spent(
                statistics.median(run[name].runs for run in runs),
                statistics.median(run[name].ns for run in runs),
            )
            for name in runs[0]
        }
        for runs in zip(*rounds, strict=True)
    ]
    least = sum(spent.ns for name, spent in costs.pop().items() if name != "the recorder")
    table = Table(f"record: runs and ns for each request of {load.name}, and the baseline's")
    for name in sorted({name: 0 for cost in costs for name in cost}):
        row = [cost.get(name, Spent()) for cost in costs]
        if any(spent.ns >= 0.5 for spent in row):
            print(f"  {name:<28}", *(f"{spent.runs:8.3f} {spent.ns:6.0f}  " for spent in row))
    totals = [sum(spent.ns for spent in cost.values()) for cost in costs]
    print(f"  {'in all':<28}", *(f"{total:15.0f}  " for total in totals))
    causes = [spent for name, spent in costs[0].items() if FOR_CAUSES.search(name)]
    table.note("runs for the kernel's causes, in 1,000", 1000 * sum(each.runs for each in causes))
    table.at_most("their ns for each request", sum(each.ns for each in causes), 20)
    table.note("ns for the least probes", least)
    table.at_most(
        "our programs, over those", (totals[0] - costs[0]["the recorder"].ns) / least, 1.3
    )
    if BASELINE:
        table.at_most("in all, as a share of the baseline's", totals[0] / totals[1], 0.5)
    return table.missed


def throughput(load: Load) -> bool:
    bare, runs = compare(load.command, load.rate, ROUNDS)
    table = Table(f"record: {load.name} makes {bare:.0f} requests a second bare")
    for recorder, run in runs.items():
        print(f"  {recorder:<12} loses {1 - run.figure / bare:5.1%}, in {run.size / 1e6:.1f} MB")
    table.at_most("percent lost with -g", 100 * (1 - runs["whywait -g"].figure / bare), 5)
    with recording(PERF_WITH_DWARF) as dwarf:
        figure_of(load.command, load.rate)
    table.at_most(
        "file with -g, against perf's with DWARF", runs["whywait -g"].size / dwarf.size, 0.1
    )
    return table.missed


# How each server starts, the variable with its port, and its load.
SERVERS = {
    "redis": (
        "start_redis",
        "REDIS",
        "redis-benchmark -p {} -c 50 -n 100000 -t get",
        r"([\d.]+) requests per second",
        r"(\d+) requests completed",
    ),
    "postgres": (
        "start_postgres",
        "PGPORT",
        "pgbench -h 127.0.0.1 -p {} -U postgres -n -S -c 4 -T 1 postgres",
        r"tps = ([\d.]+)",
        r"actually processed: (\d+)",
    ),
    "nginx": (
        "echo hello > index.html; start_nginx ''",
        "NGINX",
        "wrk -t 1 -c 50 -d 1 http://127.0.0.1:{}/index.html",
        r"Requests/sec: *([\d.]+)",
        r"(\d+) requests in",
    ),
}


@contextlib.contextmanager
def serving(server: str) -> Iterator[Load]:
    """Runs the server as the field scenarios do."""
    start, port, load, rate, total = SERVERS[server]
    script = f"""folder=$(mktemp -d) && chmod 755 "$folder" && cd "$folder" && . "$0"
        {{ {start}; }} >/dev/null 2>&1
        echo "${port}"; cat; rm -r "$folder" """
    command = ["bash", "-c", script, str(ROOT / "tests" / "field" / "lib.sh")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        words = load.format(int(shell.stdout.readline())).split()
        yield Load(words[0], words, rate, total)


def chosen(*names: str) -> list[str]:
    return [name for name in names if name in sys.argv] or [*names]


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    parts = chosen("pipe", "probes", "throughput")
    missed = "pipe" in parts and ping_pong() | highest_rate()
    for server in chosen(*SERVERS) if parts != ["pipe"] else []:
        with serving(server) as load:
            missed |= "probes" in parts and probes(load)
            missed |= "throughput" in parts and throughput(load)
    return missed


if __name__ == "__main__":
    sys.exit(main())
