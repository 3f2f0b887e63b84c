"""Runs a script of scenarios/, and holds a row against its `expect` line."""

import collections
import os
import pathlib
import re
import subprocess
import tempfile

from harness import BUILD, PROGRAM

HERE = pathlib.Path(__file__).resolve().parent
SCRIPTS = sorted((HERE / "scenarios").glob("*.sh"))
MS = 1_000_000


def output_of(script):
    """The stem of the files that a script leaves."""
    return BUILD / "field" / script.stem


def run_scenario(script, **settings):
    """Returns what the script expects, with a list of values for each key."""
    out = output_of(script)
    out.parent.mkdir(exist_ok=True)
    for old in out.parent.glob(f"{script.stem}.*"):
        old.unlink()
    # The programs are gone by the time that the recording is read.
    with tempfile.TemporaryDirectory() as work, out.with_suffix(".log").open("w") as log:
        os.chmod(work, 0o755)  # some servers drop their rights
        path = f"{work}:{os.environ['PATH']}:/usr/sbin"
        subprocess.run(
            ["bash", "-c", '. "$0"; . "$1"', HERE / "lib.sh", script],
            cwd=work,
            env=os.environ | {"WHYWAIT": str(PROGRAM), "OUT": str(out), "PATH": path} | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=180,
        )
    expected = collections.defaultdict(list)
    for line in out.with_suffix(".expect").read_text().splitlines():
        key, _, value = line.partition("=")
        expected[key].append(value)
    return expected


def own_rows(script, rows, victims=()):
    """Those of the script's processes, and of threads with these names."""
    pids = output_of(script).with_suffix(".pids").read_text().split()
    return [
        row
        for row in rows
        if str(row["pid"]) in pids or any(re.fullmatch(v, row["name"]) for v in victims)
    ]


def is_answer(row, expected):
    keys = {"victim": "name"} | {k: k for k in ("by_name", "by_tid", "verdict", "open")}
    return (
        all(re.fullmatch(p, str(row[keys[key]])) for key in keys for p in expected[key])
        and all(row["ns"] >= float(least) * MS for least in expected["ms"])
        and all(row["total_ns"] >= float(least) * MS for least in expected["total_ms"])
        and all(re.search(words, row["sentence"], re.I) for words in expected["says"])
    )


def is_queueing(row):
    return row["verdict"] in ("contention", "throttled")
