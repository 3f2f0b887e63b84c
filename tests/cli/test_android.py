"""Text traces, systrace's wrappers and Perfetto."""

import json
import zlib

import perfetto_builder as perfetto
from harness import DATA, Case, only
from text_samples import ANDROID, PERF_SCRIPT, switch, systrace_page
from tracepoints import check_story


class Text(Case):
    def test_one_recording_in_four_forms(self):
        def slices(form):
            rows = self.rows("timehist", DATA / f"mixed-ftrace.{form}")
            return sorted((row["cpu"], row["tid"], row["end_state"] == "blocked") for row in rows)

        binary = slices("v7.dat.xz")
        self.assertGreater(len(binary), 1000)
        for form in ("v6.dat.xz", "txt.xz", "report.txt.xz"):
            self.assertEqual(slices(form), binary, form)

    def test_every_wrapper_and_way_of_saving_gives_the_same(self):
        expected = self.rows("states", self.write("plain", ANDROID))
        old_page = (
            '<html>\nvar linuxPerfData = "\\\n' + ANDROID.replace("\n", "\\n\\\n") + '\\n";\n'
        )
        for content in [
            "\ufeff" + ANDROID.replace("\n", "\r\n"),
            ANDROID.encode("utf-16"),
            "$ cat trace\n\n" + ANDROID.replace("\n", "\n\n"),
            "".join(sorted(ANDROID.splitlines(True), key=lambda line: "[000]" in line)),
            systrace_page(ANDROID),
            old_page,
            json.dumps({"traceEvents": [], "systemTraceEvents": ANDROID}),
            b"capturing trace... done\nTRACE:\n" + zlib.compress(ANDROID.encode()) + b"stray",
        ]:
            rows = self.rows("states", self.write("saved", content))
            self.assertCountEqual(rows, expected, content[:40])

    def test_the_slowest_span_is_explained_with_its_blocked_reason(self):
        result = self.json("why", self.write("t", ANDROID), "--span", "doFrame*")
        self.assertEqual(
            (result["span"], result["end_ns"] - result["start_ns"]), ("doFrame 2", 35e6)
        )
        self.assertEqual(only(result["rows"], tid=12)["ns"], 20e6)
        disk = only(result["rows"], cause="io")
        self.assertEqual(
            (disk["ns"], disk["reason"], disk["inferred"]), (10e6, "wait_on_page", False)
        )

    def test_binder_frequency_and_idle_states(self):
        path = self.write("t", ANDROID)
        call = only(self.rows("ipc", path))
        self.assertEqual(
            (call["sender_tid"], call["receiver_tid"], call["delivery_ns"]), (11, 12, 3e6)
        )
        cpu = only(self.rows("summary", path, "--by", "cpu"), cpu=0)
        self.assertEqual((cpu["frequency_khz"], cpu["idle_state_ns"][1]), (1_500_000, 20e6))

    def test_perf_script_with_stacks(self):
        wait = only(self.rows("states", self.write("t", PERF_SCRIPT)), state="blocked")
        self.assertEqual((wait["name"], wait["stack"]), ("a b", ["__schedule", "pipe_read"]))

    def test_a_lost_line_makes_its_gap_unknown(self):
        text = switch(1, 700, 0, "R", 5) + "CPU:700 [LOST 9 EVENTS]\n" + switch(3, 700, 5, "S", 0)
        path = self.write("t", text)
        self.assertEqual(
            [self.json("info", path)[key] for key in ("cpus", "lost_events")], [701, 9]
        )
        self.assertEqual(only(self.rows("threads", path))["unknown_ns"], 2e9)

    def test_text_without_events_says_what_was_expected(self):
        self.assertIn("sched_switch", self.refusal("info", self.write("t", "Dear diary\n")))

    def test_damage(self):
        self.assert_survives_damage(systrace_page(ANDROID).encode())


class Perfetto(Case):
    def test_plain_compact_and_compressed(self):
        start = perfetto.release("5.10.1")
        for content in (
            perfetto.story(9),
            perfetto.story(9, compact=True),
            perfetto.deflated(perfetto.story(5)) + perfetto.deflated(perfetto.story(4, first=5)),
            perfetto.story(4, first=5) + perfetto.story(5),
        ):
            check_story(self, self.write("t", start + content), 9)

    def test_the_process_tree_names_processes(self):
        process = perfetto.message((1, 10), (3, "com.app"))
        tree = perfetto.message((1, process), (2, perfetto.message((1, 11), (3, 10))))
        path = self.write("t", perfetto.story(2) + perfetto.packet((2, tree)))
        self.assertEqual(only(self.rows("threads", path), tid=11)["process"], "com.app")

    def test_each_encoding_of_prev_state(self):
        """Values for preempted, sleeping, blocked and dead, and for an idle task that leaves."""
        for release, values, idle in [
            ("3.18.1", (1024, 1, 2, 64), 0),
            ("4.4.1", (2048, 1, 2, 64), 0),
            ("4.9.1", (4096, 1, 2, 64), 0),
            ("5.10.1", (256, 1, 2, 16), 0),
            ("4.14.1", (256, 1, 2, 5), 0),
            ("4.17.1", (256, 2, 4, 32), 1),
        ]:
            events = []
            for tid, value in enumerate(values * 8, 10):
                events += [perfetto.switch(tid * 10, 0, idle, tid)]
                events += [perfetto.switch(tid * 10 + 5, tid, value, 0)]
            path = self.write("t", perfetto.release(release) + perfetto.bundle(0, events))
            states = [row["end_state"] for row in self.rows("timehist", path) if row["tid"]]
            self.assertEqual(states[:4], ["preempted", "sleeping", "blocked", "exited"], release)
            self.assertEqual(
                "prev_state" in self.json("info", path), release in ("4.14.1", "4.17.1")
            )

    def test_loss(self):
        lost = perfetto.bundle(1, [perfetto.switch(2_000_000, 0, 0, 12)], lost=True)
        path = self.write("t", perfetto.story(2) + lost)
        self.assertEqual(self.json("info", path)["repairs"]["loss_gaps"], 1)

    def test_damage(self):
        self.assert_survives_damage(perfetto.story(9) + perfetto.story(9, 9, compact=True))
