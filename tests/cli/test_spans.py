"""Markers, frames, start-ups, binder calls and monitors."""

import perfetto_builder as perfetto
from harness import Case, only
from story import CARD, DISK, Story

MONITOR = (
    "monitor contention with owner saver (102) at void com.example.Store.save(int)(Store.java:7) "
    "waiters=0 blocking from int com.example.Store.load()(Store.java:20)"
)
NO_JANK, STUFFING, APP_MISSED = 1, 128, 64
MS = 1_000_000


def phone():
    """A story with an app's main thread and a binder thread of system_server."""
    story = Story()
    main = story.thread("com.example")
    server = story.thread("system_server")
    story.wake(0, main, server)  # only a line of its own gives the process of a thread
    return story, main, server


class Markers(Case):
    def test_a_timer_is_a_stall_only_inside_a_marker(self):
        story, main, server = phone()
        story.marker(main, 1, 90, "bindApplication")
        story.marker(main, 5, 60, "loadConfig")
        story.wait(main, 10, 50)
        story.wait(main, 100, 400)
        story.marker(server, 1, 300, "wait")
        story.wait(server, 2, 299)
        row = only(self.rows("stalls", self.write("t", story.text(410))))
        self.assertEqual(
            (row["ns"], row["span"], row["sentence"]),
            (40 * MS, "loadConfig", "slept on a timer, during loadConfig"),
        )

    def test_spans_are_listed_slowest_first_with_where_their_time_went(self):
        story, main, _ = phone()
        story.marker(main, 1, 101, "outer")
        story.marker(main, 10, 80, "read")
        story.wait(main, 11, 79, DISK)
        story.write_marker(102, main, "B|100|never ends")
        path = self.write("t", story.text(500))
        rows = self.rows("spans", path)
        self.assertEqual([(r["span"], r["ns"] // MS) for r in rows], [("outer", 100), ("read", 70)])
        self.assertIn(
            "68.0 ms: waited for the disk, during read; 32.0 ms: ran", rows[0]["sentence"]
        )
        self.assertEqual(len(self.rows("spans", path, "--min", "80ms")), 1)
        self.assertIn("no finished span matches", self.refusal("spans", path, "--span", "never*"))

    def test_running_is_put_down_to_the_marker_that_ran_and_not_the_one_that_waited(self):
        story, main, _ = phone()
        story.marker(main, 1, 101, "outer")
        story.marker(main, 2, 64, "read")
        story.wait(main, 3, 63, DISK)
        story.marker(main, 65, 95, "parse")
        row = only(self.rows("spans", self.write("t", story.text(110))), span="outer")
        self.assertIn("40.0 ms: ran (30.0 ms in parse)", row["sentence"])

    def test_a_fence_monitor_is_idle_and_a_renderer_that_waits_for_a_fence_is_not(self):
        story, main, _ = phone()
        monitor, renderer = (story.thread(name, main.pid) for name in ("monitor", "renderer"))
        for thread, outer in ((monitor, "waiting for HWC release 7"), (renderer, "dequeueBuffer")):
            story.marker(thread, 1, 40, outer)
            story.marker(thread, 2, 39, "waitForever")
            story.wait(thread, 3, 38)
        self.assertEqual(only(self.rows("stalls", self.write("t", story.text(50))))["tid"], 103)

    def test_a_start_up_in_a_process_of_another_name_is_of_whoever_resumed_the_activity(self):
        for resumes, told in ((True, "60.0 ms: waited for the disk"), (False, "does not show")):
            story, main, server = phone()
            story.write_marker(2, server, "S|101|launching: org.other|0")
            story.wait(main, 10, 70, DISK)
            story.marker(main, 71, 75, "activityResume" if resumes else "other")
            story.write_marker(82, server, "F|101|launching: org.other|0")
            rows = self.rows("stalls", self.write("t", story.text(90)))
            self.assertIn(told, only(rows, kind="startup")["sentence"])

    def test_a_trace_without_markers_says_what_to_record(self):
        self.assertIn("print events", self.refusal("spans", self.write("t", Story().text(5))))

    def test_a_start_up_leads_and_has_the_stalls_inside_it(self):
        story, main, server = phone()
        story.write_marker(1, server, "S|101|launchingActivity#1|0")
        story.write_marker(2, server, "S|101|launching: com.example|0")
        story.wait(main, 10, 70, DISK)
        story.write_marker(82, server, "F|101|launching: com.example|0")
        story.write_marker(83, server, "F|101|launchingActivity#1|0")
        story.wait(server, 100, 400, DISK)
        path = self.write("t", story.text(410))
        rows = self.rows("stalls", path)
        self.assertEqual(
            [(row["tid"], row["kind"], row["incident"]) for row in rows],
            [(100, "startup", 1), (100, "disk", 1), (101, "disk", 2)],
        )
        self.assertIn("start-up of com.example; 60.0 ms: waited for the disk", rows[0]["sentence"])
        causes = self.rows("why", path, "--span", "launching*")
        self.assertEqual(only(causes, cause="io", tid=100)["ns"], 60 * MS)


class Calls(Case):
    def test_a_binder_wait_names_the_process_however_the_wake_up_arrives(self):
        for passed_on in (False, True):
            story, main, server = phone()
            binder = story.thread("binder:101_2", server.pid)
            story.binder(main, 10, binder, 11)
            story.marker(binder, 12, 49, "getPackageInfo")
            story.binder(binder, 50, main, 51, reply=True)
            story.wait(main, 10.5, 50.5, CARD if passed_on else binder)
            path = self.write("t", story.text(60))
            row = only(self.rows("stalls", path))
            self.assertIn(
                "a reply from system_server (binder:101_2), which ran getPackageInfo",
                row["sentence"],
            )
            self.assertEqual((row["by_pid"], row["inferred"]), (server.pid, passed_on))
            self.assertEqual(only(self.rows("spans", path), kind="binder")["ns"], 41 * MS)

    def test_a_monitor_names_its_owner_and_both_methods(self):
        story, main, _ = phone()
        saver = story.thread("saver", main.pid)
        story.marker(main, 9, 52, MONITOR)
        story.marker(main, 9.5, 51, "Lock contention on a monitor lock (owner tid: 102)")
        story.wait(main, 10, 50, saver)
        self.assertEqual(
            only(self.rows("stalls", self.write("t", story.text(60))))["sentence"],
            "waited in Store.load for a monitor, held by saver in Store.save, which ran",
        )


def timeline_frame(token, due, start, end, jank):
    """The expected and the actual span of a frame of process 11, which has 16 ms from `due`."""

    def event(time, kind, *fields):
        return perfetto.packet(
            (8, time * MS), (76, perfetto.message((kind, perfetto.message(*fields))))
        )

    common = ((2, token), (4, 11), (5, "Main"))
    return b"".join(
        [
            event(due, 3, (1, 2 * token), *common),
            event(due + 16, 5, (1, 2 * token)),
            event(start, 4, (1, 2 * token + 1), *common, (9, jank)),
            event(end, 5, (1, 2 * token + 1)),
        ]
    )


class Frames(Case):
    def test_without_a_timeline_the_vsync_is_the_deadline(self):
        for period, late in ((16.667, 0), (8.333, 17)):
            story, main, server = phone()
            for turn in range(100):
                story.write_marker(turn * period, server, f"C|101|VSYNC-app|{turn % 2}")
            for start in range(10, 690, 40):
                story.marker(main, start, start + 12, f"Choreographer#doFrame {start}")
                story.marker(main, start + 1, start + 11, "inflate")
            path = self.write("t", story.text(1700))
            frames = self.rows("spans", path, "--late")
            self.assertEqual([frame["inferred"] for frame in frames], [True] * late)
        self.assertEqual(
            only(self.rows("stalls", path))["sentence"],
            "17 late frames of com.example, due in 8.3 ms (inferred); "
            "the slowest: 12.0 ms: ran (10.0 ms in inflate)",
        )

    def test_the_timelines_verdict_decides_and_a_late_start_is_explained(self):
        def marker(time, text):
            return perfetto.event(time * MS, 11, 3, (2, text))

        events = [
            perfetto.switch(1 * MS, 0, 0, 11),
            marker(90, "B|11|parseJson"),
            marker(150, "E|11"),
            perfetto.switch(200 * MS, 11, 1, 0),
        ]
        frames = timeline_frame(1, 10, 10, 20, NO_JANK) + timeline_frame(2, 30, 30, 60, STUFFING)
        frames += timeline_frame(3, 100, 150, 154, APP_MISSED)
        path = self.write("t", perfetto.release("5.10.1") + perfetto.bundle(0, events) + frames)
        listed = [row for row in self.rows("spans", path) if row["kind"] == "frame"]
        self.assertEqual(
            [(r["ns"] // MS, r["late"]) for r in listed], [(30, False), (10, False), (4, True)]
        )
        second_layer = timeline_frame(4, 100, 150, 154, APP_MISSED)
        twice = self.write("twice", path.read_bytes() + second_layer)
        self.assertEqual(only(self.rows("stalls", twice))["count"], 1)
        exported = self.folder / "out.pftrace"
        self.whywait("export", path, "--to", "perfetto", "-o", exported)
        for trace in (path, exported):
            self.assertIn(
                "due in 16.0 ms; began 50 ms late; 54.0 ms: ran (50.0 ms in parseJson)",
                only(self.rows("stalls", trace))["sentence"],
            )
