"""The time in each of a recorder's eBPF programs, and in its own process."""

import contextlib
import ctypes
import json
import os
import pathlib
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class Spent:
    runs: float = 0
    ns: float = 0


@contextlib.contextmanager
def timing_programs() -> Iterator[None]:
    """The kernel times every eBPF program meanwhile, which adds two clock readings to each run."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    if descriptor < 0:
        raise SystemExit(f"cannot time eBPF programs: {os.strerror(-descriptor)}")
    try:
        yield
    finally:
        os.close(descriptor)


def spent_in_programs(pid: int) -> dict[str, Spent]:
    """By name, for the programs that the process has loaded."""
    listed = subprocess.run(["bpftool", "-j", "prog"], capture_output=True, check=True)
    own: set[int] = set()
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            own.update(map(int, re.findall(r"prog_id:\s*(\d+)", path.read_text())))
    return {
        program["name"]: Spent(program.get("run_cnt", 0), program.get("run_time_ns", 0))
        for program in json.loads(listed.stdout)
        if program["id"] in own
    }


def cpu_so_far(pid: int) -> float:
    """Seconds, in all of the process's threads."""
    threads = pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9
