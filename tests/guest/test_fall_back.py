"""A kernel that is too old for the eBPF programs is recorded without them."""

from harness import Case
from test_guest_recordings import GUEST


class FallBack(Case):
    def test_it_says_what_the_kernel_lacks(self):
        words = "without eBPF (this kernel lacks bpf_task_pt_regs of Linux 5.15)"
        self.assertIn(words, (GUEST / "fall-back.txt").read_text())

    def test_the_planted_cause_is_named(self):
        stall = self.rows("stalls", GUEST / "fall-back.data", "--name", "ui")[0]
        self.assertEqual((stall["verdict"], stall["by_name"]), ("chain", "loader"))
