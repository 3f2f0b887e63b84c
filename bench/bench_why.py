"""The reports that explain waits: their speed, and their memory where they need a scratch file."""

import pathlib
import sys

from measure import (
    BASELINE,
    PROGRAM,
    Command,
    Table,
    count,
    measure,
    own_trace,
    record_load,
    redis_requests,
    sched_trace,
)

COMMANDS = [
    "stalls",
    "why --name sched-pipe",
    "check --budget *:p99<1s --budget *:stall<1s",
]


def floor_of_stalls(trace: pathlib.Path) -> Command:
    """Reads the trace and fills the timeline, but classes and explains the waits of one thread."""
    return [PROGRAM, "stalls", trace, "--name", "sh"]


def on_our_recording() -> bool:
    trace = own_trace()
    switches = count(trace, "switches")
    table = Table(f"stalls on our recording with stacks, {switches} switches")
    commands = [[PROGRAM, "stalls", trace], floor_of_stalls(trace)]
    if BASELINE:
        theirs = record_load("baseline.data", [BASELINE, "record", "-a", "-g"], 1)
        commands += [[BASELINE, "stalls", theirs], [PROGRAM, "stalls", theirs]]
    ours, floor, *on_theirs = measure(*commands)
    table.cost("stalls", ours)
    table.note("ns a switch", ours.cpu / switches * 1e9)
    table.at_most("MiB", ours.mib, 64)
    table.at_most("CPU over that of filling the timeline", ours.cpu / floor.cpu, 1.3)
    if on_theirs:
        old, new = on_theirs
        old_per_switch = old.cpu / count(theirs, "switches")
        table.cost("the baseline, on its own recording", old)
        table.note("ns a switch", old_per_switch * 1e9)
        table.at_least("times our CPU a switch", old_per_switch / (ours.cpu / switches), 2)
        table.note("times our CPU on that same file", old.cpu / new.cpu)
    return table.missed


def on_perfs_recording() -> bool:
    trace = sched_trace()
    table = Table(f"stalls on perf's recording, {count(trace, 'switches')} switches")
    ours, floor, perf = measure(
        [PROGRAM, "stalls", trace],
        floor_of_stalls(trace),
        ["perf", "sched", "latency", "-i", trace],
    )
    table.cost("stalls", ours)
    table.at_least("times less CPU than perf sched latency", perf.cpu / ours.cpu, 6)
    table.note("the same, for only filling the timeline", perf.cpu / floor.cpu)
    table.at_most("CPU over that of filling the timeline", ours.cpu / floor.cpu, 1.3)
    return table.missed


def on_a_long_trace() -> bool:
    trace = sched_trace(10)
    table = Table(f"{trace.stat().st_size / 1e9:.1f} GB, {count(trace, 'switches')} switches")
    for command in COMMANDS:
        (cost,) = measure([PROGRAM, *command.split(), trace], rounds=1, statuses=(0, 1, 2))
        table.cost(command, cost)
        table.at_most("MiB", cost.mib, 128)
    return table.missed


def on_many_requests() -> bool:
    trace = redis_requests(1_000_000, "ping_mbulk")
    table = Table("a million requests")
    requests, stalls = measure([PROGRAM, "requests", trace], [PROGRAM, "stalls", trace], rounds=7)
    table.cost("stalls", stalls)
    table.cost("requests", requests)
    table.at_most("MiB", requests.mib, 128)
    table.at_most("CPU over that of stalls", requests.cpu / stalls.cpu, 1)
    return table.missed


if __name__ == "__main__":
    sys.exit(on_our_recording() | on_perfs_recording() | on_a_long_trace() | on_many_requests())
