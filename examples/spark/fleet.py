"""Runs `whywait batch` over a fleet's traces on Spark, and writes Parquet.

    spark-submit fleet.py WHYWAIT 'hdfs:///traces/*' hdfs:///reports/monday

The output folder gets the tables `threads`, `pools`, `culprits` and `errors`, with the columns of
`whywait batch` and `whywait batch --merge`. The executors need the libraries that WHYWAIT links.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from pyspark import SparkFiles, StorageLevel
from pyspark.sql import SparkSession

Row = dict[str, Any]

STATES = "running interrupted runnable preempted sleeping blocked stopped unknown".split()
STATE_COLUMNS = ", ".join(f"{state}_ns long" for state in STATES)
THREADS = f"""trace string, tid long, pid long, name string, process string, pool string,
    process_pool string, {STATE_COLUMNS}, switches long, stalls long, stall_ns long,
    stall_start_ns long, verdict string, by_name string, inferred boolean, sentence string,
    delays long, delay_total_ns long, delay_min_ns long, delay_max_ns long,
    delay_histogram array<long>"""
POOLS = f"""name string, process string, threads long, delays long, p50_ns long, p90_ns long,
    p99_ns long, max_ns long, stalled_threads long, worst_stall_ns long, worst_trace string,
    verdict string, by_name string, inferred boolean, {STATE_COLUMNS}"""
CULPRITS = "verdict string, by_name string, threads long, inferred_threads long, ns long"


def analyse(program: str, path: str, content: bytes) -> list[Row]:
    """The lines of one trace. A trace that is bad, or that ends the program, gives an error."""
    done = subprocess.run(
        [SparkFiles.get(program), "batch", "-"], input=content, capture_output=True
    )
    if done.returncode == 127:  # the loader's: no trace could be read on this executor
        raise RuntimeError(done.stderr.decode(errors="replace"))
    if done.returncode and not done.stdout:
        return [{"trace": path, "error": f"exit status {done.returncode}"}]
    return [{**json.loads(line), "trace": path} for line in done.stdout.splitlines()]


def merge(program: str, lines: Iterable[Row]) -> Iterator[Row]:
    """The report on one partition, which must hold all lines of each of its pools."""
    command = [SparkFiles.get(program), "batch", "--merge", "--format", "json"]
    child = None
    for line in lines:
        child = child or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdin
        child.stdin.write(json.dumps(line).encode() + b"\n")
    if child:
        yield json.loads(child.communicate()[0])


def main(program_path: str, traces: str, output: str) -> None:
    spark = SparkSession.builder.appName("whywait").getOrCreate()
    spark.sparkContext.addFile(program_path)
    program = os.path.basename(program_path)

    files = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(traces).rdd
    lines = files.flatMap(lambda file: analyse(program, file.path, file.content))
    lines.persist(StorageLevel.MEMORY_AND_DISK)
    threads = lines.filter(lambda line: not line["error"])
    errors = lines.filter(lambda line: bool(line["error"]))
    reports = (
        threads.keyBy(lambda line: json.dumps([line["process_pool"], line["pool"]]))
        .partitionBy(spark.sparkContext.defaultParallelism * 2)
        .values()
        .mapPartitions(lambda part: merge(program, part))
        .cache()
    )
    parts = spark.createDataFrame(reports.flatMap(lambda report: report["culprits"]), CULPRITS)
    sums = ["threads", "inferred_threads", "ns"]
    tables = {
        "threads": spark.createDataFrame(threads, THREADS),
        "errors": spark.createDataFrame(errors, "trace string, error string"),
        "pools": spark.createDataFrame(reports.flatMap(lambda report: report["rows"]), POOLS),
        "culprits": parts.groupBy("verdict", "by_name")
        .sum(*sums)
        .toDF("verdict", "by_name", *sums),
    }
    for name, table in tables.items():
        table.write.parquet(f"{output}/{name}")
    spark.stop()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
