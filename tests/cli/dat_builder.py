"""Builds trace.dat files."""

import itertools
import subprocess
import zlib

PAGE = 4096


def pages(kernel, events, missed=()):
    """The ring buffer pages of one CPU's (time, payload). `missed` are times after a gap."""
    room, built = PAGE - 8 - kernel.word - 8, []

    def head(kind, delta):
        return kernel.pack("I", kind << 27 | delta if kernel.order == ">" else delta << 5 | kind)

    for time, payload in events:
        payload = payload.ljust((len(payload) + 3) // 4 * 4, b"\0")
        if not built or len(built[-1]["data"]) + len(payload) + 16 > room or time in missed:
            built.append({"start": time, "last": time, "data": b"", "missed": time in missed})
        page = built[-1]
        delta, page["last"] = time - page["last"], time
        if delta >> 27:
            page["data"] += head(30, delta & (1 << 27) - 1) + kernel.pack("I", delta >> 27)
            delta = 0
        if len(payload) <= 112:
            page["data"] += head(len(payload) // 4, delta) + payload
        else:
            page["data"] += head(0, delta) + kernel.pack("I", len(payload) + 4) + payload
    return b"".join(
        (
            kernel.pack("QL", page["start"], len(page["data"]) | (3 << 30) * page["missed"])
            + page["data"]
            + kernel.pack("L", 7)
        ).ljust(PAGE, b"\0")
        for page in built
    )


def buffers(kernel, events, missed=(), cpus=2):
    return [
        pages(kernel, [(event[0], event[4]) for event in events if event[1] == cpu], missed)
        for cpu in range(cpus)
    ]


def option(kernel, number, body):
    return kernel.pack("HI", number, len(body)) + body


def version_6(kernel, instances, options=b"", names=b""):
    """`instances` is a list of what `buffers` gives."""
    start = kernel.tracing_data(b"6", names) + kernel.pack("I", len(instances[0])) + b"options  \0"
    at = len(start) + len(options) + 16 * (len(instances) - 1) + 2
    bodies = []
    for number, cpus in enumerate(instances):
        if number:
            options += option(kernel, 3, kernel.pack("Q", at) + b"i\0")
        table_end = at + 10 + 16 * len(cpus)
        padding = bytes(-table_end % PAGE)
        offsets = itertools.accumulate(map(len, cpus), initial=table_end + len(padding))
        table = b"".join(kernel.pack("QQ", o, len(c)) for o, c in zip(offsets, cpus, strict=False))
        bodies.append(b"flyrecord\0" + table + padding + b"".join(cpus))
        at += len(bodies[-1])
    return start + options + bytes(2) + b"".join(bodies)


def version_7(kernel, instances, method="none", options=b""):
    def block(data):
        if method == "zlib":
            packed = zlib.compress(data)
        else:
            packed = subprocess.run(["zstd", "-c"], input=data, capture_output=True).stdout
        return kernel.pack("II", len(packed), len(data)) + packed

    def section(number, content, packed):
        return kernel.pack("HHIQ", number, packed, 0, len(content)) + content

    packed = method != "none"
    start = kernel.start(b"7") + method.encode() + b"\0\0"
    data = bytearray(start + bytes(8))
    for number, part in (
        (16, kernel.headers()),
        (17, kernel.ftrace_formats()),
        (18, kernel.systems()),
    ):
        options += option(kernel, number, kernel.pack("Q", len(data)))
        data += section(number, block(part) if packed else part, packed)
    for cpus in instances:
        listing = kernel.pack("Q", len(data)) + b"\0local\0" + kernel.pack("II", PAGE, len(cpus))
        data += section(3, b"", packed)
        for cpu, content in enumerate(cpus):
            if packed:
                chunks = [content[at : at + 10 * PAGE] for at in range(0, len(content), 10 * PAGE)]
                content = kernel.pack("I", len(chunks)) + b"".join(map(block, chunks))
            listing += kernel.pack("IQQ", cpu, len(data), len(content) - 4 * packed)
            data += content
        options += option(kernel, 3, listing)
    data[len(start) : len(start) + 8] = kernel.pack("Q", len(data))
    return bytes(data + section(0, options + option(kernel, 0, bytes(8)), False))
