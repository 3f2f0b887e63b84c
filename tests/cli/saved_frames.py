"""The frames in the saved memory of tests/data/runtimes; see tests/tools/live_frames.c."""

import collections
import lzma
import subprocess

from harness import BUILD, ROOT, Case

SAVED = ROOT / "tests" / "data" / "runtimes"
TOOL = BUILD / "tests" / "live_frames"
Frame = collections.namedtuple("Frame", "function file line origin")


class SavedFrames(Case):
    def replay(self, path, *seed):
        plain = self.write("memory", lzma.decompress(path.read_bytes()))
        done = subprocess.run([TOOL, "replay", plain, *seed], capture_output=True, timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode(errors="replace")

    def threads_of(self, path):
        """Each thread's frames, innermost first."""
        threads = []
        for line in self.replay(path).splitlines():
            if line.startswith("thread "):
                threads.append([])
            else:
                self.assertTrue(threads, line)
                function, file, number, origin = line.split("\t")
                threads[-1].append(Frame(function, file, int(number), origin))
        return threads

    def assert_survives_damage(self, path):
        for seed in range(1, 21):
            self.assertRegex(self.replay(path, str(seed)), "^(thread|no frames)")
