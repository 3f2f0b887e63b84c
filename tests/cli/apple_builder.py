"""Builds kdebug files, the output of the thread states script, and xctrace exports."""

import struct
from xml.sax.saxutils import quoteattr

SWITCH, MAKE_RUNNABLE, IDLE, DISPATCH = 0x01400000, 0x01400018, 0x01400024, 0x01400080
THREADS = [(1, 1, "kernel_task"), (2, 1, "kernel_task"), (11, 50, "task11"), (12, 60, "task12")]


def record(ticks, cpu, tid, event, *arguments):
    return (ticks, cpu, tid, event, [*arguments, 0, 0, 0, 0][:4])


def switch(ticks, cpu, leaver, bits, comer):
    """`bits` are the leaver's state."""
    return [
        record(ticks, cpu, leaver, SWITCH, 0, comer, 31, 31),
        record(ticks, cpu, comer, DISPATCH, leaver, 0, bits),
    ]


def story(rounds=1):
    """The story of tracepoints.py, in ticks of 1 ns. 1 and 2 are the idle threads."""
    records = []
    for base in range(1_000_000, 1_000_000 + rounds * 10_000, 10_000):
        records += switch(base, 0, 1, 0x84, 11) + switch(base + 1000, 1, 2, 0x84, 12)
        records += switch(base + 3000, 0, 11, 0x0D, 1)
        records += [record(base + 7000, 1, 12, MAKE_RUNNABLE, 11, 31)]
        records += switch(base + 8000, 0, 1, 0x84, 11) + switch(base + 8500, 1, 12, 4, 2)
        records += switch(base + 9000, 0, 11, 4, 1)
    return records


def encode(records, wide):
    return b"".join(
        struct.pack("<6QII8x", ticks, *arguments, tid, event, cpu)
        if wide
        else struct.pack("<Q6I", cpu << 56 | ticks, *arguments, tid, event)
        for ticks, cpu, tid, event, arguments in records
    )


def kdebug(records, version=2, wide=True, cpus=(b"AP", b"AP", b"IOP"), rate=10**9):
    threads = b"".join(
        struct.pack("<Qi20s" if wide else "<Ii20s", tid, pid, name.encode())
        for tid, pid, name in THREADS
    )
    entries = [struct.pack("<II8s", i, name == b"IOP", name) for i, name in enumerate(cpus)]
    cpu_map = struct.pack("<II", 0x55AA0101, len(cpus)) + b"".join(entries)
    if version == 0:
        return struct.pack("<I", len(THREADS)) + threads + encode(records, wide)
    if version == 3:
        half = len(records) // 2
        chunks = [(0x1E00, bytes(8) + encode(records[:half], wide)), (0x8006, b"plist")]
        chunks += [
            (0x1E00, bytes(8) + encode(records[half:], wide)),
            (0x1D00, threads),
            (0x1C00, cpu_map),
        ]
        head = struct.pack("<IIQII28xI", 0x55AA0300, 0, 40, 10**9, rate, wide)
        return head + b"".join(
            struct.pack("<IIQ", t, 0, len(c)) + c + bytes(-len(c) % 8) for t, c in chunks
        )
    if version == 1:
        head = (
            struct.pack("<II", 0x55AA0101, len(THREADS)) + bytes(12 + 4 * wide) + threads + cpu_map
        )
    else:
        head = struct.pack("<II12xIQ256x", 0x55AA0200, len(THREADS), wide, rate) + threads
    return head.ljust(4096, b"\0") + encode(records, wide)


def lz4(data, size=5000):
    """Blocks of literals alone."""
    blocks = b""
    for piece in (data[at : at + size] for at in range(0, len(data), size)):
        rest = len(piece) - 15
        packed = b"\xf0" + b"\xff" * (rest // 255) + bytes([rest % 255]) + piece
        blocks += b"bv41" + struct.pack("<II", len(piece), len(packed)) + packed
    return struct.pack("<I", len(data)) + blocks + b"bv4$"


EPOCH = 1_700_000_000_000_000_000
RUN = f"<dtrace_output_begin/>\n {EPOCH}\n8321B938-7EA2-4D1F-9924-9B970E19183A\n"


def probe(
    number, time, cpu, tid, subject, state, *rest, stack=("libc`wait+0xa", "app`-[A b:]+0x1")
):
    fields = "\n".join(map(str, (subject, state, cpu, *rest)))
    frames = "" if number == 8 else "<s>\n\n" + "".join(f"{frame}\n" for frame in stack) + "</s>\n"
    return f"<e> -1 {number} {cpu} {tid} {EPOCH + time}\n{fields} \n</e>\n{frames}"


def every_probe():
    """One CPU's records after the other's. 7 lives from 5 to 90."""
    return RUN + "".join(
        [
            probe(2, 20, 1, 7, 7, 4),
            probe(4, 30, 1, 7, 7, 1, 0),
            probe(2, 35, 1, 7, 7, 4),
            probe(0, 39, 1, 7, 7, 5, 0),
            probe(5, 40, 1, 7, 7, 13, 0),
            probe(3, 40, 1, 7, 7, 13, 0),
            probe(2, 60, 1, 7, 7, 4),
            probe(5, 70, 1, 7, 7, 133, 0),
            probe(5, 80, 1, 7, 7, 132, 0),
            probe(8, 90, 1, 7, 7, 16, 0),
            probe(2, 0, 0, 6, 6, 4),
            probe(6, 5, 0, 6, 7, 2, 6, "My App"),
            probe(1, 10, 0, 6, 7, 4, 77, "My App"),
            probe(1, 50, 0, 6, 7, 4, 77, "My App"),
            probe(7, 95, 0, 6, 8, 2, 6, "My App", 77),
            probe(3, 100, 0, 6, 6, 6, 0),
        ]
    )


def xctrace(rows, table="thread-state", kernel=None):
    """From (start, duration, tid, state, core, waker). Repeated values become references.
    `kernel` has the names of the kernel's threads by tid."""
    ids = {}

    def cell(tag, value, shown=None, inner=None):
        if value is None:
            return "<sentinel/>"
        if (tag, value) in ids:
            return f'<{tag} ref="{ids[tag, value]}"/>'
        number = ids[tag, value] = len(ids) + 1
        content = inner() if inner else value
        return f'<{tag} id="{number}" fmt={quoteattr(str(shown or value))}>{content}</{tag}>'

    def process():
        return cell("process", 50, "A & B (x) (50)", lambda: cell("pid", 50))

    def kernel_process():
        return cell("process", 0, "kernel (0)", lambda: cell("pid", 0))

    def thread(tid):
        if tid in (kernel or {}):
            shown = f"{kernel[tid]} {tid:#x} (kernel, pid: 0)"
            return cell("thread", tid, shown, lambda: cell("tid", tid) + kernel_process())
        shown = f"task{tid} ({tid or 0:#x}) (A & B (x), pid: 50)"
        return cell("thread", tid, shown, lambda: cell("tid", tid) + process())

    names = "thread start state duration cputime core made-runnable-by-thread".split()
    columns = "".join(f"<col><mnemonic>{name}</mnemonic><name>N</name></col>" for name in names)
    body = "".join(
        f"<row>{thread(tid)}{cell('start-time', start)}{cell('thread-state', state)}"
        f"{cell('duration', length)}{cell('duration', 1)}{cell('core', core)}"
        f"{thread(waker)}</row>\n"
        for start, length, tid, state, core, waker in rows
    )
    return (
        "<?xml version=\"1.0\"?>\n<trace-query-result>\n<node xpath='/x'>"
        f'<schema name="{table}">{columns}</schema>{body}</node></trace-query-result>\n'
    )


XCTRACE_ROWS = [
    (80, 10, 11, "Running", 0, None),
    (0, 20, 11, "Running", 0, None),
    (20, 5, 11, "Interrupted", None, None),
    (25, 5, 11, "Running", 0, None),
    (30, 40, 11, "Blocked", None, None),
    (70, 10, 11, "Runnable", None, 12),
    (0, 30, 12, "Preempted", None, None),
    (30, 50, 12, "Running", 0, None),
    (80, 10, 12, "Blocked", None, None),
]
