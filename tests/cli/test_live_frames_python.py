"""CPython's frames: from saved memory, and live against Python's own view of its stacks."""

import json
import os
import subprocess
import sys
import unittest

from harness import Case
from recording import Recorder
from saved_frames import SAVED, SavedFrames

WAITERS = SAVED / "waiters.py"
SOURCE = WAITERS.read_text().splitlines()
# WHYWAIT_PYTHON names another interpreter for the live tests.
PYTHON = os.environ.get("WHYWAIT_PYTHON", sys.executable)
LOCK_FRAME = "_thread.lock.acquire"
AT_LOCKS = ["in_acquire", "in_deadlock", "in_deadlock", "in_with"]


class Saved(SavedFrames):
    def test_each_version_names_functions_files_and_lines(self):
        for minor in range(9, 16):
            with self.subTest(minor=minor):
                threads = self.threads_of(SAVED / f"python-3.{minor}.txt.xz")
                own = [
                    [(f.function, SOURCE[f.line - 1].strip()) for f in frames if f.origin == "own"]
                    for frames in threads
                ]
                method = "Till.in_with" if minor >= 11 else "in_with"
                self.assertIn([(method, "with held:")], own)
                self.assertIn([("größe", "time.sleep(600)")], own)
                self.assertIn([("<module __main__>", "time.sleep(120)")], own)
                task = [
                    ("blocking_handler", "time.sleep(600)"),
                    ("serve", "await blocking_handler()"),
                    ("in_task", "asyncio.run(serve())"),
                ]
                self.assertIn(task, own)
                for frame in (frame for frames in threads for frame in frames):
                    self.assertEqual(frame.origin == "own", frame.file == "/tmp/app/waiters.py")
                    self.assertGreater(frame.line, 0)

    def test_damaged_memory(self):
        for minor in (9, 11, 14):
            self.assert_survives_damage(SAVED / f"python-3.{minor}.txt.xz")


def start_waiters(case):
    """Returns the pid, and the stacks of all threads but the first as Python gives them."""
    child = subprocess.Popen([PYTHON, WAITERS], stdout=subprocess.PIPE)
    case.addCleanup(child.communicate)
    case.addCleanup(child.kill)
    return child.pid, json.loads(child.stdout.readline())


@unittest.skipUnless((3, 9) <= sys.version_info[:2] <= (3, 15), "this Python is not read")
class Dumped(Case):
    def setUp(self):
        super().setUp()
        self.pid, self.expected = start_waiters(self)
        self.dump = self.text("dump", "-p", self.pid)
        if "call=futex" not in self.dump:
            self.skipTest("no right to look into another process")
        self.stacks = [
            [line.split("native: ")[1] for line in thread.splitlines() if "native: " in line]
            for thread in self.dump.split("\n\n")
        ]

    def test_stacks_are_those_that_python_gives(self):
        found = [[frame for frame in stack if ".py:" in frame] for stack in self.stacks]
        self.assertEqual(len(self.expected), 11)
        for stack in self.expected:
            self.assertIn([f"{name} ({file}:{line})" for name, file, line in stack], found)

    def test_only_locks_are_locks(self):
        sites = [
            stack[level + 1].split()[0].split(".")[-1]
            for stack in self.stacks
            for level, frame in enumerate(stack)
            if frame.startswith(LOCK_FRAME)
        ]
        self.assertEqual(sorted(sites), AT_LOCKS)

    def test_a_deadlock_of_rlocks_is_found(self):
        one, other = (row for row in self.rows("dump", "-p", self.pid) if row["deadlock"])
        self.assertEqual((one["held_by_tid"], other["held_by_tid"]), (other["tid"], one["tid"]))


@unittest.skipUnless((3, 9) <= sys.version_info[:2] <= (3, 15), "this Python is not read")
class Recorded(Recorder):
    def setUp(self):
        super().setUp()
        self.need_probes()

    def test_threads_that_already_wait(self):
        pid, expected = start_waiters(self)
        self.text("record", "-q", "-p", pid, "-d", "300ms")
        stacks = [str(row["stack"]) for row in self.rows("states", self.path)]
        for stack in expected:
            self.assertTrue(any(all(f[0] in text for f in stack) for text in stacks), stack)

    def test_new_threads_forked_workers_and_modules(self):
        # A process's first wait is named only if it lasts until the interpreter's symbols are read.
        self.write("slow_module.py", "import time\ntime.sleep(2)\n")
        script = """if True:
            import os, threading, time
            import slow_module
            lock = threading.Lock()
            def take_turn():
                with lock:
                    time.sleep(0.3)
            def in_worker():
                threads = [threading.Thread(target=take_turn) for _ in range(2)]
                for thread in threads: thread.start()
                for thread in threads: thread.join()
            if not os.fork():
                in_worker()
                os._exit(0)
            os.wait()"""
        output = self.text("record", "--", PYTHON, "-c", script)
        self.assertRegex(output, "waited in take_turn for a Python lock.* slept in take_turn")
        self.assertIn("slept in <module slow_module>", output)

    def stalls_of(self, script, *options):
        script = f"import os; print(os.getpid(), flush=True)\n{script}"
        pid = self.text("record", "-q", "--", PYTHON, "-c", script).split()[0]
        return self.rows("stalls", self.path, "--family", pid, "-n0", *options)

    def test_a_lock_of_multiprocessing_beside_idle_pools(self):
        script = """if True:
            import multiprocessing, time
            context = multiprocessing.get_context("fork")
            lock, jobs, signal = context.Lock(), context.Queue(), context.Semaphore(0)
            asks = context.Event()
            def look_up():
                asks.set()
                with lock: pass
            def consume(): jobs.get()
            def await_signal(): signal.acquire()
            time.sleep(1)
            with context.Pool(2) as pool:
                work = [look_up, consume, consume, await_signal]
                with lock:
                    workers = [context.Process(target=target) for target in work]
                    for worker in workers: worker.start()
                    asks.wait()
                    time.sleep(0.7)
                jobs.put(1), jobs.put(2), signal.release(), pool.map(abs, range(4))
                for worker in workers: worker.join()"""
        rows = self.stalls_of(script, "--min", "300ms")
        self.assertEqual([row["code"] for row in rows if row["kind"] == "lock"], ["look_up"])

    def test_a_deadlock_whose_process_ends_first(self):
        script = """if True:
            import os, threading, time
            both, locks = threading.Barrier(2), [threading.RLock(), threading.RLock()]
            def transfer(mine, other):
                with mine:
                    both.wait()
                    with other: pass
            time.sleep(0.5)
            for order in locks, locks[::-1]: threading.Thread(target=transfer, args=order).start()
            time.sleep(1.5)
            os._exit(0)"""
        rows = self.stalls_of(script)
        self.assertEqual([row["verdict"] for row in rows].count("deadlock"), 2)
