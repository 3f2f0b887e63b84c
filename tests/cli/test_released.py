"""What was released keeps working: each name, and each kind of stored file."""

import lzma
import re

import interface
from harness import DATA, Case, needs, only

RELEASED = DATA / "released"


@needs("sqlite")
class Names(Case):
    def test_none_disappears_and_each_is_listed(self):
        listed = set((RELEASED / "interface.txt").read_text().splitlines())
        if "top" not in interface.commands():
            live = re.compile(r"\w+ (record|top|watch)\b|key dump\[--interval\]")
            listed = {line for line in listed if not live.match(line)}
        present = interface.names()
        self.assertEqual(sorted(listed - present), [], "programs rely on these")
        self.assertEqual(sorted(present - listed), [], "add these to interface.txt")


class Version1(Case):
    def test_recording(self):
        answer = self.json("stalls", RELEASED / "1.data.xz")
        # Whether the C library here is the recorded one depends on the machine.
        self.assertEqual([text for text in answer["warnings"] if "--symfs" not in text], [])
        self.assertIn("in pipe_read for loader", only(answer["rows"], name="cache")["sentence"])

    def test_perfetto_export(self):
        self.assertEqual(self.rows("stalls", RELEASED / "1.pftrace.xz")[0]["by_name"], "planner")

    def test_sqlite_export(self):
        old = self.write("old.db", lzma.decompress((RELEASED / "1.sqlite.xz").read_bytes()))
        query = "SELECT max(ns) AS ns FROM state WHERE name = 'control' AND waker = 'thread'"
        self.assertEqual(only(self.rows("sql", old, query))["ns"], 154_939_700)

    def test_batch_lines(self):
        answer = self.json("batch", "--merge", RELEASED / "1.jsonl.xz")
        control = only(answer["rows"], name="control")
        latency = only(self.rows("latency", DATA / "c-invert.data.xz"), name="control")
        self.assertEqual((control["p50_ns"], control["by_name"]), (latency["p50_ns"], "planner"))
        self.assertEqual(answer["failed_traces"], 1)

    def test_budgets(self):
        command = ["check", DATA / "c-invert.data.xz", "--budgets", RELEASED / "1.budgets.txt"]
        results = [row["result"] for row in self.rows(*command, status=(1,))]
        self.assertEqual(results, ["broken"] + ["kept"] * 5)


class Version2(Case):
    def test_recording_made_with_ebpf(self):
        answer = self.json("stalls", RELEASED / "2.data", "--name", "waiter")
        stall = answer["rows"][0]
        self.assertEqual(answer["warnings"], [])
        self.assertEqual((stall["object"], stall["code"]), ("futex table_lock", "find_row"))
        self.assertEqual(stall["by_code"], "compact_table")

    def test_perfetto_export_with_objects_and_stacks(self):
        stall = self.rows("stalls", RELEASED / "2.pftrace.xz", "--name", "waiter")[0]
        self.assertEqual((stall["object"], stall["code"]), ("futex table_lock", "find_row"))

    def test_sqlite_export_with_stalls(self):
        old = self.write("old.db", lzma.decompress((RELEASED / "2.sqlite.xz").read_bytes()))
        query = "SELECT max(ns) AS ns FROM stall WHERE name = 'waiter'"
        self.assertEqual(only(self.rows("sql", old, query))["ns"], 85_605_065)

    def test_batch_lines(self):
        waiter = only(self.rows("batch", "--merge", RELEASED / "2.jsonl.xz"), name="waiter")
        self.assertEqual((waiter["worst_stall_ns"], waiter["by_name"]), (85_605_065, "holder"))
