"""`export` and `sql`."""

import json
import sqlite3

import apple_builder as apple
from etw_builder import Windows
from harness import DATA, Case, only

INVERT = DATA / "c-invert.data.xz"
CHURN = DATA / "e-churn.data.xz"


class Perfetto(Case):
    def traces(self):
        yield from (CHURN, DATA / "mixed-lost.data.xz", DATA / "mixed-switchevents.data.xz")
        yield self.write("t.etl", Windows().etl(Windows().story(9)))
        yield self.write("t.kdebug", apple.kdebug(apple.story(9)))
        yield self.write("t.txt", apple.every_probe())
        yield self.write("t.xml", apple.xctrace(apple.XCTRACE_ROWS))

    def same(self, first, second, keys):
        self.assertTrue(first)
        self.assertEqual(
            *(sorted(str([row[k] for k in keys]) for row in rows) for rows in (first, second))
        )

    def test_every_format_reads_back_with_the_same_slices(self):
        for trace in self.traces():
            with self.subTest(trace.name):
                self.whywait("export", trace, "--to", "perfetto", "-o", "out")
                keys = ("start_ns", "end_ns", "cpu", "tid", "end_state", "delay_ns")
                self.same(self.rows("timehist", trace), self.rows("timehist", "out"), keys)
                self.assertEqual(self.json("info", "out")["os"], self.json("info", trace)["os"])

    def test_stalls_losses_and_repairs_read_back(self):
        for name in (
            "d-disk.data.xz",
            "mixed-lost.data.xz",
            "mixed-ftrace.txt.xz",
            "ebpf/epoll.data",
            "ebpf/full-ring.data",
            "field/go-mutex.data.xz",
            "field/kernel-hung-fuse.data.xz",
            "guide/neighbour.data",
        ):
            with self.subTest(name):
                self.whywait("export", DATA / name, "--args", "--to", "perfetto", "-o", "out")
                source, export = self.json("info", DATA / name), self.json("info", "out")
                for key in ("lost_events", "repairs", "dropped", "recorded", "partial"):
                    self.assertEqual(export[key], source[key])
                self.assertEqual(len(export["warnings"]), len(source["warnings"]))
                self.assertEqual(self.rows("stalls", "out"), self.rows("stalls", DATA / name))

    def test_a_cut_counts_the_losses_of_its_window(self):
        lost = []
        for window in (("--stop", "1s"), ("--start", "1s")):
            self.whywait("export", DATA / "mixed-lost.data.xz", *window, "-o", "cut.pftrace")
            lost.append(self.json("info", "cut.pftrace")["lost_events"])
        self.assertEqual(sum(lost), 250)

    def test_a_cut_keeps_names_and_opening_states(self):
        window = ("--time", "24.5,24.6")
        self.whywait("export", INVERT, *window, "-o", "cut.pftrace")
        chosen = ("--tid", "154-156")
        keys = ("start_ns", "end_ns", "name", "state", "waker_tid")
        self.same(
            self.rows("states", INVERT, *window, *chosen)[:-3],
            self.rows("states", "cut.pftrace", *chosen)[:-3],
            keys,
        )
        self.assertEqual(
            only(self.rows("stalls", "cut.pftrace", "--all"), tid=154)["verdict"], "inversion"
        )


class Chrome(Case):
    def test_cpus_and_states_add_up_as_in_threads(self):
        self.whywait("export", INVERT, "-o", "t.json")
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        planner = only(self.rows("threads", INVERT), name="planner")
        on_cpu = sum(e["dur"] for e in events if e.get("cat") == "cpu" and e["name"] == "planner")
        running = sum(e["dur"] for e in events if e["name"] == "running" and e["tid"] == 155)
        self.assertAlmostEqual(on_cpu * 1000, planner["running_ns"] + planner["interrupted_ns"], 0)
        self.assertAlmostEqual(running * 1000, planner["running_ns"], 0)
        self.assertTrue(any(event["ph"] == "f" and event["tid"] == 154 for event in events))


class Sql(Case):
    def test_tables_agree_with_the_reports(self):
        trace = DATA / "d-disk.data.xz"
        total = only(self.rows("summary", trace), level="total")
        query = """SELECT (SELECT sum(ns) FROM state WHERE state = 'running') AS run_ns,
            (SELECT sum(ns) FROM interrupt WHERE depth = 0) AS interrupt_ns,
            (SELECT sum(bytes) FROM io) AS io_bytes, (SELECT count(*) FROM io) AS io_ops"""
        row = only(self.rows("sql", trace, query))
        self.assertEqual(row, {key: total[key] for key in row})
        query = """SELECT count(*) AS n FROM wakeup JOIN thread ON thread.id = waker_thread_id
            WHERE wakeup.name = 'control' AND thread.name = 'logger'"""
        self.assertEqual(only(self.rows("sql", INVERT, query))["n"], 3)

    def test_the_export_has_the_same_tables_with_indexes_and_a_version(self):
        self.whywait("export", CHURN, "--args", "--to", "sqlite", "-o", "t.db")
        query = "SELECT name, count(*), sum(ns) FROM slice GROUP BY 1"
        self.assertEqual(self.rows("sql", "t.db", query), self.rows("sql", CHURN, query))
        self.assertIn("'=1+2", self.text("sql", "t.db", query, "--format", "csv"))
        database = sqlite3.connect(self.folder / "t.db")
        self.addCleanup(database.close)
        self.assertEqual(database.execute("PRAGMA user_version").fetchone(), (1,))
        plan = database.execute("EXPLAIN QUERY PLAN SELECT * FROM state WHERE thread_id = 3")
        self.assertIn("INDEX", str(plan.fetchall()))

    def test_a_query_on_a_trace_gets_every_column_that_it_needs(self):
        self.whywait("export", CHURN, "--args", "--to", "sqlite", "-o", "t.db")
        for query in (
            "SELECT count(*) AS n FROM thread JOIN slice USING (tid)",
            "SELECT count(*) AS n FROM (SELECT tid FROM thread) NATURAL JOIN Wakeup",
            "SELECT count(t.name) AS n FROM thread t JOIN state s using (start_ns)",
            "SELECT sum(rowid * TID) AS n FROM THREAD",
            "SELECT count(*) AS n FROM state",
            "SELECT sum(cut + waker_tid) AS n FROM (SELECT * FROM state) WHERE waker = 'thread'",
            "WITH w AS (SELECT cpu FROM slice ORDER BY ns DESC, start_ns LIMIT 99) "
            "SELECT sum(cpu + 1) AS n FROM w",
        ):
            with self.subTest(query):
                row = only(self.rows("sql", CHURN, query))
                self.assertGreater(row["n"], 0)
                self.assertEqual(row, only(self.rows("sql", "t.db", query)))

    def test_only_a_select_is_run(self):
        for query in (
            "DELETE FROM slice",
            "SELECT 1; SELECT 2",
            "ATTACH 'x' AS x",
            "SELECT * FROM nope",
        ):
            self.refusal("sql", INVERT, query)
        self.assertFalse(list(self.folder.iterdir()))
