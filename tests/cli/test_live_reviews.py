"""What `watch` tells over several reviews of a lock that is tried again each second."""

import json
import subprocess

from harness import TOOLS, Case
from story import IDLE, TIMER, Story

TRIES = (10, 1020, 2030)


def story_until(end, gives_up_after=None, missed=()):
    """After each timeout the thread queues for 10 ms."""
    story = Story()
    thread = story.thread("audit")
    for start in TRIES[:gives_up_after]:
        if start < end:
            story.wait(thread, start)
            story.stack(start, thread, "schedule", "futex_lock_pi")
        if start + 1000 < end and start not in missed:
            story.wake(start + 1000, thread, TIMER)
        if start + 1009.9 < end:
            story.switch(start + 1009.9, IDLE, "R", thread)
    return story.text(end)


class Retries(Case):
    def told(self, *ends, **plot):
        traces = [self.write(f"{end}.txt", story_until(end, **plot)) for end in ends]
        command = [TOOLS / "live_review", "100000000", *traces]
        done = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120)
        rows = map(json.loads, done.stdout.splitlines())
        return [(row["open"], row["ns"] // 10**6, row["seen"]) for row in rows]

    def test_a_review_between_two_tries_does_not_end_a_hang(self):
        self.assertEqual(self.told(1500, 2025, 2500), [(True, 1490, 1)])
        self.assertEqual(self.told(1500, 2025), [(True, 1490, 1)])
        self.assertEqual(self.told(1015, 2500), [(True, 2490, 1)])

    def test_one_that_gave_up_is_told_by_the_next_review(self):
        told = self.told(1500, 2025, 2500, 2600, gives_up_after=2)
        self.assertEqual(told, [(True, 1490, 1), (False, 2010, 1)])
        self.assertEqual(self.told(1015, 1500, gives_up_after=1), [(False, 1000, 1)])

    def test_the_last_review_leaves_nothing_untold(self):
        self.assertEqual(self.told(1015), [(False, 1000, 1)])

    def test_a_missed_wake_up_does_not_end_a_hang(self):
        self.assertEqual(self.told(1500, 2500, 2900, missed=[1020]), [(True, 1490, 1)])
