"""Holds the recordings of planted.sh to their causes."""

from harness import Case, only
from test_guest_recordings import GUEST

PLANTED = [
    ("chain", "ui", "chain", "loader", "held by cache"),
    ("contend", "audio", "contention", "indexer", "CPU 2 taken by"),
    ("invert", "control", "inversion", "planner", "logger could not run"),
    ("disk", "db", "io", "backup", "backup had"),
    ("disk", "viewer", "io", "backup", "backup had"),
    ("quota", "api", "throttled", None, "throttled by cpu.max of /"),
]


class Planted(Case):
    def test_stalls(self):
        for kind, victim, verdict, culprit, words in PLANTED:
            with self.subTest(victim):
                rows = self.rows("stalls", GUEST / f"{kind}.data", "--name", victim)
                self.assertEqual((rows[0]["verdict"], rows[0]["by_name"]), (verdict, culprit))
                self.assertIn(words, rows[0]["sentence"])

    def test_a_kill(self):
        kills = self.json("stalls", GUEST / "oom.data")["kills"]
        self.assertEqual(only(kills, name="store")["by_name"], "importer")
