"""PHP's frames, from saved memory and against its own backtrace."""

import re
import shutil
import subprocess
import unittest

from recording import Recorder
from saved_frames import SAVED, SavedFrames


class Saved(SavedFrames):
    def test_each_version_names_functions_and_lines(self):
        file = "/tmp/app/rp/waits.php"
        for version in "8.2", "8.5":
            with self.subTest(version):
                expected = [
                    ("usleep", "", 0, "library"),
                    ("Shop\\pause", file, 17, "own"),
                    ("{closure:21}", file, 22, "own"),
                    ("array_map", "", 0, "library"),
                    ("Shop\\Depot::retry", file, 9, "own"),
                    ("{main}", file, 21, "own"),
                ]
                self.assertEqual(self.threads_of(SAVED / f"php-{version}.txt.xz"), [expected])

    def test_damage(self):
        self.assert_survives_damage(SAVED / "php-8.2.txt.xz")


@unittest.skipUnless(shutil.which("php"), "no php")
class Live(Recorder):
    def start_php(self, *options):
        self.need_probes()
        command = ["php", *options, SAVED / "waits.php"]
        php = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.addCleanup(php.communicate)
        self.addCleanup(php.kill)
        return php.pid, php.stdout.readline().split()

    def test_dump_agrees_with_the_backtrace(self):
        pid, lines = self.start_php()
        dump = self.text("dump", "-p", pid)
        self.assertEqual(re.findall(r"waits\.php:(\d+)", dump), ["17", *lines])

    def test_record_names_the_sleep_with_opcache(self):
        pid, _ = self.start_php("-dopcache.enable_cli=1", "-dopcache.file_update_protection=0")
        self.whywait("record", "-q", "-o", self.path, "-p", pid, "--duration", "1s")
        stacks = self.text("states", self.path, "--format", "folded")
        self.assertRegex(stacks, r"Depot::retry.*Shop\\pause;usleep")
