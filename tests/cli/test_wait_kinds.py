"""Waits whose kind the recorder's flags leave open, in built recordings."""

import runpy
import struct

from harness import ROOT, Case, only
from perf_builder import Builder
from tracepoints import PREEMPTED, RUNNABLE, SLEEPING

SEEDS = runpy.run_path(str(ROOT / "tests" / "fuzz" / "recorder_seeds.py"))
MS = 1_000_000
READ, WRITE, POLL, NANOSLEEP, FUTEX, EPOLL_WAIT = 0, 1, 7, 35, 202, 232
FOR_REPLY, AMONG_OTHERS, BY_REPLY = 0x200, 0x800, 2
IN_HARD_INTERRUPT, IN_SOFT_INTERRUPT = b"\x08", b"\x10"
BY_SIGNAL, EXITED = 1, 0x10
CLIENT, SERVER = 11, 12
ARRIVAL, GOT, WROTE = range(3)
OUTGOING, INCOMING, PIPE, TERMINAL, SOUND, THREAD, QUEUE = range(1, 8)
OBJECTS = [
    (OUTGOING, 3, 1, 0, "TCP", "127.0.0.1:4000", "127.0.0.1:80"),
    (INCOMING, 3, 2, 0, "TCP", "127.0.0.1:80", "127.0.0.1:4000"),
    (PIPE, 2, 0, 103, "103", "", ""),
    (TERMINAL, 11, 0, 104, "/dev/pts/0", "", ""),
    (SOUND, 11, 0, 105, "/dev/dsp", "", ""),
    (THREAD, 6, 0, SERVER, str(SERVER), "", ""),
    (QUEUE, 1, 0, 106, "queue", "", ""),
]


class OneProcess(Builder):
    def sample(self, time, cpu, tid, *rest):
        record = super().sample(time, cpu, tid, *rest)
        return record[:16] + self.pack("i", tid and CLIENT) + record[20:]


class Story:
    """Two threads of one process, each with a CPU of its own. Both run at first."""

    def __init__(self):
        self.kernel, self.now = SEEDS["Recorder"](), 1000 * MS
        self.events = [self.kernel.event(0, 0, 0, "whywait_object", *row) for row in OBJECTS]
        self.switch(CLIENT, 0, RUNNABLE, CLIENT)
        self.switch(SERVER, 0, RUNNABLE, SERVER)

    def add(self, owner, actor, *event):
        self.now += 1000
        self.events.append(self.kernel.event(self.now, owner - CLIENT, actor, *event))

    def switch(self, owner, leaver, state, comer):
        self.now += 1000
        payload = self.kernel.switch(leaver, state, comer)
        number = struct.unpack_from("<H", payload)[0]
        self.events.append((self.now, owner - CLIENT, leaver, number, payload))

    def lose(self, owner):
        """The owner's CPU loses events from here on."""
        self.now += 1000
        self.events.append((self.now, owner - CLIENT))

    def sleep(self, tid, call, target=0, flags=0, site=64):
        self.add(tid, tid, "whywait_wait", call, target, 0, 0, site, flags, 0)
        self.switch(tid, tid, SLEEPING, 0)

    def wake(self, tid, after_ms, by=0, ready=0, ends=0, timer=False):
        """Without `by`, a timer or a softirq does it."""
        self.now += int(after_ms * MS)
        owner = by or tid
        interrupt = "hrtimer_expire" if timer else "softirq"
        if not by:
            self.add(owner, 0, f"{interrupt}_entry", 3)
        self.add(owner, by, "sched_waking", b"task%d" % tid, tid, 120, tid - CLIENT, ready, 0, ends)
        if not by:
            *head, payload = self.events.pop()
            context = IN_HARD_INTERRUPT if timer else IN_SOFT_INTERRUPT
            self.events.append((*head, payload[:2] + context + payload[3:]))
            self.add(owner, 0, f"{interrupt}_exit", 3)
        self.switch(tid, 0, RUNNABLE, tid)

    def transfer(self, tid, socket, kind, size=100):
        self.add(tid, tid, "whywait_transfer", socket, size, kind, 0)

    def ask(self):
        self.transfer(CLIENT, INCOMING, ARRIVAL)
        self.transfer(CLIENT, OUTGOING, WROTE)

    def answer(self, after_ms=0):
        """The client sleeps on its socket until then."""
        self.now += int(after_ms * MS)
        self.transfer(SERVER, OUTGOING, ARRIVAL)
        self.wake(CLIENT, 0, by=SERVER)
        self.transfer(SERVER, INCOMING, WROTE)
        self.transfer(CLIENT, OUTGOING, GOT)

    def nap(self, tid, ms):
        self.sleep(tid, NANOSLEEP)
        self.wake(tid, ms, timer=True)

    def file(self, kind_of_builder=OneProcess):
        builder = kind_of_builder(self.kernel)
        builder.tracepoints = (*builder.tracepoints[:1], *SEEDS["NUMBERS"].values())
        loss = self.kernel.pack("QQ", 0, 9)
        samples = b"".join(
            builder.sample(*event) if event[2:] else builder.trailed(2, loss, *event)
            for event in self.events
        )
        return builder.file(samples, {6: self.kernel.pack("I8s", 8, b"x86_64")})


class Kinds(Case):
    def stalls(self, story):
        return self.rows("stalls", self.write("t", story.file()), "--tid", CLIENT)

    def test_a_terminal_holds_a_writer_up_and_a_sound_card_does_not(self):
        for device, expected in ((TERMINAL, ["full"]), (SOUND, [])):
            story = Story()
            story.sleep(CLIENT, WRITE, device)
            story.wake(CLIENT, 100, by=SERVER)
            self.assertEqual([row["kind"] for row in self.stalls(story)], expected)

    def test_a_wait_that_an_exit_ends_is_no_stall_though_the_last_switch_is_missing(
        self,
    ):
        for ends, kinds in ((0, ["thread"]), (BY_SIGNAL, [])):
            story = Story()
            for _ in range(20):
                story.nap(SERVER, 1)
            story.sleep(SERVER, FUTEX, QUEUE, site=128)
            story.wake(SERVER, 300, by=CLIENT, ends=ends)
            story.switch(CLIENT, CLIENT, EXITED if ends else SLEEPING, 0)
            rows = self.rows("stalls", self.write("t", story.file()), "--tid", SERVER)
            self.assertEqual([row["kind"] for row in rows], kinds)

    def test_a_reader_of_rare_answers_to_another_threads_reports_is_idle(self):
        story = Story()
        for answers in (True, False):
            story.sleep(CLIENT, READ, OUTGOING, FOR_REPLY)
            for report in range(12):
                story.now += 50 * MS
                story.transfer(SERVER, OUTGOING, WROTE)
                story.transfer(SERVER, INCOMING, ARRIVAL)
                story.transfer(SERVER, INCOMING, GOT)
                if report < 11 or not answers:
                    story.sleep(SERVER, READ, INCOMING)
                    story.wake(SERVER, 1)
            if answers:
                story.answer()
        self.assertEqual(self.stalls(story), [])

    def test_an_idle_pool_behind_a_mutex_is_still_idle_when_it_is_killed(self):
        for leaders, kinds in (("3 2 ", []), ("3 4 ", ["lock"])):
            story = Story()
            for number, name in enumerate(("__lll_lock_wait", "work", "syscall", "save"), 1):
                module = "libc.so.6" if number % 2 else "app"
                story.add(CLIENT, CLIENT, "whywait_frame", number, name, module, "", 0, 0)
            for stack, (tid, frames) in enumerate(((CLIENT, "1 2 "), (SERVER, leaders)), 1):
                story.add(tid, tid, "whywait_stack", stack, frames)
                story.add(tid, tid, "whywait_wait", FUTEX, 0, 0, stack, 64, 0, 0)
                story.switch(tid, tid, SLEEPING, 0)
            for tid, ms in ((CLIENT, 3000), (SERVER, 0)):
                story.wake(tid, ms, ends=BY_SIGNAL)
                story.switch(tid, tid, EXITED, 0)
            self.assertEqual([row["kind"] for row in self.stalls(story)], kinds)

    def kinds_after_a_wait_in(self, *functions):
        """A worker with a steady beat waits there once, for long, until its peer wakes it."""
        story = Story()
        for number, name in enumerate(functions, 1):
            module = "libc.so.6" if name.startswith(("__", "pthread")) else "server"
            story.add(CLIENT, CLIENT, "whywait_frame", number, name, module, "", 0, 0)
        frames = "".join(f"{number} " for number in range(1, len(functions) + 1))
        story.add(CLIENT, CLIENT, "whywait_stack", 1, frames)
        for _ in range(20):
            story.nap(CLIENT, 1)
        story.add(CLIENT, CLIENT, "whywait_wait", FUTEX, 0, 0, 1, 128, 0, 0)
        story.switch(CLIENT, CLIENT, SLEEPING, 0)
        story.wake(CLIENT, 300, by=SERVER)
        for _ in range(20):
            story.nap(CLIENT, 1)
        return [row["kind"] for row in self.stalls(story)]

    def test_the_places_where_well_known_servers_idle(self):
        mutex, condition = ["__lll_lock_wait", "pthread_mutex_lock"], ["pthread_cond_wait"]
        hello = "mongo::repl::(anonymous namespace)::appendReplicationInfo"
        for inner, idle, kind in (
            (mutex, "IOThreadMain", "lock"),
            (condition + ["mongo::Future::get"] * 14, hello, "thread"),
            (["syscall"], "ethr_event_twait", "thread"),
        ):
            with self.subTest(idle):
                self.assertEqual(self.kinds_after_a_wait_in(*inner, idle, "main"), [])
                self.assertEqual(self.kinds_after_a_wait_in(*inner, "save", "main"), [kind])

    def test_a_lock_further_inside_such_a_place_is_still_one(self):
        functions = ("__lll_lock_wait", "pthread_mutex_lock", "write_log", "IOThreadMain")
        self.assertEqual(self.kinds_after_a_wait_in(*functions), ["lock"])

    def test_a_timed_wait_that_is_open_at_the_end_is_a_timer_until_it_is_overdue(self):
        for ms, is_doubtful in ((90, False), (900, True)):
            story = Story()
            for _ in range(4):
                story.sleep(CLIENT, FUTEX, QUEUE, site=128)
                story.wake(CLIENT, 100, timer=True)
                for _ in range(20):
                    story.sleep(CLIENT, READ, PIPE)
                    story.wake(CLIENT, 1, by=SERVER)
            story.sleep(CLIENT, FUTEX, QUEUE, site=128)
            story.nap(SERVER, ms)
            text = self.text("stalls", self.write("t", story.file()), "--tid", CLIENT)
            self.assertEqual("still waits" in text, is_doubtful, text)

    def in_a_databases_lock(self, story):
        """The server's thread awaits a signal in a function that takes a lock."""
        signals = 20
        story.add(SERVER, SERVER, "whywait_object", signals, 8, 0, 7, "signalfd fd 7", "", "")
        for number, name in enumerate(("epoll_wait", "ProcSleep", "LockAcquire", "main"), 1):
            story.add(SERVER, SERVER, "whywait_frame", number, name, "db", "", 0, 0)
        story.add(SERVER, SERVER, "whywait_stack", 1, "1 2 3 4 ")
        story.add(SERVER, SERVER, "whywait_wait", EPOLL_WAIT, 0, 0, 1, 64, 0, 0)
        story.switch(SERVER, SERVER, SLEEPING, 0)
        return signals

    def last_request(self, plot, builder=OneProcess):
        story = Story()
        for kind in (GOT, WROTE):
            story.transfer(SERVER, INCOMING, kind)
        story.sleep(SERVER, READ, INCOMING, site=128)
        story.wake(SERVER, 30, by=CLIENT)
        story.transfer(SERVER, INCOMING, GOT)
        plot(story, self.in_a_databases_lock(story))
        rows = self.rows("stalls", self.write("t", story.file(builder)), "--tid", SERVER)
        return rows[0]["sentence"]

    def test_a_look_for_a_deadlock_does_not_make_a_timer_of_a_lock(self):
        def looks_once(story, _):
            story.wake(SERVER, 1000, timer=True)
            self.in_a_databases_lock(story)
            story.nap(CLIENT, 70)

        self.assertRegex(self.last_request(looks_once), r"^still waits in ProcSleep \(from Lock")

    def test_whoever_kills_a_reader_of_signals_is_not_what_it_waited_for(self):
        def is_killed(story, signals):
            story.wake(SERVER, 1000, by=CLIENT, ready=signals)
            story.switch(SERVER, SERVER, EXITED, 0)

        self.assertRegex(self.last_request(is_killed, Builder), "^waited in .* until it was killed")

    def test_a_lock_is_put_down_to_an_idle_transaction_after_both_were_killed(self):
        def both_are_killed(story, signals):
            killer = CLIENT + 7
            story.add(CLIENT, CLIENT, "whywait_process", CLIENT, 0, "db: idle in transaction")
            story.sleep(CLIENT, EPOLL_WAIT, site=192)
            story.switch(CLIENT, 0, RUNNABLE, killer)
            story.now += 1000 * MS
            for tid in (SERVER, CLIENT):
                woken = (b"task%d" % tid, tid, 120, 1, signals, 0, 0)
                story.add(CLIENT, killer, "sched_waking", *woken)
                story.switch(SERVER, 0, RUNNABLE, tid)
                for _ in range(10):
                    story.switch(SERVER, tid, PREEMPTED, killer + 1)
                    story.switch(SERVER, killer + 1, PREEMPTED, tid)
                story.switch(SERVER, tid, EXITED, 0)

        sentence = self.last_request(both_are_killed, Builder)
        self.assertRegex(sentence, r"^waited in ProcSleep .* for task11, which was idle in a trans")
        self.assertIn("waiting for its client (inferred)", sentence)

    def test_taking_a_conditions_mutex_back_is_part_of_the_lock_around_it(self):
        relock = ["__lll_lock_wait", "__pthread_mutex_cond_lock", "pthread_cond_timedwait"]
        for outer, lock in (("take_gil", "the GIL"), ("await_job", "a mutex")):
            story = Story()
            for number, name in enumerate([*relock, outer, "main"], 1):
                story.add(CLIENT, CLIENT, "whywait_frame", number, name, "app", "", 0, 0)
            story.add(CLIENT, CLIENT, "whywait_stack", 1, "1 2 3 4 5 ")
            story.add(CLIENT, CLIENT, "whywait_wait", FUTEX, 0, 0, 1, 64, 0, 0)
            story.switch(CLIENT, CLIENT, SLEEPING, 0)
            story.wake(CLIENT, 100, by=SERVER)
            self.assertIn(f" for {lock}, held by", only(self.stalls(story))["sentence"])

    def test_a_holder_of_the_gil_that_had_no_cpu_is_not_said_to_compute(self):
        for is_preempted in (False, True):
            story, stranger = Story(), SERVER + 1
            for number, name in enumerate(("pthread_cond_timedwait", "take_gil", "main"), 1):
                story.add(CLIENT, CLIENT, "whywait_frame", number, name, "app", "", 0, 0)
            story.add(CLIENT, CLIENT, "whywait_stack", 1, "1 2 3 ")
            story.add(CLIENT, CLIENT, "whywait_wait", FUTEX, 0, 0, 1, 64, 0, 0)
            story.switch(CLIENT, CLIENT, SLEEPING, 0)
            if is_preempted:
                story.switch(SERVER, SERVER, PREEMPTED, stranger)
            story.now += 100 * MS
            if is_preempted:
                story.switch(SERVER, stranger, SLEEPING, SERVER)
            story.wake(CLIENT, 1, by=SERVER)
            advice = only(self.stalls(story))["advice"] or ""
            self.assertEqual("computing threads" in advice, not is_preempted)

    def throttled_for_60_ms(self):
        story = Story()
        story.add(CLIENT, CLIENT, "whywait_cgroup", 1, "/api", 30 * MS, 100 * MS)
        story.add(CLIENT, CLIENT, "whywait_placement", CLIENT, 1, 0)
        story.add(CLIENT, CLIENT, "whywait_throttle", 1, 1060 * MS, 0)
        story.switch(CLIENT, CLIENT, PREEMPTED, 0)
        return story

    def sentence_if_it_runs_at(self, story, ms):
        story.now = ms * MS
        story.switch(CLIENT, 0, RUNNABLE, CLIENT)
        (stall,) = self.stalls(story)
        return stall["sentence"]

    def test_a_cpu_that_gets_no_share_of_the_next_period_stays_throttled(self):
        story = self.throttled_for_60_ms()
        story.now = 1065 * MS
        story.add(SERVER, SERVER, "whywait_throttle", 1, 1160 * MS, 1)
        self.assertIn("throttled by cpu.max of /api", self.sentence_if_it_runs_at(story, 1150))

    def test_a_debt_lasts_whole_periods(self):
        for ms, words in ((1560, "throttled by cpu.max of /api"), (1150, "slow to wake")):
            self.assertIn(words, self.sentence_if_it_runs_at(self.throttled_for_60_ms(), ms))

    def reply_in_two_parts(self, call, target):
        """The server waits like this between the parts."""
        story = Story()
        story.ask()
        story.sleep(CLIENT, READ, OUTGOING, FOR_REPLY)
        story.transfer(SERVER, INCOMING, GOT)
        story.answer(1)
        story.sleep(CLIENT, READ, OUTGOING)
        story.sleep(SERVER, call, target)
        story.wake(SERVER, 300)
        story.answer()
        return self.stalls(story)

    def test_the_rest_of_a_reply_is_a_call_and_a_later_message_is_not(self):
        self.assertEqual(only(self.reply_in_two_parts(NANOSLEEP, 0), kind="call")["by_tid"], SERVER)
        self.assertEqual(self.reply_in_two_parts(EPOLL_WAIT, INCOMING), [])

    def test_data_that_comes_while_its_sender_sleeps_was_held_back(self):
        for ms, held_back in ((42, True), (200, False)):
            story = Story()
            story.sleep(SERVER, READ, INCOMING)
            story.sleep(CLIENT, READ, OUTGOING, FOR_REPLY)
            story.wake(CLIENT, ms)
            story.wake(SERVER, 1, by=CLIENT)
            (row,) = self.stalls(story)
            self.assertEqual("delayed ACK" in row["sentence"], held_back)
            self.assertEqual("TCP_NODELAY" in (row["advice"] or ""), held_back)

    def test_a_socket_that_never_answers_a_loop_carries_no_calls(self):
        for ready, expected in ((PIPE, []), (OUTGOING, ["call"])):
            story = Story()
            for _ in range(5):
                story.sleep(CLIENT, POLL, OUTGOING, FOR_REPLY | AMONG_OTHERS)
                story.wake(CLIENT, 1, by=SERVER, ready=ready)
            story.sleep(CLIENT, POLL, OUTGOING, FOR_REPLY | AMONG_OTHERS)
            story.nap(SERVER, 300)
            self.assertEqual([row["kind"] for row in self.stalls(story)], expected)

    def test_the_follower_of_a_pool_idles_while_its_leader_keeps_time(self):
        story = Story()
        for leader, follower in [(SERVER, CLIENT)] + [(CLIENT, SERVER), (SERVER, CLIENT)] * 4:
            story.sleep(follower, FUTEX, QUEUE, site=128)
            story.sleep(leader, FUTEX, QUEUE, site=256)
            story.wake(leader, 80, timer=True)
            story.now += 3 * MS
            story.wake(follower, 0, by=leader)
        self.assertEqual(self.stalls(story), [])

    def test_a_loop_waits_for_a_reply_only_from_the_request_on(self):
        for asked_ms_ago, expected in ((None, []), (50, [50]), (200, [200])):
            story = Story()
            story.sleep(CLIENT, EPOLL_WAIT)
            story.now += 200 * MS
            if asked_ms_ago:
                asked_at = story.now - asked_ms_ago * MS
                story.add(SERVER, SERVER, "whywait_reply", CLIENT, OUTGOING, asked_at)
            story.wake(CLIENT, 0, by=SERVER, ready=OUTGOING, ends=BY_REPLY)
            self.assertEqual([row["ns"] // MS for row in self.stalls(story)], expected)

    def test_a_join_is_a_stall_only_between_the_rounds_of_a_loop(self):
        for rounds_after, expected in ((4, ["thread"]), (0, [])):
            story = Story()
            for _ in range(4):
                story.nap(CLIENT, 16)
            story.sleep(CLIENT, FUTEX, THREAD)
            story.wake(CLIENT, 200, by=SERVER)
            story.add(SERVER, SERVER, "sched_process_exit", b"task12", SERVER, 120)
            story.switch(SERVER, SERVER, 0x10, 0)
            for _ in range(rounds_after):
                story.nap(CLIENT, 16)
            self.assertEqual([row["kind"] for row in self.stalls(story)], expected)
