"""`dump -p` and `top`, on a child with oddly named threads."""

import os
import shutil
import signal
import subprocess
import time

from harness import PROGRAM, TOOLS, Case, only

NAMES = ["a) S 1 (b", "new\nline", 'größe "x"']


class Live(Case):
    def start(self, milliseconds, names, *prefix):
        command = [*prefix, TOOLS / "live_workload", "-w", str(milliseconds), *names]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(child.communicate)
        return child

    def start_rivals(self, count=4):
        """Returns once they compete for one CPU, and the main thread sleeps."""
        names = [f"rival-{i}" for i in range(count)]
        child = self.start(10**6, names, "taskset", "-c", str(min(os.sched_getaffinity(0))))
        while True:
            rows = self.rows("dump", "-p", child.pid)
            if [row["name"] for row in rows[1:]] == names and rows[0]["state"] == "S":
                return child
            time.sleep(0.01)


class Dump(Live):
    def test_threads_agree_with_their_own_readings_and_the_text_reads_back(self):
        child = self.start(20, NAMES)
        own = dict(map(int, child.stdout.readline().split()) for _ in NAMES)
        rows = self.rows("dump", "-p", child.pid)
        self.assertEqual([row["name"] for row in rows], ["live_workload", *NAMES])
        for tid, run_ns in own.items():
            self.assertAlmostEqual(only(rows, tid=tid)["run_ns"], run_ns, delta=run_ns * 0.2)
        again = self.rows("dump", self.write("dump.txt", self.text("dump", "-p", child.pid)))
        keys = ("pid", "tid", "name", "nice", "cgroup", "affinity")
        self.assertEqual(*([[row[key] for key in keys] for row in side] for side in (rows, again)))

    def test_an_interval_shows_who_waits(self):
        rows = self.rows("dump", "-p", self.start_rivals().pid, "--interval", "400ms")
        self.assertTrue(only(rows, name="rival-0")["starved"])
        self.assertEqual(only(rows, name="live_workload")["run_ns"], 0)

    def test_a_missing_pid(self):
        for command in ("dump", "top"):
            self.assertIn("no such process", self.refusal(command, "-p", 2**30))


class Top(Live):
    def test_rows_without_a_terminal(self):
        rows = self.rows("top", "-p", self.start_rivals().pid, "--count", 2, "--interval", "300ms")
        self.assertEqual([row["round"] for row in rows], [1] * 5 + [2] * 5)
        self.assertEqual(rows[-1]["name"], "live_workload")
        self.assertGreater(rows[0]["wait_percent"], rows[0]["run_percent"])

    def test_trace_adds_the_map_and_stalls(self):
        # So many that each waits for over 5 ms, however short the kernel makes a turn.
        done = self.whywait("top", "-p", self.start_rivals(24).pid, "--trace", status=(0, 2))
        if done.returncode:
            self.skipTest("no tracing rights")
        self.assertRegex(done.stdout.decode(), r"(?s)CPU \d+ +[A-Z.?#]{72}.* m?s  rival-")


class Screen(Live):
    def tmux(self, *arguments):
        command = [
            "tmux",
            "-u",
            "-f",
            "/dev/null",
            "-S",
            self.folder / "socket",
            *map(str, arguments),
        ]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def wait_for(self, pattern):
        for _ in range(200):
            try:
                return self.assertRegex(self.tmux("capture-pane", "-p"), pattern)
            except AssertionError:
                time.sleep(0.1)
        self.assertRegex(self.tmux("capture-pane", "-p"), pattern)

    def open(self):
        if not shutil.which("tmux"):
            self.skipTest("tmux is not installed")
        command = f"{PROGRAM} top -d 200ms -p {self.start_rivals().pid}"
        top = f"sh -c 'echo $$ >{self.folder}/pid; exec {command}'"
        script = f"before=$(stty -g); {top}; echo status $?; "
        script += '[ "$(stty -g)" = "$before" ] && echo restored; cat'
        self.tmux("new-session", "-d", "-x", 100, "-y", 20, "sh", "-c", script)
        self.addCleanup(self.tmux, "kill-server")
        self.wait_for(r"(?s)5 threads.*WAIT%.*rival-.*live_workload")

    def test_it_sorts_filters_resizes_and_quits(self):
        self.open()
        self.tmux("send-keys", "n")
        self.wait_for(r"(?s)by name.*live_workload.*rival-0.*rival-3")
        self.tmux("send-keys", "/", "l-2", "Enter")
        self.wait_for(r"(?s)1 threads.*rival-2.*filter: l-2")
        self.tmux("resize-window", "-x", 50, "-y", 5)
        self.wait_for(r"^whywait top[^\n]*\n[^\n]*\n[^\n]*rival-2[^\n]*\n\nfilter")
        self.tmux("send-keys", "q")
        self.wait_for("status 0\nrestored")

    def test_a_signal_restores_the_terminal(self):
        self.open()
        os.kill(int((self.folder / "pid").read_text()), signal.SIGTERM)
        self.wait_for("^status 0\nrestored")
