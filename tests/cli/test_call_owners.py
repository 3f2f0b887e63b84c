"""Which request an event loop made each call for, and requests that are open at the start."""

from harness import ROOT, Case, only
from test_requests import CLOSED, FIELD, HAS_WRITTEN, LISTED
from test_wait_kinds import (
    AMONG_OTHERS,
    ARRIVAL,
    CLIENT,
    EPOLL_WAIT,
    GOT,
    INCOMING,
    MS,
    OUTGOING,
    SERVER,
    WROTE,
    Story,
)

A, B, TO_X, TO_Y = range(20, 24)
X, Y = 5001, 5002
HAS_UNREAD = 8


class Loop(Story):
    """A server with the clients A and B, which calls the services X and Y."""

    def __init__(self):
        super().__init__()
        for end, side, near, far in (
            (A, 2, 80, 4001),
            (B, 2, 80, 4002),
            (TO_X, 1, 4003, X),
            (TO_Y, 1, 4004, Y),
        ):
            row = (end, 3, side, 0, "TCP", f"10.0.0.1:{near}", f"10.0.0.2:{far}")
            self.events.insert(0, self.kernel.event(0, 0, 0, "whywait_object", *row))

    def note(self, end, kind, flags=0, tid=SERVER):
        self.add(tid, tid, "whywait_transfer", end, 100, kind, flags)

    def rest(self, ms):
        self.sleep(SERVER, EPOLL_WAIT, 0, AMONG_OTHERS)
        self.wake(SERVER, ms)

    def run(self, *rounds):
        """Before each round it sleeps. It reads from an end, or writes to a negative one."""
        for steps in rounds:
            self.rest(30)
            for end in steps:
                if end > 0:
                    self.note(end, ARRIVAL)
                self.note(abs(end), GOT if end > 0 else WROTE)
        self.rest(1)
        return self


class Built(Case):
    def query(self, story, query):
        rows = self.rows("sql", self.write("t", story.file()), query)
        return [tuple(row.values()) for row in rows]


class Owners(Built):
    def owners(self, *rounds):
        """Each call's port, its request's place among the reads, and whether that is a guess."""
        return self.query(
            Loop().run(*rounds),
            "SELECT port, (SELECT count(*) FROM request WHERE id <= request_id) AS place, inferred "
            "FROM call ORDER BY id",
        )

    def test_a_call_that_only_one_request_could_own_is_no_guess(self):
        self.assertEqual(self.owners([A], [-TO_X], [TO_X], [-A]), [(X, 1, 0)])

    def test_a_call_is_for_the_one_request_that_was_just_read(self):
        self.assertEqual(
            self.owners([A, -TO_X], [B, -TO_Y], [TO_X, TO_Y], [-B, -A]), [(X, 1, 0), (Y, 2, 0)]
        )

    def test_or_whose_last_reply_was(self):
        self.assertEqual(
            self.owners([A, -TO_X], [B, -TO_Y], [TO_X, -TO_X], [TO_X, TO_Y], [-B, -A]),
            [(X, 1, 0), (Y, 2, 0), (X, 1, 0)],
        )

    def test_the_answer_that_follows_a_reply_outweighs_the_order_of_the_reads(self):
        self.assertEqual(
            self.owners([A, B, -TO_X, -TO_Y], [TO_X, -B], [TO_Y, -A]), [(X, 2, 0), (Y, 1, 0)]
        )

    def test_a_call_on_a_connection_that_another_request_has_given_back(self):
        self.assertEqual(
            self.owners([A, -TO_X], [B], [TO_X, -TO_X, -A], [TO_X, -B]), [(X, 1, 0), (X, 2, 0)]
        )

    GUESSED = ([A, B, -TO_X, -TO_Y], [TO_X, TO_Y, -A, -B])

    def test_the_order_alone_is_a_guess(self):
        self.assertEqual(self.owners(*self.GUESSED), [(X, 1, 1), (Y, 2, 1)])

    def test_every_report_marks_a_guess(self):
        certain = ([A, -TO_X, B, -TO_Y], [TO_X, -A, TO_Y, -B])
        for rounds, guesses in ((self.GUESSED, 1), (certain, 0)):
            trace = self.write("t", Loop().run(*rounds).file())
            for row in self.rows("requests", trace, "--each"):
                self.assertEqual((row["calls"], row["inferred_calls"]), (1, guesses))
                self.assertIn("waited for a reply", row["sentence"])
                self.assertEqual(row["sentence"].count("(inferred)"), guesses)
            text = self.text("why", trace, "--request", 1)
            self.assertEqual(text.count("1 call (1 inferred)"), guesses)
            self.assertEqual(self.rows("stalls", trace)[0]["inferred"], bool(guesses))


class Replies(Built):
    def sentence(self, story):
        return only(self.rows("stalls", self.write("t", story.file())), kind="request")["sentence"]

    def test_a_proxy_that_awaits_the_rest_of_a_reply_has_not_set_its_request_aside(self):
        story = Loop().run([A, -TO_X], [B, -B], [TO_X])
        story.rest(300)
        story.run([TO_X, -A])
        self.assertRegex(self.sentence(story), rf"^waited for a reply from 10.0.0.2:{X}")

    def test_a_message_that_needs_no_answer_does_not_own_the_last_call_of_the_trace(self):
        story = Loop().run([A, -A], [A], [B, -B])
        story.rest(3000)
        story.run([-TO_X])
        self.assertEqual(self.rows("stalls", self.write("t", story.file())), [])

    def test_a_call_to_its_own_process_is_not_made_for_the_request_that_it_becomes(self):
        story = Loop().run([A], [B, -B], [-A])
        for read, written in ((INCOMING, OUTGOING), (OUTGOING, INCOMING)):
            story.note(read, ARRIVAL)
            story.note(read, GOT)
            story.note(written, WROTE)
            story.rest(300)
        self.assertEqual(self.query(story, "SELECT request_id FROM call"), [(None,)])


class OpenAtTheStart(Built):
    def test_a_proxy_is_followed_through_the_call_that_it_had_made(self):
        row = only(
            self.rows("requests", FIELD / "loaded-few-workers.data.xz"), process="nginx", label=None
        )
        self.assertRegex(row["sentence"], "^waited for a reply from gunicorn.* from pdfservice")

    def test_no_thread_is_named_for_one_that_some_worker_has(self):
        rows = self.rows("requests", FIELD / "loaded-n-plus-one.data.xz", "--each", "--limit", 0)
        row = only(rows, process="puma", label=None, open=True)
        self.assertEqual((row["tid"], row["sentence"]), (None, None))

    def test_a_first_thread_that_only_polls_has_not_set_it_aside(self):
        story = Loop()
        story.note(A, GOT, LISTED, tid=CLIENT)
        story.sleep(CLIENT, EPOLL_WAIT, 0, AMONG_OTHERS)
        story.run([B, -B], [B, -B])
        self.assertEqual(self.query(story, "SELECT tid FROM request WHERE open"), [(None,)])

    def test_a_late_part_does_not_split_it(self):
        story = Loop()
        story.note(A, GOT, LISTED)
        story.run([A], [-A])
        self.assertEqual(self.query(story, f"SELECT ns / {MS} FROM request"), [(60,)])

    def test_an_unread_tail_does_not_make_it_queued(self):
        story = Loop()
        story.note(A, ARRIVAL, LISTED | HAS_WRITTEN)
        story.nap(SERVER, 200)
        story.note(A, WROTE, HAS_UNREAD)
        story.note(A, CLOSED)
        self.assertEqual(self.query(story, f"SELECT ns / {MS}, queued_ns FROM request"), [(200, 0)])


class Lines(Case):
    def test_the_work_that_a_quota_holds_back_most_leads(self):
        rows = self.rows("stalls", ROOT / "tests" / "data" / "ebpf" / "throttled.data")
        self.assertEqual([row["name"] for row in rows[:2]], ["api", "waiter"])

    def test_the_hops_inside_a_process_that_its_interpreter_has_stopped_are_left_out(self):
        self.assertRegex(
            self.rows("stalls", FIELD / "loaded-cpu-heavy.data.xz")[0]["sentence"],
            r"^[^:]*: queued [^:]*: waited for the GIL, held by gunicorn \d+ "
            r"\(serving GET /preview/\*\), which ran extract_mentions \(from preview\);",
        )

    def test_a_pool_that_was_busy_is_named_with_its_job_and_its_setting(self):
        row = self.rows("stalls", FIELD / "node-pool.data.xz")[0]
        self.assertRegex(row["sentence"], "for libuv's thread pool, which was busy.*pbkdf2")
        self.assertIn("UV_THREADPOOL_SIZE", row["advice"])

    def test_a_stack_that_is_cut_at_its_first_frame_takes_the_callers_of_whole_ones(self):
        story = Story()
        for number, name in enumerate(("hash", "copy", "derive", "main"), 1):
            story.add(SERVER, SERVER, "whywait_frame", number, name, "job", "", 0, 0)
        for number, frames in enumerate(("1 ", "1 3 4 ", "2 3 4 "), 1):
            story.add(SERVER, SERVER, "whywait_stack", number, frames)
        for stack in [1, 1, 3, 1, 2, 1, 3, 1, 1, 3] * 5:
            story.now += MS
            story.add(SERVER, SERVER, "whywait_sample", stack)
        story.nap(SERVER, 1)
        text = self.text("why", self.write("t", story.file()), "--tid", SERVER)
        self.assertIn("ran derive (mostly in hash)", text)
