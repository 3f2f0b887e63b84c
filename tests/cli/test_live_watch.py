"""`watch`, on waits that the tests plant."""

import fcntl
import json
import queue
import re
import resource
import shutil
import signal
import socket
import subprocess
import threading
import time

from harness import PROGRAM, TOOLS, Case, only

PATIENCE = 60  # seconds; only a fault takes this long


def lines_of(stream):
    """A queue of the lines as they come, and then None."""
    lines = queue.Queue()

    def pump():
        with stream:
            for line in stream:
                lines.put(line)
        lines.put(None)

    threading.Thread(target=pump, daemon=True).start()
    return lines


class Usage(Case):
    def test_mistakes_are_named(self):
        self.assertIn("-o /var/lib/whywait", self.refusal("watch"))
        for option, value in (("--memory", "1M"), ("--disk", "lots"), ("--format", "csv")):
            self.assertIn(option, self.refusal("watch", "-o", "out", option, value))
        self.assertIn("is no budget", self.refusal("watch", "-o", "out", "--budget", "fast"))
        self.assertFalse((self.folder / "out").exists())

    def test_a_folder_that_cannot_be_made_or_used_is_refused_at_the_start(self):
        self.assertIn("no/out: No such file", self.refusal("watch", "-o", "no/out", "-d", "1s"))
        file = self.write("file", "")
        self.assertIn("file: Not a directory", self.refusal("watch", "-o", file, "-d", "1s"))


class Watching(Case):
    def start(self, *arguments, names=("--name", "nightly"), **options):
        """Returns once the watcher runs. A busy test machine must not make it shed detail."""
        command = [PROGRAM, "watch", "-o", "out", "--cpu-limit", 100, *names, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.watcher = subprocess.Popen(map(str, command), cwd=self.folder, **pipes, **options)
        self.addCleanup(self.watcher.wait)
        self.addCleanup(self.watcher.kill)
        self.printed, self.said = lines_of(self.watcher.stdout), lines_of(self.watcher.stderr)
        line = self.await_words("Ctrl-C|takes root|without eBPF|cannot record")
        if "Ctrl-C" not in line:
            self.skipTest("no rights to load eBPF programs")

    def await_words(self, pattern):
        while not re.search(pattern, line := self.said.get(timeout=PATIENCE)):
            pass
        return line

    def incident(self, **where):
        """The next with these values. Queueing on a busy test machine is passed over."""
        where = where or {"kind": "lock"}
        while not where.items() <= (row := json.loads(self.printed.get(timeout=PATIENCE))).items():
            pass
        return row

    def stop(self):
        self.watcher.terminate()
        self.assertEqual(self.watcher.wait(PATIENCE), 0)

    def block(self, name="nightly"):
        """Returns a process that waits for a file lock, and the file to close to let it go."""
        if not (self.folder / name).exists():
            (self.folder / name).symlink_to(shutil.which("flock"))
        lock = (self.folder / "lock").open("w")
        self.addCleanup(lock.close)
        fcntl.flock(lock, fcntl.LOCK_EX)
        waiter = subprocess.Popen([f"./{name}", "lock", "true"], cwd=self.folder)
        while f" {waiter.pid} " not in self.locks():
            time.sleep(0.01)
        return waiter, lock

    @staticmethod
    def locks():
        with open("/proc/locks") as locks:
            return locks.read()

    def stall(self, seconds=0.3, name="nightly"):
        waiter, lock = self.block(name)
        time.sleep(seconds)
        lock.close()
        waiter.wait()

    def metrics(self):
        lines = (self.folder / "m.prom").read_text().splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines if line[0] != "#"]
        self.assertEqual(len(dict(pairs)), len(pairs))
        return {name: float(value) for name, value in pairs}


class Incidents(Watching):
    def test_a_stall_is_told_with_a_recording_that_explains_it(self):
        self.start()
        self.stall(name="bystander")
        self.stall()
        row = self.incident()
        self.assertEqual((row["name"], row["saved"], row["open"]), ("nightly", True, False))
        self.assertRegex(row["sentence"], "waited for flock on .*/lock, held by")
        self.assertRegex(row["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")
        self.assertEqual((self.folder / row["recording"]).stat().st_mode & 0o777, 0o600)
        answer = self.json("stalls", row["recording"], "--name", "nightly")
        again = only(answer["rows"], tid=row["tid"])
        self.assertEqual((again["ns"], again["by_tid"]), (row["ns"], row["by_tid"]))
        self.assertEqual(
            set(row) - set(again), set("recording saved time victims seen budget".split())
        )

    def test_repeats_are_counted_and_not_saved(self):
        self.start("--metrics", "m.prom")
        self.stall()
        first = self.incident()
        self.stall()
        self.stall()
        self.stop()
        repeat = self.incident(incident=first["incident"], seen=3)
        self.assertEqual((repeat["saved"], repeat["recording"]), (False, first["recording"]))
        metrics = self.metrics()
        self.assertEqual(metrics[f'whywait_stalls_total{{verdict="{first["verdict"]}"}}'], 3)
        self.assertEqual(metrics['whywait_kernel_stalls_total{mechanism="frozen_cgroup"}'], 0)
        self.assertTrue(any(name.startswith("whywait_cpu_wait_seconds_bucket") for name in metrics))

    def test_a_hang_is_told_while_it_lasts_and_with_its_whole_length(self):
        self.start("--last", "3s")
        waiter, lock = self.block()
        began = time.monotonic()
        self.assertTrue(self.incident()["open"])
        time.sleep(4)
        least = time.monotonic() - began
        lock.close()
        waiter.wait()
        ended = self.incident()
        self.assertEqual((ended["open"], ended["seen"]), (False, 1))
        self.assertGreater(ended["ns"], (least - 0.1) * 1e9)

    def test_a_deadlock_from_before_the_start(self):
        with subprocess.Popen([TOOLS / "live_waits", "deadlock"], cwd=self.folder) as stuck:
            try:
                time.sleep(0.5)
                self.start(names=("--name", "waiter"))
                self.assertTrue(self.incident(verdict="deadlock")["open"])
            finally:
                stuck.kill()

    def test_a_budget_is_the_trigger(self):
        self.start("-b", "nightly:stall<50ms", "-b", "nightly:running<100%", names=())
        self.stall(0.07)
        self.stop()
        row = self.incident(budget="nightly:stall<50ms")
        self.assertIn("flock on", row["sentence"])
        self.assertTrue((self.folder / row["recording"]).exists())

    def test_text_and_a_recording_on_request(self):
        self.start("--format", "text", names=("--name", "nobody's"))
        self.watcher.send_signal(signal.SIGUSR2)
        path = self.await_words("saved").split()[-1]
        self.assertGreater(self.json("info", path)["switches"], 0)
        self.stop()
        self.assertIsNone(self.printed.get())
        self.start("--format", "text")
        self.stall()
        self.stop()
        text = "".join(iter(self.printed.get, None))
        self.assertRegex(text, r":\d\d +[\d.]+ m?s  nightly  waited for flock.*\n +saved out/")

    def test_a_recording_names_its_recorder_however_much_it_defines(self):
        self.start(names=("--name", "nobody's"))
        for _ in range(5000):
            with socket.create_server(("127.0.0.1", 0)) as door:
                socket.create_connection(door.getsockname()).close()
        self.watcher.send_signal(signal.SIGUSR2)
        path = self.await_words("saved").split()[-1]
        if "another pid namespace" in self.text("info", path):
            self.skipTest("the recorder has another pid in its recordings")
        text = self.text("stalls", path, "--pid", self.watcher.pid, "--all", "--min", "1us")
        self.assertIn("housekeeping", text)

    def test_its_metrics_pass_promtool(self):
        if not shutil.which("promtool"):
            self.skipTest("promtool is not installed")
        self.start("--metrics", "m.prom")
        self.stop()
        with (self.folder / "m.prom").open() as metrics:
            subprocess.run(["promtool", "check", "metrics"], stdin=metrics, check=True)


class Trouble(Watching):
    def test_a_missing_folder_costs_one_recording(self):
        (self.folder / "disk").mkdir()
        self.start("-o", "disk/out", "--metrics", "disk/m.prom")
        (self.folder / "disk").rename(self.folder / "gone")
        self.stall()
        self.assertIsNone(self.incident()["recording"])
        self.assertIn("still watching", self.await_words("cannot save a recording"))
        (self.folder / "disk").mkdir()
        self.stall()
        self.stop()
        self.assertTrue((self.folder / self.incident()["recording"]).exists())
        self.assertIn("whywait_recordings_saved_total", (self.folder / "disk/m.prom").read_text())

    def test_a_metrics_file_is_whole_or_as_it_was(self):
        self.write("m.prom", "old")
        limit = resource.RLIMIT_FSIZE, (500, 500)
        self.start("--metrics", "m.prom", preexec_fn=lambda: resource.setrlimit(*limit))
        self.stop()
        self.assertEqual([path.read_text() for path in self.folder.glob("*m.prom*")], ["old"])

    def test_overload_sheds_detail_and_says_so(self):
        self.start("--cpu-limit", 1, "--metrics", "m.prom")
        with subprocess.Popen([TOOLS / "live_load", "threads", "100000000"]) as load:
            try:
                self.assertIn("leaving out stacks", self.await_words("overload"))
                self.assertIn("only now and then", self.await_words("overload"))
            finally:
                load.kill()
        self.stop()
        self.assertGreater(self.metrics()["whywait_blind_seconds_total"], 0)
