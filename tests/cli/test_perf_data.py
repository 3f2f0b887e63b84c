"""The perf.data reader, on built files."""

from harness import Case, only
from perf_builder import Builder
from tracepoints import Kernel, check_story, story


class Forms(Case):
    def setUp(self):
        super().setUp()
        self.builder = Builder(Kernel())
        self.events = story(self.builder.kernel, 20)
        self.records = self.builder.samples(self.events)

    def test_any_byte_order_word_and_attr_size(self):
        for order, word, size in [("<", 8, 64), ("<", 4, 136), (">", 8, 112), (">", 4, 200)]:
            builder = Builder(Kernel(order, word), size)
            records = builder.samples(story(builder.kernel, 3))
            for form in (builder.file, builder.pipe):
                with self.subTest(order=order, word=word, size=size, form=form.__name__):
                    check_story(self, self.write("perf.data", form(records)), 3)

    def test_both_kinds_of_compressed_record(self):
        for kind in (81, 83):
            packed = self.builder.compressed(self.records, kind)
            check_story(self, self.write("perf.data", self.builder.file(packed)), 20)

    def test_a_file_that_is_copied_in_strides(self):
        rounds = (3 << 19) * 20 // len(self.records)
        records = self.builder.samples(story(self.builder.kernel, rounds))
        for form in (self.builder.file, self.builder.pipe):
            check_story(self, self.write("perf.data", form(records)), rounds)

    def test_directory_mode(self):
        (self.folder / "run").mkdir()
        head = self.write("run/data", self.builder.file(b"", {24: self.builder.pack("Q", 1)}))
        for cpu in (0, 1):
            records = self.builder.samples([event for event in self.events if event[1] == cpu])
            self.write(f"run/data.{cpu}", self.builder.compressed(records, 81) if cpu else records)
        check_story(self, self.folder / "run", 20)
        self.assertIn("name its folder", self.refusal("threads", head))

    def test_rounds_may_overlap(self):
        late = self.builder.samples([event for event in self.events if event[1] == 0])
        early = self.builder.samples([event for event in self.events if event[1] == 1])
        marker = self.builder.record(68, b"")
        check_story(self, self.write("f", self.builder.file(late + marker + early + marker)), 20)

    def test_simpleperf(self):
        path = self.write("perf.data", self.builder.file(self.records, {129: b"a\0b\0"}))
        self.assertEqual(self.json("info", path)["os"], "android")

    def test_the_ids_of_another_pid_namespace_are_not_believed(self):
        events = [(time, cpu, tid and tid - 9, *rest) for time, cpu, tid, *rest in self.events]
        rename = self.builder.trailed(3, self.builder.pack("ii8s", 2, 2, b"wrong"), 1_000_001)
        path = self.write("perf.data", self.builder.file(self.builder.samples(events) + rename))
        check_story(self, path, 20)
        self.assertEqual({row["tid"] for row in self.rows("threads", path, "--all")}, {11, 12})

    def test_the_listing_gives_the_command_that_perf_started(self):
        def listed(pid, parent, name):
            ids = self.builder.pack("4iQ", pid, parent, pid, parent, 0)
            rename = self.builder.pack("ii16s", pid, pid, name)
            return self.builder.trailed(7, ids) + self.builder.trailed(3, rename)

        listing = listed(5, 1, b"sh") + listed(9, 5, b"perf")
        listing += listed(11, 5, b"task11") + listed(12, 9, b"perf-exec")
        path = self.write("perf.data", self.builder.file(listing + self.records))
        answer = self.json("path", path)
        self.assertEqual((answer["pid"], answer["inferred"]), (12, False))

    def test_samples_that_a_filter_dropped_are_not_lost(self):
        for misc, lost in [(0x8000, 0), (0, 50)]:
            dropped = self.builder.trailed(13, self.builder.pack("Q", 50), misc=misc)
            path = self.write("perf.data", self.builder.file(self.records + dropped))
            self.assertEqual(self.json("info", path)["lost_events"], lost)

    def test_the_totals_of_off_cpu_are_no_events(self):
        builder = Builder(Kernel(), software=10)
        total = builder.software_sample(0xFFFFFFFF << 32, 0, 11, 0)
        check_story(self, self.write("perf.data", builder.file(self.records + total)), 20)

    def test_loss_becomes_unknown_time(self):
        kept = [e for e in self.events if e[1] == 0 or not 1_001_000 < e[0] < 1_020_000]
        before = self.builder.samples([e for e in kept if e[0] < 1_020_000])
        loss = self.builder.trailed(2, self.builder.pack("QQ", 0, 5), 1_020_000, cpu=1)
        after = self.builder.samples([e for e in kept if e[0] >= 1_020_000])
        path = self.write("perf.data", self.builder.file(before + loss + after))
        self.assertEqual(self.json("info", path)["lost_events"], 5)
        self.assertEqual(only(self.rows("threads", path), tid=12)["unknown_ns"], 1000 + 20_000)

    def test_a_damaged_record_is_named_by_its_offset(self):
        whole = self.builder.file(self.records + self.builder.pack("IHH", 9, 0, 4) + self.records)
        offset = whole.index(self.records) + len(self.records)
        self.assertIn(f"offset {offset}", self.refusal("threads", self.write("f", whole)))

    def test_damage(self):
        self.assert_survives_damage(self.builder.pipe(self.records), "stalls")
