"""Builds perf.data files in the forms that no recording at hand has."""

import subprocess

from tracepoints import SWITCH, WAKING

IDENTIFIER, TID, TIME, CPU, RAW, CALLCHAIN = 0x10000, 0x2, 0x4, 0x80, 0x400, 0x20
ADDRESS, USER_REGISTERS, USER_STACK = 0x1, 0x1000, 0x2000
SOFTWARE_ID = 900


class Builder:
    tracepoints = (SWITCH, WAKING)

    def __init__(self, kernel, attr_size=128, stacks=False, registers=0, software=None):
        """`registers` is the mask of those that are copied with the user's stack. `software` is the
        number of a software event that is recorded beside the tracepoints."""
        self.kernel, self.pack = kernel, kernel.pack
        self.attr_size, self.stacks = attr_size, stacks
        self.registers, self.software = registers, software

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def attr(self, tracepoint):
        sample_id_all = b"\0\0\x04" if self.kernel.order == "<" else b"\0\0\x20"
        fields = IDENTIFIER | TID | TIME | CPU | RAW | (CALLCHAIN if self.stacks else 0)
        fields |= USER_REGISTERS | USER_STACK if self.registers else 0
        kind, number = 2, tracepoint
        if tracepoint == SOFTWARE_ID:
            kind, number, fields = 1, self.software, fields & ~RAW | ADDRESS
        start = self.pack("IIQQQQ", kind, self.attr_size, number, 1, fields, 0)
        whole = (start + sample_id_all).ljust(80, b"\0") + self.pack("Q", self.registers)
        return whole.ljust(self.attr_size, b"\0")[: self.attr_size]

    def chain(self, stack):
        return self.pack(f"{len(stack) + 1}Q", len(stack), *stack) if self.stacks else b""

    def user_stack(self, registers, words):
        """The end of a sample: 64-bit registers in perf's order, and a copy of the stack."""
        size = 8 * len(words)
        values = [2, *registers, size + 8, *words, 0, size]
        return self.pack(f"{len(values)}Q", *values)

    def sample(self, time, cpu, tid, tracepoint, payload, stack=(), user=b""):
        payload = payload.ljust((len(payload) + 4 + 7) // 8 * 8 - 4, b"\0")
        start = self.pack("QiiQII", tracepoint, tid, tid, time, cpu, 0) + self.chain(stack)
        return self.record(9, start + self.pack("I", len(payload)) + payload + user)

    def software_sample(self, time, cpu, tid, address, stack=()):
        fields = self.pack("QQiiQII", SOFTWARE_ID, address, tid, tid, time, cpu, 0)
        return self.record(9, fields + self.chain(stack), misc=2)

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
        ids = self.tracepoints if self.software is None else (*self.tracepoints, SOFTWARE_ID)
        attrs_at = 104 + 8 * len(ids)
        attrs = b"".join(
            self.attr(tracepoint) + self.pack("QQ", 104 + 8 * place, 8)
            for place, tracepoint in enumerate(ids)
        )
        start = attrs_at + len(attrs)
        bits = sum(1 << feature for feature in features)
        bitmap = [bits >> shift & (1 << 64) - 1 for shift in range(0, 256, 64)]
        sections = (104, self.attr_size + 16, attrs_at, len(attrs), start, len(records), 0, 0)
        data = self.magic() + self.pack(f"{12 + len(ids)}Q", *sections, *bitmap, *ids)
        data += attrs + records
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
