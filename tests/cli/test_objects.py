"""What the recorder says of each wait and thread reaches every report."""

import json
import runpy

from harness import DATA, ROOT, Case, needs, only

SEEDS = runpy.run_path(str(ROOT / "tests" / "fuzz" / "recorder_seeds.py"))


class Recorded(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write("t", SEEDS["recording"](SEEDS["FDATASYNC"], 3, SEEDS["BLOCKED"]))

    @needs("sqlite")
    def test_the_call_and_object_are_in_states_why_sql_and_the_exports(self):
        self.whywait("export", self.trace, "--to", "perfetto", "-o", "out")
        chrome = json.loads(self.text("export", self.trace, "--to", "chrome", "-o", "-"))
        for facts in (
            only(self.rows("states", self.trace), state="blocked"),
            only(self.rows("states", "out"), state="blocked"),
            only(self.rows("why", self.trace, "--tid", 11), cause="running", tid=12),
            only(self.rows("sql", self.trace, "SELECT * FROM state"), state="blocked"),
            only(chrome["traceEvents"], name="blocked")["args"],
        ):
            self.assertEqual((facts["call"], facts["object"]), ("fdatasync", "/srv/journal"))

    def test_threads_are_chosen_and_summed_by_cgroup(self):
        thread = only(self.rows("threads", self.trace, "--cgroup", "/api*"))
        cgroup = only(self.rows("summary", self.trace, "--by", "cgroup"), name="/api.slice")
        self.assertEqual((thread["tid"], thread["running_ns"]), (11, cgroup["run_ns"]))

    def test_a_thread_pulled_to_a_cpu_without_quota_is_throttled(self):
        stall = self.rows("stalls", DATA / "ebpf" / "pulled.data", "--name", "api")[0]
        self.assertEqual((stall["start_ns"] // 1000, stall["inferred"]), (24_612_159, True))
        self.assertIn("throttled by cpu.max of /job189", stall["sentence"])

    def test_a_trace_without_cgroups_says_so(self):
        trace = DATA / "mixed-zstd.data"
        self.assertIn("which cgroup", self.json("summary", trace, "--by", "cgroup")["warnings"][0])
        self.assertIn("which cgroup", self.refusal("stalls", trace, "--cgroup", "/"))
