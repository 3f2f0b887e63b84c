"""The reports on recordings from the guest, against perf's output and the kernel's counters."""

import re

from harness import DATA, STATES, Case, only

INVERT = DATA / "c-invert.data.xz"
CONTEND = DATA / "b-contend.data.xz"
MIXED = DATA / "mixed-zstd.data"


def grid(text):
    return re.findall(r"^(.*?) +(\d+\.\d{6}) secs", text, re.M)


class FastPaths(Case):
    def test_a_window_that_holds_everything_changes_nothing(self):
        for trace in (INVERT, CONTEND, MIXED):
            for command in ("latency", "summary", "map", "timehist"):
                with self.subTest(command=command, trace=trace.name):
                    self.assertEqual(
                        self.text(command, trace), self.text(command, trace, "--stop", "1000s")
                    )


class Map(Case):
    def test_is_what_perf_prints(self):
        self.assertEqual(
            grid(self.text("map", INVERT)), grid((DATA / "c-invert.map.txt").read_text())
        )

    def test_compact_names_each_new_column(self):
        self.assertEqual(
            re.findall(r"\(CPU (\d)\)", self.text("map", INVERT, "--compact")), list("0123")
        )

    def test_task_name_keeps_switches_into_and_out_of_it(self):
        rows = self.rows("map", INVERT, "--task-name", "lann", "--fuzzy-name")
        self.assertTrue(all("planner" in (row["name"], row["prev_name"]) for row in rows))
        self.assertGreater(len(rows), 5)
        self.assertEqual(self.rows("map", INVERT, "--task-name", "lann"), [])

    def test_step_shows_the_holder_and_those_who_wait(self):
        (row,) = self.rows("map", INVERT, "--step", "1s", "--time", "24.46,24.56")
        self.assertEqual(row["tids"], [0, 155, 0, 0])
        self.assertAlmostEqual(row["waiting"], 1, delta=0.05)

    def test_too_many_steps_are_refused(self):
        self.assertIn("longer --step", self.refusal("map", INVERT, "--step", "10ns"))


class Timehist(Case):
    def test_the_wait_includes_the_delay(self):
        row = only(self.rows("timehist", CONTEND), tid=145, start_ns=18166978668)
        self.assertEqual((row["delay_ns"], row["wait_ns"]), (61390325, 69048377))

    def test_layout(self):
        line = "      23.091274 [0003]  rcu_preempt[15]                     "
        line += "8.236      0.215      0.146      I \n"
        self.assertIn(line, self.text("timehist", INVERT, "--state"))

    def test_summary_is_the_sum_of_the_lines(self):
        lines = self.rows("timehist", INVERT, "-t", 156)
        total = only(self.rows("timehist", INVERT, "-s"), tid=156)
        self.assertEqual((total["count"], total["total_ns"]), (len(lines), 130906198))

    def test_wakeups_name_the_waker(self):
        row = only(self.rows("timehist", INVERT, "-w"), event="wakeup", start_ns=24595962831)
        self.assertEqual((row["tid"], row["target_tid"]), (156, 154))

    def test_idle_is_charged_to_the_thread_before(self):
        rows = self.rows("timehist", INVERT, "-I", "-C", 1, "--time", "23.1,23.3")
        self.assertIn("control", {row["name"] for row in rows})
        self.assertNotIn(0, {row["tid"] for row in rows})


class Latency(Case):
    def test_agrees_with_timehist(self):
        delays = sorted(row["delay_ns"] for row in self.rows("timehist", CONTEND, "-t", 145))
        row = only(self.rows("latency", CONTEND, "-p"), tid=145)
        self.assertEqual((row["total_ns"], row["max_ns"]), (sum(delays), delays[-1]))
        self.assertEqual(row["wakeup_ns"] + row["preempt_ns"], row["total_ns"])
        for percent in (50, 90, 99):
            exact = delays[-(-len(delays) * percent // 100) - 1]
            self.assertAlmostEqual(row[f"p{percent}_ns"] / exact, 1, delta=0.01)

    def test_histogram_holds_every_delay(self):
        answer = self.json("latency", CONTEND, "-H")
        self.assertEqual(
            sum(answer["histogram"]["counts"]), sum(row["count"] for row in answer["rows"])
        )

    def test_sort(self):
        longest = [row["max_ns"] for row in self.rows("latency", MIXED, "--sort", "max")]
        self.assertEqual(longest, sorted(longest, reverse=True))


class Threads(Case):
    def test_states_add_up_in_every_recording(self):
        for trace in sorted(DATA.glob("*.data*")):
            for window in ([], ["--start", "100ms", "--stop", "350ms"]):
                for row in self.rows("threads", trace, *window):
                    total = sum(row[f"{state}_ns"] or 0 for state in STATES)
                    self.assertEqual(total, row["end_ns"] - row["start_ns"], (trace, row))

    def test_a_reused_tid_is_several_threads(self):
        self.assertEqual(len(self.rows("threads", DATA / "e-churn.data.xz", "-t", 305)), 6)

    def test_what_was_not_recorded_is_null(self):
        row = only(self.rows("threads", DATA / "mixed-switchevents.data.xz"), name="planner")
        self.assertEqual((row["runnable_ns"], row["blocked_ns"]), (None, None))

    def test_a_wakeup_before_its_cpu_was_recorded_is_no_long_wait(self):
        row = only(self.rows("threads", DATA / "d-disk.data.xz"), tid=51)
        self.assertEqual(row["runnable_ns"], 0)

    def test_states_name_the_waker(self):
        row = only(self.rows("states", INVERT), tid=154, start_ns=24441023131)
        self.assertEqual(
            (row["state"], row["end_ns"], row["waker_tid"]), ("sleeping", 24595962831, 156)
        )


class Summary(Case):
    ADDITIVE = """run_ns wanted_ns idle_ns interrupt_ns unknown_ns all_idle_ns wallclock_run_ns
        switch_ins io_ns io_bytes kills""".split()

    def test_steps_add_up_to_the_whole(self):
        for trace in (MIXED, DATA / "mixed-lost.data.xz"):
            whole = only(self.rows("summary", trace), level="total")
            steps = self.rows("summary", trace, "--step", "37ms", "--by", "total")
            for key in self.ADDITIVE:
                self.assertEqual(sum(step[key] for step in steps), whole[key], key)

    def test_cpus_add_up_to_the_window(self):
        rows = self.rows("summary", MIXED, "--by", "cpu", "--start", "1s", "--stop", "1.5s")
        for row in rows:
            total = row["run_ns"] + row["idle_ns"] + row["interrupt_ns"] + row["unknown_ns"]
            self.assertEqual(total, 500_000_000 * (row["cpus"] or 1))
        self.assertEqual(len(rows), 17)

    def test_io_is_what_the_kernel_counted(self):
        rows = self.rows("summary", DATA / "d-disk.data.xz", "--by", "thread", "--sort", "io-bytes")
        self.assertEqual((rows[1]["name"], rows[1]["io_bytes"]), ("backup", 40960 * 512))

    def test_kills(self):
        self.assertEqual(self.rows("summary", DATA / "f-oom.data.xz")[0]["kills"], 1)
