"""One seeded run of 400 threads on 2 CPUs, written in each format with the tests' builders."""

import pathlib
import random
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from measure import ROOT, WORK

sys.path.insert(0, str(ROOT / "tests" / "cli"))

import apple_builder as apple  # noqa: E402
import dat_builder as dat  # noqa: E402
import etw_builder as etw  # noqa: E402
import perf_builder as perf  # noqa: E402
import perfetto_builder as perfetto  # noqa: E402
import tracepoints as linux  # noqa: E402

SWITCHES = 1_050_000
THREADS = range(1000, 1400)
ROUND = 2000  # events in one reading of the kernel's buffers


class Event(NamedTuple):
    time: int  # ns
    cpu: int
    actor: int
    other: int  # who is woken, or gets the CPU
    kind: str  # "wake", or the state in which the actor leaves: "S" or "R"


@cache
def events() -> list[Event]:
    """Most threads wake another before they sleep; a quarter are preempted instead."""
    dice = random.Random(1)
    running, queued, asleep = list(THREADS[:2]), list(THREADS[2:10]), list(THREADS[10:])
    made: list[Event] = []
    time = 10**10
    for _ in range(SWITCHES):
        cpu, sleeps = dice.randrange(2), dice.random() < 0.75
        time += dice.randrange(2, 20) * 1000
        if sleeps:
            queued.append(asleep.pop(dice.randrange(len(asleep))))
            made.append(Event(time - 1000, cpu, running[cpu], queued[-1], "wake"))
        made.append(Event(time, cpu, running[cpu], queued.pop(0), "S" if sleeps else "R"))
        (asleep if sleeps else queued).append(running[cpu])
        running[cpu] = made[-1].other
    return made


def in_rounds() -> Iterator[list[Event]]:
    return (events()[at : at + ROUND] for at in range(0, len(events()), ROUND))


def tracepoint(event: Event) -> tuple[int, int, int, int, bytes]:
    time, cpu, actor, other, kind = event
    kernel = linux.Kernel()
    if kind == "wake":
        return time, cpu, actor, linux.WAKING, kernel.waking(actor, other, cpu)
    return time, cpu, actor, linux.SWITCH, kernel.switch(actor, int(kind == "S"), other)


def perf_data() -> bytes:
    builder = perf.Builder(linux.Kernel())
    finished_round = builder.record(68, b"")
    parts = (builder.samples(map(tracepoint, part)) + finished_round for part in in_rounds())
    return bytes(builder.file(b"".join(parts)))


def trace_dat() -> bytes:
    kernel = linux.Kernel()
    return bytes(dat.version_6(kernel, [dat.buffers(kernel, [*map(tracepoint, events())])]))


def text_line(event: Event) -> str:
    time, cpu, actor, other, kind = event
    start = f"{f'task{actor}':>16}-{actor:<7} [{cpu:03}] d..2. {time / 1e9:12.6f}:"
    if kind == "wake":
        return f"{start} sched_waking: comm=task{other} pid={other} prio=120 target_cpu={cpu:03}\n"
    return (
        f"{start} sched_switch: prev_comm=task{actor} prev_pid={actor} prev_prio=120 "
        f"prev_state={kind} ==> next_comm=task{other} next_pid={other} next_prio=120\n"
    )


def text() -> bytes:
    return ("# tracer: nop\n#\n" + "".join(map(text_line, events()))).encode()


def plain_bundle(cpu: int, own: list[Event]) -> bytes:
    made = [
        perfetto.waking(time, actor, other)
        if kind == "wake"
        else perfetto.switch(time, actor, int(kind == "S"), other)
        for time, _, actor, other, kind in own
    ]
    return bytes(perfetto.bundle(cpu, made))


def compact_bundle(cpu: int, own: list[Event]) -> bytes:
    switches = [(one.time, int(one.kind == "S"), one.other) for one in own if one.kind != "wake"]
    wakings = [(one.time, one.other) for one in own if one.kind == "wake"]
    return bytes(perfetto.compact_bundle(cpu, switches, wakings))


def protobuf(bundle: Callable[[int, list[Event]], bytes]) -> bytes:
    bundles = (
        bundle(cpu, [event for event in part if event.cpu == cpu])
        for part in in_rounds()
        for cpu in (0, 1)
    )
    return b"".join([perfetto.release("6.1.0"), *bundles])


def etl() -> bytes:
    windows = etw.Windows()
    states = {"S": (etw.WAITING, etw.USER_REQUEST), "R": (etw.READY, etw.PREEMPTED)}
    records = [windows.thread(10**8, 3, 100, tid, f"task{tid}") for tid in THREADS]
    records += [
        windows.ready(time // 100, cpu, other)
        if kind == "wake"
        else windows.switch(time // 100, cpu, actor, *states[kind], other)
        for time, cpu, actor, other, kind in events()
    ]
    return bytes(windows.etl(records, per_buffer=1500))


def kdebug() -> bytes:
    records = []
    for time, cpu, actor, other, kind in events():
        ticks = time * 24 // 1000  # as on Apple silicon
        if kind == "wake":
            records.append(apple.record(ticks, cpu, actor, apple.MAKE_RUNNABLE, other, 31))
        else:
            records += apple.switch(ticks, cpu, actor, 5 if kind == "S" else 4, other)
    return bytes(apple.kdebug(records, rate=24_000_000))


FORMATS: dict[str, Callable[[], bytes]] = {
    "perf.data": perf_data,
    "trace.dat": trace_dat,
    "ftrace.txt": text,
    "plain.pftrace": lambda: protobuf(plain_bundle),
    "compact.pftrace": lambda: protobuf(compact_bundle),
    "kernel.etl": etl,
    "trace.kdebug": kdebug,
}


def built_trace(name: str) -> pathlib.Path:
    """The file of one of FORMATS, built once."""
    path = WORK / f"built-{name}"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_bytes(FORMATS[name]())
        draft.rename(path)
    return path
