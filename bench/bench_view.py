"""The Perfetto export beside `perf sched latency`, and the page of a million switches."""

import json
import statistics
import subprocess
import sys

from built import SWITCHES, built_trace
from measure import PROGRAM, ROOT, WORK, Table, measure, sched_trace


def main() -> int:
    trace, page = sched_trace(), WORK / "page.html"
    table = Table(f"export of the perf sched record trace, and the page of {SWITCHES} switches")
    ours, theirs = measure(
        [PROGRAM, "export", trace, "--to", "perfetto", "-o", "-"],
        ["perf", "sched", "latency", "-i", trace],
    )
    table.cost("whywait export --to perfetto", ours)
    table.cost("perf sched latency", theirs)
    table.at_most("share of perf's CPU", ours.cpu / theirs.cpu, 0.5)
    table.at_most("MiB", ours.mib, 64)

    (view,) = measure([PROGRAM, "view", built_trace("perf.data"), "-o", page], rounds=1)
    table.cost("whywait view", view)
    table.at_most("MB of page", page.stat().st_size / 1e6, 25)
    browse = ["node", str(ROOT / "bench" / "page_speed.js"), str(page)]
    runs = [json.loads(subprocess.check_output(browse)) for _ in range(3)]
    table.at_most("s until it shows", statistics.median(run["shown"] for run in runs) / 1000, 2)
    zooms = zip(*(run["frames"] for run in runs), strict=True)
    slowest = max(statistics.median(sum(times, [])) for times in zooms)
    table.at_most("ms for a frame, at the slowest zoom", slowest, 16)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
