"""Holds the guest's recordings to their planted causes. Usage: PROGRAM FOLDER"""

import json
import subprocess
import sys

PLANTED = [
    ("chain", "ui", "chain", "loader", "in futex_wait"),
    ("contend", "audio", "contention", "indexer", "CPU 2 taken by"),
    ("invert", "control", "inversion", "planner", "logger could not run"),
    ("disk", "db", "io", "backup", "disk wait"),
    ("disk", "viewer", "io", "backup", "disk wait"),
    ("quota", "api", "throttled", None, "CPU quota"),
]


def stalls(kind):
    command = [sys.argv[1], "stalls", f"{sys.argv[2]}/{kind}.data", "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


for kind, victim, verdict, culprit, words in PLANTED:
    (row,) = [row for row in stalls(kind)["rows"] if row["name"] == victim]
    print(f"{victim}: {row['sentence']}")
    assert (row["verdict"], row["by_name"]) == (verdict, culprit) and words in row["sentence"]
assert [(kill["name"], kill["by_name"]) for kill in stalls("oom")["kills"]] == [
    ("store", "importer")
]
print("store: killed by importer\nall verdicts are right")
