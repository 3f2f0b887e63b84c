"""`dump` on Android's thread dumps and on traces."""

import zipfile

from harness import DATA, Case, only
from text_samples import art_dump


class Files(Case):
    def test_figures_chains_and_deadlocks(self):
        path = self.write("anr.txt", art_dump().replace("\n", "\r\n"))
        rows = self.rows("dump", path)
        main = only(rows, name="main")
        figures = [
            main[key] for key in ("tid", "run_ns", "wait_ns", "timeslices", "core", "starved")
        ]
        self.assertEqual(figures, [100, 100, 500, 7, 2, False])
        longer = self.write("longer.txt", art_dump().replace(" 500 7 ", " 20000000 7 "))
        self.assertTrue(only(self.rows("dump", longer), name="main")["starved"])
        self.assertEqual(main["held_by_tid"], 101)
        self.assertEqual([bool(row["deadlock"]) for row in rows], [False, True, True])
        self.assertIn("deadlock", self.text("dump", path).lower())

    def test_a_dump_copied_from_a_web_page(self):
        clean, copied = art_dump(), art_dump().replace(" ", "\u00a0")
        self.assertEqual(*(self.rows("dump", self.write("d", text)) for text in (clean, copied)))

    def test_a_zipped_bug_report(self):
        with zipfile.ZipFile(self.folder / "report.zip", "w") as archive:
            archive.writestr("version.txt", "2.0")
            archive.writestr(
                "bugreport-a.txt", "------ VM TRACES JUST NOW (x) ------\n" + art_dump()
            )
        self.assertEqual(len(self.rows("dump", "report.zip")), 3)

    def test_only_the_same_process_is_subtracted(self):
        before = self.write("a", art_dump())
        main = only(
            self.rows("dump", before, self.write("b", art_dump("10:00:02", run=400))), tid=100
        )
        self.assertEqual((main["run_ns"], main["wait_ns"], main["interval_ns"]), (300, 0, 2e9))
        other = self.json("dump", before, self.write("b", art_dump("10:00:02", "com.other", 400)))
        self.assertIsNone(only(other["rows"], tid=100)["run_ns"])
        self.assertIn("another process", str(other["warnings"]))

    def test_a_queued_thread_waits_for_whoever_gives_up_the_cpu(self):
        rows = self.rows("dump", DATA / "c-invert.data.xz", "--at-clock", "24.5")
        logger = only(rows, name="logger")
        self.assertEqual((logger["waker"], logger["waker_name"]), ("cpu", "planner"))

    def test_an_instant_of_a_trace(self):
        rows = self.rows("dump", DATA / "c-invert.data.xz", "--at-clock", "24.5")
        control = only(rows, name="control")
        self.assertEqual((control["state"], control["waker_name"]), ("sleeping", "logger"))
        self.assertEqual(control["since_ns"] // 1000, 24_441_023)
        self.assertEqual(only(rows, name="planner")["state"], "running")

    def test_damage(self):
        self.assert_survives_damage(art_dump().encode(), "dump")
