"""Lists what programs can rely on, a name to a line. Run it to print the list for this build."""

import json
import os
import re
import sqlite3
import subprocess
import tempfile

import apple_builder as apple
import etw_builder as etw
import text_samples as text
from harness import DATA, PROGRAM, ROOT

MIXED = DATA / "mixed-zstd.data"


def run(*arguments, given=b""):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True).stdout.decode()


def keys_of(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys_of(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys_of(inner, path)


def commands():
    return re.findall(r"^  (\w+) ", run("--help"), re.M)


def flags():
    for command in commands():
        found = re.findall(r"^  (?:(-\w),|   ) (--\S+)( \S)?", run(command, "--help"), re.M)
        for letter, name, argument in found:
            yield f"flag {command} {name}{' VALUE' * bool(argument)}"
            yield from [f"flag {command} {letter} is {name}"] * bool(letter)


def json_keys():
    android, dump = text.ANDROID.encode(), text.art_dump().encode()
    vouchers = [
        apple.record(1_010_000 + i, 0, 11, event, 12, 5, 12)
        for i, event in enumerate((0x0120001C, 0x01200008))
    ]
    mac = apple.kdebug(apple.story() + vouchers)
    windows = etw.Windows().etl(etw.Windows().story())
    runs = [
        (name, [MIXED], b"") for name in "stalls threads states latency timehist map info".split()
    ]
    runs += [
        ("why", [MIXED, "--name", "control"], b""),
        ("why", ["-", "--span", "doFrame*"], android),
        ("path", [DATA / "guide" / "build.data"], b""),
        ("spans", [DATA / "phone.txt"], b""),
        ("states", ["-"], windows),
        ("latency", [MIXED, "--histogram"], b""),
        ("timehist", [MIXED, "-s"], b""),
        ("map", [MIXED, "--step", "1s"], b""),
        ("summary", [MIXED, "--by", "cpu,process,thread"], b""),
        ("summary", ["-", "--by", "cpu"], android),
        *(("info", ["-", "--by", level], windows) for level in ("process", "thread")),
        *(("ipc", ["-", *by], android) for by in ([], ["--by", "process"], ["--by", "thread"])),
        *(("ipc", ["-", "--by", by], mac) for by in ("voucher", "holder")),
        ("dump", ["-"], dump),
        ("dump", ["-"], dump * 2),
        ("dump", [MIXED, "--at", "1s"], b""),
        ("diff", [DATA / "a-chain.data.xz", DATA / "mixed-ftrace.txt.xz"], b""),
        ("check", [MIXED, "--budget", "ui:stall<1ms"], b""),
        ("batch", [MIXED], b""),
        ("batch", ["--merge"], run("batch", MIXED).encode()),
    ]
    if "top" in commands():
        runs += [("top", ["-p", os.getpid(), "-d", "10ms"], b"")]
        runs += [("dump", ["-p", os.getpid(), "--interval", "10ms"], b"")]
    for command, arguments, given in runs:
        answer = json.loads(run(command, *arguments, "--format", "json", given=given))
        assert answer["rows"] or command == "info", arguments
        mode = "".join(f"[{word}]" for word in arguments if str(word).startswith("--"))
        yield from keys_of(answer, f"key {command}{mode}")


def sql_columns():
    with tempfile.TemporaryDirectory() as folder:
        run("export", DATA / "c-invert.data.xz", "--to", "sqlite", "-o", f"{folder}/db")
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        for table, column in sqlite3.connect(f"{folder}/db").execute(query):
            yield f"column {table}.{column}"


def c_declarations():
    """Whole prototypes, and members and constants with their places."""
    header = re.sub(
        r"/\*.*?\*/|^#.*?$", "", (ROOT / "include" / "whywait.h").read_text(), flags=re.S | re.M
    )
    header = " ".join(re.sub(r"union {(.*?)};", r"\1", header, flags=re.S).split())
    for declaration in re.findall(r"(?:WW_API|typedef) [^;]*", header):
        yield f"c {declaration}".replace("* ", "*").replace("( ", "(")
    for kind, body in re.findall(r"((?:struct|enum)(?: \w+)?) {([^}]*)}", header):
        members = filter(None, map(str.strip, body.split("," if kind.startswith("enum") else ";")))
        yield from (f"c {kind} {place}: {member}" for place, member in enumerate(members))


def names():
    return {*flags(), *json_keys(), *sql_columns(), *c_declarations()}


if __name__ == "__main__":
    print(*sorted(names()), sep="\n")
