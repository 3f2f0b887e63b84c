"""Builds perf.data files in the forms that no recording at hand has."""

import subprocess

from tracepoints import SWITCH, WAKING

IDENTIFIER, TID, TIME, CPU, RAW, CALLCHAIN = 0x10000, 0x2, 0x4, 0x80, 0x400, 0x20


class Builder:
    def __init__(self, kernel, attr_size=128, stacks=False):
        self.kernel, self.pack = kernel, kernel.pack
        self.attr_size, self.stacks = attr_size, stacks

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def attr(self, tracepoint):
        sample_id_all = b"\0\0\x04" if self.kernel.order == "<" else b"\0\0\x20"
        fields = IDENTIFIER | TID | TIME | CPU | RAW | (CALLCHAIN if self.stacks else 0)
        start = self.pack("IIQQQQ", 2, self.attr_size, tracepoint, 1, fields, 0)
        return (start + sample_id_all).ljust(self.attr_size, b"\0")

    def sample(self, time, cpu, tid, tracepoint, payload, stack=()):
        payload = payload.ljust((len(payload) + 4 + 7) // 8 * 8 - 4, b"\0")
        start = self.pack("QiiQII", tracepoint, tid, tid, time, cpu, 0)
        if self.stacks:
            start += self.pack(f"{len(stack) + 1}Q", len(stack), *stack)
        return self.record(9, start + self.pack("I", len(payload)) + payload)

    def samples(self, events):
        """One CPU after the other, as perf empties its buffers."""
        return b"".join(self.sample(*event) for event in sorted(events, key=lambda e: e[1]))

    def trailed(self, kind, body, time=0, cpu=0, tid=0, misc=0):
        trailer = self.pack("iiQIIQ", tid, tid, time, cpu, 0, SWITCH)
        return self.record(kind, body + trailer, misc)

    def compressed(self, records, kind):
        """Cut so that records straddle the pieces."""
        packed = subprocess.run(["zstd", "-c"], input=records, capture_output=True).stdout
        pieces = [packed[at : at + 100] for at in range(0, len(packed), 100)]
        if kind == 83:
            pieces = [self.pack("Q", len(p)) + p + bytes(-len(p) % 8) for p in pieces]
        return b"".join(self.record(kind, piece) for piece in pieces)

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self, records, features=None):
        features = {1: self.kernel.tracing_data(), 7: self.pack("II", 2, 2), **(features or {})}
        attrs = b"".join(
            self.attr(tracepoint) + self.pack("QQ", 104 + 8 * place, 8)
            for place, tracepoint in enumerate((SWITCH, WAKING))
        )
        start = 120 + len(attrs)
        bits = sum(1 << feature for feature in features)
        bitmap = [bits >> shift & (1 << 64) - 1 for shift in range(0, 256, 64)]
        sections = (104, self.attr_size + 16, 120, len(attrs), start, len(records), 0, 0)
        data = self.magic() + self.pack("14Q", *sections, *bitmap, SWITCH, WAKING) + attrs + records
        at, contents = len(data) + 16 * len(features), b""
        for _, content in sorted(features.items()):
            data += self.pack("QQ", at + len(contents), len(content))
            contents += content
        return data + contents

    def pipe(self, records):
        formats = self.kernel.tracing_data()
        attrs = [self.record(64, self.attr(t) + self.pack("Q", t)) for t in (SWITCH, WAKING)]
        announcement = self.record(66, self.pack("I", len(formats)))
        return (
            self.magic() + self.pack("Q", 16) + b"".join(attrs) + announcement + formats + records
        )
