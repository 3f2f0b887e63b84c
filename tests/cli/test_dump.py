"""`dump` on Android's thread dumps and on traces."""

import zipfile

from harness import DATA, Case, only
from text_samples import art_dump

FAULTS = DATA / "faults"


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


class Findings(Case):
    def lead(self, path):
        return self.text("dump", path).split("----- pid")[0]

    def test_an_anr_begins_with_the_main_thread_in_its_own_code(self):
        lines = self.lead(FAULTS / "anr-main-unexplained.txt").splitlines()
        self.assertEqual(lines[1], "  * main (4210) is in state TimedWaiting")
        self.assertRegex(lines[2], r"in org.*onStartCommand.*, which calls java.*FutureTask.get")

    def test_an_idle_collector_is_no_finding(self):
        lead = self.lead(FAULTS / "heap-daemon-false-alarm.txt")
        self.assertIn("Depot.layoutAll", lead)
        self.assertNotIn("HeapTaskDaemon", lead)

    def test_a_lock_has_one_entry(self):
        lead = self.lead(FAULTS / "many-waiters.txt")
        self.assertRegex(lead, r"12 threads wait for .*Shelf\), held by packer")
        self.assertIn("http-3 (4213) and 9 more", lead)
        self.assertEqual([lead.count(name) for name in ("Depot.lookup", "Depot.reload")], [1, 1])

    def test_a_holder_is_in_its_own_code(self):
        lead = self.lead(FAULTS / "holder-frame.txt")
        self.assertRegex(lead, r"packer.*\n +in Depot.lambda\$main\$7.*Thread.join")

    def test_a_lock_without_a_holder_is_named_and_a_condition_is_not(self):
        path = FAULTS / "reentrant-without-l.txt"
        self.assertRegex(self.lead(path), "courier.*ReentrantLock.*jstack -l")
        idle = path.read_text().replace("ReentrantLock$NonfairSync", "AQS$ConditionObject")
        self.assertEqual(self.lead(self.write("idle.txt", idle)), "")
        lead = self.lead(FAULTS / "rwlock-no-holder.txt")
        self.assertRegex(lead, "2 threads wait for .*ReadWriteLock.*readers")

    def test_threads_with_the_same_stack_are_counted(self):
        text = (FAULTS / "many-waiters.txt").read_text()
        kept = "".join(line for line in text.splitlines(True) if "waiting to lock" not in line)
        lead = self.lead(self.write("d.txt", kept))
        self.assertRegex(lead, r"12 threads .*\n +in .*Depot.lookup")

    def test_a_sleeper_is_starved_only_if_it_matters(self):
        text = (FAULTS / "heap-daemon-false-alarm.txt").read_text()
        text = text.replace("( 9000000 2000000 ", "( 9000000 90000000 ")
        for state, starved in (("S", False), ("R", True)):
            rows = self.rows("dump", self.write("d.txt", text.replace("state=S", f"state={state}")))
            self.assertEqual(only(rows, name="HeapTaskDaemon")["starved"], starved)

    def test_the_interval_between_java_dumps_is_the_vms_own(self):
        rows = self.rows("dump", FAULTS / "interval-before.txt", FAULTS / "interval-after.txt")
        self.assertEqual((rows[0]["interval_ns"], rows[0]["run_percent"]), (1.1e9, 100))

    def test_goroutines_are_grouped_however_long_they_have_waited(self):
        text = (FAULTS / "goroutines.txt").read_text()
        sender = text[text.index("goroutine 14") :]
        text += "\n" + sender.replace("14 [chan send, 7", "15 [chan send, 9")
        lead = self.lead(self.write("d.txt", text))
        self.assertTrue(lead.startswith("Waiting for a lock:"), lead)
        self.assertIn("2 threads are in state chan_send: goroutine 14, goroutine 15", lead)
