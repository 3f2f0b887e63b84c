"""The Perfetto export beside `perf sched latency`, and pages of a million switches, of many
threads and of many requests."""

import json
import pathlib
import statistics
import subprocess
import sys
from typing import Any

from built import SWITCHES, Event, built_trace, text_line
from measure import PROGRAM, ROOT, WORK, Table, measure, redis_requests, sched_trace

CROWD = 500_000
REQUESTS = 100_000


def crowd() -> pathlib.Path:
    """A trace of so many threads, each with a name of its own, that run once."""
    path = WORK / "crowd.txt"
    turns = (Event(10**10 + 5000 * i, 0, 1000 + i, 1001 + i, "S") for i in range(CROWD - 1))
    path.write_text("".join(map(text_line, turns)))
    return path


def browse(page: pathlib.Path, browser: str) -> Any:
    script = ROOT / "bench" / "page_speed.js"
    return json.loads(subprocess.check_output(["node", script, page, browser]))


def slowest_zoom(runs: list[Any]) -> float:
    zooms = zip(*(run["frames"] for run in runs), strict=True)
    return float(max(statistics.median(sum(times, [])) for times in zooms))


def measure_requests(table: Table, page: pathlib.Path) -> None:
    trace = redis_requests(REQUESTS // 2, "set,get", "--labels")
    view = [PROGRAM, "view", trace, "--name", "redis-*", "-o", page]
    subprocess.run(list(map(str, view)), check=True, capture_output=True)
    for browser in ("chromium", "firefox"):
        run, title = browse(page, browser), f"{browser}, {REQUESTS} requests: ms for"
        table.at_most(f"{title} a frame, slowest zoom", slowest_zoom([run]), 16)
        table.at_most(f"{title} the slowest search", max(run["searches"]), 100)
        table.at_most(f"{title} the slowest of 20 choices of one", max(run["requests"]), 100)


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
    for browser in ("chromium", "firefox"):
        runs = [browse(page, browser) for _ in range(3)]
        shown = statistics.median(run["shown"] for run in runs)
        table.at_most(f"{browser}: s until it shows", shown / 1000, 2)
        table.at_most(f"{browser}: ms for a frame, slowest zoom", slowest_zoom(runs), 16)
        click = statistics.median(max(run["clicks"]) for run in runs)
        table.at_most(f"{browser}: ms for the slowest of 20 clicks", click, 100)

    subprocess.run([PROGRAM, "view", crowd(), "-o", page], check=True, capture_output=True)
    searches = browse(page, "chromium")["searches"]
    table.at_most(f"ms for the slowest search in {CROWD} threads", max(searches), 100)
    measure_requests(table, page)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
