"""The trace.dat reader, on built files."""

import dat_builder as dat
from harness import Case, only
from tracepoints import PRINT, Kernel, check_story, story


class TraceDat(Case):
    def setUp(self):
        super().setUp()
        self.kernel = Kernel()
        self.cpus = dat.buffers(self.kernel, story(self.kernel, 200))

    def test_every_version_compression_order_and_word_size(self):
        for kernel in (Kernel(), Kernel("<", 4), Kernel(">", 4), Kernel(">", 8)):
            instances = [dat.buffers(kernel, story(kernel, 200))]
            unknown = dat.option(kernel, 999, b"future")
            files = [dat.version_7(kernel, instances, m, unknown) for m in ("none", "zlib", "zstd")]
            for content in [dat.version_6(kernel, instances, unknown), *files]:
                check_story(self, self.write("trace.dat", content), 200)

    def test_instances_are_merged_and_repeats_left_out(self):
        events = story(self.kernel, 5)
        wakes = dat.buffers(self.kernel, [event for event in events if event[3] == 302])
        switches = dat.buffers(self.kernel, [event for event in events if event[3] == 301])
        for build in (dat.version_6, dat.version_7):
            check_story(self, self.write("f", build(self.kernel, [wakes, switches, switches])), 5)

    def test_offsets_and_ticks(self):
        options = dat.option(self.kernel, 7, b"5\0") + dat.option(self.kernel, 1, b"0x10\0")
        options += dat.option(self.kernel, 14, self.kernel.pack("IIQ", 3, 1, 0))
        path = self.write("f", dat.version_6(self.kernel, [self.cpus], options))
        self.assertEqual(self.json("info", path)["start_ns"], 1_500_000 + 16_000 + 5)

    def test_long_gaps_long_records_and_markers(self):
        def marker(time, text):
            return (time, 0, 11, PRINT, self.kernel.pack("HBBiL", PRINT, 0, 0, 11, 0) + text)

        events = [marker(5, b"B|11|" + b"x" * 200 + b"\n\0"), marker(1 << 33, b"E\n\0")]
        events[1:1] = story(self.kernel)
        path = self.write("f", dat.version_7(self.kernel, [dat.buffers(self.kernel, events)]))
        span = self.json("why", path, "--span", "x*")
        self.assertEqual((span["start_ns"], span["end_ns"], len(span["span"])), (5, 1 << 33, 200))

    def test_a_missed_page_is_unknown_time(self):
        events = [e for e in story(self.kernel, 3) if e[1] == 0 or not 1_001_000 < e[0] < 1_021_000]
        cpus = dat.buffers(self.kernel, events, missed=[1_021_000])
        path = self.write("f", dat.version_6(self.kernel, [cpus]))
        self.assertEqual(self.json("info", path)["lost_events"], 7)
        self.assertEqual(only(self.rows("threads", path), tid=12)["unknown_ns"], 21_000)

    def test_cut_files(self):
        cut = self.write("f", dat.version_6(self.kernel, [self.cpus])[:-9000])
        self.assertIn("cut short", str(self.json("threads", cut)["warnings"]))
        cut = self.write("f", dat.version_7(self.kernel, [self.cpus])[:-9000])
        self.assertIn("index at the end", self.refusal("threads", cut))

    def test_damage(self):
        self.assert_survives_damage(dat.version_6(self.kernel, [self.cpus]))
        self.assert_survives_damage(dat.version_7(self.kernel, [self.cpus], "zlib"))
