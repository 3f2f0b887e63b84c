"""The rarer tracepoints, and the listings of processes."""

import perfetto_builder as perfetto
from harness import Case, only
from text_samples import line, switch, systrace_page

WAKE = "sched_waking: comm=task11 pid=11 prio=120 target_cpu=000"


def request(time, cpu, tid, event, kind="WS", sector=80, sectors=8):
    size = f"{sectors * 512} () " if event in ("rq_issue", "rq_insert") else ""
    size = "() " if event == "rq_complete" else size
    return line(time, cpu, tid, f"block_{event}: 254,0 {kind} {size}{sector} + {sectors} [x]")


class Tracepoints(Case):
    def requests(self, text):
        start = switch(1, 0, 0, "R", 11) + switch(1, 1, 0, "R", 12)
        path = self.write("t", start + text + request(1.009, 1, 12, "rq_complete"))
        return self.rows("sql", path, "SELECT tid, ns, bytes FROM io")

    def test_a_request_belongs_to_its_submitter_and_not_to_the_worker_that_issues_it(self):
        issue = request(1.003, 1, 12, "rq_issue")
        expected = [{"tid": 11, "ns": 6_000_000, "bytes": 4096}]
        for event in ("bio_queue", "getrq", "rq_insert"):
            self.assertEqual(self.requests(request(1.001, 0, 11, event) + issue), expected, event)
        relayed = request(1.001, 0, 11, "getrq") + request(1.002, 1, 12, "rq_insert")
        self.assertEqual(self.requests(relayed + issue), expected)

    def test_a_requeued_request_counts_once_from_its_first_issue(self):
        text = request(1.001, 0, 11, "rq_issue") + request(1.004, 1, 12, "rq_issue")
        self.assertEqual(self.requests(text), [{"tid": 11, "ns": 8_000_000, "bytes": 4096}])

    def test_a_timers_callback_is_the_waker(self):
        text = switch(1, 0, 11, "S", 12)
        text += line(1.02, 0, 12, "hrtimer_expire_entry: hrtimer=0 function=hrtimer_wakeup now=1")
        text += line(1.02, 0, 12, WAKE).replace("d..3", "d.h3")
        text += line(1.021, 0, 12, "hrtimer_expire_exit: hrtimer=0") + switch(1.03, 0, 12, "R", 11)
        rows = self.rows("states", self.write("t", text))
        self.assertEqual(only(rows, state="sleeping")["waker"], "timer")

    def test_so_is_one_that_runs_in_the_thread_for_timers(self):
        text = switch(1, 0, 11, "S", 12)
        text += line(1.02, 0, 12, "softirq_entry: vec=8 [action=HRTIMER]")
        text += line(1.02, 0, 12, "hrtimer_expire_entry: hrtimer=0 function=hrtimer_wakeup now=1")
        text += line(1.02, 0, 12, WAKE).replace("d..3", "d.H3")
        text += line(1.021, 0, 12, "hrtimer_expire_exit: hrtimer=0")
        text += line(1.021, 0, 12, "softirq_exit: vec=8 [action=HRTIMER]")
        rows = self.rows("states", self.write("t", text + switch(1.03, 0, 12, "R", 11)))
        self.assertEqual(only(rows, state="sleeping")["waker"], "timer")

    def test_a_wait_has_the_system_call_that_it_is_in(self):
        text = switch(1, 0, 0, "R", 11) + line(1.001, 0, 11, "sys_read(fd: 3, buf: 0, count: 1)")
        text += line(1.001, 0, 11, "sys_read -> 0x1")
        text += line(1.002, 0, 11, "sys_futex(uaddr: 7f00, op: 80, val: 2)")
        text += switch(1.003, 0, 11, "S", 0) + switch(1.004, 0, 0, "R", 11)
        text += line(1.005, 0, 11, "sys_futex -> 0x0")
        text += switch(1.006, 0, 11, "D", 0) + switch(1.007, 0, 0, "R", 11)
        rows = self.rows("states", self.write("t", text))
        sleep = only(rows, state="sleeping")
        self.assertEqual((sleep["call"], sleep["object"]), ("futex", "futex 0x7f00"))
        self.assertIsNone(only(rows, state="blocked")["call"])

    def test_a_numbered_system_call_is_named_by_the_architecture(self):
        system = perfetto.message((1, "Linux"), (3, "5.10.1"), (4, "aarch64"))
        events = [perfetto.switch(1000, 0, 0, 11), perfetto.event(1100, 11, 330, (1, 63))]
        events += [perfetto.event(1200, 11, 329, (1, 98)), perfetto.switch(1300, 11, 1, 0)]
        events += [perfetto.switch(1400, 0, 0, 11)]
        trace = perfetto.packet((45, perfetto.message((1, system)))) + perfetto.bundle(0, events)
        rows = self.rows("states", self.write("t", trace))
        self.assertEqual(only(rows, state="sleeping")["call"], "futex")

    def test_a_cpu_that_is_offline_is_not_idle(self):
        for event, idle_ns in (
            ("cpuhp_enter: cpu: 0001 target:   0 step:  60 (timers_dead_cpu)", 1_000_000),
            ("cpuhp_enter: cpu: 0001 target: 233 step:  60 (timers_prepare_cpu)", 8_000_000),
            ("sched_cpu_hotplug: cpu 1 offline error=0", 1_000_000),
            ("sched_cpu_hotplug: cpu 1 offline error=-16", 8_000_000),
        ):
            text = switch(1, 0, 0, "R", 11) + switch(1, 1, 12, "S", 0) + line(1.001, 0, 11, event)
            text += switch(1.008, 1, 0, "R", 12) + switch(1.009, 1, 12, "S", 0)
            result = self.json("summary", self.write("t", text), "--by", "cpu")
            self.assertEqual(only(result["rows"], cpu=1)["idle_ns"], idle_ns, event)
            self.assertEqual(result["warnings"], [])

    def test_the_low_memory_killer(self):
        kill = "lowmemory_kill: com.app (12), page cache 100kB (limit 200kB), free 10Kb"
        path = self.write("t", switch(1, 0, 0, "R", 11) + line(1.1, 0, 11, kill))
        kill = only(self.json("stalls", path)["kills"])
        self.assertEqual((kill["tid"], kill["name"], kill["by_tid"]), (12, "com.app", 11))


class Family(Case):
    def stalled(self, path, pid):
        rows = self.rows("stalls", path, "--family", pid, "--min", "100ns")
        return {row["tid"] for row in rows}

    def test_perfettos_process_tree(self):
        child = perfetto.message((1, 11), (2, 10), (3, "cc"), (3, "-c"), (3, "a.c"))
        other = perfetto.message((1, 12), (2, 1), (3, "other"))
        tree = perfetto.packet((2, perfetto.message((1, child), (1, other))))
        path = self.write("t", perfetto.release("5.10.1") + tree + perfetto.story(3))
        self.assertEqual(self.stalled(path, 10), {11})
        query = "SELECT command FROM process WHERE pid = 11"
        self.assertEqual(only(self.rows("sql", path, query))["command"], "cc -c a.c")

    def test_systraces_table(self):
        table = "PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\n"
        table += "root 10 7 1 1 0 0 S com.app app\nUSER PID TID CMD\nroot 10 11 task11\n"
        block = f'<script class="trace-data" type="application/text">\n{table}</script>\n'
        text = "# tracer: nop\n" + switch(1, 0, 11, "R", 12) + switch(1.1, 0, 12, "S", 11)
        page = systrace_page(text).replace("<script", block + "<script")
        self.assertEqual(self.stalled(self.write("t", page), 7), {11})
