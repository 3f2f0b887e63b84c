"""Requests: how they are counted, and what the slow ones are put down to."""

from harness import ROOT, Case, only
from test_wait_kinds import (
    AMONG_OTHERS,
    ARRIVAL,
    CLIENT,
    EPOLL_WAIT,
    EXITED,
    GOT,
    INCOMING,
    MS,
    OUTGOING,
    READ,
    SERVER,
    WROTE,
    Story,
)

FIELD = ROOT / "tests" / "data" / "field"
OPENED, CLOSED = 3, 5
LISTED, HANDSHAKE, LOG_IN, HAS_WRITTEN, EVEN_TURNS = 1, 4, 8, 64, 128


class Served(Story):
    """The server's side of one connection."""

    def take(self, size=100, flags=0, queued_ms=0):
        self.transfer(CLIENT, INCOMING, ARRIVAL)
        self.now += queued_ms * MS
        self.add(SERVER, SERVER, "whywait_transfer", INCOMING, size, GOT, flags)

    def reply(self, size=100):
        self.transfer(SERVER, INCOMING, WROTE, size)

    def rest(self, ms):
        self.sleep(SERVER, READ, INCOMING)
        self.wake(SERVER, ms, by=CLIENT)

    def serve(self, ms, queued_ms=0):
        self.take(queued_ms=queued_ms)
        self.nap(SERVER, ms)
        self.reply()
        self.rest(30)


class Counting(Case):
    def row(self, story):
        return only(self.rows("requests", self.write("t", story.file())))

    def figures(self, story):
        row = self.row(story)
        return row["count"], row["open_count"], row["max_ns"] // MS

    def test_a_request_lasts_from_its_arrival(self):
        story = Served()
        for _ in range(9):
            story.serve(2)
        story.serve(30, queued_ms=10)
        row = self.row(story)
        self.assertEqual((row["port"], row["label"], row["count"]), (80, None, 10))
        self.assertEqual([row[key] // MS for key in ("p50_ns", "max_ns")], [2, 40])
        self.assertEqual((row["queued_ns"] // MS, row["slow_count"]), (10, 1))
        self.assertRegex(row["sentence"], "^the slowest: slept on a timer")

    def packed(self, cut=0):
        """Three requests of 2 ms that were queued for 1, the last with a write of 300 bytes."""
        story = Served()
        story.rest(30)
        ms = [0xC0, 0x84, 0x3D]
        arrival, read = [ARRIVAL, *ms, INCOMING, 0], [GOT, *ms, INCOMING, 100]
        write = [WROTE, *ms, INCOMING, 0xAC, 0x02]
        packed = [ARRIVAL | 0x80, 0, CLIENT, SERVER, INCOMING, 0, *read, *write]
        packed += (arrival + read + write) * 2
        since = story.now
        story.now += 8 * MS
        tail = bytearray(packed[: len(packed) - cut])
        story.add(SERVER, SERVER, "whywait_transfers", since, 9, tail)
        story.rest(30)
        return story

    def test_packed_transfers_are_read_each_at_its_time(self):
        row = self.row(self.packed())
        self.assertEqual((row["count"], row["open_count"]), (3, 0))
        self.assertEqual((row["p50_ns"] // MS, row["max_ns"]), (2, 2 * MS))

    def test_a_request_that_begins_while_a_cpu_loses_events_is_not_timed(self):
        story = Served()
        story.serve(2)
        story.lose(CLIENT)
        story.transfer(SERVER, INCOMING, ARRIVAL)
        story.transfer(SERVER, INCOMING, GOT)
        story.now += 500 * MS
        story.switch(CLIENT, CLIENT, 0, CLIENT + 7)
        story.switch(CLIENT, CLIENT + 7, 0, CLIENT)
        story.reply()
        story.rest(30)
        story.lose(CLIENT)
        story.switch(CLIENT, CLIENT, 0, CLIENT + 7)
        story.switch(CLIENT, CLIENT + 7, 0, CLIENT)
        story.serve(2)
        self.assertEqual(self.figures(story), (2, 0, 2))

    def test_a_write_after_lost_events_does_not_lengthen_an_answer(self):
        story = Served()
        story.take()
        story.reply()
        story.nap(SERVER, 1)
        story.lose(SERVER)
        story.now += 500 * MS
        story.reply()
        story.rest(30)
        self.assertEqual(self.figures(story), (1, 0, 0))

    def test_an_event_loops_call_across_lost_events_is_no_stall(self):
        for loses, kinds in ((False, ["call"]), (True, [])):
            story = Served()
            story.ask()
            story.nap(CLIENT, 1)
            if loses:
                story.lose(CLIENT)
            story.now += 500 * MS
            story.transfer(SERVER, OUTGOING, ARRIVAL)
            story.transfer(CLIENT, OUTGOING, GOT)
            rows = self.rows("stalls", self.write("t", story.file()), "--tid", CLIENT)
            self.assertEqual([row["kind"] for row in rows], kinds)

    def test_a_request_full_of_calls_is_no_long_poll_though_another_comes_by(self):
        story, upstream, other = Served(), 20, 21
        for row in (
            (upstream, 3, 1, 0, "TCP", "127.0.0.1:4001", "10.0.0.9:81"),
            (other, 3, 2, 0, "TCP", "127.0.0.1:82", "10.0.0.9:4002"),
        ):
            story.add(SERVER, SERVER, "whywait_object", *row)
        story.take()
        for _ in range(20):
            story.transfer(SERVER, upstream, WROTE)
            story.sleep(SERVER, EPOLL_WAIT)
            story.wake(SERVER, 3)
            story.transfer(SERVER, upstream, ARRIVAL)
            story.transfer(SERVER, upstream, GOT)
        for kind in (ARRIVAL, GOT, WROTE):
            story.transfer(SERVER, other, kind)
        story.reply()
        rows = self.rows("stalls", self.write("t", story.file()))
        self.assertIn("N+1", only(rows, kind="request", port=80)["sentence"])

    def test_the_end_of_fastcgis_input_is_no_request_though_it_is_read_after_the_answer(self):
        story = Served()
        for number in range(20, 40):
            story.add(SERVER, SERVER, "whywait_object", number, 3, 2, number, "Unix", "/php", "")
            story.transfer(SERVER, number, GOT, 500)
            story.transfer(SERVER, number, WROTE)
            if number % 5 == 0:
                story.transfer(SERVER, number, GOT, 8)
            story.sleep(SERVER, EPOLL_WAIT)
            story.wake(SERVER, 200)
        self.assertEqual(self.rows("stalls", self.write("t", story.file()), "--tid", SERVER), [])

    def test_a_request_on_a_unix_socket_ends_with_its_servers_process(self):
        for was_read in (False, True):
            story, socket = Served(), 20
            story.add(SERVER, SERVER, "whywait_object", socket, 3, 2, socket, "Unix", "/db", "")
            for kind in (GOT, WROTE, ARRIVAL, GOT)[: 3 + was_read]:
                story.transfer(SERVER, socket, kind)
            story.now += 300 * MS * was_read
            for tid in (CLIENT, SERVER):
                story.switch(tid, tid, EXITED, 0)
            story.now += 2000 * MS
            story.switch(CLIENT, 0, 0, CLIENT + 7)
            self.assertEqual(self.figures(story), (1 + was_read, 0, 300 * was_read))

    def test_many_that_queued_are_counted_beside_the_cause_of_the_slowest(self):
        for queued_ms, figures in ((0, "4 of 4 slow, p50"), (30, "4 of 4 slow (3 mostly queued),")):
            story = Served()
            story.serve(300)
            for _ in range(3):
                story.serve(31 - queued_ms, queued_ms=queued_ms)
            rows = self.rows("stalls", self.write("t", story.file()))
            self.assertIn(f"slept on a timer; {figures}", rows[0]["sentence"])

    def test_a_cut_pack_is_told(self):
        done = self.whywait("requests", self.write("t", self.packed(cut=1).file()))
        self.assertIn(b"1 damaged records were skipped", done.stderr)

    def test_only_a_request_of_20_ms_is_a_stall_unless_min_is_given(self):
        for ms, options, kinds in (
            (15, [], []),
            (25, [], ["request"]),
            (15, ["--min", "9ms"], ["request"]),
        ):
            story = Served()
            story.serve(ms)
            rows = self.rows("stalls", self.write("t", story.file()), *options)
            self.assertEqual([row["kind"] for row in rows[:1]], kinds)

    def test_an_unanswered_request_is_open(self):
        story = Served()
        story.serve(1)
        story.take()
        story.nap(SERVER, 300)
        self.assertEqual(self.figures(story), (1, 1, 300))

    def test_a_handshake_or_log_in_is_part_of_the_first_request_if_that_follows_at_once(self):
        for flags in (HANDSHAKE, LOG_IN):
            for pause_ms, longest_ms in ((1, 6), (50, 2)):
                story = Served()
                story.take(flags=flags)
                story.nap(SERVER, 3)
                story.reply()
                story.rest(pause_ms)
                story.serve(2)
                self.assertEqual(self.figures(story), (1, 0, longest_ms))

    def test_session_tickets_are_no_answer_to_a_request_that_came_with_the_handshake(self):
        for tickets, flights in (([600], [80, 180]), ([574], [180]), ([287, 287], [180, 80, 180])):
            story = Served()
            for finished_bytes in flights:
                story.transfer(SERVER, INCOMING, OPENED)
                story.take(flags=HANDSHAKE)
                story.reply(900)
                story.take(finished_bytes)
                for size in tickets:
                    story.reply(size)
                if finished_bytes == 80:
                    story.take()
                else:
                    story.sleep(SERVER, EPOLL_WAIT, 0, AMONG_OTHERS)
                    story.wake(SERVER, 50, timer=True)
                story.reply()
                story.transfer(SERVER, INCOMING, CLOSED)
                story.sleep(SERVER, EPOLL_WAIT, 0, AMONG_OTHERS)
                story.wake(SERVER, 200)
            rows = self.rows("requests", self.write("t", story.file()), "--each")
            self.assertEqual(
                [row["ns"] // MS for row in sorted(rows, key=lambda row: row["request"])],
                [0 if size == 80 else 50 for size in flights],
            )

    def test_what_a_server_drains_after_it_has_shut_its_end_is_no_request(self):
        story = Served()
        story.serve(1)
        story.transfer(SERVER, INCOMING, CLOSED)
        story.take(8)
        story.rest(500)
        self.assertEqual(self.figures(story), (1, 0, 1))

    def test_a_listed_request_was_answered_if_the_next_one_comes(self):
        for flags in (LISTED | HAS_WRITTEN, LISTED | HAS_WRITTEN | EVEN_TURNS):
            story = Served()
            story.add(SERVER, SERVER, "whywait_transfer", INCOMING, 0, GOT, flags)
            story.rest(80)
            story.serve(1)
            self.assertEqual(self.figures(story), (1, 0, 1))

    def test_calls_are_no_requests(self):
        story = Served()
        story.transfer(CLIENT, OUTGOING, WROTE)
        story.serve(1)
        story.transfer(CLIENT, OUTGOING, GOT)
        self.assertEqual(self.figures(story), (1, 0, 1))

    def test_a_trace_without_requests_says_what_to_record(self):
        self.assertIn(
            "whywait record",
            self.refusal("requests", ROOT / "tests" / "data" / "mixed-zstd.data"),
        )


class RepeatedCalls(Case):
    TRACE = FIELD / "loaded-n-plus-one.data.xz"

    def test_their_number_is_the_cause_and_no_single_wait_is(self):
        rows = self.rows("requests", self.TRACE, "--each")
        request = next(row["request"] for row in rows if row["label"] == "GET /billing/*")
        text = self.text("why", self.TRACE, "--request", request)
        self.assertRegex(text, r"\d+ calls to postgres a request \(N\+1\), from query in")
        self.assertIn("for a reply from postgres", text)
        self.assertNotIn("<- the cause", text)


class FewWorkers(Case):
    """Downloads keep both of gunicorn's workers busy, behind nginx."""

    TRACE = FIELD / "loaded-few-workers.data.xz"

    def test_the_first_line_says_what_was_full_and_what_filled_it(self):
        lines = self.text(self.TRACE).splitlines()
        self.assertRegex(
            lines[1],
            r"gunicorn :\d+ +GET /balance/\*: queued .* ms, served in .*"
            r"all its workers were busy with GET /download/\*",
        )

    def test_a_cause_that_the_usual_requests_share_is_said_once(self):
        row = only(self.rows("requests", self.TRACE), process="nginx", label="GET /balance/*")
        self.assertRegex(row["sentence"], r"^the slowest: .*\. The usual: the same, for less long$")

    def test_a_proxy_has_rows_but_no_line(self):
        rows = self.rows("stalls", self.TRACE, "--limit", 0)
        proxy = only(rows, kind="request", process="nginx", label="GET /balance/*")
        self.assertEqual(proxy["incident"], rows[0]["incident"])
        self.assertNotRegex(self.text(self.TRACE), r"ms  nginx")

    def test_each_request_adds_up_to_its_endpoint(self):
        each = self.rows("requests", self.TRACE, "--each", "--limit", 0)
        self.assertEqual(
            [row["ns"] for row in each], sorted((row["ns"] for row in each), reverse=True)
        )
        for row in self.rows("requests", self.TRACE):
            own = [
                one for one in each if (one["port"], one["label"]) == (row["port"], row["label"])
            ]
            self.assertEqual(len(own), row["count"] + row["open_count"])
            self.assertEqual(sum(one["ns"] for one in own), row["total_ns"])

    def test_a_budget_holds_one_label(self):
        for label, status in (("GET /balance/*", 1), ("GET /pdf/*", 0)):
            budget = f"{label}:max<{'100ms' if status else '1s'}"
            self.assertIn(
                label, self.text("check", self.TRACE, "--budget", budget, status=(status,))
            )
