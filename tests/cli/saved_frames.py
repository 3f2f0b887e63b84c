"""The frames in the saved memory of tests/data/runtimes; see tests/tools/live_frames.c."""

import collections
import lzma
import re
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

    def frames_as_if_sampled(self, path):
        """All threads' frames, with no address taken for a call's."""
        text = re.sub(rb"(?m)^(step .*) 1$", rb"\1 0", lzma.decompress(path.read_bytes()))
        sampled = self.write("sampled.xz", lzma.compress(text, preset=0))
        return [frame for frames in self.threads_of(sampled) for frame in frames]

    def assert_survives_damage(self, path):
        for seed in range(1, 21):
            self.assertRegex(self.replay(path, str(seed)), "^(thread|no frames)")
