"""Ruby's frames, from saved memory and against its own backtraces."""

import itertools
import platform
import re
import shutil
import subprocess
import unittest

from recording import Recorder
from saved_frames import SAVED, SavedFrames


class Saved(SavedFrames):
    def test_each_version_names_methods_and_lines(self):
        for version in "3.1", "3.2", "3.3-stripped", "3.4", "4.0":
            with self.subTest(version):
                path = SAVED / f"ruby-{version}.txt.xz"
                threads = [frames for frames in self.threads_of(path) if frames]
                expected = [
                    [("<main>", 44)],
                    [("block at line 11 in credit", 11), ("Ledger#credit", 11)],
                    [("block at line 15 in debit", 15), ("Ledger#debit", 15)],
                    [("Ledger.audit", 22), ("block at line 37 in <main>", 37)],
                    [(f"block at line {line} in poll_in_fiber", 29) for line in (29, 28)],
                ]
                waits = ["Kernel#sleep", "Monitor#synchronize", "Thread::Mutex#synchronize"]
                waits += ["Thread::Queue#pop", "Kernel#sleep"]
                if version == "3.2":  # whose classes' names are not read
                    expected = [[(re.sub("Ledger.", "", f), n) for f, n in t] for t in expected]
                    waits = [wait.split("#")[1] for wait in waits]
                self.assertEqual([t[0][::3] for t in threads], [(w, "library") for w in waits])
                self.assertEqual([[f[::2] for f in t[1:3]] for t in threads], expected)
                places = {f[1::2] for t in threads for f in t[1:]}
                self.assertEqual(places, {("/tmp/app/rp/waits.rb", "own")})

    def test_damage(self):
        for version in "3.1", "4.0":
            self.assert_survives_damage(SAVED / f"ruby-{version}.txt.xz")


@unittest.skipUnless(shutil.which("ruby"), "no ruby")
class Live(Recorder):
    def setUp(self):
        super().setUp()
        self.need_probes()
        command = ["ruby", SAVED / "waits.rb"]
        self.ruby = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.ruby.communicate)
        self.addCleanup(self.ruby.kill)
        lines = itertools.takewhile(lambda line: line != "ready\n", self.ruby.stdout)
        self.backtraces = "".join(lines).split("\n\n")
        self.assertEqual(len(self.backtraces), 5)

    def test_dump_agrees_with_backtraces_and_finds_the_deadlock(self):
        dump = self.text("dump", "-p", self.ruby.pid, status=(0, 1))
        self.assertRegex(dump, r"credit \(\d+\) waits .* held by debit")
        self.assertRegex(dump, r"debit \(\d+\) waits .* held by credit.*\n +in block .* debit ")
        for name, backtrace in zip(("credit", "debit", "audit"), self.backtraces[:3], strict=True):
            stack = dump.split(f'\n"{name}"')[1].split("\n\n")[0]
            ours, its = (re.findall(r"waits\.rb:(\d+)", text) for text in (stack, backtrace))
            self.assertEqual(list(dict.fromkeys(ours)), list(dict.fromkeys(its)))

    def test_record_names_a_fiber_and_a_thread_that_already_waits(self):
        self.whywait("record", "-q", "-o", self.path, "-p", self.ruby.pid, "--duration", "1s")
        stacks = self.text("states", self.path, "--format", "folded")
        self.assertRegex(stacks, "in poll_in_fiber.*Kernel#sleep")
        self.assertRegex(stacks, r"Ledger\.audit.*Queue#pop")


@unittest.skipUnless(shutil.which("ruby") and platform.machine() == "x86_64", "no ruby on x86-64")
class Commands(Recorder):
    def test_a_wait_for_the_gvl_is_no_sleep(self):
        self.need_probes()
        if subprocess.check_output(["ruby", "-e", "print RUBY_VERSION"]) >= b"3.3":
            self.skipTest("this Ruby would need its symbols")
        script = """
            def tick = 5.times { sleep 0.001 }
            sleep 0.5
            ticker = Thread.new { Thread.current.name = "ticker"; sleep 0.05; tick }
            nil while ticker.alive?
            sleep 0.3"""
        self.text("record", "-q", "--", "ruby", "-e", script)
        query = (
            "SELECT sentence FROM stall WHERE name = 'ticker' AND code LIKE '%tick' AND ns > 8e7"
        )
        told = [row["sentence"] for row in self.rows("sql", self.path, query)]
        self.assertTrue(told)
        self.assertEqual([line for line in told if "for the GVL" not in line], [])

    def test_a_deadlock_that_the_shutdown_breaks(self):
        self.need_probes()
        script = """
            locks = [Mutex.new, Mutex.new]
            [locks, locks.reverse].each do |mine, other|
              Thread.new do
                Thread.current.name = "stuck"
                mine.synchronize { sleep 0.01 until other.locked?; sleep 0.2; other.lock }
              end
            end
            sleep 2"""
        self.text("record", "-q", "--", "ruby", "-e", script)
        rows = self.rows("stalls", self.path, "--name", "stuck")
        self.assertEqual([row["verdict"] for row in rows], ["deadlock"] * 2)
