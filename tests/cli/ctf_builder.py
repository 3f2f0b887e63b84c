"""Writes CTF 1.8 and CTF 2 traces with the events and fields of LTTng's kernel tracer."""

import io
import json
import struct
import tarfile

WAKE = "comm:text tid prio target_cpu"
REQUEST = "dev sector nr_sector rwbs"
LTTNG = {
    "sched_switch": (
        "prev_comm:text prev_tid prev_prio prev_state next_comm:text next_tid next_prio"
    ),
    "sched_waking": WAKE,
    "sched_process_fork": "parent_tid child_comm:text child_tid child_pid",
    "irq_handler_entry": "irq name:text",
    "irq_handler_exit": "irq ret",
    "irq_softirq_entry": "vec",
    "irq_softirq_exit": "vec",
    "block_rq_issue": REQUEST,
    "block_rq_complete": REQUEST,
    "syscall_entry_fsync": "fd",
    "syscall_exit_fsync": "ret",
    "lttng_statedump_process_state": "tid pid ppid name:text type status",
    "kmem_kfree": "ptr",
}


class Trace:
    """`classes` gives each event's fields. An event is (time, name, value...)."""

    def __init__(self, classes=LTTNG, order="<", tracer="lttng-modules", hertz=10**9):
        self.classes, self.order, self.tracer, self.hertz = classes, order, tracer, hertz

    def metadata(self):
        text = f"""/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
typealias integer {{ size = 64; align = 8; signed = true; }} := number;
typealias string := text;
trace {{ major = 1; minor = 8; byte_order = {"le" if self.order == "<" else "be"};
    packet.header := struct {{ u32 magic; u32 stream_id; }}; }};
env {{ domain = "kernel"; kernel_release = "6.1.0"; tracer_name = "{self.tracer}";
    tracer_major = 2; tracer_minor = 13; }};
clock {{ name = monotonic; freq = {self.hertz}; offset_s = 1700000000; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := stamp;
stream {{ id = 0; event.header := struct {{ u32 id; stamp timestamp; }};
    packet.context := struct {{ stamp timestamp_begin; stamp timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; }}; }};
"""
        for number, (name, fields) in enumerate(self.classes.items()):
            pairs = (field.partition(":") for field in fields.split())
            members = " ".join(f"{kind or 'number'} _{key};" for key, _, kind in pairs)
            text += f'event {{ name = "{name}"; id = {number}; stream_id = 0;\n'
            text += f"    fields := struct {{ {members} }}; }};\n"
        return text.encode()

    def packet(self, cpu, events, number=0, discarded=0):
        body = bytearray()
        for time, name, *values in events:
            body += struct.pack(self.order + "IQ", list(self.classes).index(name), time)
            for value in values:
                is_text = isinstance(value, str)
                body += value.encode() + b"\0" if is_text else struct.pack(self.order + "q", value)
        bits = (60 + len(body)) * 8
        context = (events[0][0], events[-1][0], bits, bits, number, discarded, cpu)
        return struct.pack(self.order + "II6QI", 0xC1FC1FC1, 0, *context) + body

    def files(self, *streams):
        return {"metadata": self.metadata(), **{f"channel0_{i}": s for i, s in enumerate(streams)}}


class Trace2(Trace):
    """The same streams, described in CTF 2. LTTng puts that description in packets."""

    def __init__(self, in_packets):
        super().__init__()
        self.in_packets = in_packets

    def metadata(self):
        def number(bits, role=None, sign="unsigned"):
            kind = {"type": f"fixed-length-{sign}-integer", "byte-order": "little-endian"}
            return kind | {"length": bits, "alignment": 8} | ({"roles": [role]} if role else {})

        def structure(**members):
            listed = [{"name": name, "field-class": kind} for name, kind in members.items()]
            return {"type": "structure", "member-classes": listed}

        def payload(fields):
            text, integer = {"type": "null-terminated-string"}, number(64, sign="signed")
            pairs = (field.partition(":") for field in fields.split())
            return structure(**{key: text if kind else integer for key, _, kind in pairs})

        environment = {"domain": "kernel", "kernel_release": "6.1.0", "tracer_name": self.tracer}
        fragments = [
            {"type": "preamble", "version": 2},
            {
                "type": "trace-class",
                "environment": environment | {"tracer_major": 2, "tracer_minor": 15},
                "packet-header-field-class": structure(
                    magic=number(32, "packet-magic-number"),
                    stream_id=number(32, "data-stream-class-id"),
                ),
            },
            {"type": "clock-class", "id": "monotonic", "frequency": self.hertz},
            {
                "type": "data-stream-class",
                "default-clock-class-id": "monotonic",
                "packet-context-field-class": structure(
                    timestamp_begin=number(64, "default-clock-timestamp"),
                    timestamp_end=number(64, "packet-end-default-clock-timestamp"),
                    content_size=number(64, "packet-content-length"),
                    packet_size=number(64, "packet-total-length"),
                    packet_seq_num=number(64, "packet-sequence-number"),
                    events_discarded=number(64, "discarded-event-record-counter-snapshot"),
                    cpu_id=number(32),
                ),
                "event-record-header-field-class": structure(
                    id=number(32, "event-record-class-id"),
                    timestamp=number(64, "default-clock-timestamp"),
                ),
            },
        ] + [
            {"type": "event-record-class", "id": i, "name": name, "payload-field-class": payload(f)}
            for i, (name, f) in enumerate(self.classes.items())
        ]
        text = "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments).encode()
        packets = b""
        for at in range(0, len(text), 4000):
            piece = text[at : at + 4000]
            header = struct.pack("<I20x2I3x2B", 0x75D11D57, (37 + len(piece)) * 8, 4096 * 8, 2, 0)
            packets += (header + piece).ljust(4096, b"\0")
        return packets if self.in_packets else text


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def switch(time, leaver, state, comer):
    return (time, "sched_switch", f"task{leaver}", leaver, 20, state, f"task{comer}", comer, 20)


def story():
    """On one CPU, 11 waits 20 ms for its fsync, and then 30 ms behind 12."""
    ms = 10**6
    return [
        switch(1000 * ms, 0, 0, 11),
        (1000 * ms, "lttng_statedump_process_state", 11, 10, 1, "task11", 0, 6),
        (1000 * ms, "sched_process_fork", 11, "task12", 12, 10),
        (1001 * ms, "syscall_entry_fsync", 3),
        (1001 * ms, "block_rq_issue", 8 << 20, 2048, 8, 1),
        switch(1002 * ms, 11, 2, 12),
        (1021 * ms, "irq_handler_entry", 26, "ahci"),
        (1021 * ms, "irq_handler_exit", 26, 1),
        (1021 * ms, "irq_softirq_entry", 4),
        (1022 * ms, "block_rq_complete", 8 << 20, 2048, 8, 1),
        (1022 * ms, "sched_waking", "task11", 11, 20, 0),
        (1023 * ms, "irq_softirq_exit", 4),
        switch(1052 * ms, 12, 256, 11),
        (1053 * ms, "syscall_exit_fsync", 0),
        switch(1054 * ms, 11, 1, 12),
        (1060 * ms, "kmem_kfree", 0),
    ]
