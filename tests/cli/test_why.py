"""`stalls` and `why` on the guest's recordings, whose causes were planted."""

import re

from harness import DATA, Case, only

PLANTED = {
    "ui": ("chain", "loader"),
    "audio": ("contention", "indexer"),
    "control": ("inversion", "planner"),
    "db": ("io", "backup"),
    "viewer": ("io", "backup"),
    "api": ("throttled", None),
}
MIXED = DATA / "mixed-zstd.data"
INVERT = DATA / "c-invert.data.xz"


class Stalls(Case):
    def test_every_planted_cause_is_named(self):
        for trace in (MIXED, DATA / "mixed-pipe.data.xz", DATA / "mixed-lost.data.xz"):
            rows = self.rows("stalls", trace)
            for victim, cause in PLANTED.items():
                row = only(rows, name=victim)
                self.assertEqual((row["verdict"], row["by_name"]), cause)
            self.assertNotIn("loader", [row["name"] for row in rows])

    def test_an_idle_worker_that_ends_io_does_not_hide_the_disk(self):
        row = only(self.rows("stalls", DATA / "d-disk-stacks.data.xz"), name="db")
        self.assertEqual((row["verdict"], row["by_name"]), ("io", "backup"))

    def test_the_default_command_speaks_in_sentences(self):
        text = self.text(MIXED)
        self.assertRegex(text, r"195.7 ms +control +priority inversion: logger could not run")
        self.assertRegex(text, r"audio, encode-\* \(3\) +CPU 5 taken by .* CPUs were idle")
        self.assertRegex(
            text, r"api, batch-.* probably a CPU quota; \d times, every (99|100)\.\d ms"
        )
        self.assertRegex(text, r"killed +store +out of memory, triggered by importer")

    def test_victims_lead_and_culprits_are_not_among_them(self):
        lines = self.text(MIXED).splitlines()
        self.assertIn("killed", lines[1])
        victims = " ".join(re.split(r"  +", line)[2] for line in lines if line.startswith("  "))
        for culprit in ("backup", "indexer", "logger"):
            self.assertNotIn(culprit, victims)
        self.assertRegex(self.text(DATA / "mixed-ftrace.txt.xz"), r"154.2 ms +ui, pool")

    def test_a_name_that_matches_nothing_is_refused_in_every_format(self):
        for form in ("text", "json", "csv"):
            message = self.refusal("stalls", INVERT, "--name", "contorl", "--format", form)
            self.assertIn("nearest are control", message)

    def test_kills_are_in_json(self):
        kill = only(self.json("stalls", DATA / "f-oom.data.xz")["kills"])
        self.assertEqual((kill["tid"], kill["by_tid"]), (168, 169))

    def test_a_guess_is_marked_with_what_would_settle_it(self):
        trace = DATA / "mixed-schedrecord.data.xz"
        self.assertTrue(only(self.rows("stalls", trace), name="viewer", verdict="io")["inferred"])
        self.assertRegex(self.text(trace), r"\d+% is inferred.*record irq")

    def test_all_lists_timers_and_idle_workers(self):
        rows = self.rows("stalls", INVERT, "--all", "--limit", 0)
        self.assertTrue(any(row["name"].startswith("kworker") for row in rows))


class Why(Case):
    def test_the_tree_points_at_the_cause(self):
        text = self.text("why", INVERT, "--name", "control")
        self.assertIn("control (154, RT 30) waited 154.9 ms at 24.441023: priority inv", text)
        self.assertIn("124.5 ms: waited for CPU 1 behind planner (155, RT 20)   <- the cause", text)

    def test_each_matching_thread_is_explained_for_its_life(self):
        rows = self.rows("why", MIXED, "--name", "encode-*")
        for thread in self.rows("threads", MIXED, "--name", "encode-*"):
            ns = sum(row["ns"] for row in rows if row["subject_tid"] == thread["tid"])
            self.assertEqual(ns, thread["end_ns"] - thread["start_ns"])

    def test_a_wrong_name_gets_the_nearest(self):
        self.assertIn("nearest are control", self.refusal("why", INVERT, "--name", "contorl"))
        self.assertIn("say which thread", self.refusal("why", INVERT))

    def test_folded_and_dot(self):
        stall = ("why", INVERT, "--tid", 154, "--time", "24.441023131,24.595962831", "--format")
        self.assertRegex(self.text(*stall, "folded"), r"^control;logger;\[cpu\];planner 1245\d\d\n")
        self.assertRegex(self.text(*stall, "dot"), r't\d+ -> t\d+ \[label="cpu 124.5 ms"')
