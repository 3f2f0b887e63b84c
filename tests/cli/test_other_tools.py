"""What other tools' traces do not record is told from what they do: quotas and kernel threads."""

from harness import DATA, Case, only
from story import DISK, Story

SHARED = DATA / "shared-cpu"  # see tests/guest/shared_quota.sh


class Quotas(Case):
    def api(self, trace):
        return only(self.rows("stalls", trace, "--name", "api"), name="api")

    def test_a_neighbour_is_not_blamed_for_a_quota(self):
        for name in ("quota-pool", "quota-50ms"):
            with self.subTest(name):
                row = self.api(SHARED / f"{name}.data.xz")
                self.assertEqual(
                    (row["verdict"], row["by_name"], row["inferred"]), ("throttled", None, True)
                )
                self.assertIn("nr_throttled", self.text("stalls", SHARED / f"{name}.data.xz"))

    def test_contention_with_a_rhythm_is_no_quota(self):
        for name in ("weight", "nice", "crowd"):
            with self.subTest(name):
                self.assertEqual(self.api(SHARED / f"{name}.data.xz")["verdict"], "contention")

    def verdict(self, rival_leaves="R", priority=120, turn=30, period=100):
        """api runs for `turn` in each period, and its rival for the rest."""
        story = Story()
        api = story.thread("api")
        rival = story.thread("rival", priority=priority, cpu=api.cpu)
        for start in range(0, 10 * period, period):
            if rival_leaves == "S":
                story.wake(start + turn, rival, api)
            story.switch(start + turn, api, "R", rival)
            story.switch(start + period, rival, rival_leaves, api)
        return self.api(self.write("trace.txt", story.text(10 * period + 1)))["verdict"]

    def test_each_sign_of_a_quota_is_needed(self):
        self.assertEqual(self.verdict(), "throttled")
        self.assertEqual(self.verdict(priority=139), "throttled")
        for change in ({"rival_leaves": "S"}, {"priority": 110}, {"turn": 4}, {"period": 104}):
            with self.subTest(change):
                self.assertEqual(self.verdict(**change), "contention")


class KernelThreads(Case):
    def test_text_blames_no_kernel_thread_for_a_few_blocks(self):
        for name, by_name in (("jbd2/vda-8", None), ("kworker/u8:2", None), ("writer", "writer")):
            story = Story()
            db, writer = story.thread("db"), story.thread(name)
            story.log(9, writer, "block_rq_issue: 254,0 WS 0 () 800 + 40 [0]")
            story.log(60, writer, "block_rq_complete: 254,0 WS () 800 + 40 [0]")
            story.wait(db, 10, 60, DISK)
            row = only(self.rows("stalls", self.write("trace.txt", story.text(100))), name="db")
            self.assertEqual((row["verdict"], row["by_name"]), ("io", by_name))

    def test_the_journal_is_housekeeping_in_each_format(self):
        for name in ("mixed-ftrace.txt.xz", "mixed-ftrace.v7.dat.xz", "mixed-zstd.data"):
            self.assertIn("housekeeping", self.text("stalls", DATA / name, "--name", "jbd2*"))
