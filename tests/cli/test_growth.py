"""Traces in which thousands of threads wait through the same events. bench/ times them."""

import sys

from harness import ROOT, Case, only

sys.path.insert(0, str(ROOT / "bench"))

import shapes  # noqa: E402


class Shapes(Case):
    def trace(self, shape, size):
        script = shapes.Script(size)
        shape(script)
        return self.write("trace.txt", "".join(script.lines))

    def test_a_long_chain_lists_its_first_threads_and_its_last(self):
        trace = self.trace(shapes.chain, 200)
        rows = self.rows("why", trace, "--tid", shapes.MAIN)
        far = max(rows, key=lambda row: row["chain_length"])
        self.assertEqual((far["chain_length"], far["tid"]), (201, 1000))
        self.assertEqual(far["chain"], [shapes.MAIN, *range(1199, 1137, -1), 1000])
        folded = self.text("why", trace, "--tid", shapes.MAIN, "--format", "folded")
        self.assertIn(";w1138;[more threads];w1000;", folded)

    def test_past_the_allowance_a_wait_is_estimated_and_marked(self):
        for shape, verdict in ((shapes.herd, "contention"), (shapes.sleepers, "chain")):
            rows = self.rows("stalls", self.trace(shape, 1500), "-n", 0)
            rows = [row for row in rows if row["tid"] >= 1000]
            self.assertEqual({row["verdict"] for row in rows}, {verdict})
            self.assertEqual({row["inferred"] for row in rows}, {False, True})
            self.assertFalse(max(rows, key=lambda row: row["ns"])["inferred"])

    def test_an_estimate_still_adds_up_to_the_whole_time(self):
        trace = self.trace(shapes.sleepers, 700)
        total, estimated = {}, 0
        for row in self.rows("why", trace, "--name", "w1???"):
            total[row["subject_tid"]] = total.get(row["subject_tid"], 0) + row["ns"]
            estimated += row["inferred"]
        info = self.json("info", trace)
        self.assertEqual(set(total.values()), {info["end_ns"] - info["start_ns"]})
        self.assertGreater(estimated, 0)

    def test_a_sample_of_many_waits_is_out_of_step_with_two_servers(self):
        def two_servers(script):
            script.park([1000, 1001], "S")
            script.switch(shapes.MAIN)
            for call in range(script.size):
                script.hand_over(1000 + call % 2)
                script.hand_over(shapes.MAIN, "S", gap=(100, 300)[call % 2])

        for calls in (1500, 3000):
            row = only(self.rows("stalls", self.trace(two_servers, calls), "--tid", shapes.MAIN))
            self.assertEqual((row["count"], row["by_name"]), (calls, "w1001"))

    def test_steps_share_the_time_of_many_open_requests(self):
        trace = self.trace(shapes.aio, 50)
        whole = only(self.rows("summary", trace, "--by", "total"))
        steps = self.rows("summary", trace, "--by", "total", "--step", "1ms")
        self.assertEqual(sum(step["io_ns"] for step in steps), whole["io_ns"])
        self.assertEqual({step["io_ops"] for step in steps[1:-1]}, {51, 52})

    def test_threads_that_wait_through_many_steps_count_the_same_together_as_one_by_one(self):
        mixed = ROOT / "tests/data/mixed-zstd.data"
        for trace, step in ((shapes.herd, "100us"), (shapes.io, "1ms"), (mixed, "700us")):
            trace = self.trace(trace, 60) if callable(trace) else trace
            for choice in ((), ("--cpu", "0,5"), ("--name", "*1*")):
                command = ("summary", trace, "--step", step, *choice, "--by")
                apart = self.rows(*command, "cpu,process,thread")
                together = self.rows(*command, "cpu,process")
                self.assertTrue(together == [row for row in apart if row["level"] != "thread"])

    def test_budgets_find_their_threads_by_either_name_once(self):
        trace = self.trace(shapes.herd, 30)
        budgets = self.write("b", "w100?:switches<1\nw1011:switches<1\n*:switches<1\n")
        rows = self.rows("check", trace, "--budgets", budgets, status=(1,))
        self.assertEqual([row["budget"][:2] for row in rows], ["w1"] * 11 + ["*:"] * 31)
