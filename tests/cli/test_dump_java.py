"""`dump` on the forms in which Java's and Android's tools write threads."""

from harness import DATA, Case, only


def sample(name):
    return (DATA / "faults" / f"{name}.txt").read_text()


class JavaDumps(Case):
    def read(self, text):
        return self.json("dump", self.write("dump.txt", text))

    def deadlocked(self, text):
        return [row["name"] for row in self.read(text)["rows"] if row["deadlock"]]

    def test_each_form_shows_its_deadlock(self):
        for name in ("class-init-deadlock", "dump-to-file-plain", "threadinfo", "visualvm"):
            with self.subTest(name):
                self.assertEqual(self.deadlocked(sample(name)), ["packer", "courier"])
                self.assertFalse(self.read(sample(name))["warnings"])

    def test_trailing_spaces_change_nothing(self):
        texts = sample("visualvm"), sample("visualvm").replace("\n", " \n")
        self.assertEqual(*(self.text("dump", self.write("dump.txt", text)) for text in texts))

    def test_jenkins_names_the_owner_of_a_lock_in_the_heading(self):
        thread = (
            '"{}" Id={} Group=my pool WAITING on a.Sync@{} owned by "{}" Id={}\n'
            "\tat sun.misc.Unsafe.park(Native Method)\n\t-  waiting on a.Sync@{}\n\n"
        )
        text = thread.format("a", 1, "f1", "b", 2, "f1") + thread.format("b", 2, "f2", "a", 1, "f2")
        self.assertEqual(self.deadlocked(text), ["a", "b"])
        self.assertEqual(self.deadlocked(text.replace("sun.misc.Unsafe.park", "Object.wait")), [])

    def test_the_file_of_jdk_21_has_bare_frames(self):
        text = (
            '77\n2026-03-04T10:00:00.5Z\n21.0.4+7\n\n#1 "main"\n'
            '      app//Depot.main(Depot.java:3)\n\n#20 "" virtual\n      Depot.run(Depot.java:9)\n'
        )
        self.assertEqual([row["pid"] for row in self.read(text)["rows"]], [77, 77])
        self.assertIn('"Depot.main(Depot.java:3)', str(self.read(text)).replace("'", '"'))

    def test_a_carrier_holds_its_virtual_threads_monitor(self):
        rows = self.read(sample("carrier-dropped"))["rows"]
        self.assertEqual(only(rows, tid=3528)["held_by_tid"], 3527)

    def test_a_heading_that_is_not_understood_is_counted(self):
        result = self.read(sample("carrier-dropped").replace("[3527]", ""))
        self.assertEqual(len(result["rows"]), 3)
        self.assertIn("line 15 looks like a thread", str(result["warnings"]))

    def test_binder_calls_count_only_where_the_stacks_agree(self):
        text = sample("binder-deadlock")
        self.assertEqual(len(self.deadlocked(text)), 4)
        self.assertEqual(only(self.read(text)["rows"], tid=4217)["waits_for"], "reply")
        self.assertEqual(self.deadlocked(text.replace("JUST NOW", "AT LAST ANR")), [])
        self.assertEqual(self.deadlocked(text.replace("BinderProxy.transact", "Queue.poll")), [])

    def test_waiting_channels_stand_in_for_a_missing_dump(self):
        failed = "----- pid 4210 at 2026-03-04 10:00:00 -----\n----- end 4210 -----\n"
        channels = sample("waiting-channels-only")
        for text in (channels, failed + channels, channels + failed):
            rows = self.read(text)["rows"]
            self.assertEqual([row["state"] for row in rows], ["D", "S", "S"])
