"""The fuzzer's seeds, and each input with which it once found a fault."""

import os
import subprocess
import sys

from harness import PROGRAM, ROOT, TOOLS, Case


class Inputs(Case):
    def test_none_crashes(self):
        fuzz = ROOT / "tests" / "fuzz"
        subprocess.run(
            [sys.executable, "-B", fuzz / "make_seeds.py", self.folder, PROGRAM], check=True
        )
        for folder in [*self.folder.iterdir(), *(fuzz / "found").iterdir()]:
            command = [TOOLS / "fuzz_replay", *folder.iterdir()]
            environment = {**os.environ, "WHYWAIT_PARSER": folder.name}
            done = subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, timeout=60
            )
            self.assertEqual(done.returncode, 0, done.stderr.decode(errors="replace"))
