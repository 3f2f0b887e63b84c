"""What `watch` costs at rest, at 20,000 switches a second, and over a million threads."""

import contextlib
import os
import pathlib
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from measure import PROGRAM, Command, Table

LOAD = PROGRAM.parent / "tests" / "live_load"
PING_PONG = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", "10000"]
SECONDS = int(os.environ.get("WHYWAIT_BENCH_SECONDS", 30))
SETTLING = 4  # seconds, in which a tool loads its programs and symbols
SWITCHES = 20000
THREADS = 1000000


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            time.sleep(SETTLING)
            yield child.pid
            if child.poll() is not None:
                raise SystemExit(f"ended early: {' '.join(words)}")
        finally:
            child.send_signal(signal.SIGINT)


def cpu_seconds(pid: int) -> float:
    """With the threads that have ended. The clock's number is made as clock_getcpuclockid does."""
    return time.clock_gettime(~pid << 3 | 2)


def number_after(key: str, path: str) -> int:
    return int(re.findall(rf"^{key}\s+(\d+)", pathlib.Path(path).read_text(), re.M)[0])


def mib(pid: int, key: str) -> float:
    return number_after(f"{key}:", f"/proc/{pid}/status") / 1024


def own_cost(name: str, command: Command) -> tuple[float, float]:
    """Percent of a CPU, and peak MiB."""
    with running(command) as pid:
        cpu, switches = cpu_seconds(pid), number_after("ctxt", "/proc/stat")
        time.sleep(SECONDS)
        percent = 100 * (cpu_seconds(pid) - cpu) / SECONDS
        rate = (number_after("ctxt", "/proc/stat") - switches) / SECONDS
        peak = mib(pid, "VmHWM")
    print(f"  {name:<20} {percent:6.2f}% of a CPU {peak:6.1f} MiB, at {rate:.0f} switches a second")
    return percent, peak


def steady_load() -> Command:
    """How many switches a call takes depends on the machine."""
    trial = SWITCHES // 4
    with running([LOAD, "calls", trial, 3600]):
        before = number_after("ctxt", "/proc/stat")
        time.sleep(1)
        rate = number_after("ctxt", "/proc/stat") - before
    return [LOAD, "calls", trial * SWITCHES // rate, 3600]


def switch_us() -> float:
    """Half a round trip, from bursts that are too short to count as overload."""
    times = []
    for _ in range(15):
        printed = subprocess.run(PING_PONG, capture_output=True, text=True, check=True).stdout
        times.append(float(re.findall(r"([\d.]+) usecs/op", printed)[0]) / 2)
        time.sleep(0.2)
    return statistics.median(times)


def kernel_cost(name: str, command: Command) -> float:
    """eBPF programs run in the time of the threads that switch. Percent of a CPU at SWITCHES."""
    bare = switch_us()
    with running(command):
        added = switch_us() - bare
    percent = added * SWITCHES / 1e4
    print(f"  {name:<20} {percent:6.2f}% of a CPU, from {added:.2f} us added to a switch")
    return percent


def time_costs(tools: dict[str, Command]) -> bool:
    table = Table("watch: the process, on a quiet machine")
    quiet, _ = [own_cost(*tool) for tool in tools.items()][0]
    table.at_most("% of a CPU", quiet, 1)
    print(f"\nwatch: the process, and then its eBPF programs, at {SWITCHES} switches a second")
    with running(steady_load()):
        busy, peak = [own_cost(*tool) for tool in tools.items()][0]
    in_kernel = [kernel_cost(*tool) for tool in tools.items()][0]
    table.at_most("% of a CPU, the process", busy, 3)
    table.at_most("% of a CPU, with its eBPF programs", busy + in_kernel, 3)
    table.at_most("MiB", peak, 100)
    return table.missed


def memory_growth(watch: Command) -> bool:
    """The limit on CPU time is lifted, so that no thread is shed."""
    sizes = []
    with running([*watch, "--cpu-limit", 100]) as pid:
        start = time.monotonic()
        with subprocess.Popen([LOAD, "threads", str(THREADS)]) as load:
            while load.poll() is None:
                sizes.append(mib(pid, "VmRSS"))
                time.sleep(0.1)
        took, peak = time.monotonic() - start, mib(pid, "VmHWM")
    quarter = len(sizes) // 4
    second, last = statistics.median(sizes[quarter:][:quarter]), statistics.median(sizes[-quarter:])
    table = Table(f"watch: {THREADS} short-lived threads in {took:.0f} s")
    table.at_most("MiB at the peak", peak, 100)
    table.at_most("the last quarter's memory by the second's", last / second, 1.1)
    return table.missed


def main() -> int:
    os.environ["PATH"] += ":/usr/sbin"
    with tempfile.TemporaryDirectory() as folder:
        watch = [PROGRAM, "watch", "-o", folder, "--metrics", f"{folder}/whywait.prom"]
        tools: dict[str, Command] = {
            "whywait watch": watch,
            "runqslower": ["runqslower", 100000],
            "offcputime": ["offcputime"],
        }
        return time_costs(tools) | memory_growth(watch)


if __name__ == "__main__":
    sys.exit(main())
