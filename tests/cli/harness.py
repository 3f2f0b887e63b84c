"""What the tests of the command share."""

import json
import os
import pathlib
import random
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("WHYWAIT_BUILD", ROOT / "build"))
PROGRAM = BUILD / "whywait"
TOOLS = BUILD / "tests"
DATA = ROOT / "tests" / "data"
# The optional parts that this build leaves out, such as "sqlite", "elf" or, on Windows, "posix".
LACKING = set(filter(None, (BUILD / "lacking.txt").read_text().strip().split(";")))
STATES = "running interrupted runnable preempted sleeping blocked stopped unknown".split()


def needs(*parts):
    """Skips a test, or a class of them, in a build that lacks one of these."""
    missing = LACKING.intersection(parts)
    return unittest.skipIf(missing, f"this build lacks {', '.join(sorted(missing))}")


def only(rows, **where):
    """The one row with these values."""
    found = [row for row in rows if all(row[key] == value for key, value in where.items())]
    assert len(found) == 1, f"{len(found)} rows have {where}"
    return found[0]


class Case(unittest.TestCase):
    """Gives each test an empty `folder`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def whywait(self, *arguments, status=(0,), **options):
        options.setdefault("input", b"")
        options.setdefault("cwd", self.folder)
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)], capture_output=True, timeout=120, **options
        )
        message = done.stderr.decode(errors="replace")
        if LACKING and done.returncode and "this build of whywait cannot" in message:
            self.skipTest(message.strip())
        self.assertIn(done.returncode, status, message)
        return done

    def text(self, *arguments, **options):
        return self.whywait(*arguments, **options).stdout.decode()

    def json(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--format", "json", **options))

    def rows(self, *arguments, **options):
        return self.json(*arguments, **options)["rows"]

    def refusal(self, *arguments, **options):
        """The message of a run that must exit with 2."""
        return self.whywait(*arguments, status=(2,), **options).stderr.decode()

    def assert_survives_damage(self, whole, command="summary", turns=30):
        """Cut and corrupted copies of the bytes give an answer or a message, never a crash."""
        dice = random.Random(len(whole))
        for turn in range(turns):
            data = bytearray(whole[: dice.randrange(len(whole))] if turn % 3 == 0 else whole)
            for _ in range(6 if turn % 3 else 0):
                reach = min(dice.choice([512, 1 << 14, len(data)]), len(data))
                data[dice.randrange(reach)] = dice.choice([0, 255, dice.randrange(256)])
            done = self.whywait(command, self.write("damaged", data), status=(0, 2))
            self.assertTrue(done.returncode == 0 or done.stderr)
