"""Every way of asking about a trace gives the same answer."""

import random

import apple_builder as apple
from etw_builder import Windows
from harness import DATA, Case, only
from text_samples import ANDROID, PERF_SCRIPT, line, switch

KEYS = ("tid", "start_ns", "end_ns", "state", "cpu", "waker", "waker_tid", "reason", "call", "span")


def waking(time, cpu, waker, woken, target=0):
    body = f"sched_waking: comm=task{woken} pid={woken} prio=120 target_cpu={target:03}"
    return line(time, cpu, waker, body)


def improvise(seed):
    """A sound schedule of 6 threads on 3 CPUs, from which some lines are lost or just missing."""
    dice = random.Random(seed)
    on, queued, waiting = [0, 0, 0], [], {tid: "S" for tid in range(11, 17)}
    lines, time = [], 1.0
    for _ in range(250):
        cpu = dice.randrange(3)
        time += dice.randrange(1, 4000) / 1e6
        if waiting and dice.random() < 0.4:
            tid = dice.choice(sorted(waiting))
            text = waking(time, cpu, on[cpu], tid, dice.randrange(3))
            if waiting.pop(tid) == "D":
                reason = f"sched_blocked_reason: pid={tid} iowait={tid % 2} caller=f{tid}+0x1/0x2"
                parts = [text, line(time, cpu, on[cpu], reason)]
                text = "".join(parts if seed % 2 else parts[::-1])
            queued.append(tid)
        elif queued or on[cpu]:
            comer = queued.pop(0) if queued else 0
            state = dice.choice("RSSD") if on[cpu] else "R"
            text = switch(time, cpu, on[cpu], state, comer)
            if on[cpu] and state == "R":
                queued.append(on[cpu])
            elif on[cpu]:
                waiting[on[cpu]] = state
            on[cpu] = comer
        else:
            continue
        if dice.random() > seed % 3 * 0.02:
            lines.append(text)
        elif dice.random() < 0.6:
            lines.append(f"CPU:{cpu} [LOST 1 EVENTS]\n")
    return "".join(lines)


def intervals(rows, keys=KEYS):
    return sorted(str([row[key] for key in keys]) for row in rows)


# A thread that execs swaps tids with its older leader, and SQL has each thread's last.
SWAPPED = """SELECT old.tid, new.tid AS pid FROM thread old JOIN thread new USING (name)
    WHERE name = 'scenarios' AND new.tid < old.tid
    AND old.start_ns < new.start_ns AND new.start_ns < old.end_ns"""


def unswap(rows, swapped):
    return [row | {k: swapped.get(row[k], row[k]) for k in ("tid", "waker_tid")} for row in rows]


class Agreement(Case):
    def traces(self):
        yield from sorted(path for path in DATA.glob("*.*") if "map" not in path.name)
        yield self.write("android", ANDROID)
        yield self.write("script", PERF_SCRIPT)
        yield self.write("etl", Windows().etl(Windows().story(9)))
        yield self.write("kdebug", apple.kdebug(apple.story(9)))
        yield self.write("xml", apple.xctrace(apple.XCTRACE_ROWS))
        for seed in range(18):
            yield self.write(f"seed-{seed}", improvise(seed))

    def known_states(self, trace):
        """Without the time before a thread's first event, which an export need not list."""
        return [row for row in self.rows("states", trace) if row["state"] != "unknown"]

    def check_instant(self, trace, states, time):
        at = f"{time - self.json('info', trace)['start_ns']}ns"
        seen = {
            (row["since_ns"], row["state"])
            for row in self.rows("dump", trace, "--at", at)
            if row["state"] != "unknown"
        }
        held = [row for row in states if row["start_ns"] <= time < row["end_ns"]]
        self.assertEqual(seen, {(row["start_ns"], row["state"]) for row in held})

    def test_states_sql_dump_and_the_export_agree(self):
        for trace in self.traces():
            with self.subTest(trace.name):
                states = self.known_states(trace)
                table = self.rows("sql", trace, "SELECT * FROM state WHERE state != 'unknown'")
                self.assertTrue(states)
                self.whywait("export", trace, "--to", "perfetto", "-o", "out")
                swapped = {row["tid"]: row["pid"] for row in self.rows("sql", trace, SWAPPED)}
                for other in (table, self.known_states("out")):
                    self.assertEqual(*(intervals(unswap(r, swapped)) for r in (other, states)))
                for row in random.Random(1).sample(states, 2):
                    self.check_instant(trace, states, (row["start_ns"] + row["end_ns"]) // 2)

    def test_the_export_has_the_same_stalls(self):
        keys = ("tid", "start_ns", "ns", "verdict", "by_tid")
        for trace in self.traces():
            with self.subTest(trace.name):
                self.whywait("export", trace, "--to", "perfetto", "-o", "out")
                both = [self.rows("stalls", one, "--limit", 0) for one in (trace, "out")]
                self.assertEqual(*(intervals(rows, keys) for rows in both))


class FormerDisagreements(Case):
    def test_a_reason_before_or_after_the_wakeup_is_kept_everywhere(self):
        reason = line(1.02, 1, 12, "sched_blocked_reason: pid=11 iowait=0 caller=rwsem+0x1/0x2")
        start = switch(1, 0, 11, "D", 0) + switch(1, 1, 0, "R", 12)
        wake = waking(1.02, 1, 12, 11)
        for middle in (reason + wake, wake + reason):
            path = self.write("t", start + middle + switch(1.021, 0, 0, "R", 11))
            for rows in (
                self.rows("states", path),
                self.rows("sql", path, "SELECT * FROM state"),
                self.rows("dump", path, "--at", "10ms"),
            ):
                self.assertEqual(only(rows, state="blocked")["reason"], "rwsem")

    def test_threads_on_one_cpu_leaves_out_the_others(self):
        text = switch(1, 0, 0, "R", 11) + switch(1.001, 0, 11, "R", 0)
        text += switch(1.002, 1, 0, "R", 11) + switch(1.009, 1, 11, "S", 0)
        rows = self.rows("threads", self.write("t", text), "--cpu", 0)
        self.assertEqual(only(rows, tid=11)["running_ns"], 1_000_000)

    def test_a_column_of_pids_changes_no_stall(self):
        text = switch(1, 0, 0, "R", 11) + switch(1, 1, 12, "S", 0)
        for time in (1.002, 1.004, 1.006, 1.008, 1.109):
            text += waking(time, 0, 11, 12, 1) + switch(time, 1, 0, "R", 12)
            text += switch(time + 0.001, 1, 12, "S", 0)
        with_pids = text.replace("-11 ( 10)", "-11 ( 11)").replace("-12 ( 10)", "-12 ( 12)")
        paths = [self.write("a", with_pids), self.write("b", text.replace(" ( 10)", ""))]
        for path in paths:
            self.assertEqual(only(self.rows("stalls", path))["ns"], 100_000_000)
        self.whywait("diff", *paths, "--fail-above", "1%")
        self.whywait("diff", *paths[::-1], "--fail-above", "1%")

    def test_a_window_leaves_a_cut_wait_its_length(self):
        trace = DATA / "mixed-zstd.data"
        window = ("--start", "900ms", "--stop", "1.2s", "--name", "ui")
        self.assertAlmostEqual(only(self.rows("stalls", trace, *window))["ns"], 141.6e6, delta=1e5)
        last = self.rows("states", trace, *window)[-1]
        self.assertEqual((last["cut"], last["waker"]), (True, None))
