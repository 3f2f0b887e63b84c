"""A recorder that is killed leaves no program in the kernel."""

from harness import Case
from test_guest_recordings import GUEST


class Killed(Case):
    def test_nothing_stays_attached(self):
        self.assertIn("on_switch", (GUEST / "programs-before-kill.txt").read_text())
        self.assertEqual((GUEST / "programs-after-kill.txt").read_text(), "")
