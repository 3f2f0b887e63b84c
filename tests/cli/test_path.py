"""The critical path."""

from harness import DATA, Case, only

MS = 1_000_000


class Script:
    """Writes an ftrace text in which each process has a CPU of its own. Times are milliseconds."""

    def __init__(self, *names):
        self.names, self.lines = names, []
        for name in names:
            self.switch(0, name, "R", arrives=name == names[0], only_idle=name != names[0])

    def pid(self, name):
        return 100 + self.names.index(name)

    def add(self, ms, name, body, idle=False):
        actor = "<idle>-0 (-------)" if idle else f"{name}-{self.pid(name)} ({self.pid(name)})"
        place = f"[{self.names.index(name):03}] d..2 {1 + ms / 1000:.6f}"
        self.lines.append((ms, f"{actor} {place}: {body}\n"))

    def switch(self, ms, name, state, arrives=False, only_idle=False):
        idle = ("swapper", 0)
        own = idle if only_idle else (name, self.pid(name))
        leaver, comer = (idle, own) if arrives else (own, idle)
        body = (
            f"sched_switch: prev_comm={leaver[0]} prev_pid={leaver[1]} prev_prio=120 "
            f"prev_state={state} ==> next_comm={comer[0]} next_pid={comer[1]} next_prio=120"
        )
        self.add(ms, name, body, idle=arrives or only_idle)

    def wake(self, ms, waker, name, event="sched_waking"):
        target = f"pid={self.pid(name)} prio=120 target_cpu={self.names.index(name):03}"
        self.add(ms, waker, f"{event}: comm={name} {target}")
        self.switch(ms, name, "R", arrives=True)

    def fork(self, ms, parent, child):
        ids = f"pid={self.pid(parent)} child_comm={child} child_pid={self.pid(child)}"
        self.add(ms, parent, f"sched_process_fork: comm={parent} {ids}")
        self.wake(ms, parent, child, "sched_wakeup_new")

    def exit(self, ms, name, parent=None):
        self.add(ms, name, f"sched_process_exit: comm={name} pid={self.pid(name)} prio=120")
        if parent:
            self.wake(ms, name, parent)
        self.switch(ms, name, "Z")

    def text(self):
        return "".join(line for _, line in sorted(self.lines, key=lambda line: line[0]))


def build():
    """make runs `small` and `big` side by side, and then `ld`."""
    script = Script("make", "small", "big", "ld")
    script.fork(1, "make", "small")
    script.fork(2, "make", "big")
    script.switch(3, "make", "S")
    script.exit(700, "small", "make")
    script.switch(701, "make", "S")
    script.exit(1000, "big", "make")
    script.fork(1001, "make", "ld")
    script.switch(1002, "make", "S")
    script.exit(1400, "ld", "make")
    script.exit(1401, "make")
    return script.text()


def pipeline():
    """`fast` always waits for `slow` to empty their pipe, and so ends just before it."""
    script = Script("sh", "fast", "slow")
    script.fork(1, "sh", "fast")
    script.fork(2, "sh", "slow")
    script.switch(3, "sh", "S")
    for start in range(0, 900, 100):
        script.switch(start + 5, "fast", "S")
        script.wake(start + 100, "slow", "fast")
    script.exit(905, "fast", "sh")
    script.switch(906, "sh", "S")
    script.exit(1000, "slow", "sh")
    script.exit(1001, "sh")
    return script.text()


class Path(Case):
    def test_follows_the_child_that_ended_last(self):
        answer = self.json("path", self.write("trace", build()))
        steps = [(row["name"], row["ns"] // MS) for row in answer["rows"]]
        self.assertEqual(steps, [("make", 2), ("big", 998), ("make", 1), ("ld", 399), ("make", 1)])
        self.assertEqual((answer["pid"], answer["inferred"]), (100, True))

    def test_the_next_longest_branch_limits_a_gain(self):
        trace = self.write("trace", build())
        rows = self.rows("path", trace, "--limit", 2)
        self.assertEqual(
            [(row["name"], row["next_name"], row["slack_ns"]) for row in rows],
            [("big", "small", 300 * MS), ("ld", None, None)],
        )
        text = self.text("path", trace)
        self.assertIn("critical path: 71% big, 28% ld.", text.splitlines()[0])
        self.assertIn("a gain may stop at 300.0 ms: the next-longest branch is small", text)

    def test_a_stage_that_waits_for_the_path_limits_nothing(self):
        trace = self.write("trace", pipeline())
        self.assertGreater(only(self.rows("path", trace), name="slow")["slack_ns"], 900 * MS)

    def test_a_stage_is_listed_from_its_first_step(self):
        script = Script("sh", "a", "b")
        script.fork(1, "sh", "a")
        script.fork(2, "sh", "b")
        script.switch(3, "sh", "S")
        script.switch(3, "b", "S")
        for time, waker, woken in ((300, "a", "b"), (500, "b", "a"), (900, "a", "b")):
            script.wake(time, waker, woken)
            script.switch(time, waker, "S")
        script.exit(1000, "b", "sh")
        script.exit(1001, "sh")
        text = self.text("path", self.write("trace", script.text()))
        self.assertRegex(text, r"0\.003 +697\.0 ms +70%  a .*\n +in 2 steps, until 0\.900\n")
        self.assertRegex(text, r"0\.002 +301\.0 ms +30%  b .*\n +in 3 steps, until 1\.000\n")

    def test_a_recorded_command_leads_with_its_path_unless_stalls_are_asked_for(self):
        trace = DATA / "guide/build.data"
        stalls = self.text("stalls", trace)
        self.assertEqual(self.text(trace), self.text("path", trace, "-n", 5) + "\n" + stalls)
        self.assertNotIn("critical path", stalls + self.text(trace, "--name", "cc1"))
        self.assertEqual(self.json(trace), self.json("stalls", trace))

    def test_a_timer_or_a_server_leads_with_its_stalls(self):
        for name in ("guide/request.data", "guide/hang.data", "field/node-loop.data.xz"):
            self.assertEqual(self.text(DATA / name), self.text("stalls", DATA / name))

    def test_a_large_step_has_its_hottest_functions(self):
        text = self.text("path", DATA / "guide/build.data")
        self.assertRegex(text, r"cc1 .*\n(.*\n){1,4} +hottest of [\d,]+ samples: \d+% ")

    def test_a_command_begins_when_the_recorder_lets_it_go(self):
        trace = DATA / "guide/build.data"
        path = self.json("path", trace)
        why = self.json("why", trace, "--tid", path["pid"])
        self.assertEqual((why["start_ns"], why["end_ns"]), (path["start_ns"], path["end_ns"]))
        self.assertGreater(why["start_ns"], self.json("info", trace)["start_ns"])
        self.assertNotIn("whywait", [row["name"] for row in why["rows"]])

    def test_another_process_or_window(self):
        trace = self.write("trace", build())
        self.assertEqual([row["name"] for row in self.rows("path", trace, "--family", 103)], ["ld"])
        self.assertEqual(self.rows("path", trace, "--start", "1.1s")[0]["ns"], 300 * MS)
        self.assertIn("no process with the pid 7", self.refusal("path", trace, "--family", 7))
        self.assertIn("no wake-ups", self.refusal("path", DATA / "mixed-switchevents.data.xz"))

    def test_the_steps_of_a_real_recording_leave_no_gap(self):
        for name in ("e-churn.data.xz", "mixed-zstd.data", "d-disk.data.xz"):
            answer = self.json("path", DATA / name)
            ends = [answer["start_ns"], *(row["end_ns"] for row in answer["rows"])]
            self.assertEqual(
                [*(row["start_ns"] for row in answer["rows"]), answer["end_ns"]], ends, name
            )
