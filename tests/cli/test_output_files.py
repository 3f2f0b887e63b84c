"""What `-o` does to what is already there."""

import os
import subprocess

from harness import PROGRAM, Case, needs
from text_samples import ANDROID


class Output(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write("trace", ANDROID)
        self.report = self.text("threads", self.trace)

    @needs("posix")
    def test_a_descriptor_is_appended_to(self):
        for name in ("/dev/stdout", "/dev/fd/1", "log"):
            log = self.write("log", "before\n")
            with log.open("a") as stream:
                command = [PROGRAM, "threads", self.trace, "-o", name]
                subprocess.run(command, stdout=stream, cwd=self.folder, check=True)
            self.assertEqual(log.read_text(), "before\n" + self.report)

    @needs("posix")
    def test_a_fifo_stays_one(self):
        os.mkfifo(self.folder / "fifo")
        with open(os.open(self.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
            self.whywait("threads", self.trace, "-o", "fifo")
            self.assertEqual(fifo.read(), self.report)

    @needs("posix")
    def test_links_and_modes_are_kept(self):
        (self.folder / "link").symlink_to("target")
        self.whywait("threads", self.trace, "-o", "link")
        self.assertEqual((self.folder / "target").read_text(), self.report)
        self.write("target", "old").chmod(0o640)
        os.link(self.folder / "target", self.folder / "twin")
        self.whywait("threads", self.trace, "-o", "link")
        self.assertEqual((self.folder / "twin").read_text(), self.report)
        self.assertEqual((self.folder / "target").stat().st_mode & 0o777, 0o640)

    @needs("posix")
    def test_the_owner_is_kept(self):
        if os.geteuid():
            self.skipTest("needs root")
        os.chown(self.write("out", ""), 1234, 1234)
        self.whywait("threads", self.trace, "-o", "out")
        self.assertEqual((self.folder / "out").stat().st_uid, 1234)

    def test_a_read_only_file_and_two_outputs_in_one_are_refused(self):
        self.write("out", "old").chmod(0o444)
        self.assertIn("cannot write", self.refusal("threads", self.trace, "-o", "out"))
        self.assertEqual((self.folder / "out").read_text(), "old")
        budgets = self.write("budgets", "*:stall<1s")
        both = ("--junit", "x", "-o", "./x")
        self.assertIn("same file", self.refusal("check", self.trace, "--budgets", budgets, *both))

    def test_an_existing_file_is_replaced(self):
        self.write("out", "old")
        self.whywait("threads", self.trace, "-o", "out")
        self.assertEqual((self.folder / "out").read_text(), self.report)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["out", "trace"])
