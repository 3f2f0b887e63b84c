"""Linux's tracepoint formats and payloads, for the builders of perf.data and trace.dat."""

import struct

SWITCH, WAKING, PRINT = 301, 302, 5
SWITCH_PRINTING = (
    '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
    'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, (REC->prev_state & 255) ? '
    '__print_flags(REC->prev_state & 255, "|", { 0x01, "S" }, { 0x02, "D" }, { 0x04, "T" }, '
    '{ 0x08, "t" }, { 0x10, "X" }, { 0x20, "Z" }, { 0x40, "P" }, { 0x80, "I" }) : "R", '
    'REC->prev_state & 256 ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio'
)
WAKING_PRINTING = (
    '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu'
)
RUNNABLE, SLEEPING, BLOCKED, PREEMPTED = 0, 1, 2, 256


class Kernel:
    """One byte order and word size."""

    def __init__(self, order="<", word=8):
        self.order, self.word = order, word

    def pack(self, layout, *values):
        long = "Q" if self.word == 8 else "I"
        return struct.pack(self.order + layout.replace("L", long), *values)

    def format(self, name, number, fields, printing='"x"'):
        common = [
            ("unsigned short common_type", 2),
            ("unsigned char common_flags", 1),
            ("unsigned char common_preempt_count", 1),
            ("int common_pid", 4),
        ]
        text, offset = f"name: {name}\nID: {number}\nformat:\n", 0
        for declaration, size in common + fields:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
            text += "\n" if declaration == "int common_pid" else ""
            offset += size
        return f"{text}\nprint fmt: {printing}\n".encode()

    def sched_formats(self):
        def task(side):
            return [(f"char {side}comm[16]", 16), (f"pid_t {side}pid", 4), (f"int {side}prio", 4)]

        switch = [*task("prev_"), ("long prev_state", self.word), *task("next_")]
        return [
            self.format("sched_switch", SWITCH, switch, SWITCH_PRINTING),
            self.format(
                "sched_waking", WAKING, [*task(""), ("int target_cpu", 4)], WAKING_PRINTING
            ),
        ]

    def switch(self, leaver, state, comer):
        fields = (name_of(leaver), leaver, 120, state, name_of(comer), comer, 120)
        return self.pack("HBBi16siiL16sii", SWITCH, 0, 0, leaver, *fields)

    def waking(self, waker, woken, cpu, flags=0):
        return self.pack("HBBi16siii", WAKING, flags, 0, waker, name_of(woken), woken, 120, cpu)

    def counted(self, texts):
        return self.pack("I", len(texts)) + b"".join(self.pack("Q", len(t)) + t for t in texts)

    def start(self, version):
        flags = bytes([self.order == ">", self.word])
        return b"\x17\x08\x44tracing" + version + b"\0" + flags + self.pack("I", 4096)

    def headers(self):
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.word};\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + self.word};\tsize:{4088 - self.word};\tsigned:1;\n"
        ).encode()
        return b"header_page\0" + self.pack("Q", len(page)) + page + b"header_event\0" + bytes(8)

    def ftrace_formats(self):
        fields = [("unsigned long ip", self.word), ("char buf[]", 0)]
        return self.counted([self.format("print", PRINT, fields)])

    def systems(self):
        return self.pack("I", 1) + b"sched\0" + self.counted(self.sched_formats())

    def tracing_data(self, version=b"0.6", names=b""):
        parts = self.start(version) + self.headers() + self.ftrace_formats() + self.systems()
        return parts + bytes(8) + self.pack("Q", len(names)) + names


def name_of(tid):
    return f"task{tid}".encode() if tid else b"swapper"


def story(kernel, rounds=1):
    """(time, CPU, actor, tracepoint, payload). In each round of 10 us, 11 runs for 3 us and waits
    for 12, which wakes it after 4 us. It is on the CPU 1 us later."""
    events = []
    for base in range(1_000_000, 1_000_000 + rounds * 10_000, 10_000):
        events += [
            (base, 0, 0, SWITCH, kernel.switch(0, RUNNABLE, 11)),
            (base + 1000, 1, 0, SWITCH, kernel.switch(0, RUNNABLE, 12)),
            (base + 3000, 0, 11, SWITCH, kernel.switch(11, BLOCKED, 0)),
            (base + 7000, 1, 12, WAKING, kernel.waking(12, 11, 0)),
            (base + 8000, 0, 0, SWITCH, kernel.switch(0, RUNNABLE, 11)),
            (base + 8500, 1, 12, SWITCH, kernel.switch(12, PREEMPTED, 0)),
            (base + 9000, 0, 11, SWITCH, kernel.switch(11, PREEMPTED, 0)),
        ]
    return events


def check_story(case, path, rounds=1):
    """Holds a trace of `story` to the figures worked out above."""
    rows = {row["tid"]: row for row in case.rows("threads", path)}
    times = [rows[11][f"{state}_ns"] for state in ("running", "blocked", "runnable")]
    case.assertEqual(times, [4000 * rounds, 4000 * rounds, 1000 * rounds])
    case.assertEqual((rows[12]["name"], rows[12]["running_ns"]), ("task12", 7500 * rounds))
