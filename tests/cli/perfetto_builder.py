"""Builds Perfetto traces."""

import zlib


def varint(number):
    number &= (1 << 64) - 1
    data = bytearray()
    while number >= 0x80:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*data, number])


def message(*fields):
    """From (number, value) pairs. A list is a packed array."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
            continue
        if isinstance(value, list):
            value = b"".join(map(varint, value))
        value = value.encode() if isinstance(value, str) else value
        data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def packet(*fields):
    return message((1, message((10, 1), *fields)))


def deflated(packets):
    return message((1, message((50, zlib.compress(packets)))))


def release(name):
    return packet((45, message((1, message((1, "Linux"), (3, name))))))


def name_of(tid):
    return f"task{tid}" if tid else "swapper"


def event(time, tid, field, *body):
    return message((1, time), (2, tid), (field, message(*body)))


def switch(time, leaver, state, comer):
    body = (name_of(leaver), leaver, 120, state, name_of(comer), comer, 120)
    return event(time, leaver, 4, *enumerate(body, 1))


def waking(time, waker, woken):
    return event(time, waker, 20, (1, name_of(woken)), (2, woken), (3, 120), (5, 0))


def bundle(cpu, events, lost=False):
    return packet((1, message((1, cpu), (3, int(lost)), *((2, one) for one in events))))


def compact_bundle(cpu, switches, wakings=()):
    """From (time, state, comer) and (time, woken)."""

    def deltas(events):
        times = [one[0] for one in events]
        return [time - before for time, before in zip(times, [0, *times], strict=False)]

    tids = sorted({one[-1] for one in [*switches, *wakings]})
    fields = [(5, name_of(tid)) for tid in tids] + [
        (1, deltas(switches)),
        (2, [one[1] for one in switches]),
        (3, [one[2] for one in switches]),
        (4, [120] * len(switches)),
        (6, [tids.index(one[2]) for one in switches]),
        (7, deltas(wakings)),
        (8, [one[1] for one in wakings]),
        (9, [0] * len(wakings)),
        (10, [120] * len(wakings)),
        (11, [tids.index(one[1]) for one in wakings]),
    ]
    return packet((1, message((1, cpu), (4, message(*fields)))))


def story(rounds=1, first=0, compact=False):
    """The story of tracepoints.py, as a bundle for each CPU."""
    bases = [1_000_000 + 10_000 * round for round in range(first, first + rounds)]
    turns = [
        [(0, 0, 0, 11), (3000, 11, 2, 0), (8000, 0, 0, 11), (9000, 11, 256, 0)],
        [(1000, 0, 0, 12), (8500, 12, 256, 0)],
    ]
    data = b""
    for cpu in (0, 1):
        switches = [(base + at, *rest) for base in bases for at, *rest in turns[cpu]]
        wakings = [(base + 7000, 11) for base in bases if cpu]
        if compact:
            data += compact_bundle(cpu, [(t, s, c) for t, _, s, c in switches], wakings)
        else:
            timed = [(s[0], switch(*s)) for s in switches]
            timed += [(time, waking(time, 12, woken)) for time, woken in wakings]
            data += bundle(cpu, [one for _, one in sorted(timed)])
    return data
