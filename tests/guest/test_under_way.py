"""A wait that the kernel began before whywait started is named, with its object or limit."""

from harness import Case
from test_guest_recordings import GUEST

WORDS = {
    "frozen_cgroup": "the thawing of its frozen cgroup /shop",
    "frozen_fs": "the thawing of the frozen file system of /data/events.log",
    "memory_high": "memory, slowed by memory.high of /storefront (4 MiB)",
    "io_max": "IO held back by io.max of /tenant (wbps 4 KiB/s)",
    "dirty_limit": "the limit on dirty pages to write /data/table.dump",
}


class UnderWay(Case):
    def test_a_dump_names_it_first(self):
        inferred = {"io_max": WORDS["io_max"].replace(")", "; inferred)")}
        for mechanism, words in (WORDS | inferred).items():
            with self.subTest(mechanism):
                self.assertIn(words, (GUEST / f"held-{mechanism}.txt").read_text().splitlines()[1])

    def test_a_later_recording_names_it(self):
        for mechanism, words in WORDS.items():
            with self.subTest(mechanism):
                tid = (GUEST / f"held-{mechanism}.pid").read_text().strip()
                first = self.rows("stalls", GUEST / f"held-{mechanism}.data", "--tid", tid)[0]
                self.assertEqual(first["mechanism"], mechanism)
                self.assertIn(words, first["sentence"])

    def test_a_limit_that_is_not_reached_is_not_named(self):
        tid = (GUEST / "held-disk.pid").read_text().strip()
        self.assertNotIn("io_max", (GUEST / "held-disk.txt").read_text())
        first = self.rows("stalls", GUEST / "held-disk.data", "--tid", tid)[0]
        self.assertIsNone(first["mechanism"])
