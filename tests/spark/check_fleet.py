"""Runs examples/spark on two executor processes, and compares it with `batch --merge`."""

import json
import pathlib
import shutil
import subprocess
import sys
import tempfile

import pyarrow.parquet

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build" / "whywait"


def in_order(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    traces = folder / "traces"
    for host in ("one", "two"):
        (traces / host).mkdir(parents=True)
        for trace in (ROOT / "tests" / "data").glob("*.xz"):
            shutil.copy(trace, traces / host)
    (traces / "notes.txt").write_text("not a trace\n")

    submit = [pathlib.Path(sys.executable).parent / "spark-submit", "--master"]
    submit += ["local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]
    submit += ["--conf", f"spark.eventLog.dir={folder}", "--conf", "spark.eventLog.enabled=true"]
    submit += ["--conf", "spark.eventLog.compress=false"]
    submit += ["--conf", "spark.eventLog.rolling.enabled=false"]
    submit += [ROOT / "examples" / "spark" / "fleet.py", PROGRAM, traces, folder / "out"]
    done = subprocess.run(submit, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    events = [json.loads(line) for line in next(folder.glob("app-*")).read_text().splitlines()]
    executors = {event["Task Info"]["Executor ID"] for event in events if "Task Info" in event}
    assert len(executors) == 2 and "driver" not in executors, executors

    lines = subprocess.run([PROGRAM, "batch", traces], capture_output=True, check=True).stdout
    merge = [PROGRAM, "batch", "--merge", "--format", "json"]
    merged = json.loads(subprocess.run(merge, input=lines, capture_output=True, check=True).stdout)
    for row in merged["rows"]:
        row["worst_trace"] = row["worst_trace"] and "file:" + row["worst_trace"]
    tables = {
        table.name: pyarrow.parquet.read_table(table).to_pylist()
        for table in (folder / "out").iterdir()
    }
    assert in_order(tables["pools"]) == in_order(merged["rows"])
    assert in_order(tables["culprits"]) == in_order(merged["culprits"])
    assert [row["trace"] for row in tables["errors"]] == [f"file:{traces}/notes.txt"]
    assert len(tables["threads"]) == len(lines.splitlines()) - 1
    print(
        f"spark: {len(tables['pools'])} pools and {len(tables['culprits'])} culprits from"
        f" {merged['traces']} traces on {len(executors)} executors equal `batch --merge`"
    )
