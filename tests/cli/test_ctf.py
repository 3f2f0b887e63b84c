"""CTF traces, as LTTng and perf write them."""

import gzip
import os
import signal

from ctf_builder import Trace, Trace2, story, switch, tar
from harness import Case, only

MS = 10**6


class Ctf(Case):
    def setUp(self):
        super().setUp()
        trace = Trace()
        self.files = trace.files(trace.packet(0, story()))
        done = self.whywait("info", self.lay_out("run/kernel", self.files), status=(0, 2))
        if b"libbabeltrace2 installed" in done.stderr:
            self.skipTest("built without libbabeltrace2")

    def lay_out(self, folder, files):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)
        return self.folder / folder

    def test_switches_interrupts_io_calls_and_the_state_dump(self):
        row = only(self.rows("threads", "run"), tid=11)
        self.assertEqual(
            (row["pid"], row["blocked_ns"], row["runnable_ns"]), (10, 20 * MS, 30 * MS)
        )
        row = only(self.rows("threads", "run"), tid=12)
        self.assertEqual((row["pid"], row["interrupted_ns"]), (10, 2 * MS))
        wait = only(self.rows("states", "run"), state="blocked")
        self.assertEqual((wait["waker"], wait["call"]), ("io", "fsync"))
        self.assertEqual(self.rows("summary", "run")[0]["io_bytes"], 4096)
        info = self.json("info", "run/kernel")
        self.assertEqual((info["start_ns"], info["end_ns"]), (1000 * MS, 1060 * MS))
        self.assertEqual((info["format"], info["warnings"]), ("ctf", []))

    def test_an_archive_reads_like_its_folder_and_leaves_nothing(self):
        other = Trace({"app:tick": "count"}, tracer="lttng-ust")
        files = {
            f"run/ust/{k}": v for k, v in other.files(other.packet(0, [(5, "app:tick", 1)])).items()
        }
        files |= {f"run/kernel/{name}": content for name, content in self.files.items()}
        scratch = self.lay_out("scratch", {})
        document = self.json(
            "states",
            self.write("run.tgz", gzip.compress(tar(files))),
            env={**os.environ, "TMPDIR": str(scratch)},
            preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        )
        self.assertEqual(document, self.json("states", "run"))
        self.assertEqual(list(scratch.iterdir()), [])

    def test_ctf_2_is_read_or_gets_advice(self):
        for in_packets in (False, True):
            trace = Trace2(in_packets)
            files = trace.files(trace.packet(0, story()))
            for path in (self.lay_out("new", files).name, self.write("new.tar", tar(files))):
                done = self.whywait("info", path, status=(0, 2))
                if done.returncode:
                    self.assertRegex(done.stderr.decode(), r"CTF 2.*2\.1.*--trace-format=ctf-1\.8")
                else:
                    self.assertEqual(self.json("states", path), self.json("states", "run"))
            self.assertEqual({path.name for path in (self.folder / "new").iterdir()}, set(files))

    def test_byte_order_and_the_clocks_rate(self):
        trace = Trace(order=">", hertz=10**6)
        events = [(time // 1000, *rest) for time, *rest in story()]
        path = self.lay_out("big", trace.files(trace.packet(0, events)))
        self.assertEqual(self.rows("states", path), self.rows("states", "run"))

    def test_perf_keeps_the_kernels_names(self):
        fields = "prev_comm:text prev_pid prev_prio prev_state next_comm:text next_pid next_prio"
        trace = Trace({"sched:sched_switch": fields + " perf_cpu"}, tracer="perf")
        events = [(MS, "a", 0, 120, 0, "b", 5, 120, 3), (3 * MS, "b", 5, 120, 1, "a", 0, 120, 3)]
        stream = trace.packet(0, [(time, "sched:sched_switch", *rest) for time, *rest in events])
        row = only(self.rows("timehist", self.lay_out("perf", trace.files(stream))), tid=5)
        self.assertEqual((row["cpu"], row["on_cpu_ns"]), (3, 2 * MS))

    def test_lost_events_and_packets_become_unknown_time(self):
        trace = Trace()
        busy = trace.packet(
            1, [switch(t * 5000, 20 + t % 2, 0, 21 - t % 2) for t in range(1, 9000)]
        )
        first = trace.packet(0, [switch(MS, 0, 0, 11)])
        for number, discarded in ((1, 7), (5, 0)):
            second = trace.packet(0, [switch(2 * MS, 11, 0, 12)], 1, discarded)
            third = trace.packet(0, [switch(40 * MS, 12, 1, 0)], number + 1, discarded)
            path = self.lay_out("lossy", trace.files(first + second + third, busy))
            info = self.json("info", path)
            self.assertEqual(info["lost_events"], discarded)
            self.assertEqual(info["repairs"]["events_out_of_order"], 0)
            gap = self.rows("states", path, "--tid", 12)[-2]
            self.assertEqual(
                (gap["state"], gap["start_ns"], gap["end_ns"]), ("unknown", 2 * MS, 40 * MS)
            )

    def test_parts_of_a_trace_are_named(self):
        for name in self.files:
            self.assertIn("name the folder", self.refusal("info", f"run/kernel/{name}"))
        self.write("run/kernel/channel0_0", self.files["channel0_0"][:-9])
        self.assertIn("cut short", self.refusal("info", "run"))

    def test_damage(self):
        self.assert_survives_damage(tar(self.files).rstrip(b"\0") + bytes(512), turns=12)
