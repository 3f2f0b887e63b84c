"""Java's frames and locks: from saved memory, and live against the JVM's own stack traces.

WHYWAIT_TEST_JAVA may name other `java` programs to try, separated by colons."""

import collections
import os
import platform
import re
import shutil
import subprocess
import unittest

from recording import Recorder
from saved_frames import SAVED, SavedFrames

SOURCES = sorted((SAVED / "java").glob("*.java"))
JAVAS = os.environ.get("WHYWAIT_TEST_JAVA", "java").split(":")
only_x86 = unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")


def line_of(text):
    lines = [line.strip() for line in (SAVED / "java" / "Shop.java").read_text().splitlines()]
    return lines.index(text) + 1


@only_x86
class Saved(SavedFrames):
    def paths(self):
        paths = sorted(SAVED.glob("hotspot-*.txt.xz"))
        self.assertTrue(paths)
        return paths

    def test_inlined_methods_have_their_lines(self):
        expected = [
            ("Shop.price", "Shop.java", line_of("Thread.sleep(pause);"), "own"),
            ("Shop.total", "Shop.java", line_of("price(pause);"), "own"),
            ("Shop.checkout", "Shop.java", line_of("total(pause);"), "own"),
        ]
        for path in self.paths():
            with self.subTest(path.name):
                own = [[f for f in frames if f.origin == "own"] for frames in self.threads_of(path)]
                self.assertIn(expected, [frames[:3] for frames in own])

    def test_the_jdk_and_other_jars_are_libraries(self):
        for path in self.paths():
            with self.subTest(path.name):
                origins = {(f.function, f.origin) for t in self.threads_of(path) for f in t}
                self.assertIn(("Courier.deliver", "library"), origins)
                self.assertIn(("java.lang.Thread.run", "library"), origins)
                for function, origin in origins:
                    self.assertEqual(origin == "own", function.startswith("Shop."), function)

    def test_damage(self):
        self.assert_survives_damage(self.paths()[0])
        self.assert_survives_damage(self.paths()[-1])


@only_x86
@unittest.skipUnless(shutil.which("javac"), "needs a JDK")
class Live(Recorder):
    def start(self, java, *options):
        """The process, and by its own account the frames of each of its threads."""
        folder = self.folder
        if not (folder / "Shop.class").exists():
            subprocess.run(["javac", "--release", "11", "-d", folder, *SOURCES], check=True)
        process = self.enterContext(
            subprocess.Popen(
                [java, *options, "-cp", folder, "Shop"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )
        stacks = collections.defaultdict(list)
        for line in iter(process.stdout.readline, "ready\n"):
            thread, function, file, number = line.rstrip("\n").split("\t")
            if thread.startswith("shop-") and "$$Lambda" not in function:
                stacks[thread].append(f"{function} ({file}:{number})".replace(":0)", ")"))
        self.assertEqual(len(stacks), 8)
        return process, stacks

    def dumped(self, process):
        text = self.text("dump", "-p", process.pid)
        if "call=futex" not in text:
            self.skipTest("no right to look into another process")
        return {part.split('"')[0]: part for part in text.split('\n"')}

    def assert_same_frames(self, found, expected):
        """Java's own traces hide a few methods that run a thread."""
        self.assertEqual(
            [frame for frame in found if "Thread.runWith" not in frame],
            [frame for frame in expected if "Thread.runWith" not in frame],
        )

    def test_dump_agrees_with_the_jvm(self):
        modes = (
            ["-Xint"],
            ["-Xbatch"],
            ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-UseCompressedOops"],
        )
        for java, options in ((java, options) for java in JAVAS for options in modes):
            with self.subTest(java=java, options=options):
                process, stacks = self.start(java, *options)
                threads = self.dumped(process)
                for name, expected in stacks.items():
                    found = re.findall(r"native: (\S+ \(\S+\.java(?::\d+)?\))", threads[name])
                    self.assert_same_frames(found, expected)
                for waiter, lock, holder in (
                    ("pay", "Shop.class", "refund"),
                    ("refund", r"Shop\$Ledger", "pay"),
                    ("fill", "0x[0-9a-f]+", "empty"),
                    ("empty", "0x[0-9a-f]+", "fill"),
                ):
                    self.assertRegex(
                        threads[f"shop-{waiter}"],
                        rf"{lock} waitsFor=lock heldBy=\d+ holder=shop-{holder}",
                    )
                self.assertNotIn("waitsFor=lock", threads["shop-latch"])

    def test_record_finds_deadlocks_that_began_before_it(self):
        self.need_probes()
        for java in JAVAS:
            with self.subTest(java):
                process, stacks = self.start(java)
                self.whywait("record", "-p", process.pid, "-d", "1500ms", "-o", "shop.data")
                said = [row["sentence"] for row in self.rows("stalls", "shop.data", "-n0")]
                said = "\n".join(said)
                self.assertRegex(said, r"deadlock.* in Shop.transfer for the monitor Shop.Ledger")
                self.assertRegex(said, r"deadlock.* in Shop.restock for a ReentrantLock, held by")
                recorded = [str(row["stack"]) for row in self.rows("states", "shop.data")]
                for name, frames in stacks.items():
                    order = "(?s:.*)".join(re.escape(frame.split()[0]) for frame in frames)
                    self.assertTrue(any(re.search(order, stack) for stack in recorded), name)
