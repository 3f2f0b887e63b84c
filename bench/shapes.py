"""Text traces that grow in one respect each, to find work that grows faster than its input."""

import pathlib
import random
from collections.abc import Callable, Iterable

from measure import WORK

MAIN, IDLE = 100, 0
IN_INTERRUPT = "d.h2."


def letters(number: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


class Script:
    """Writes ftrace's text. Each method takes `gap`, the microseconds since the last event."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.workers = list(range(1000, 1000 + size))
        self.lines: list[str] = []
        self.spell: Callable[[int], str] = str
        self.time = 10_000_000
        self.running: dict[int, int] = {}

    def name(self, tid: int) -> str:
        return {IDLE: "swapper", MAIN: "main"}.get(tid) or "w" + self.spell(tid)

    def stamp(self, gap: int) -> str:
        self.time += gap
        return f"{self.time // 10**6}.{self.time % 10**6:06}"

    def add(self, body: str, cpu: int = 0, gap: int = 2, flags: str = "d..2.") -> None:
        tid = self.running.get(cpu, IDLE)
        actor = f"{self.name(tid)}-{tid} ({MAIN})" if tid else "<idle>-0 (-------)"
        self.lines.append(f"{actor} [{cpu:03}] {flags} {self.stamp(gap)}: {body}\n")

    def switch_text(self, old: int, state: str, new: int) -> str:
        return (
            f"sched_switch: prev_comm={self.name(old)} prev_pid={old} prev_prio=120 "
            f"prev_state={state} ==> next_comm={self.name(new)} next_pid={new} next_prio=120"
        )

    def wake_text(self, tid: int, cpu: int = 0) -> str:
        return f"sched_waking: comm={self.name(tid)} pid={tid} prio=120 target_cpu={cpu:03}"

    def switch(self, new: int, state: str = "S", cpu: int = 0, gap: int = 2) -> None:
        old = self.running.get(cpu, IDLE)
        self.add(self.switch_text(old, state if old else "R", new), cpu, gap)
        self.running[cpu] = new

    def hand_over(self, tid: int, state: str = "D", gap: int = 20) -> None:
        self.add(self.wake_text(tid), gap=gap)
        self.switch(tid, state)

    def park(self, tids: Iterable[int], state: str) -> None:
        for tid in [*tids, IDLE]:
            self.switch(tid, state)

    def issue(self, sector: int, cpu: int = 0) -> None:
        self.add(f"block_rq_issue: 254,0 R 4096 () {8 * sector} + 8 [any]", cpu)

    def complete(self, sector: int, tid: int, gap: int = 2) -> None:
        for body in (
            "irq_handler_entry: irq=40 name=disk",
            f"block_rq_complete: 254,0 R () {8 * sector} + 8 [0]",
            self.wake_text(tid),
            "irq_handler_exit: irq=40 ret=handled",
        ):
            self.add(body, gap=gap, flags=IN_INTERRUPT)
            gap = 2
        self.switch(tid)


def long(script: Script) -> None:
    """400 threads on two CPUs, for ever longer."""
    dice = random.Random(1)
    queued, asleep = list(range(1002, 1010)), list(range(1010, 1400))
    script.switch(MAIN)
    script.switch(1001, cpu=1)
    for _ in range(10 * script.size):
        cpu, state = dice.randrange(2), dice.choice("SDDR")
        if state != "R":
            queued.append(asleep.pop(dice.randrange(len(asleep))))
            script.add(script.wake_text(queued[-1], cpu), cpu)
        (queued if state == "R" else asleep).append(script.running[cpu])
        script.switch(queued.pop(0), state, cpu, dice.randrange(2, 20))


def herd(script: Script) -> None:
    """All are woken at once, and queue behind each other."""
    script.park(script.workers, "S")
    script.switch(MAIN)
    for _ in range(2):
        for tid in script.workers:
            script.add(script.wake_text(tid))
        for tid in [*script.workers, MAIN]:
            script.switch(tid, "R" if script.running[0] == MAIN else "S", gap=20)


def pools(script: Script) -> None:
    """The same, where no two threads are of one pool."""
    script.spell = letters
    herd(script)


def chain(script: Script, laps: int = 1) -> None:
    """Each blocks until the one before wakes it."""
    members = [*script.workers, MAIN]
    script.park(members, "D")
    script.switch(members[0], gap=10_000)
    for tid in (members[1:] + members[:1]) * laps:
        script.hand_over(tid)


def ring(script: Script) -> None:
    chain(script, 5)


def nest(script: Script) -> None:
    """Each calls the next, and waits for it to return."""
    members = [MAIN, *script.workers]
    script.park(members, "D")
    script.switch(MAIN)
    for tid in members[1:]:
        script.hand_over(tid)
    script.time += 10_000
    for tid in members[-2::-1]:
        script.hand_over(tid)


def fanin(script: Script) -> None:
    """One thread waits for each of the others in turn."""
    script.park([*script.workers, MAIN], "D")
    for tid in script.workers:
        script.add(script.wake_text(tid), flags=IN_INTERRUPT)
        script.switch(tid)
        script.hand_over(MAIN, gap=6000)
        script.switch(IDLE, "D")


def io(script: Script) -> None:
    """Each has a request in flight, all at once."""
    for tid in [*script.workers, MAIN]:
        script.switch(tid, "D")
        script.issue(tid)
    script.switch(IDLE, "D")
    script.time += 10_000
    for tid in [*script.workers, MAIN]:
        script.complete(tid, tid)
        script.switch(IDLE)


def aio(script: Script) -> None:
    """One thread keeps many requests in flight, while another makes as many one by one."""
    script.switch(1000, cpu=1)
    sectors = range(script.size, 2 * script.size)
    for sector in sectors:
        script.issue(sector, cpu=1)
    script.switch(MAIN)
    for sector in range(script.size):
        script.issue(sector)
        script.switch(IDLE, "D")
        script.complete(sector, MAIN, gap=6000)
    for sector in sectors:
        script.add(f"block_rq_complete: 254,0 R () {8 * sector} + 8 [0]", 1, flags=IN_INTERRUPT)


def spans(script: Script) -> None:
    """Markers, half of which never end."""
    script.switch(MAIN)
    for number in range(script.size):
        script.add(f"tracing_mark_write: B|{MAIN}|frame {number}")
        script.switch(1000, "R")
        script.switch(MAIN, "R", gap=30)
        if number % 2:
            script.add(f"tracing_mark_write: E|{MAIN}")


def binder(script: Script) -> None:
    """Messages that are all under way at once."""
    script.park(script.workers, "S")
    script.switch(MAIN)
    for tid in script.workers:
        script.add(
            f"binder_transaction: transaction={tid} dest_node=1 dest_proc={MAIN} dest_thread=0 "
            "reply=0 flags=0x11 code=0x1"
        )
    for tid in reversed(script.workers):
        script.hand_over(tid, "S", 2)
        script.add(f"binder_transaction_received: transaction={tid}")


def reuse(script: Script) -> None:
    """One tid lives again and again."""
    script.switch(MAIN)
    for _ in range(script.size):
        script.add(f"sched_process_fork: comm=main pid={MAIN} child_comm=w1000 child_pid=1000")
        script.add("sched_wakeup_new: comm=w1000 pid=1000 prio=120 target_cpu=000")
        script.switch(1000, gap=6000)
        script.add("sched_process_exit: comm=w1000 pid=1000 prio=120")
        script.hand_over(MAIN, "Z", 2)


def sleepers(script: Script) -> None:
    """All wait through the whole trace, for one thread that is often preempted."""
    script.park(script.workers, "D")
    script.switch(MAIN)
    for tid in [MAIN + 1, MAIN] * (5 * script.size):
        script.switch(tid, "R", gap=10)
    for tid in script.workers:
        script.add(script.wake_text(tid, 1))
        script.switch(tid, cpu=1)
        script.switch(IDLE, cpu=1)


def stacks(script: Script) -> None:
    """Two threads take turns, each time at a new stack. This is the text of perf script."""
    for number in range(script.size):
        frames = "".join(
            f"\tffffffff81{16 * frame:06x} function{frame}+0x1 ([kernel.kallsyms])\n"
            for frame in (1, 10 + number, 2)
        )
        for old, new in ((MAIN, 1000), (1000, MAIN)):
            for body in (script.wake_text(new), script.switch_text(old, "SD"[number % 2], new)):
                start = f"{script.name(old)} {old} [000] {script.stamp(3000)}"
                script.lines.append(f"{start}: sched:{body}\n{frames}\n")


SHAPES: list[Callable[[Script], None]] = [long, herd, pools, chain, ring, nest, fanin, io, aio]
SHAPES += [spans, binder, reuse, sleepers, stacks]


def shape_trace(shape: Callable[[Script], None], size: int) -> pathlib.Path:
    script = Script(size)
    shape(script)
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{shape.__name__}-{size}.txt"
    path.write_text("".join(script.lines))
    return path
