"""Writes a folder of small inputs for each parser. Usage: FOLDER WHYWAIT"""

import gzip
import lzma
import pathlib
import subprocess
import sys
import zlib

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "cli"))

import apple_builder as apple  # noqa: E402
import ctf_builder as ctf  # noqa: E402
import dat_builder as dat  # noqa: E402
import etw_builder as etw  # noqa: E402
import perfetto_builder as perfetto  # noqa: E402
import text_samples as text  # noqa: E402
from label_seeds import label_seeds  # noqa: E402
from perf_builder import Builder  # noqa: E402
from recorder_seeds import recorder_seeds  # noqa: E402
from tracepoints import Kernel, story  # noqa: E402

RELEASED = pathlib.Path(__file__).resolve().parents[1] / "data" / "released"
JAVA_DUMPS = (
    "class-init-deadlock",
    "binder-deadlock",
    "carrier-dropped",
    "dump-to-file-plain",
    "threadinfo",
    "visualvm",
    "waiting-channels-only",
)


def perf_seeds():
    for kernel in (Kernel(), Kernel(">", 4)):
        builder = Builder(kernel, stacks=kernel.word == 8)
        stack = ((1 << 64) - 128, 0x1010, (1 << 64) - 512, 0x2010)
        records = builder.samples([(*event, stack) for event in story(kernel, 2)])
        records += builder.trailed(1, builder.pack("iiQQQ8s", 11, 11, 0x2000, 99, 0, b"[vdso]"), 5)
        records += builder.trailed(3, builder.pack("ii8s", 11, 11, b"name"), 1_000_001)
        records += builder.trailed(7, builder.pack("iiiiQ", 13, 11, 13, 11, 0), 1_000_002)
        records += builder.trailed(2, builder.pack("QQ", 0, 5), 1_000_003)
        records += builder.trailed(15, builder.pack("ii", 1, 1), 1_000_004, misc=0x2000)
        yield from (builder.file(records), builder.pipe(records), builder.file(records)[:-400])
        yield builder.file(builder.compressed(records, 83))


def perf_stack_seeds():
    """Copies of the stack in a real program's code, a deferred chain and a profile."""
    builder = Builder(Kernel(), stacks=True, registers=0b111 << 6, software=0)
    user = builder.user_stack((0x70010, 0x70000, 0x8000), [0x9000, 0x7000, 0x70020, 0xA000] * 2)
    mapping = builder.pack("iiQQQ8s", 11, 11, 0, 1 << 16, 0, b"/bin/sh")
    for chain in [((1 << 64) - 128, 0x1010), ((1 << 64) - 640, 7)]:
        records = builder.trailed(1, mapping, 5)
        records += builder.samples([(*event, chain, user) for event in story(builder.kernel)])
        records += builder.trailed(22, builder.pack("4Q", 7, 2, 0x8000, 0x9000), 1_009_000)
        records += builder.software_sample(1_002_000, 0, 11, 0x8000, chain)
        for machine in (b"x86_64", b"aarch64"):
            yield builder.file(records, {6: builder.pack("I8s", 8, machine)})


def dat_seeds():
    for kernel in (Kernel(), Kernel(">", 4)):
        cpus = dat.buffers(kernel, story(kernel, 2), missed=[1_010_000])
        options = dat.option(kernel, 7, b"5\0") + dat.option(
            kernel, 14, kernel.pack("IIQ", 3, 1, 0)
        )
        yield dat.version_6(kernel, [cpus], options, b"11 name\n")
        yield from (
            dat.version_7(kernel, [cpus, cpus], method, options) for method in ("none", "zlib")
        )


def windows_records(windows):
    return [
        windows.image(0, etw.KERNEL, "\\a\\disk.sys"),
        *windows.story(2),
        windows.stack(10_190, 0, 100, 0, etw.KERNEL + 4),
        windows.thread(10_191, 1, 100, 13),
        windows.disk_read(10_020, 10_195, 0, 11, 512),
        windows.dpc(10_192, 10_196, 0),
        windows.fault(10_100, 10_197, 11),
        windows.switch(10_198, 0, 0, 2, 0, 13, idle=1),
        windows.stack(10_198, 0, 100, 13, 77, hook=0x1825),
        etw.Record(10_200, 0, 0x1824, 2, windows.pack("PP", 77, etw.KERNEL + 8)),
        windows.batch(10_200, 1, [12], b"\x28\0\x02\x0c\x05\0"),
    ]


def kdebug_records():
    others = [0x01050001, 0x01050002, 0x01200008, 0x0120000C, 0x01200010, 0x0120001C, 0x01300009]
    others += [0x01400025, 0x01400026, 0x03020008, 0x0302000C, 0x0402000A, 0x07000004, 0x07010004]
    others += [0x07010013, 0x0700000C, 0x07020008, 0x25010014]
    return apple.story() + [
        apple.record(1_010_000 + i, 0, 11, e, 12, 5) for i, e in enumerate(others)
    ]


def ctf_seeds():
    """The metadata, a NUL, and one stream."""
    for trace in (ctf.Trace(), ctf.Trace(order=">", tracer="perf", hertz=10**6)):
        events = ctf.story()
        stream = trace.packet(0, events[:6]) + trace.packet(0, events[6:], 2, discarded=3)
        yield trace.metadata() + b"\0" + stream


def brought_seeds(of):
    """Files as people bring them: joined, packed and pasted."""
    for parser in ("ftrace", "dump", "merge", "etw-json", "xctrace"):
        yield from of[parser]
    yield from (of[parser][0] * 2 for parser in ("ftrace", "xctrace", "etl"))
    yield next(perf_seeds()) * 2
    yield from (text.behind(margin, text.ANDROID) for margin in text.MARGINS[:2])
    yield text.coloured(text.ANDROID, "sched_waking")
    members = {"a/1.txt": text.ANDROID.encode(), "2.gz": gzip.compress(text.PERF_SCRIPT.encode())}
    yield ctf.tar(members).rstrip(b"\0")


def perfetto_frames():
    """Android's frame timeline: what was expected of a frame, and what came of it."""
    starts = [(kind, (1, kind), (2, 7), (3, 11), (4, 11), (5, "layer"), (9, 64)) for kind in (3, 4)]
    events = [*starts, (5, (1, 3)), (5, (1, 4))]
    return b"".join(
        perfetto.packet(
            (8, 1_000_000 + 2000 * i), (76, perfetto.message((kind, perfetto.message(*fields))))
        )
        for i, (kind, *fields) in enumerate(events)
    )


def perfetto_generic_events():
    """A task's states on any kernel, on a second machine."""
    return b"".join(
        perfetto.packet(
            (8, 1000 * i), (98, 2), (117, perfetto.message((1, 0), (2, "a"), (3, 11), (4, state)))
        )
        for i, state in enumerate([1, 2, 3, 5, 2, 3, 7], 1)
    )


def exported(program, trace):
    """As Perfetto, with whywait's extension for what that format lacks."""
    command = [program, "export", "-", "--to", "perfetto", "-o", "/dev/stdout"]
    return subprocess.run(command, input=trace, capture_output=True, check=True).stdout


def line_table() -> bytes:
    """A unit of DWARF 4's .debug_line, with each opcode that changes a row."""
    header = bytes.fromhex("010101fb0e0d 000101010000000100000100 612e6300000000 00")
    program = bytes.fromhex("000902 0010000000000000 01 0204 037e 0401 0503 08 091000 21 000101")
    body = b"\4\0" + len(header).to_bytes(4, "little") + header + program * 2
    return len(body).to_bytes(4, "little") + body


def seeds(program):
    wide, narrow = etw.Windows(), etw.Windows(4)
    switch = perfetto.message((1, 9), (2, perfetto.message((1, 11), (2, 12), (8, 5))))
    marker = perfetto.event(1_000_001, 11, 3, (2, "B|1|x"))
    tree = perfetto.message(
        (1, perfetto.message((1, 10), (3, "app"))), (2, perfetto.message((1, 11), (3, 10)))
    )
    of = {
        "ctf": ctf_seeds(),
        "perf.data": [*perf_seeds(), *perf_stack_seeds()],
        "perf.data+recorder": recorder_seeds(),
        "trace.dat": dat_seeds(),
        "ftrace": [text.ANDROID, text.PERF_SCRIPT, "CPU:0 [LOST 5 EVENTS]\n" + text.ANDROID]
        + [text.reprinted(form) for form in text.LINE_FORMS],
        "systrace": [
            text.systrace_page(text.ANDROID),
            b"TRACE:\n" + zlib.compress(text.ANDROID.encode()),
        ]
        + ['{"systemTraceEvents": "' + text.ANDROID.replace("\n", "\\n") + '"}'],
        "perfetto": [
            perfetto.release("4.19.1") + perfetto.story(2) + perfetto.packet((2, tree)),
            perfetto.story(2, compact=True) + perfetto.bundle(0, [marker], lost=True),
            perfetto.deflated(perfetto.story()),
            perfetto.packet((95, perfetto.message((1, 0), (2, switch)))),
            perfetto.story(2) + perfetto_frames(),
            perfetto_generic_events(),
            *(exported(program, trace) for trace in recorder_seeds()),
        ],
        "etl": [w.etl(windows_records(w), packed=w is narrow) for w in (wide, narrow)],
        "etw-json": [wide.chromium(windows_records(wide))],
        "kdebug": [apple.kdebug(kdebug_records(), v, v != 1) for v in range(4)]
        + [apple.lz4(apple.kdebug(apple.story(), 3))],
        "dtrace": [apple.every_probe() + "dtrace: 2 drops on CPU 0\n" + apple.RUN],
        "xctrace": [apple.xctrace(apple.XCTRACE_ROWS)],
        "dump": [text.art_dump(), "------ VM TRACES JUST NOW (x) ------\n" + text.art_dump() * 2]
        + [
            text.JSTACK,
            text.SHORT_JSTACK,
            text.CRASHLYTICS,
            *((RELEASED.parent / "faults" / f"{name}.txt").read_text() for name in JAVA_DUMPS),
            *(
                (RELEASED.parent / "faults" / f"{name}.txt").read_text()
                for name in ("journal-prefix", "dump-to-file-json", "actuator-json")
            ),
            *(text.behind(m, text.art_dump()) for m in text.MARGINS),
            *(
                (RELEASED.parent / "faults" / f"{name}.txt").read_text()
                for name in ("goroutines", "gdb-bt", "hung-task")
            ),
        ],
        "budgets": [
            (RELEASED / "1.budgets.txt").read_text(),
            "*:stall<1us\nt*:p50<1ns\n*:blocked<1%",
        ],
        "merge": [lzma.open(RELEASED / "1.jsonl.xz").read()[-4000:].partition(b"\n")[2]],
    }
    return {**of, "any": brought_seeds(of), "labels": label_seeds(), "lines": [line_table()]}


if __name__ == "__main__":
    for parser, contents in seeds(sys.argv[2]).items():
        folder = pathlib.Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            (folder / f"seed-{number}").write_bytes(
                content.encode() if isinstance(content, str) else content
            )
