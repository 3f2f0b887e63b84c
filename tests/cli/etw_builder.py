"""Builds the Windows kernel's events, and the containers around them. A tick is 100 ns."""

import base64
import json
import struct
from collections import namedtuple

Record = namedtuple("Record", "ticks cpu hook version payload tid", defaults=[None])
READY, RUNNING, TERMINATED, WAITING = 1, 2, 4, 5
EXECUTIVE, USER_REQUEST, QUEUE, RESOURCE, PREEMPTED = 0, 6, 15, 27, 32
GUIDS = {1: "3D6FA8D4", 2: "3D6FA8D3", 3: "3D6FA8D0", 5: "3D6FA8D1", 0xF: "CE1DBFB4"}
GUIDS |= {0x14: "2CB15D1D", 0x18: "DEF2FE46"}
KERNEL = 0x80000000


def wide(text):
    return text.encode("utf-16-le") + bytes(2)


class Windows:
    def __init__(self, pointer=8):
        self.pointer = pointer

    def pack(self, layout, *values):
        return struct.pack("<" + layout.replace("P", "Q" if self.pointer == 8 else "I"), *values)

    def switch(
        self, ticks, cpu, leaver, state, reason, comer, priorities=(8, 8), idle=0, version=4
    ):
        payload = self.pack("IIbbBxBBB9x", comer, leaver, *priorities[::-1], idle, reason, 1, state)
        return Record(ticks, cpu, 0x524, version, payload)

    def batch(self, ticks, cpu, tids, packets):
        table = self.pack("Q16I16b", ticks, *tids, *[0] * (16 - len(tids)), *[8] * 16)
        return Record(ticks + 500, cpu, 0x525, 2, table + packets)

    def ready(self, ticks, cpu, tid, from_dpc=False):
        return Record(ticks, cpu, 0x532, 2, self.pack("I2xBx", tid, from_dpc))

    def thread(self, ticks, life, pid, tid, name="", version=3):
        payload = self.pack("II7PI", pid, tid, 0, 0, 0, 0, 3, 0x401234, 0, 0)
        return Record(ticks, 0, 0x500 + life, version, payload + b"\x09\5\2\0" + wide(name), 4)

    def process(self, ticks, life, pid, name):
        user = bytes(2 * self.pointer) + b"\1\1\0\0\0\0\0\5" + bytes(4)
        payload = self.pack("PI12xP4x", 1, pid, 0) + user + name.encode() + b"\0" + wide("") * 3
        return Record(ticks, 0, 0x300 + life, 4, payload, 4)

    def image(self, pid, base, path):
        payload = self.pack("PPI12xP16x", base, 1 << 20, pid, 0) + wide(path)
        return Record(1, 0, 0x1403, 2, payload, 4)

    def dpc(self, start, ticks, cpu, hook=0xF44):
        return Record(ticks, cpu, hook, 2, self.pack("QP4x", start, KERNEL + 0x10))

    def disk_read(self, start, ticks, cpu, tid, size):
        payload = self.pack("III12xPPQI", 0, 0, size, 0, start, ticks - start, tid)
        return Record(ticks, cpu, 0x10A, 3, payload)

    def fault(self, start, ticks, tid):
        return Record(ticks, 0, 0x220, 2, self.pack("QQPPII", start, 0, 0, 0, tid, 4096))

    def stack(self, ticks, cpu, pid, tid, *addresses, hook=0x1820):
        payload = self.pack(f"QII{len(addresses)}P", ticks, pid, tid, *addresses)
        return Record(ticks + 1, cpu, hook, 2, payload)

    def story(self, rounds=1):
        """The story of tracepoints.py."""
        records = [self.process(1, 3, 100, "app.exe")]
        records += [self.thread(1, 3, 100, tid, f"task{tid}") for tid in (11, 12)]
        for base in range(10_000, 10_000 + rounds * 100, 100):
            records += [
                self.switch(base, 0, 0, RUNNING, 0, 11),
                self.switch(base + 10, 1, 0, RUNNING, 0, 12),
                self.switch(base + 30, 0, 11, WAITING, RESOURCE, 0),
                self.ready(base + 70, 1, 11),
                self.switch(base + 80, 0, 0, RUNNING, 0, 11),
                self.switch(base + 85, 1, 12, READY, PREEMPTED, 0),
                self.switch(base + 90, 0, 11, READY, PREEMPTED, 0),
            ]
        return records

    def encode(self, record):
        kind = (0x10 if record.tid is None else 1) + (self.pointer == 8)
        ids = b"" if record.tid is None else struct.pack("<II", record.tid, 0)
        rest = ids + struct.pack("<Q", record.ticks) + bytes(len(ids)) + record.payload
        head = struct.pack("<BxBBHH", record.version, kind, 0xC0, len(rest) + 8, record.hook)
        return head + rest + bytes(-len(rest) % 8)

    def etl(
        self,
        records,
        packed=False,
        per_buffer=20,
        lossy=(),
        clock=(1, 10_000_000),
        reverse=False,
        build=19041,
    ):
        """`lossy` are the ticks of records before which their CPU lost events."""
        session = self.pack("I4BII28xII", 1 << 16, 10, 0, 1, 5, build, 2, self.pointer, 0)
        session += self.pack("I2P184xQ8xII", 10, 0, 0, clock[1], clock[0], 0) + bytes(16)
        first = buffer(0, self.encode(Record(0, 0, 0, 2, session, 4)), kind=4)
        parts = []
        for cpu in (0, 1):
            own = [record for record in records if record.cpu == cpu]
            for at in range(0, len(own), per_buffer):
                content = b"".join(map(self.encode, own[at : at + per_buffer]))
                parts.append(buffer(cpu, content, 0x40 * packed | 2 * (own[at].ticks in lossy)))
        return first + b"".join(parts[::-1] if reverse else parts)

    def chromium(self, records):
        content = [{"guid": "ClockSync", "walltime": "5000", "tick": "1000"}]
        content += [
            {
                "guid": GUIDS[record.hook >> 8] + "-0000-0000-0000-000000000000",
                "op": record.hook & 0xFF,
                "ver": record.version,
                "cpu": record.cpu,
                "ts": f"{record.ticks + 0x4000:08X}",
                "payload": base64.b64encode(record.payload).decode(),
            }
            for record in records
        ]
        return json.dumps(
            {"traceEvents": [], "systemTraceEvents": {"name": "ETW", "content": content}}
        )


def buffer(cpu, content, flags=0, kind=0):
    stored = xpress(content) if flags & 0x40 else content
    head = struct.pack(
        "<I36xH6xIHH16x", 72 + len(stored), cpu, 72 + len(content), flags | 0x20, kind
    )
    return head + stored


def xpress(data):
    """A greedy compressor, which reaches each way of writing a length."""
    out, at, seen = bytearray(), 0, {}
    control = bits = half = None
    while at < len(data):
        if not bits:
            control, bits = len(out), 32
            out += bytes(4)
        bits -= 1
        start, length = seen.get(data[at : at + 3], -9000), 0
        seen[data[at : at + 3]] = at
        while (
            at - start <= 8192
            and at + length < len(data)
            and data[start + length] == data[at + length]
        ):
            length += 1
        if length < 3:
            out.append(data[at])
            at += 1
            continue
        out[control + bits // 8] |= 1 << bits % 8
        out += struct.pack("<H", (at - start - 1) << 3 | min(length - 3, 7))
        if length >= 10 and half is None:
            half = len(out)
            out.append(min(length - 10, 15))
        elif length >= 10:
            out[half] |= min(length - 10, 15) << 4
            half = None
        if length >= 25:
            out += bytes([length - 25]) if length < 280 else struct.pack("<BH", 255, length - 3)
        at += length
    return bytes(out)
