"""diff and check."""

import gzip
import xml.etree.ElementTree as xml

import apple_builder as apple
import etw_builder as etw
import test_wait_kinds as kinds
from harness import DATA, Case, only
from story import DISK, Story

NAMES = {0: "swapper", 1: "audio", 2: "indexer", 3: "worker-1", 4: "worker-2", 5: "a<b>:&c#1"}


def run(delay_ms=0.1, rounds=50, first_tid=10, late_rounds=None, lost_in_round=None, ending=""):
    """Every 20 ms audio wakes behind indexer, waits for the CPU, and runs for 2 ms."""
    lines = []

    def add(ms, actor, body, cpu=0):
        tid = actor and first_tid + actor
        lines.append(f"{NAMES[actor]}-{tid} [00{cpu}] d..2 {1 + ms / 1000:.6f}: {body}\n")

    def switch(ms, leaver, state, comer, cpu=0):
        add(
            ms,
            leaver,
            f"sched_switch: prev_comm={NAMES[leaver]} prev_pid={leaver and first_tid + leaver} "
            f"prev_prio=120 prev_state={state} ==> next_comm={NAMES[comer]} "
            f"next_pid={comer and first_tid + comer} next_prio=120",
            cpu,
        )

    def wake(ms):
        add(ms, 2, f"sched_waking: comm=audio pid={first_tid + 1} prio=120 target_cpu=000")

    switch(0, 1, "S", 2)
    switch(0, 5, "S", 0, cpu=1)
    for turn in range(rounds):
        start = turn * 20
        delay = delay_ms if late_rounds is None or turn in late_rounds else 0.1
        wake(start + 1)
        if turn == lost_in_round:
            lines.append("CPU:0 [LOST 9 EVENTS]\n")
        else:
            switch(start + 1 + delay, 2, "R", 1)
        switch(start + 3 + delay, 1, "S", 2)
        switch(start + 19, 0, "R", 3 + turn % 2, cpu=1)
        switch(start + 20, 3 + turn % 2, "S", 0, cpu=1)
    if ending == "starved":
        wake(rounds * 20)
        switch(rounds * 20 + 100, 0, "R", 3, cpu=1)
    return "".join(lines)


class Diff(Case):
    def setUp(self):
        super().setUp()
        self.before = self.write("before", run())

    def test_names_a_planted_regression_first(self):
        after = self.write("after", run(3.7, first_tid=500))
        self.assertIn(
            "\naudio waits 180.0 ms more behind indexer\n", self.text("diff", self.before, after)
        )
        rows = self.rows("diff", self.before, after)
        self.assertEqual(rows[0]["sentence"], "audio waits 180.0 ms more behind indexer")
        self.assertEqual(only(rows, name="audio", measure="p99")["b"], 3_700_000)
        self.assertEqual(only(rows, name="audio", measure="runnable")["a"], 5_000_000)
        self.assertEqual({row["name"] for row in rows}, {"audio"})

    def test_fails_only_above_the_threshold_and_the_floor(self):
        worse = self.write("worse", run(3.7))
        self.whywait("diff", self.before, worse, "--fail-above", "20%", status=(1,))
        self.whywait("diff", self.before, worse)
        self.whywait("diff", self.before, worse, "--fail-above", "5000%")
        self.whywait("diff", self.before, worse, "--fail-above", "20%", "--fail-on", "running")
        self.whywait("diff", worse, self.before, "--fail-above", "20%")
        doubled = ["diff", self.before, self.write("noise", run(0.15)), "--fail-above", "20%"]
        self.whywait(*doubled)
        self.whywait(*doubled, "--floor", "10us", status=(1,))
        self.assertIn("such as 20%", self.refusal("diff", worse, worse, "--fail-above", "x"))

    def test_scales_for_length_and_joins_pools(self):
        longer = self.write("longer", run(rounds=150))
        self.assertEqual(self.rows("diff", self.before, longer), [])
        pool = only(
            self.rows("diff", self.before, longer, "--no-scale"), name="worker-*", measure="running"
        )
        self.assertEqual((pool["threads_b"], pool["a"], pool["b"]), (2, 50_000_000, 150_000_000))

    def test_the_longer_trace_is_scaled_down(self):
        longer = self.write("longer", run(3.7, rounds=500))
        self.assertIn("audio waits 180.0 ms less behind", self.text("diff", longer, self.before))
        self.assertIn("audio waits 180.0 ms more behind", self.text("diff", self.before, longer))
        self.assertEqual(self.json("diff", longer, self.before)["scale"], 10)

    def test_a_sum_that_is_longer_than_the_traces_is_told_per_thread(self):
        def pool(blocked_ms):
            story = Story()
            for number in range(4):
                story.wait(story.thread(f"io-{number}"), 10, 10 + blocked_ms, by=DISK)
            return self.write(f"{blocked_ms}.txt", story.text(1000))

        rows = self.rows("diff", pool(900), pool(100), "--name", "io-*")
        self.assertEqual(rows[0]["sentence"], "io-* waits 800.0 ms less per thread for the disk")
        self.assertEqual(rows[0]["change"], -3_200_000_000)

    def test_no_thread_waits_for_longer_than_the_window(self):
        window = "--start", "0.05s", "--stop", "0.1s", "--no-scale"
        for name in ("guide/neighbour", "ebpf/deadlock", "ebpf/throttled"):
            rows = self.rows("diff", DATA / f"{name}.data", DATA / "guide/before.data", *window)
            waits = [row for row in rows if row["measure"] in ("stalled", "cause") and row["a"]]
            self.assertTrue(waits)
            for row in waits:
                self.assertLessEqual(row["a"], 50_000_000 * row["threads_a"], row["sentence"])

    def test_calls_that_overlap_count_once(self):
        def loop(ms):
            story = kinds.Story()
            asked_at = story.now
            story.sleep(kinds.CLIENT, kinds.EPOLL_WAIT)
            story.now += ms * kinds.MS
            for _ in range(3):
                reply = "whywait_reply", kinds.CLIENT, kinds.OUTGOING, asked_at
                story.add(kinds.SERVER, kinds.SERVER, *reply)
            story.wake(kinds.CLIENT, 0, by=kinds.SERVER, ready=kinds.OUTGOING, ends=kinds.BY_REPLY)
            return self.write(f"{ms}.data", story.file())

        rows = self.rows("diff", loop(900), loop(100), "--no-scale")
        for measure in ("stalled", "cause"):
            self.assertEqual(round(only(rows, measure=measure)["change"] / kinds.MS), -800)

    def test_one_recording_shows_no_change_in_any_format(self):
        pairs = [("mixed-zstd.data",) * 2, ("mixed-ftrace.txt.xz", "mixed-ftrace.v7.dat.xz")]
        for first, second in pairs:
            text = self.text("diff", DATA / first, DATA / second, "--fail-above", "0%")
            self.assertIn("No change", text)

    def test_matches_threads_whose_process_one_format_lacks(self):
        answer = self.json("diff", DATA / "mixed-zstd.data", DATA / "mixed-ftrace.v7.dat.xz")
        self.assertEqual([pool["name"] for pool in answer["only_in_a"]], ["perf"])

    def test_matches_threads_whose_process_two_formats_call_differently(self):
        windows = self.write("etl", etw.Windows().etl(etw.Windows().story(9)))
        mac = self.write("kdebug", apple.kdebug(apple.story(9)))
        answer = self.json("diff", windows, mac, "--name", "task*")
        self.assertEqual([answer[key] for key in ("rows", "only_in_a", "only_in_b")], [[]] * 3)

    def test_the_victim_comes_before_a_newcomer(self):
        after = self.write("after", run(9).replace("indexer", "backup"))
        self.assertRegex(self.rows("diff", self.before, after)[0]["sentence"], "^audio .* backup$")

    def test_shows_threads_of_one_side(self):
        rows = self.rows("diff", DATA / "a-chain.data.xz", DATA / "b-contend.data.xz")
        first = [rows[0][key] for key in ("name", "only_in", "a", "by_name")]
        self.assertEqual(first, ["audio", "b", None, "indexer"])
        self.assertEqual(only(rows, name="ui", cause="timer")["through"], "loader")

    def test_leaves_out_what_one_trace_did_not_record(self):
        answer = self.json("diff", DATA / "mixed-switchevents.data.xz", DATA / "mixed-zstd.data")
        measures = {row["measure"] for row in answer["rows"]}
        self.assertEqual(measures, {"running", "preempted", "switches"})
        self.assertIn("no wake-ups", str(answer["warnings"]))


class Check(Case):
    def result(self, trace, budget, status):
        return self.rows("check", trace, "--budget", budget, status=(status,))[0]

    def test_each_figure(self):
        trace = self.write("trace", run(9, late_rounds=[7]))
        for budget, value, status in [
            ("audio:p98<1ms", 100_000, 0),
            ("audio:p99<1ms", 9_000_000, 1),
            ("audio:max<9ms", 9_000_000, 1),
            ("audio:max<=9ms", 9_000_000, 0),
            ("au*: stall < 8500 us", 9_000_000, 1),
            ("audio:running<10.1%", 100_000, 0),
            ("audio:runnable<13ms", 13_900_000, 1),
            ("audio:switches<50", 50, 1),
            ("a<b>:&c#1:blocked<1ms", 0, 0),
        ]:
            self.assertEqual(self.result(trace, budget, status)["value"], value, budget)
        breach = self.result(trace, "audio:stall<2ms", 1)
        self.assertEqual((breach["verdict"], breach["by_name"]), ("contention", "indexer"))

    def test_a_wait_that_outlasts_the_trace_breaks_a_budget(self):
        trace = self.write("trace", run(ending="starved"))
        for budget in ("audio:stall<16ms", "audio:max<16ms"):
            self.assertEqual(self.result(trace, budget, 1)["value"], 100_000_000)

    def test_what_cannot_be_measured_never_passes(self):
        lossy = self.write("lossy", run(9, late_rounds=[7], lost_in_round=7))
        self.result(lossy, "audio:max<20ms", 0)
        for trace, budget, cause in [
            (lossy, "video:p99<2ms", "no thread"),
            (lossy, "audio:max<5ms", "may hide"),
            (lossy, "audio:interrupted<5ms", "no interrupts"),
            (lossy, "a<b>*:p50<5ms", "no wait for a CPU"),
            (DATA / "mixed-switchevents.data.xz", "audio:p99<9s", "no wake-ups"),
        ]:
            self.assertIn(cause, self.refusal("check", trace, "--budget", budget))

    def test_bad_budgets(self):
        trace = self.write("trace", run())
        for budget in "audio p99<2ms a:p99<2 a:p99<16m a:p101<1s a:max<5% a:p99>2ms a:x<1s".split():
            self.assertIn(f"'{budget}'", self.refusal("check", trace, "--budget", budget))
        self.assertIn("give a budget", self.refusal("check", trace))
        self.assertIn("no budget", self.refusal("check", trace, "--budgets", self.write("b", "#")))
        self.assertIn("line 2", self.refusal("check", trace, "--budgets", self.write("b", "\nx")))

    def test_a_file_of_budgets_as_people_save_it(self):
        trace = self.write("trace", run())
        clean = "# audio\n\naudio:p99<2ms  # a buffer\nworker-*:running<20%"
        for content in (
            clean,
            "\ufeff" + clean.replace("\n", "\r\n"),
            clean.encode("utf-16"),
            gzip.compress(clean.encode()),
        ):
            rows = self.rows("check", trace, "--budgets", self.write("budgets", content))
            self.assertEqual(
                [row["budget"] for row in rows], ["audio:p99<2ms", "worker-*:running<20%"]
            )

    def test_junit(self):
        trace = self.write("trace", run(3))
        budgets = ["audio:p99<2ms", "a<b>:&c#1:blocked<1s", '\x1b":max<1s']
        command = ["check", trace, *(f"--budget={budget}" for budget in budgets), "--junit"]
        self.whywait(*command, "report.xml", status=(2,))
        suite = xml.parse(self.folder / "report.xml").find("testsuite")
        self.assertEqual(
            [suite.get(key) for key in ("tests", "failures", "errors")], ["3", "1", "1"]
        )
        self.assertEqual(suite[1].get("name"), budgets[1])
        self.assertIn("taken by indexer", suite[0].find("failure").get("message"))
        self.assertIn("would replace", self.refusal(*command, trace))


class BySite(Case):
    """Recordings that say what each wait was on."""

    GUIDE = DATA / "guide"

    def test_a_hung_or_slow_wait_breaks_a_stall_budget(self):
        for trace, name, words in (
            ("hang.data", "nightly", "at least 2.06 s .* flock on /srv/backup.lock"),
            ("request.data", "shop", "a reply from redis-server .* keysCommand"),
        ):
            budget = ("--budget", f"{name}:stall<100ms")
            row = only(self.rows("check", self.GUIDE / trace, *budget, status=(1,)))
            self.assertRegex(row["sentence"], words)

    def test_diff_names_the_site_the_object_and_the_culprits_code(self):
        traces = (self.GUIDE / "neighbour.data", self.GUIDE / "request.data")
        rows = self.rows("diff", *traces, "--name", "shop")
        row = only(rows, through="redis-server", cause="running")
        self.assertEqual(
            (row["code"], row["object"], row["by_code"]), ("redisNetRead", "a reply", "keysCommand")
        )
        self.assertIn("for a reply from redis-server, which runs keysCommand", row["sentence"])

    def test_a_holder_that_never_wakes_is_not_out_of_sight(self):
        traces = (self.GUIDE / "before.data", self.GUIDE / "hang.data")
        text = self.text("diff", *traces, "--name", "nightly", "--no-scale")
        self.assertIn("for flock on /srv/backup.lock held by backup, which waits too", text)
