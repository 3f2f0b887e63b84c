"""kdebug, the thread states script and xctrace exports, on built files."""

import apple_builder as apple
from apple_builder import EPOCH, IDLE, MAKE_RUNNABLE, SWITCH, probe, record
from harness import Case, only
from tracepoints import check_story


def life(rows, tid, origin=0):
    return [
        (r["state"], r["start_ns"] - origin, r["end_ns"] - origin) for r in rows if r["tid"] == tid
    ]


def text(string):
    padded = string.encode().ljust(32, b"\0")
    return [int.from_bytes(padded[at : at + 8], "little") for at in range(0, 32, 8)]


class Kdebug(Case):
    def trace(self, *records):
        return self.write("t", apple.kdebug([*apple.story(), *records]))

    def test_every_version_in_both_word_sizes(self):
        for wide in (True, False):
            for version in (1, 2, 3):
                check_story(self, self.write("t", apple.kdebug(apple.story(9), version, wide)), 9)
            path = self.write("t", apple.kdebug(apple.story(9), 0, wide))
            self.assertEqual(self.json("info", path, "--input-format", "kdebug")["switches"], 54)

    def test_lz4_disorder_and_coprocessors(self):
        records = apple.story(9)
        records = [*records[26:], record(1_000_500, 2, 11, SWITCH, 0, 12), *records[:26]]
        path = self.write("t", apple.lz4(apple.kdebug(records, 3)))
        check_story(self, path, 9)
        self.assertEqual(self.json("info", path)["cpus"], 2)

    def test_the_timebase_is_read_guessed_or_given(self):
        def start(content, *options):
            info = self.json("info", self.write("t", content), *options)
            return info["start_ns"], "guessing" in str(info["warnings"])

        self.assertEqual(start(apple.kdebug(apple.story(), rate=24_000_000)), (41_666_666, False))
        self.assertEqual(start(apple.kdebug(apple.story(), 1)), (1_000_000, True))
        self.assertEqual(
            start(apple.kdebug(apple.story(), 1, cpus=(b"AP-E", b"AP-P"))), (41_666_666, True)
        )
        self.assertEqual(
            start(apple.kdebug(apple.story(), 1), "--timebase", "2/1"), (2_000_000, False)
        )

    def test_an_old_kernel_idles_on_a_waiting_threads_stack(self):
        records = [record(10, 0, 12, SWITCH, 1, 11), record(20, 0, 11, IDLE | 1, 11)]
        records += [record(50, 0, 11, MAKE_RUNNABLE, 11, 31, 1), record(55, 0, 11, IDLE | 2, 11)]
        rows = self.rows(
            "states", self.write("t", apple.kdebug([*records, record(60, 0, 11, SWITCH, 0, 12)]))
        )
        expected = [
            ("running", 10, 20),
            ("sleeping", 20, 50),
            ("runnable", 50, 55),
            ("running", 55, 60),
        ]
        self.assertEqual(life(rows, 11), expected)
        self.assertEqual(only(rows, state="sleeping")["waker"], "timer")

    def test_spawn_new_style_exec_and_thread_names(self):
        path = self.trace(
            record(1_010_000, 0, 11, 0x07000004, 20, 70),
            record(1_010_000, 0, 11, 0x07010004, *text("task11")),
            record(1_010_001, 0, 20, 0x07000004, 21, 70, 1),
            record(1_010_002, 0, 21, 0x07000008, 70),
            record(1_010_002, 0, 21, 0x07010008, *text("sysmond")),
            record(1_010_003, 0, 21, 0x07010011, *text("x" * 32)),
            record(1_010_003, 0, 21, 0x07010012, *text("yz")),
            record(1_010_004, 0, 1, 0x0700000C, 20),
            record(1_010_009, 0, 1, 0x7F000000),
        )
        rows = self.rows("threads", path, "-p", 70, "--sort", "tid")
        found = [(row["name"], row["process"], row["end_ns"]) for row in rows]
        self.assertEqual(
            found, [("sysmond", "sysmond", 1_010_004), ("x" * 32 + "yz", "sysmond", 1_010_009)]
        )

    def test_a_wait_that_a_completion_ends_is_the_disks(self):
        path = self.trace(
            *apple.switch(1_010_000, 0, 1, 0x84, 11),
            record(1_010_001, 0, 11, 0x03020008, 0xB0F, 1, 0, 4096),
            *apple.switch(1_010_002, 0, 11, 0x0D, 12),
            record(9_000_000, 0, 12, 0x0302000C, 0xB0F),
            record(9_000_001, 0, 12, MAKE_RUNNABLE, 11, 31),
        )
        self.assertEqual(only(self.rows("stalls", path), tid=11)["verdict"], "io")

    def test_a_change_of_jetsam_priority_is_no_memory_pressure(self):
        path = self.trace(record(1_010_000, 0, 11, 0x04020018, 50, 10))
        self.assertFalse(self.json("info", path)["recorded"]["memory_pressure"])

    def test_a_message_carries_a_voucher_that_its_receiver_adopts(self):
        path = self.trace(
            record(1_010_000, 0, 11, 0x0120001C, 0xAB),
            record(1_010_001, 0, 11, 0x0120000C, 0x100, 0x130000, 42, 0xAB),
            record(1_010_005, 1, 12, 0x01200010, 0x100, 0x130000, 42, 0xAB),
            record(1_010_006, 1, 12, 0x01200008, 12, 0, 0xAB),
            record(1_010_008, 1, 12, 0x01200008, 12, 0, 0),
            record(1_010_009, 1, 12, 0x01200024, 0xAB),
        )
        message = only(self.rows("ipc", path))
        self.assertEqual([message[k] for k in ("delivery_ns", "code", "voucher")], [4, 42, "0xab"])
        self.assertEqual(only(self.rows("ipc", path, "--by", "voucher"))["life_ns"], 9)
        holder = only(self.rows("ipc", path, "--by", "holder"))
        self.assertEqual((holder["tid"], holder["end_ns"] - holder["start_ns"]), (12, 2))

    def test_a_voucher_whose_address_may_have_been_reused_is_marked(self):
        def marks(*steps):
            path = self.trace(*(record(1_010_000 + i, 0, 11, *s) for i, s in enumerate(steps)))
            rows = (self.rows("ipc", path, "--by", by) for by in ("voucher", "holder"))
            return [[row["inferred"] for row in some] for some in rows]

        create, loss = (0x0120001C, 0xAB), (0x07020008, 1)
        first, drop, second = ((0x01200008, t, 0, v) for t, v in ((11, 0xAB), (11, 0), (12, 0xAB)))
        self.assertEqual(marks(first, second, drop), [[False], [False, False]])
        self.assertEqual(marks(first, drop, second), [[True], [False, True]])
        self.assertEqual(marks(create, first, drop, second), [[False], [False, False]])
        self.assertEqual(marks(create, first, drop, loss, second), [[True], [False, True]])

    def test_reading_goes_on_after_a_loss(self):
        later = [(ticks + 100_000, *rest) for ticks, *rest in apple.story()]
        info = self.json("info", self.trace(record(1_050_000, 0, 0, 0x07020008, 1), *later))
        self.assertEqual((info["switches"], info["repairs"]["loss_gaps"]), (12, 1))

    def test_a_loss_begins_after_the_last_record_also_if_that_is_a_dispatch(self):
        dispatch = record(1_020_000, 0, 11, apple.DISPATCH, 1, 0, 0x84)
        lost = record(1_050_000, 0, 0, 0x07020008, 1)
        later = [(ticks + 100_000, *rest) for ticks, *rest in apple.story()]
        path = self.write("t", apple.kdebug([*apple.story()[:2], dispatch, lost, *later]))
        first = self.rows("states", path, "--tid", 11)[0]
        self.assertEqual((first["state"], first["end_ns"]), ("running", 1_020_000))
        path = self.write("t", apple.kdebug([dispatch, lost, *later]))
        self.assertEqual(self.json("info", path)["repairs"]["loss_gaps"], 1)

    def test_damage(self):
        self.assert_survives_damage(apple.kdebug(apple.story(9), 3))
        self.assert_survives_damage(apple.lz4(apple.kdebug(apple.story(9))))


class Dtrace(Case):
    def test_each_probe(self):
        path = self.write("t", apple.every_probe())
        rows = self.rows("states", path)
        self.assertEqual(
            life(rows, 7, EPOCH),
            [("sleeping", 5, 10), ("runnable", 10, 20), ("running", 20, 30), ("preempted", 30, 35)]
            + [("running", 35, 40), ("blocked", 40, 50), ("runnable", 50, 60), ("running", 60, 70)]
            + [("sleeping", 70, 80), ("running", 80, 90)],
        )
        wait = only(rows, state="blocked")
        self.assertEqual((wait["waker_tid"], wait["stack"]), (6, ["libc`wait", "app`-[A b:]"]))
        threads = self.rows("threads", path)
        self.assertEqual(
            {(r["tid"], r["pid"], r["name"]) for r in threads},
            {(t, 77, "My App") for t in (6, 7, 8)},
        )
        cpu = only(self.rows("summary", path, "--by", "cpu"), cpu=1)
        self.assertEqual((cpu["idle_ns"], cpu["unknown_ns"]), (10, 55))

    def test_drops_runs_and_a_cut_end(self):
        first = probe(2, 0, 0, 6, 6, 4) + "dtrace: 3 drops on CPU 0\n" + probe(3, 10, 0, 6, 6, 5, 0)
        second = (
            probe(2, 1000, 0, 6, 6, 4)
            + probe(3, 1010, 0, 6, 6, 5, 0)
            + probe(2, 1020, 0, 6, 6, 4)[:30]
        )
        result = self.json("threads", self.write("t", apple.RUN + first + apple.RUN + second))
        self.assertEqual(
            [only(result["rows"])[key] for key in ("running_ns", "unknown_ns")], [10, 1000]
        )
        self.assertRegex(str(result["warnings"]), "cut short.*3 events were lost")

    def test_another_scripts_output_is_refused(self):
        other = self.write("t", apple.RUN + probe(2, 0, 0, 6, 6, 4, "more"))
        self.assertIn("not the records of the thread states script", self.refusal("info", other))

    def test_damage(self):
        self.assert_survives_damage(apple.every_probe().encode())


class Xctrace(Case):
    def test_rows_become_states(self):
        path = self.write("t.xml", apple.xctrace(apple.XCTRACE_ROWS))
        rows = self.rows("states", path)
        self.assertEqual(
            life(rows, 11),
            [("running", 0, 20), ("interrupted", 20, 25), ("running", 25, 30), ("sleeping", 30, 70)]
            + [("runnable", 70, 80), ("running", 80, 90)],
        )
        self.assertEqual(
            life(rows, 12), [("preempted", 0, 30), ("running", 30, 80), ("sleeping", 80, 90)]
        )
        self.assertEqual(only(self.rows("why", path, "-t", 11), tid=12)["ns"], 40)
        thread = only(self.rows("threads", path), tid=12)
        self.assertEqual(
            (thread["name"], thread["pid"], thread["process"]), ("task12", 50, "A & B (x)")
        )

    def test_the_kernels_idle_thread_is_an_idle_cpu(self):
        rows = [
            (0, 10, 11, "Running", 0, None),
            (10, 50, 11, "Blocked", None, None),
            (60, 10, 11, "Runnable", None, 183),
            (70, 10, 11, "Running", 0, None),
            (80, 20, 11, "Blocked", None, None),
            (0, 10, 183, "Preempted", None, None),
            (10, 45, 183, "Running", 0, None),
            (55, 10, 183, "Interrupted", None, None),
            (65, 5, 183, "Running", 0, None),
            (70, 30, 183, "Runnable", None, None),
            (80, 20, 184, "Running", 0, None),
        ]
        path = self.write("t.xml", apple.xctrace(rows, kernel={183: "idle #0", 184: "VM_pageout"}))
        self.assertEqual({row["tid"] for row in self.rows("threads", path)}, {11, 184})
        self.assertEqual(
            life(self.rows("states", path), 11),
            [("running", 0, 10), ("sleeping", 10, 60), ("runnable", 60, 70), ("running", 70, 80)]
            + [("sleeping", 80, 100)],
        )
        self.assertEqual(self.rows("summary", path)[0]["idle_ns"], 50)
        self.assertEqual(self.json("info", path)["warnings"], [])

    def test_another_table_and_a_bundle_get_the_export_command(self):
        (self.folder / "run.trace").mkdir()
        for path in (self.write("t.xml", apple.xctrace([], "time-sample")), "run.trace"):
            self.assertRegex(self.refusal("info", path), "xctrace export .*thread-state")

    def test_damage(self):
        self.assert_survives_damage(apple.xctrace(apple.XCTRACE_ROWS).encode())
