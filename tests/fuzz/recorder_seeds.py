"""Small recordings with each event that `whywait record` writes."""

import itertools
import struct

from perf_builder import Builder
from tracepoints import BLOCKED, PREEMPTED, RUNNABLE, SLEEPING, Kernel

# A field's type as `struct` has it. "t" is a text at the payload's end, or a bytearray there.
DECLARATIONS = {"i": "int {}", "Q": "u64 {}", "16s": "char {}[16]", "t": "__data_loc char[] {}"}
WAKE = "comm:16s pid prio target_cpu object stack ends"
REQUEST = "dev sector:Q nr_sector rwbs:16s"
EVENTS = {
    "sched:sched_waking": WAKE,
    "sched:sched_process_fork": "parent_pid child_comm:16s child_pid",
    "sched:sched_process_exit": "comm:16s pid prio",
    "irq:softirq_entry": "vec",
    "irq:softirq_exit": "vec",
    "block:block_rq_issue": REQUEST,
    "block:block_rq_complete": REQUEST,
    "whywait:whywait_recorder": "pid",
    "whywait:whywait_object": "id kind side identity:Q name:t local:t remote:t",
    "whywait:whywait_cgroup": "id path:t quota:Q period:Q",
    "whywait:whywait_placement": "tid cgroup in_kernel",
    "whywait:whywait_process": "pid parent command:t",
    "whywait:whywait_wait": "call object holder stack sp flags listed",
    "whywait:whywait_reply": "caller object asked_at:Q",
    "whywait:whywait_transfer": "object bytes kind flags",
    "whywait:whywait_transfers": "since:Q count packed:t",
    "whywait:whywait_throttle": "cgroup until:Q cpu",
    "whywait:whywait_steal": "ns:Q since:Q",
    "whywait:whywait_cpu_offline": "cpu",
    "whywait:whywait_frame": "id function:t module:t file:t line flags",
    "whywait:whywait_stack": "id frames:t",
    "whywait:whywait_sample": "stack",
    "timer:hrtimer_expire_entry": "hrtimer:Q",
    "timer:hrtimer_expire_exit": "hrtimer:Q",
}
NUMBERS = {name.split(":")[1]: number for number, name in enumerate(EVENTS, 1)}
MS = 1_000_000
# x86-64's numbers of read, fdatasync, futex and flock.
READ, FDATASYNC, FUTEX, FLOCK = 0, 75, 202, 73


def fields_of(event):
    described = list(EVENTS.values())[NUMBERS[event] - 1]
    return [(*field.split(":"), "i")[:2] for field in described.split()]


class Recorder(Kernel):
    def systems(self):
        formats = {"sched": self.sched_formats()[:1]}
        for system, event in (name.split(":") for name in EVENTS):
            fields = [
                (DECLARATIONS[kind].format(name), struct.calcsize(kind.replace("t", "i")))
                for name, kind in fields_of(event)
            ]
            formats.setdefault(system, []).append(self.format(event, NUMBERS[event], fields))
        systems = (name.encode() + b"\0" + self.counted(texts) for name, texts in formats.items())
        return self.pack("I", len(formats)) + b"".join(systems)

    def event(self, time, cpu, tid, event, *values):
        layout = "HBBi" + "".join(kind for _, kind in fields_of(event)).replace("t", "i")
        texts, fixed = b"", []
        for value in values:
            tail = bytearray(value.encode() + b"\0") if isinstance(value, str) else value
            if isinstance(tail, bytearray):
                fixed.append(len(tail) << 16 | struct.calcsize("<" + layout) + len(texts))
                texts += tail
            else:
                fixed.append(value)
        number = NUMBERS[event]
        return time, cpu, tid, number, self.pack(layout, number, 0, 0, tid, *fixed) + texts


DEFINITIONS = [
    ("whywait_recorder", 9),
    ("whywait_object", 1, 1, 0, 101, "accounts_lock", "", ""),
    ("whywait_object", 2, 3, 1, 102, "tcp", "127.0.0.1:4000", "127.0.0.1:6379"),
    ("whywait_object", 3, 4, 0, 103, "/srv/journal", "", ""),
    ("whywait_object", 4, 5, 0, 104, "/srv/backup.lock", "", ""),
    ("whywait_cgroup", 1, "/api.slice", 20 * MS, 100 * MS),
    ("whywait_placement", 11, 1, 0),
    ("whywait_process", 11, 1, "server --port 4000"),
    ("whywait_frame", 1, "pthread_mutex_lock", "libc.so.6", "", 0, 0),
    ("whywait_frame", 2, "transfer", "server", "bank.c", 12, 0),
    ("whywait_frame", 2, "LBank;::transfer", "", "", 0, 4),
    ("whywait_stack", 1, "1 2 "),
    ("whywait_stack", 2, "2 "),
]


def recording(call, wait_object, state):
    """11 waits for 12 in that call, is throttled, and then the two wait for each other."""
    kernel = Recorder()
    clock = itertools.count(1000 * MS, 10 * MS)
    events = [kernel.event(0, 0, 0, *definition) for definition in DEFINITIONS]
    events.append(kernel.event(next(clock), 0, 14, "whywait_wait", FLOCK, 4, 12, 2, 64, 0, 0x401))

    def add(cpu, tid, *event):
        events.append(kernel.event(next(clock), cpu, tid, *event))

    def switch(cpu, leaver, leaves_as, comer):
        payload = kernel.switch(leaver, leaves_as, comer)
        events.append((next(clock), cpu, leaver, struct.unpack_from("<H", payload)[0], payload))

    switch(0, 0, RUNNABLE, 11)
    switch(1, 0, RUNNABLE, 12)
    add(0, 11, "sched_process_fork", 11, b"child", 13)
    add(0, 11, "block_rq_issue", 8, 100, 8, b"WS")
    add(0, 11, "whywait_wait", call, wait_object, 12, 1, 64, 0, 0)
    switch(0, 11, state, 0)
    for kind in (3, 0, 1, 2):
        add(1, 12, "whywait_transfer", wait_object, 100, kind, 0)
    packed = bytearray([0x81, 0, 12, 12, wait_object, 100, 0x42, 0x80, 1, 8, wait_object, 5])
    add(1, 12, "whywait_transfers", next(clock), 2, packed)
    add(1, 12, "whywait_sample", 2)
    add(1, 12, "softirq_entry", 3)
    add(1, 12, "block_rq_complete", 8, 100, 8, b"WS")
    add(1, 12, "whywait_reply", 11, wait_object, 1030 * MS)
    add(1, 12, "sched_waking", b"task11", 11, 120, 0, wait_object, 2, 2)
    add(1, 12, "softirq_exit", 3)
    switch(0, 0, RUNNABLE, 11)
    add(0, 11, "whywait_throttle", 1, 1160 * MS, 0)
    switch(0, 11, PREEMPTED, 13)
    add(0, 13, "sched_process_exit", b"child", 13, 120)
    switch(0, 13, 0x10, 11)
    add(1, 12, "whywait_steal", 5 * MS, 1100 * MS)
    for cpu, tid, holder in ((0, 11, 12), (1, 12, 11)):
        add(cpu, tid, "whywait_wait", FUTEX, 1, holder, 1, 64, 0, 0)
        switch(cpu, tid, SLEEPING, 0)
    add(1, 0, "whywait_cpu_offline", 1)
    builder = Builder(kernel)
    builder.tracepoints = (*builder.tracepoints[:1], *NUMBERS.values())
    return builder.file(
        b"".join(builder.sample(*event) for event in events), {6: kernel.pack("I8s", 8, b"x86_64")}
    )


def recorder_seeds():
    waits = [(FUTEX, 1, SLEEPING), (READ, 2, SLEEPING), (FDATASYNC, 3, BLOCKED)]
    return [recording(*wait) for wait in waits]
