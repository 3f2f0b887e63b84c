"""Conversations for the fuzzer of labels; `label_turns` in target.c gives their form."""

import struct

TURN, MORE, ANSWER, LONG_TURN = b"\xfe\0", b"\xfe\1", b"\xfe\2", b"\xfe\4"
SQL = (
    b"select \"a\", `b`, E'c\\'', $t$d$t$, -1e-3 /* e /* f */ */ from t_2024 where g in (1, $2)#h\n"
    b"; set i to j; insert into k values (1, 'l'), (2, U&'m') -- n"
)


def postgres(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack(">I", len(body) + 4) + body


def mysql(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def label_seeds() -> list[bytes]:
    sync = postgres(b"S", b"")
    pairs = b"\x0e\3REQUEST_METHODGET\x0b\x80\0\0\4REQUEST_URI/a/1"
    turns = [
        b"GET http://a@b/v1beta1/key/c.min.js?d" + MORE + b" HTTP/1.1\r\n" + LONG_TURN + b"PUT /e",
        b"\1\1\0\1\0\x08\0\0" + bytes(8) + b"\1\4\0\1\0" + bytes([len(pairs), 0, 0]) + pairs,
        postgres(b"Q", SQL + b"\0") + LONG_TURN + b"Q\0\1\0\0" + SQL,
        postgres(b"P", b"s\0" + SQL + b"\0\0\0") + sync + TURN + postgres(b"B", b"\0s\0") + sync,
        mysql(b"\3" + SQL) + LONG_TURN + b"\0\0\1\0\3" + SQL,
        mysql(b"\x16" + SQL)
        + ANSWER
        + b"\x0c\0\0\1\0\7\0\0\0"
        + TURN
        + mysql(b"\x19\6\0\0\0")
        + mysql(b"\x17\7\0\0\0\0\1\0\0\0"),
        b"*2\r\n$3\r\nGET\r\n$1\r\na\r\n",
        b"get a\r\n" + TURN + b"\x80\4\0\1\0\0\0\0\0\0\0\1",
    ]
    return [TURN + turn for turn in turns]
