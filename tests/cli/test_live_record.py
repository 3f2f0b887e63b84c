"""`record`, on a workload of its own."""

import contextlib
import ctypes
import json
import os
import pathlib
import resource
import shutil
import signal
import subprocess
import time

from harness import PROGRAM, TOOLS, only
from recording import Recorder, despite_steal, with_refusals

WORKLOAD = TOOLS / "live_workload"
LOAD = TOOLS / "live_load"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class Recording(Recorder):
    def work(self, *arguments):
        subprocess.run([WORKLOAD, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    def check_run_times(self, record):
        despite_steal(lambda: self.compare_run_times(record()))

    def compare_run_times(self, printed):
        rows = self.rows("threads", self.path)
        for name, line in zip("ab", sorted(printed.splitlines()), strict=True):
            row = only(rows, name=f"worker-{name}")
            on_cpu = row["running_ns"] + (row["interrupted_ns"] or 0)
            run_ns = int(line.split()[1])
            # A kernel that hides some switches leaves stretches that may or may not have been run.
            self.assertLess(on_cpu, run_ns * 1.05)
            self.assertGreater(on_cpu + row["unknown_ns"], run_ns * 0.95)
            self.assertGreater(on_cpu, run_ns * 0.5)


class Basics(Recording):
    def test_on_cpu_time_is_the_kernels(self):
        self.check_run_times(
            lambda: self.text("record", "-q", WORKLOAD, 200, "worker-a", "worker-b")
        )
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)

    def test_an_ordinary_user_gets_switches_and_is_told_the_rest(self):
        if os.geteuid():
            self.skipTest("only root can become another user")
        self.folder.chmod(0o777)
        program, workload = (shutil.copy(path, self.folder) for path in (PROGRAM, WORKLOAD))
        command = [program, "record", "-q", workload, "200", "worker-a", "worker-b"]
        options = {"cwd": self.folder, "capture_output": True, "text": True, **NOBODY}
        done = subprocess.run(command, **options)
        if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.assertRegex(done.stderr, "perf_event_paranoid=2.*whywait top")
            self.skipTest("ordinary users may not record here")
        self.assertIn("cannot be known", done.stderr)
        self.check_run_times(lambda: subprocess.run(command, **options).stdout)
        self.assertFalse(self.json("info", self.path)["recorded"]["wakeups"])

    def test_the_status_is_passed_on_and_the_old_file_kept(self):
        self.write("perf.data", "old")
        self.assertIn("cannot run", self.refusal("record", "--", "./nothing"))
        self.assertEqual(self.path.read_text(), "old")
        done = self.whywait("record", "--", "sh", "-c", "sleep 0.5; exit 7", status=(7,))
        self.assertRegex(done.stdout.decode(), "^perf.data: .* no events lost")
        self.assertEqual((self.folder / "perf.data.old").read_text(), "old")

    def test_the_report_centres_on_the_command(self):
        self.need_tracing()
        names = [f"mine-{i}" for i in range(12)]
        pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), WORKLOAD, 20, *names]
        output = self.text("record", "--format", "json", "--", *pinned)
        rows = json.loads(output[output.index("{") :])["rows"]
        self.assertTrue(rows)
        self.assertLessEqual({row["name"] for row in rows}, {*names, "live_workload"})

    def test_a_pid_is_recorded_until_it_ends(self):
        with subprocess.Popen(
            [WORKLOAD, "-w", "600000", "target"], stdin=subprocess.PIPE
        ) as target:
            recorder = self.start("-p", target.pid)
            time.sleep(0.1)
            self.assertIsNone(recorder.poll())
        self.assertEqual(recorder.wait(), 0)
        self.assertGreater(only(self.rows("threads", self.path), name="target")["running_ns"], 0)
        self.assertIn("no process has", self.refusal("record", "-p", target.pid))

    def test_perf_reads_it(self):
        self.need_tracing()
        if not shutil.which("perf"):
            self.skipTest("perf is not installed")
        for options in ([], ["--no-stacks"]):
            self.whywait("record", "-q", *options, WORKLOAD, 20, "worker")
            script = subprocess.run(["perf", "script", "-i", self.path], capture_output=True)
            switches = self.json("info", self.path)["switches"]
            self.assertEqual(script.stdout.count(b" sched:sched_switch: "), switches)


class Endings(Recording):
    def test_ctrl_c(self):
        self.need_tracing()
        recorder = self.start("-a")
        self.work(10, "worker")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assertNotIn("cut short", str(self.json("info", self.path)["warnings"]))

    def test_a_killed_recorders_file_opens_with_all_its_events(self):
        self.need_tracing()
        recorder = self.start("-a")
        self.work(10, "worker")
        time.sleep(1)
        recorder.kill()
        recorder.wait()
        info = self.json("info", self.path)
        self.assertTrue(info["recorded"]["interrupts"] and info["kernel"])
        self.assertIn("cut short", str(info["warnings"]))
        only(self.rows("threads", self.path), name="worker")

    def test_a_full_disk_leaves_what_fitted(self):
        self.need_tracing()
        # With stacks, what precedes the first switch grows with all that runs on the machine.
        self.whywait("record", "-q", "--no-stacks", "-o", "probe.data", "true")
        size = (self.folder / "probe.data").stat().st_size

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size + 50_000, size + 50_000))

        arguments = ("record", "--no-stacks", "--compress", 0, WORKLOAD, 200, *"abcdef")
        self.assertIn("holds the recording", self.refusal(*arguments, preexec_fn=limit))
        self.assertGreater(self.json("info", self.path)["switches"], 0)

    def test_loss_is_reported_with_a_size_to_try(self):
        self.need_tracing()
        recorder = self.start("-a", "--buffer-size", "4K")
        recorder.send_signal(signal.SIGSTOP)
        self.work(100, *"abcd")
        recorder.send_signal(signal.SIGCONT)
        recorder.send_signal(signal.SIGINT)
        self.assertIn(b"try --buffer-size 16K", recorder.stderr.read())
        self.assertGreater(self.json("info", self.path)["lost_events"], 0)

    def test_the_flight_recorder_keeps_the_end_with_its_names(self):
        self.need_tracing()
        recorder = self.start("--last", "500ms")
        self.work(4, "early")
        command = [WORKLOAD, "-w", "4", "lasting"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
            time.sleep(2)
            recorder.send_signal(signal.SIGUSR2)
            self.assertTrue(any(b"wrote" in line for line in recorder.stderr))
        names = [row["name"] for row in self.rows("threads", self.path, "--all")]
        self.assertNotIn("early", names)
        self.assertTrue("lasting" in names or "ids" in self.json("info", self.path))
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assertTrue((self.folder / "perf.data.old").exists())


class Robustness(Recording):
    def test_the_status_is_passed_on_when_sigchld_is_ignored(self):
        def ignore():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        self.whywait("record", "-q", "--", "sh", "-c", "exit 7", status=(7,), preexec_fn=ignore)

    def test_two_recorders_do_not_share_a_file(self):
        self.need_tracing()
        self.start("-a")
        self.assertIn("another", self.refusal("record", "-q", "--", "true"))

    def test_a_failed_write_costs_the_flight_recorder_nothing(self):
        self.need_tracing()
        (self.folder / "out").mkdir()
        recorder = self.start("--last", "20s", "-o", "out/perf.data")
        self.work(4, "early")
        (self.folder / "out").rmdir()
        recorder.send_signal(signal.SIGUSR2)
        self.assertTrue(any(b"still recording" in line for line in recorder.stderr))
        (self.folder / "out").mkdir()
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        only(self.rows("threads", "out/perf.data"), name="early")

    def test_the_count_of_lost_events_is_the_files(self):
        self.need_tracing()
        for options in ([], ["--no-ebpf"]):
            recorder = self.start("-a", "--buffer-size", "4K", *options)
            recorder.send_signal(signal.SIGSTOP)
            self.work(100, *"abcd")
            recorder.send_signal(signal.SIGINT)
            recorder.send_signal(signal.SIGCONT)
            said = recorder.stderr.read().decode()
            lost = self.json("info", self.path)["lost_events"]
            self.assertIn(f" {lost} events were lost in all", said)

    def test_a_lack_of_descriptors_is_named(self):
        self.need_tracing()

        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))

        self.assertIn("ulimit -n", self.refusal("record", "--", "true", preexec_fn=limit))

    def test_perfs_events_serve_without_ebpf(self):
        self.need_tracing()
        self.check_run_times(
            lambda: self.text("record", "-q", "--no-ebpf", WORKLOAD, 200, "worker-a", "worker-b")
        )
        self.assertFalse(self.json("info", self.path)["recorded"]["objects"])


class Overload(Recording):
    @contextlib.contextmanager
    def main_thread_stopped(self, pid):
        """Stops it in its poll. Elsewhere it may hold the allocator's lock or the backlog's, which
        it never does while it waits for a disk or for symbols."""
        seize, interrupt, resume, detach = 0x4206, 0x4207, 7, 17
        poll = {"x86_64": "7", "aarch64": "73"}[os.uname().machine]
        ptrace = ctypes.CDLL(None).ptrace
        if ptrace(seize, pid, None, None):
            self.skipTest("a child may not be traced here")
        while True:
            ptrace(interrupt, pid, None, None)
            os.waitpid(pid, 0)
            if pathlib.Path(f"/proc/{pid}/syscall").read_text().split()[0] == poll:
                break
            self.assertEqual(ptrace(resume, pid, None, None), 0)
            time.sleep(0.01)
        yield
        self.assertEqual(ptrace(detach, pid, None, None), 0)

    def test_no_event_is_lost_while_the_writing_thread_is_held_up(self):
        self.need_tracing()
        for options in ([], ["--no-ebpf"]):
            recorder = self.start("-a", "--buffer-size", "2M", *options)
            with self.main_thread_stopped(recorder.pid):
                subprocess.run([LOAD, "calls", "20000", "2"], check=True)
            recorder.send_signal(signal.SIGINT)
            self.assertEqual(recorder.wait(), 0)
            info = self.json("info", self.path)
            self.assertEqual(info["lost_events"], 0, options)
            self.assertGreater(info["switches"], 20000)

    def test_only_the_draining_thread_has_a_raised_priority(self):
        if b"-20" not in subprocess.run(["nice", "-n", "-40", "nice"], capture_output=True).stdout:
            self.skipTest("no right to raise a priority")
        script = "sleep 0.2; cat /proc/$PPID/task/*/stat /proc/self/stat"
        lines = self.text("record", "-q", "--", "sh", "-c", script).splitlines()
        nice = {fields[1]: int(fields[18]) for fields in map(str.split, lines)}
        self.assertEqual(nice["(cat)"], os.nice(0))
        self.assertEqual(nice["(whywait-drain)"], max(os.nice(0) - 20, -20))


class Stacks(Recording):
    def record_stall(self, *arguments, options=(), env=None):
        """The stack of the load's last long sleep."""
        self.need_probes()
        self.whywait("record", "-q", *options, LOAD, *arguments, env=env)
        sleeps = self.rows("states", self.path, "--name", "live_load", "--state", "sleeping")
        # The recorder holds the program back at first, and a sanitizer sleeps as it exits.
        stalls = [sleep for sleep in sleeps if sleep["end_ns"] - sleep["start_ns"] > 200_000_000]
        return stalls[-1]["stack"]

    def test_stacks_are_the_default_only_with_ebpf(self):
        self.assertIn("descend", self.record_stall("depth", 1))
        for options in (["--no-stacks"], ["--no-ebpf"]):
            self.whywait("record", "-q", *options, "true")
            self.assertFalse(self.json("info", self.path)["recorded"]["stacks"])
        self.whywait("record", "-qg", "--no-ebpf", "true")
        info = self.json("info", self.path)
        self.assertTrue(info["recorded"]["stacks"])
        self.assertEqual(set(info["dropped"].values()), {None})
        self.assertIn("either", self.refusal("record", "-g", "--no-stacks", "true"))

    def check_stall_after_short_waits(self, **how):
        stack = self.record_stall("places", 300, **how)
        self.assertEqual(stack.count("descend"), 1)
        self.assertIn("do_nanosleep", stack)
        self.assertIn("main", stack)
        states = self.rows("states", self.path, "--name", "live_load")
        # A new thread, such as the leak checker's, sleeps until its first wake-up and has no stack.
        first_runs = {row["tid"]: row["start_ns"] for row in states[::-1] if row["cpu"] is not None}
        sleeps = [
            row
            for row in states
            if row["state"] == "sleeping" and row["start_ns"] > first_runs[row["tid"]]
        ]
        self.assertGreater(len(sleeps), 200)
        dropped = self.json("info", self.path)["dropped"]
        self.assertGreaterEqual(
            dropped["stacks_of_short_waits"] + dropped["stacks_of_long_waits"],
            sum(not sleep["stack"] for sleep in sleeps),
        )

    def test_a_stall_keeps_its_stack_after_short_waits_from_new_places(self):
        for options in ([], ["--last", "10s"]):
            self.check_stall_after_short_waits(options=options)

    def test_it_does_so_even_if_the_kernel_skips_the_probe_of_its_wake_up(self):
        self.check_stall_after_short_waits(env=with_refusals(SKIPPED_PROGRAMS="on_waking"))

    def test_recursion_is_kept_to_the_stated_depth_and_a_cut_is_counted(self):
        self.assertEqual(self.record_stall("depth", 1000).count("descend"), 1000)
        self.assertGreater(self.record_stall("depth", 1100).count("descend"), 1000)
        self.assertGreater(self.json("info", self.path)["dropped"]["stacks_unwound_in_part"], 0)

    def test_a_wait_has_kernel_and_user_frames(self):
        self.need_tracing()
        self.whywait("record", "-qg", WORKLOAD, 20, "worker")
        sleep = self.rows("states", self.path, "--name", "worker", "--state", "sleeping")[-1]
        self.assertIn("do_nanosleep", sleep["stack"])
        self.assertIn("clock_nanosleep", sleep["stack"])
