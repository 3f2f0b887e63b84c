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


@needs("posix")
class Readers(Case):
    """Nobody can read an output who cannot read its inputs."""

    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.public = self.trace("public", 0o644)
        self.private = self.trace("private", 0o600)
        self.out = self.folder / "out"

    def trace(self, name, mode):
        path = self.write(name, ANDROID)
        path.chmod(mode)
        return path

    def mode(self, *arguments, **options):
        self.whywait(*arguments, "-o", "out", **options)
        mode = self.out.stat().st_mode & 0o777
        self.out.unlink()
        return mode

    def test_every_command_and_format(self):
        commands = [[name] for name in ("threads", "stalls", "batch", "view")]
        commands += [["export", "--to", to] for to in ("perfetto", "chrome", "sqlite")]
        for mode in (0o600, 0o640, 0o644):
            trace = self.trace("perf.data", mode)
            for command in commands:
                with self.subTest(command=command, mode=oct(mode)):
                    self.assertEqual(self.mode(*command, trace), mode)
            self.assertEqual(self.mode("threads"), mode)
            self.assertEqual(self.mode("sql", "SELECT * FROM thread"), mode)
            self.assertEqual(self.mode("threads", "-i", trace), mode)

    @needs("live")
    def test_what_comes_from_proc_is_private(self):
        self.trace("perf.data", 0o644)
        self.assertEqual(self.mode("dump", "-p", os.getpid()), 0o600)

    def test_junit(self):
        budgets = self.write("budgets", "*:stall<1s")
        self.whywait("check", self.private, "--budgets", budgets, "--junit", "out", status=(0, 1))
        self.assertEqual(self.out.stat().st_mode & 0o777, 0o600)

    def test_the_most_private_of_several_inputs_decides(self):
        self.assertEqual(self.mode("diff", self.public, self.private), 0o600)
        (self.folder / "all/deep").mkdir(parents=True)
        self.trace("all/a", 0o644)
        self.assertEqual(self.mode("batch", "all"), 0o644)
        self.trace("all/deep/b", 0o600)
        self.assertEqual(self.mode("batch", "all"), 0o600)

    def test_a_closed_folder_counts_unless_the_output_is_in_it(self):
        (self.folder / "closed").mkdir(0o700)
        trace = self.trace("closed/trace", 0o644)
        self.assertEqual(self.mode("threads", trace), 0o600)
        self.whywait("threads", trace, "-o", "closed/out")
        self.assertEqual((self.folder / "closed/out").stat().st_mode & 0o777, 0o644)

    def test_standard_input(self):
        self.assertEqual(self.mode("threads", "-", input=ANDROID.encode()), 0o600)
        with self.private.open() as stream:
            self.assertEqual(self.mode("threads", "-", input=None, stdin=stream), 0o600)

    def test_a_replaced_file_and_its_other_name(self):
        os.link(self.write("out", "old"), self.folder / "twin")
        self.assertEqual(self.mode("threads", self.private), 0o600)
        self.assertEqual((self.folder / "twin").read_text(), "old")

    def test_another_group_and_another_owner(self):
        if os.geteuid():
            self.skipTest("needs root")
        os.chown(self.trace("shared", 0o640), 0, 1234)
        self.assertEqual(self.mode("threads", "shared"), 0o600)
        os.chown(self.write("out", "old"), 1234, 1234)
        self.whywait("threads", self.private, "-o", "out")
        self.assertEqual((self.out.stat().st_uid, self.out.stat().st_mode & 0o777), (0, 0o600))
