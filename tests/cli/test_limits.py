"""Input past a limit is refused, under a cap on memory and time. Large input below it is read."""

import gzip
import resource
import signal
import subprocess
import time
import zlib

import perfetto_builder as perfetto
import text_samples as text
from harness import BUILD, DATA, PROGRAM, ROOT, TOOLS, Case, needs, only

SANITIZED = "WHYWAIT_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    if not SANITIZED:  # ASan reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


class Limits(Case):
    def assert_refused(self, content, words, *command):
        path = self.write("input", content)
        self.assertIn(words, self.refusal(*(command or ["stalls"]), path, preexec_fn=cap))

    def test_cpus(self):
        self.assertEqual(
            self.json("info", self.write("t", text.switch(1, 8191, 0, "R", 1)))["cpus"], 8192
        )
        self.assert_refused(text.switch(1, 8192, 0, "R", 1), "more than 8192 CPUs")
        no_events = (ROOT / "tests" / "fuzz" / "found" / "etl" / "a-billion-cpus").read_bytes()
        self.assert_refused(no_events, "more than 8192 CPUs", "info", "--input-format", "etl")

    def test_length_of_a_line_and_a_name(self):
        self.assert_refused(text.ANDROID + "x" * (2 << 20) + "\n", "longer than the limit")
        marker = text.line(2, 0, 11, "tracing_mark_write: B|10|" + "x" * (300 << 10))
        self.assert_refused(text.ANDROID + marker, "past the limit")

    def test_length_of_time(self):
        self.assert_refused(text.ANDROID + text.switch(10**6, 0, 0, "R", 11), "limit of 6 days")

    def test_steps(self):
        for command in ("summary", "map"):
            self.assert_refused(text.ANDROID, "more than 1000000", command, "--step", "1ns")

    def test_nesting(self):
        self.assert_refused("<trace-query-result>" + "<a>" * 10**5, "nested more than")
        self.assert_refused('{"systemTraceEvents":{"content":[{"a":' + "[" * 10**6, "nested")
        packed = text.ANDROID.encode()
        for _ in range(100):
            packed = gzip.compress(packed)
        self.assert_refused(packed, "compress")

    def test_expansion(self):
        bomb = subprocess.run("head -c 400M /dev/zero | zstd", shell=True, capture_output=True)
        self.assert_refused(bomb.stdout, "expands more than")
        packet = perfetto.message((1, perfetto.message((50, zlib.compress(bytes(300 << 20), 9)))))
        self.assert_refused(perfetto.story() + packet, "limit of 64 MiB")

    def test_a_deep_stack_keeps_its_innermost_frames(self):
        frames = "".join(f" => f{number}\n" for number in range(5000))
        lines = [text.switch(1, 0, 11, "S", 0), text.line(1, 0, 11, "<stack trace>"), frames]
        trace = self.write("t", "".join(lines) + text.switch(2, 0, 0, "R", 11))
        stack = only(self.rows("states", trace), state="sleeping")["stack"]
        self.assertEqual((stack[0], len(stack)), ("f0", 1024))

    def test_many_cpus_and_threads(self):
        made = subprocess.run([TOOLS / "make_churn", "1024", "20000"], capture_output=True)
        trace = self.write("churn", made.stdout)
        info = self.json("info", trace, preexec_fn=cap)
        self.assertEqual((info["cpus"], info["threads"], info["warnings"]), (1024, 21024, []))
        jobs = self.rows("threads", trace, "--name", "job-*", preexec_fn=cap)
        self.assertEqual([row["running_ns"] for row in jobs], [2000] * 20000)
        stalls = self.rows("stalls", trace, "--min", "1us", "--all", "-n", 0, preexec_fn=cap)
        self.assertEqual(len(stalls), 21024)


@needs("posix")
class Mishaps(Case):
    def test_a_full_disk_leaves_no_file(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        trace = DATA / "mixed-zstd.data"
        for command in (
            ["states"],
            ["view"],
            ["batch"],
            *(["export", "--to", to] for to in ("perfetto", "chrome", "sqlite")),
        ):
            self.refusal(*command, trace, "-o", "out", preexec_fn=limit_files)
            self.assertEqual(list(self.folder.iterdir()), [], command)
        packed = DATA / "c-invert.data.xz"
        self.assertIn("TMPDIR", self.refusal("info", packed, preexec_fn=limit_files))

    def test_a_file_that_shrinks_while_it_is_read(self):
        made = subprocess.run([TOOLS / "make_churn", "2", "50000"], capture_output=True)
        trace = self.write("churn", made.stdout)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([PROGRAM, "states", trace], **pipes) as child:
            child.stdout.read(1)  # it now waits on the full pipe, early in the file
            trace.write_bytes(b"")
            message = child.communicate(timeout=60)[1]
        self.assertEqual(child.returncode, 2)
        self.assertIn(b"shrank", message)

    def test_an_interrupt_leaves_no_file(self):
        def no_core():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGQUIT, signal.SIG_DFL)

        command = [PROGRAM, "states", "-", "-o", "out"]
        for number in (signal.SIGTERM, signal.SIGQUIT):
            with subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.PIPE, preexec_fn=no_core
            ) as child:
                while not list(self.folder.iterdir()):
                    time.sleep(0.01)
                child.send_signal(number)
                self.assertEqual(child.wait(), -number)
            self.assertEqual(list(self.folder.iterdir()), [])
