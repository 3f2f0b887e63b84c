"""`batch` on one and two cores, and its memory on ten times as many traces."""

import sys

from measure import PROGRAM, ROOT, Table, measure

TRACES = [ROOT / "tests" / "data" / name for name in ("mixed-zstd.data", "mixed-pipe.data.xz")]


def batch(traces: int, jobs: int) -> list[object]:
    return [PROGRAM, "batch", "-j", jobs, *TRACES * (traces // len(TRACES))]


def main() -> int:
    table = Table("batch: guest recordings of 2 s and 16 CPUs")
    one, two = measure(batch(200, 1), batch(200, 2))
    (many,) = measure(batch(2000, 2), rounds=1)
    table.cost("200 traces, -j 1", one)
    table.cost("200 traces, -j 2", two)
    table.cost("2,000 traces, -j 2", many)
    table.at_least("times faster with -j 2", one.wall / two.wall, 1.7)
    table.at_most("growth of memory per tenfold number", many.mib / two.mib, 1.2)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
