"""The recorder keeps no mount busy, and no mount keeps it."""

from harness import Case
from test_guest_recordings import GUEST


def seconds():
    lines = (GUEST / "mounts.txt").read_text().splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


class Mounts(Case):
    def assert_soon(self, name):
        self.assertLessEqual(seconds().get(name, float("inf")), 6, name)

    def test_ended_programs_files_are_let_go(self):
        for command in ("watch", "record"):
            self.assert_soon(f"{command}-freed")
            for mount in ("deleted", "ended", "replaced"):
                self.assert_soon(f"{command}-unmounted-{mount}")

    def test_a_hung_mount_does_not_keep_the_recorder(self):
        for run in ("during", "before", "hung-watch", "perf", "dump"):
            self.assert_soon(f"{run}-ended")

    def test_programs_keep_their_names(self):
        for recording, program in (("during", "a"), ("before", "healthy")):
            stacks = self.text(
                "why", GUEST / f"mounts-{recording}.data", "--name", program, "--format", "folded"
            )
            self.assertIn("nap_of_build_1", stacks)

    def test_the_helper_that_hangs_is_no_incident(self):
        self.assertNotIn("whywait-files", (GUEST / "mounts-hung-watch.out").read_text())

    def test_a_hang_is_counted(self):
        dropped = self.json("info", GUEST / "mounts-before.data")["dropped"]
        self.assertGreater(dropped["files_that_hung"], 0)
