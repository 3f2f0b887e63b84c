"""What is counted as the same stall again, and whom a clock's tick does not excuse."""

from harness import Case, only
from story import Story


class Counts(Case):
    def test_only_stalls_with_the_longest_ones_cause_are_counted(self):
        for turns in (6, 64, 80):
            story = Story()
            ui, decoder, loader = (story.thread(name) for name in ("ui", "decoder", "loader"))
            for turn in range(turns):
                start = 100 * turn + 10
                waker, length = (loader, 10) if turn % 2 else (decoder, 15)
                story.marker(ui, start - 1, start + 40, "draw")
                story.wait(ui, start, start + length, waker)
            trace = self.write("trace.txt", story.text(100 * turns))
            sentence = only(self.rows("stalls", trace), name="ui")["sentence"]
            count = f"{turns // 2} times, every 200.0 ms"
            self.assertEqual(sentence, f"waited for decoder, which ran, during draw; {count}")
            self.assertEqual(self.rows("stalls", trace, "-n", "0"), self.rows("stalls", trace))
            self.assertIn(sentence, self.whywait("stalls", trace).stdout.decode())
            self.assertIn(sentence, self.whywait("why", trace, "--name", "ui").stdout.decode())

    def count(self, turns, odd_turn=None):
        story = Story()
        ui, decoder, loader = (story.thread(name) for name in ("ui", "decoder", "loader"))
        for turn in range(turns):
            start = 100 * turn + 10
            story.marker(ui, start - 1, start + 40, "draw")
            story.wait(ui, start, start + 15 + (not turn), loader if turn == odd_turn else decoder)
        trace = self.write("trace.txt", story.text(100 * turns))
        return only(self.rows("stalls", trace), name="ui")["sentence"].split("; ")[1].split(", ")[0]

    def test_one_other_cause_among_many_is_not_counted(self):
        self.assertEqual(self.count(200, odd_turn=101), "199 times")

    def test_a_count_from_a_sample_says_so(self):
        self.assertEqual(self.count(9000), "about 9,000 times")


class Ticks(Case):
    def cause(self, source_ticks):
        """A shell waits for an app, which sleeps in a marker, and then awaits `source`."""
        story = Story()
        shell, app, source = (story.thread(name) for name in ("shell", "app", "source"))
        story.marker(shell, 0.5, 121, "launch")
        story.wait(shell, 1, 120, app)
        story.marker(app, 2, 104, "create")
        story.wait(app, 3, 103)
        story.wait(app, 105, 112.1, source)
        story.stack(105, app, "schedule", "do_epoll_wait", "__x64_sys_epoll_wait")
        for tick in range(15 if source_ticks else 0):
            story.wait(source, 8 * tick + 0.2, 8 * tick + 8)
        rows = self.rows("why", self.write("trace.txt", story.text(130)), "--name", "shell")
        return rows[0]["name"], rows[0]["cause"]

    def test_a_tick_is_not_blamed_for_the_time_in_which_the_thread_was_busy(self):
        self.assertEqual(self.cause(source_ticks=True), ("app", "timer"))

    def test_a_thread_that_worked_meanwhile_is(self):
        self.assertEqual(self.cause(source_ticks=False), ("source", "running"))
