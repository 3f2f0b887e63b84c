"""Compares each thread's on-CPU time with what Perfetto's trace processor finds in our export.

Usage: check_with_perfetto.py PROCESSOR TRACE...
PROCESSOR is a command that takes a trace and a query, and prints rows of numbers.
"""

import collections
import json
import re
import subprocess
import sys
import tempfile

PROGRAM = "build/whywait"
QUERY = "SELECT tid, sum(dur) FROM sched JOIN thread USING (utid) WHERE tid AND dur > 0 GROUP BY 1"


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def agrees(processor: str, trace: str) -> bool:
    ours: collections.Counter[int] = collections.Counter()
    for row in json.loads(output(PROGRAM, "threads", trace, "--format", "json"))["rows"]:
        ours[row["tid"]] += row["running_ns"] + (row["interrupted_ns"] or 0)
    with tempfile.TemporaryDirectory() as folder:
        output(PROGRAM, "export", trace, "-o", f"{folder}/t.pftrace")
        rows = re.findall(
            r"(\d+)\D+(\d+)", output(processor, f"{folder}/t.pftrace", QUERY).split("\n", 1)[1]
        )
    theirs = collections.Counter({int(tid): int(ns) for tid, ns in rows})
    differing = [tid for tid in ours | theirs if ours[tid] != theirs[tid]]
    print(f"{trace}: {len(theirs)} threads, {len(differing)} differ {differing[:5] or ''}")
    return not differing


if __name__ == "__main__":
    sys.exit(not all([agrees(sys.argv[1], trace) for trace in sys.argv[2:]]))
