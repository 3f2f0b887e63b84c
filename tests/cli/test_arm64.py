"""What the static program wrote in the arm64 guest, by tests/guest/arm64.sh."""

import json
import os
import unittest

from harness import Case, only
from test_guest_recordings import GUEST

RECORDING = GUEST / "arm64.data"


class Arm64(Case):
    def sleeps(self, name):
        return self.rows("states", RECORDING, "--name", name, "--state", "sleeping")

    def stalls(self):
        return self.rows("stalls", RECORDING, "--name", "waiter")

    def test_the_architecture(self):
        self.assertEqual(self.json("info", RECORDING)["architecture"], "aarch64")

    @unittest.skipUnless("GUEST_OUT" in os.environ, "needs a fresh answer from the guest")
    def test_it_is_explained_alike_on_both_processors(self):
        there = json.loads((GUEST / "arm64-stalls.json").read_text())
        self.assertEqual(there["rows"], self.rows("stalls", RECORDING))

    def test_a_mutex_has_its_owner_and_functions(self):
        stall = only(self.stalls(), by_code="compact_table")
        self.assertEqual((stall["call"], stall["object"]), ("futex", "futex table_lock"))
        self.assertEqual((stall["code"], stall["by_name"]), ("find_row", "holder"))

    def test_a_deadlock_from_before_the_recording(self):
        stall = only(self.stalls(), verdict="deadlock", name="waiter")
        self.assertEqual((stall["code"], stall["by_name"]), ("find_row", "holder"))

    def test_calls_go_by_their_own_numbers(self):
        stall = only(self.stalls(), call="ppoll")
        self.assertIn("a reply from holder (127.0.0.1:", stall["sentence"])

    def test_stacks_that_differ_only_in_the_link_register(self):
        naps = [row["code"] for row in self.sleeps("waiter") if row["call"] == "nanosleep"]
        self.assertEqual(naps, ["nap_briefly", "nap_at_length"] * 6)

    def test_a_dump_finds_the_link_register(self):
        self.assertRegex(
            (GUEST / "arm64-dump.txt").read_text(),
            r"native: syscall .*\n *native: doze .*\n *native: main ",
        )

    def test_go_has_native_frames_and_one_line_that_says_so(self):
        printed = (GUEST / "arm64.txt").read_text()
        self.assertEqual(printed.count("Go has only native frames"), 1)
        reads = [row["stack"] for row in self.sleeps("fzf") if row["call"] == "read"]
        self.assertIn("os.(*File).Read", reads[0])
