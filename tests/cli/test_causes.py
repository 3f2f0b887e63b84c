"""No cause is named that the trace contradicts or does not cover, and chains reach the culprit."""

from harness import DATA, Case, only
from story import CARD, DISK, IDLE, Context, Story

FAULTS = DATA / "faults"


class FalseCauses(Case):
    def stall(self, file, **where):
        return only(self.rows("stalls", FAULTS / file), **where)

    def test_a_thread_that_an_idle_cpu_pulls_was_queued_on_the_busy_one(self):
        row = self.stall("pulled-by-idle-cpu.txt", name="mixer")
        self.assertEqual((row["verdict"], row["by_name"]), ("contention", "grinder"))

    def test_a_block_without_iowait_is_no_disk_wait(self):
        row = self.stall("blocked-not-on-io.txt", name="mixer")
        self.assertEqual((row["verdict"], row["kind"]), ("other", "kernel"))

    def test_the_wakers_stack_shows_the_interrupt(self):
        row = self.stall("interrupt-in-waker-stack.txt", name="mixer")
        self.assertEqual((row["verdict"], row["inferred"]), ("io", False))

    def test_a_threaded_interrupt_is_the_disks_and_a_discard_moves_no_data(self):
        for name in ("threaded-interrupt.txt", "discard.txt"):
            row = self.stall(name, name="db")
            self.assertEqual(row["sentence"], "disk wait; backup had 8.0 MB in flight")

    def test_what_the_workers_that_end_io_did_before_is_no_cause(self):
        for workers in (1, 2, 3):
            story = Story()
            db, stranger = story.thread("db"), story.thread("stranger")
            chain = [story.thread(f"kworker/{number}:1") for number in range(workers)]
            request = "254,0 WS {}() 800 + 8 [0]"
            story.log(9, db, "block_rq_issue: " + request.format("4096 "))
            story.log(89, db, "block_rq_complete: " + request.format(""))
            story.switch(10, db, "D", IDLE)
            story.wake(90, db, chain[0])
            story.log(90, chain[0], f"sched_blocked_reason: pid={db.tid} iowait=1 caller=io+0x1")
            story.switch(90, IDLE, "R", db)
            story.wait(stranger, 1, 60)
            for number, worker in enumerate(chain):
                story.wait(worker, 2, 61, by=stranger, state="I")
                by = chain[number + 1] if worker != chain[-1] else DISK
                story.switch(61.1, worker, "I", IDLE)
                story.wake(89.9 - number / 10, worker, by)
                story.switch(89.9 - number / 10, IDLE, "R", worker)
            row = only(self.rows("stalls", self.write("trace.txt", story.text(100))), name="db")
            self.assertEqual((row["verdict"], row["by_name"]), ("io", None))

    def test_a_few_blocks_beside_a_flush_are_not_its_cause(self):
        for sectors, by_name in ((40, None), (16384, "writer")):
            story = Story()
            db, writer = story.thread("db"), story.thread("writer")
            for request in ("FF {}() 0 + 0 [0]", f"WS {{}}() 800 + {sectors} [0]"):
                story.log(9, writer, "block_rq_issue: 254,0 " + request.format("0 "))
                story.log(60, writer, "block_rq_complete: 254,0 " + request.format(""))
            story.wait(db, 10, 60, DISK)
            row = only(self.rows("stalls", self.write("trace.txt", story.text(100))), name="db")
            self.assertEqual((row["verdict"], row["by_name"]), ("io", by_name))

    def test_a_kernel_threads_few_blocks_are_no_cause(self):
        query = "SELECT by_name FROM stall WHERE verdict = 'io' AND name = 'viewer'"
        rows = self.rows("sql", DATA / "d-disk.data.xz", query)
        self.assertEqual({row["by_name"] for row in rows}, {"backup", None})

    def test_no_quota_limits_a_real_time_thread(self):
        sentence = self.stall("rt-throttling.txt", name="servo")["sentence"]
        self.assertIn("sched_rt_runtime_us", sentence)

    def test_what_the_recording_does_not_cover_is_no_stall(self):
        rows = self.rows("stalls", FAULTS / "cpu-falls-silent.txt")
        self.assertEqual([row["name"] for row in rows], ["hog"])
        result = self.json("stalls", FAULTS / "overwritten-ring.pftrace")
        self.assertEqual([(r["verdict"], r["ns"]) for r in result["rows"]], [("contention", 50e6)])
        self.assertIn("overwritten", result["warnings"][0])

    def test_a_thread_that_chrome_does_not_name_is_no_idle_time(self):
        total = only(self.rows("summary", FAULTS / "chrome-foreign-threads.pftrace"), level="total")
        self.assertFalse(total["idle_ns"])

    def test_xctraces_note_names_the_waker(self):
        self.assertEqual(self.stall("waker-in-note.xml", tid=1)["by_name"], "worker")

    def test_a_thread_that_an_interrupt_landed_on_is_not_the_waker(self):
        for marks_interrupts, culprit in ((False, None), (True, "hog")):
            story = Story(marks_interrupts)
            driver, hog = story.thread("driver"), story.thread("hog")
            for start in range(10, 100, 10):
                story.wait(driver, start, start + 6, DISK)
            story.wait(driver, 100, 130, hog, state="D")
            row = only(self.rows("stalls", self.write("t", story.text(200))), name="driver")
            self.assertEqual((row["ns"], row["by_name"]), (30e6, culprit))

    def test_a_guessed_waker_stands_if_no_timer_was_ever_that_late(self):
        story = Story(marks_interrupts=False)
        ui, holder = story.thread("ui"), story.thread("holder")
        for start in range(10, 100, 10):
            story.wait(ui, start, start + 6)
        story.wait(ui, 100, 400, holder)
        rows = self.rows("why", self.write("t", story.text(500)), "--name", "ui")
        self.assertEqual(only(rows, name="holder")["ns"], 300e6)


class Chains(Case):
    def test_a_local_packet_is_its_senders_and_a_network_cards_is_nobodys(self):
        for name, servers_ns in (("loopback.txt", 240e6), ("network-card.txt", 0)):
            rows = self.rows("why", FAULTS / name, "--name", "client")
            ns = sum(row["ns"] for row in rows if row["name"] == "server")
            self.assertAlmostEqual(ns, servers_ns, delta=1e6)

    def test_a_packet_that_a_timer_sends_is_not_the_interrupted_threads(self):
        for timer_ends, waker in ((50, "interrupt"), (49.9, "thread")):
            story = Story()
            writer, host = story.thread("writer"), story.thread("host")
            story.switch(10, writer, "S", IDLE)
            story.log(49.8, host, "softirq_entry: vec=1 [action=TIMER]", context="s")
            story.log(timer_ends, host, "softirq_exit: vec=1 [action=TIMER]", context="s")
            story.log(50.002, host, "softirq_entry: vec=3 [action=NET_RX]", context="s")
            story.wake(50.01, writer, Context("s", host))
            story.log(50.02, host, "softirq_exit: vec=3 [action=NET_RX]", context="s")
            story.switch(50.03, IDLE, "R", writer)
            trace = self.write("trace.txt", story.text(60))
            sleep = only(self.rows("states", trace, "--name", "writer"), state="sleeping")
            self.assertEqual(sleep["waker"], waker)

    def test_without_interrupt_events_two_that_wake_each_other_in_softirqs_are_talking(self):
        story = Story()
        client, server = story.thread("client"), story.thread("server")
        story.wait(client, 0.1, 19.9, Context("h", IDLE))
        story.wait(server, 0.1, 20, Context("s", client))
        for start in range(20, 2000, 20):
            story.wait(client, start + 0.05, start + 0.2, Context("s", server))
            story.wait(client, start + 0.3, start + 19.9, Context("h", IDLE))
            story.wait(server, start + 0.25, start + 20, Context("s", client))
        story.wait(client, 2000.05, 2300, Context("s", server))
        path = self.write("t", story.text(2301))
        self.whywait("export", path, "--to", "perfetto", "-o", "out")
        for trace in (path, "out"):
            row = only(self.rows("stalls", trace))
            self.assertEqual(
                (row["name"], row["by_name"], row["inferred"]), ("client", "server", True)
            )

    def test_a_softirq_that_lands_on_busy_threads_is_no_timer_and_none_of_theirs(self):
        story = Story()
        threads = [story.thread(name) for name in ("web-a", "web-b")]
        for start in range(10, 2000, 100):
            story.wait(threads[0], start, start + 20, Context("s", threads[1]))
            story.wait(threads[1], start + 50, start + 70, Context("s", threads[0]))
        rows = self.rows("why", self.write("t", story.text(2010)), "--name", "web-a")
        self.assertEqual(only(rows, cause="interrupt", interrupt="softirq")["ns"], 400e6)

    def test_timeouts_that_only_the_context_flags_show_are_retries_of_one_wait(self):
        story = Story()
        ui, holder = story.thread("ui"), story.thread("holder")
        for start, end, by in ((10, 60, Context("h", IDLE)), (60.1, 110, holder)):
            story.wait(ui, start, end, by)
            story.stack(start, ui, "schedule", "futex_lock_pi")
        row = only(self.rows("stalls", self.write("t", story.text(120))))
        self.assertEqual((row["ns"], row["by_name"]), (100e6, "holder"))

    def test_an_event_loops_other_clients_are_not_charged(self):
        story = Story()
        client, loop = story.thread("client"), story.thread("loop")
        other, upstream = story.thread("other"), story.thread("upstream")
        story.wait(loop, 1, 10, client)
        story.wait(client, 10.1, 310.2, loop)
        story.wait(upstream, 1, 10.2, loop)
        story.wait(upstream, 10.3, 310)
        for start in range(11, 290, 20):
            story.wait(loop, start, start + 19, other)
        story.wait(loop, 291, 310.1, upstream)
        path = self.write("t", story.text(320))
        rows = self.rows("why", path, "--name", "client", "--time", "100.0101,100.3102")
        self.assertEqual(sum(row["ns"] for row in rows), 300_100_000)
        self.assertEqual(only(rows, name="upstream", cause="timer")["ns"], 299_700_000)
        self.assertNotIn("other", [row["name"] for row in rows])

    def test_a_wait_that_outlasts_the_trace_is_at_least_that_long(self):
        row = only(self.rows("stalls", FAULTS / "queued-to-the-end.txt"), name="ui")
        self.assertEqual((row["open"], row["ns"]), (True, 5e9))
        self.assertIn("at least 5.00 s", row["sentence"])

    def test_a_family_has_the_children_that_were_there_before(self):
        story = Story()
        threads = [story.thread(name) for name in ("server", "child", "stranger")]
        for thread in threads:
            story.wait(thread, 10, 50, DISK)
        table = "".join(
            f"root {thread.pid} {parent} 1 1 0 0 S {thread.name} {thread.name}\n"
            for thread, parent in zip(threads, (1, 100, 1), strict=True)
        )
        page = "".join(
            f'<script class="trace-data" type="application/text">\n{text}</script>\n'
            for text in (
                f"PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\n{table}",
                story.text(60),
            )
        )
        rows = self.rows("stalls", self.write("t", f"<!DOCTYPE html>\n{page}"), "--family", 100)
        self.assertCountEqual([row["name"] for row in rows], ["server", "child"])


class Rule(Case):
    def test_the_first_occurrence_counts(self):
        path = FAULTS / "one-long-wait.txt"
        self.assertEqual(only(self.rows("stalls", path))["by_name"], "holder")
        self.whywait("check", path, "--budget", "ui:stall<16ms", status=(1,))

    def test_short_waits_add_up_only_to_a_large_share(self):
        for period, totals in ((1.1, [3e9]), (10, [])):
            story = Story()
            reader = story.thread("reader")
            for turn in range(3000):
                story.wait(reader, turn * period + 0.1, turn * period + 1.1, DISK)
            rows = self.rows("stalls", self.write("t", story.text(3000 * period + 1)))
            self.assertEqual([row["total_ns"] for row in rows], totals)
            for row in rows:
                self.assertEqual(row["sentence"], "disk wait; 3,000 waits of up to 1.0 ms")

    def test_a_caller_and_its_server_are_one_incident(self):
        story = Story()
        app, db = story.thread("app"), story.thread("db")
        for turn in range(1, 1001):
            story.wait(db, turn - 0.2, turn, app)
            story.wait(app, turn + 0.02, turn + 0.78, db)
        lines = self.text(self.write("t", story.text(1002))).splitlines()
        self.assertEqual(len(lines), 2)
        self.assertRegex(lines[1], r"760.0 ms +app +in all: waited for db, which ran; 1,000 waits")

    def test_queueing_among_equals_is_no_inversion(self):
        for priorities, verdict in (((120, 120, 120), "chain"), ((110, 130, 120), "inversion")):
            story = Story()
            ui = story.thread("ui", 7, priorities[0])
            holder = story.thread("holder", 7, priorities[1])
            hog = story.thread("hog", 8, priorities[2], cpu=holder.cpu)
            story.wait(ui, 10, 61, holder, state="D")
            story.switch(11, holder, "R+", hog)
            story.switch(60, hog, "S", holder)
            row = only(self.rows("stalls", self.write("t", story.text(70))), name="ui")
            self.assertEqual(row["verdict"], verdict)

    def test_a_niced_threads_queueing_ranks_below_a_shorter_stall(self):
        for priority, first in ((120, "batch"), (139, "db")):
            story = Story()
            batch, db = story.thread("batch", priority=priority), story.thread("db")
            hog = story.thread("hog", cpu=batch.cpu)
            story.switch(10, batch, "R+", hog)
            story.switch(110, hog, "S", batch)
            story.wait(db, 10, 50, DISK)
            rows = self.rows("stalls", self.write("t", story.text(120)))
            self.assertEqual(rows[0]["name"], first)

    def test_two_readers_of_pipes_whose_stacks_end_in_libc_share_no_lock(self):
        rows = self.rows("stalls", DATA / "released" / "1.data.xz")
        self.assertEqual(rows[0]["name"], "ui")
        self.assertNotIn("loader", [row["name"] for row in rows])

    def test_victims_of_one_pool_are_one_incident_whichever_single_thread_ran_longest(self):
        story = Story()
        for name, other in (("ui", "backup"), ("audio", "indexer")):
            victim = story.thread(name)
            names = (other, "encode-1", "encode-2")
            turns = [victim, *(story.thread(name, cpu=victim.cpu) for name in names), victim]
            for time, leaver, comer in zip((10, 40, 65, 90), turns, turns[1:], strict=False):
                story.switch(time, leaver, "R+" if leaver is victim else "S", comer)
        rows = self.rows("stalls", self.write("t", story.text(100)))
        self.assertEqual([row["incident"] for row in rows], [1, 1])

    def test_a_healthy_machine_gets_what_was_looked_at(self):
        story = Story()
        ticker = story.thread("ticker")
        for start in range(1, 200, 20):
            story.wait(ticker, start, start + 19)
        path = self.write("t", story.text(201))
        self.assertEqual(
            self.text(path).splitlines()[1:],
            [
                "No stall of 5.0 ms or more in the waits for CPUs, disks and other threads "
                "of 2 threads."
            ],
        )
        self.assertIn("too short to hold a stall of 1.00 s", self.text(path, "--min", "1s"))

    def test_a_wait_that_cannot_be_classed_is_shown(self):
        story = Story()
        story.wait(story.thread("client"), 10, 310, CARD)
        path = self.write("t", story.text(320))
        self.assertEqual(only(self.json("stalls", path)["unclassed"])["ns"], 300e6)
        self.assertRegex(self.text(path), "300.0 ms +client +waited for a packet from the network")

    def test_why_starts_with_totals_and_the_journals_time_is_the_disks(self):
        text = self.text("why", DATA / "d-disk.data.xz", "--name", "db")
        self.assertRegex(text.splitlines()[1], r"running 58.9 ms, CPU queue 12.3 ms, disk 497.4 ms")

    def test_sql_has_each_stall_with_its_causes(self):
        query = (
            "SELECT s.ns, s.verdict, sum(c.ns) AS parts FROM stall s JOIN cause c "
            "ON c.stall_id = s.id WHERE s.name = 'control' GROUP BY s.id ORDER BY s.ns DESC"
        )
        rows = self.rows("sql", DATA / "c-invert.data.xz", query)
        self.assertEqual([row["verdict"] for row in rows[:3]], ["inversion"] * 3)
        self.assertEqual([row["parts"] for row in rows], [row["ns"] for row in rows])


class Inputs(Case):
    def test_perfettos_generic_events_and_a_second_machine(self):
        for name in ("generic-kernel.pftrace", "second-machine.pftrace"):
            self.assertGreaterEqual(only(self.rows("threads", FAULTS / name))["running_ns"], 3e6)

    def test_harmonyos_tag_is_no_part_of_a_markers_name(self):
        self.assertEqual(
            only(self.rows("spans", FAULTS / "hitrace-marker.txt"))["span"], "H:MixBlock"
        )

    def test_etws_thread_records_of_version_4(self):
        self.assertTrue(only(self.rows("threads", FAULTS / "thread-v4.etl"), tid=11)["pid"])
