"""What is said of the thread that holds one of the kernel's locks."""

from harness import DATA, Case
from story import IDLE, Story

FIELD = DATA / "field"


class Holders(Case):
    def sentence(self, scenario, name):
        return self.rows("stalls", FIELD / f"kernel-{scenario}.data.xz", "--name", name)[0][
            "sentence"
        ]

    def test_a_reader_is_named_as_the_last_of_them(self):
        self.assertIn(
            "held by readers, the last of them spool-cleaner, ",
            self.sentence("folder-lock", "mail-writer"),
        )
        self.assertIn(", held by bulk-loader, ", self.sentence("fs-lock", "till"))

    def test_without_its_stack_the_releaser_of_an_rwsem_only_held_it_last(self):
        story = Story()
        waiter, releaser = story.thread("waiter"), story.thread("releaser")
        story.switch(10, waiter, "D", IDLE)
        story.stack(10, waiter, "schedule", "rwsem_down_write_slowpath", "vm_mmap_pgoff")
        story.wake(90, waiter, releaser)
        story.switch(90, IDLE, "R", waiter)
        (row,) = self.rows("stalls", self.write("trace.txt", story.text(100)), "--name", "waiter")
        self.assertIn("for the mmap_lock, last held by releaser, ", row["sentence"])

    def test_a_holder_that_waits_for_the_kernels_threads_is_still_the_culprit(self):
        story = Story()
        waiter, holder, worker = map(story.thread, ("waiter", "holder", "kworker/0:1"))
        story.switch(10, waiter, "D", IDLE)
        story.stack(10, waiter, "schedule", "rwsem_down_write_slowpath", "vm_mmap_pgoff")
        story.switch(11, holder, "D", IDLE)
        story.wake(88, holder, worker)
        story.switch(88, IDLE, "R", holder)
        story.wake(90, waiter, holder)
        story.switch(90, IDLE, "R", waiter)
        (row,) = self.rows("stalls", self.write("trace.txt", story.text(100)), "--name", "waiter")
        self.assertEqual(row["by_name"], "holder")
        self.assertIn("kworker", row["sentence"])

    def test_a_holder_that_lacks_a_cpu_has_its_function(self):
        text = self.text("why", FIELD / "kernel-global-lock.data.xz", "--name", "addr-watcher")
        for state in ("was runnable beside idle CPU 0", "was interrupted", "waited for CPU 0"):
            self.assertIn(f"held by net-plumber in switch_all_links, which {state}", text)
        self.assertIn("held by net-plumber, which ran switch_all_links", text)
