"""What each wait is on, as `record` and `dump -p` find it in a running program."""

import os
import pathlib
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

from harness import ROOT, TOOLS, only
from recording import Recorder

WAITS = TOOLS / "live_waits"


def both_wait_for_good(pid):
    """Whether the program's two threads, or it and its child, sleep on something but a timer."""
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    tasks = [
        task for one in (pid, *children) for task in pathlib.Path(f"/proc/{one}/task").iterdir()
    ]
    places = [(task / "wchan").read_text() for task in tasks]
    return len(places) == 2 and all(re.search("futex|pipe|do_wait", place) for place in places)


class Waits(Recorder):
    def longest_wait(self):
        rows = self.rows("states", self.path, "--name", "waiter", "--state", "sleeping")
        return max(rows, key=lambda row: row["end_ns"] - row["start_ns"])

    def stall(self):
        return only(self.rows("stalls", self.path, "--min", "50ms", "-n0"), name="waiter")

    def hang(self, kind):
        """Returns its pid once both of its threads sleep."""
        child = subprocess.Popen([WAITS, kind], start_new_session=True)
        self.addCleanup(child.wait)
        self.addCleanup(os.killpg, child.pid, signal.SIGKILL)
        deadline = time.monotonic() + 30
        while not both_wait_for_good(child.pid):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        return child.pid


class Recorded(Waits):
    def setUp(self):
        super().setUp()
        self.need_probes()

    def record(self, *arguments):
        return self.text("record", "-q", *arguments)

    def test_a_mutex_has_its_name_holder_and_code_after_the_program_is_gone(self):
        program = shutil.copy(WAITS, self.folder)
        self.record("-g", program, "mutex")
        os.remove(program)
        wait, stall = self.longest_wait(), self.stall()
        self.assertEqual((wait["call"], wait["object"]), ("futex", "futex table_lock"))
        self.assertEqual((stall["code"], stall["by_name"]), ("find_row", "holder"))
        self.assertIn("compact_table", stall["sentence"])

    def test_a_file_lock(self):
        self.record(WAITS, "flock")
        self.assertEqual(self.longest_wait()["call"], "flock")
        self.assertRegex(self.stall()["sentence"], "flock on /.*/backup.lock, held by holder")

    def test_a_full_pipe(self):
        self.record(WAITS, "pipe")
        self.assertRegex(self.stall()["sentence"], r"full pipe \d+, read by holder")

    def test_a_reply_however_it_is_awaited(self):
        for how in ("read", "poll", "epoll"):
            port = self.record(WAITS, how).strip()
            self.assertIn(f"a reply from holder (127.0.0.1:{port})", self.stall()["sentence"])
            self.assertRegex(self.longest_wait()["object"], f"^TCP .* -> 127.0.0.1:{port}$")

    def test_deadlocks_that_began_before_the_recording(self):
        for kind in ("deadlock", "unread"):
            pid = self.hang(kind)
            self.record("-p", pid, "-d", "200ms")
            stall = only(self.rows("stalls", self.path, "--family", pid), name="waiter")
            self.assertEqual((stall["verdict"], stall["by_name"]), ("deadlock", "holder"))
            self.assertTrue(stall["open"])

    def test_whoever_kills_a_hung_program_is_not_what_it_waited_for(self):
        self.whywait("record", "-q", "--", "timeout", "0.4", WAITS, "deadlock", status=(124,))
        stall = self.stall()
        self.assertEqual((stall["verdict"], stall["by_name"]), ("deadlock", "holder"))
        self.assertRegex(stall["sentence"], "; ended by a signal$")
        self.whywait("record", "-q", "--", "timeout", "0.4", WAITS, "unread", status=(124,))
        self.assertNotIn("timeout", self.stall()["sentence"])

    def test_a_killed_writers_reader_is_known_though_it_never_read(self):
        self.whywait("record", "-q", "--", "timeout", "3", WAITS, "unread", status=(124,))
        stall = self.stall()
        self.assertEqual((stall["verdict"], stall["by_name"]), ("deadlock", "holder"))

    def test_that_deadlock_is_known_if_only_the_reader_is_killed(self):
        script = f"timeout --foreground 0.4 {WAITS} unread; sleep 0.2"
        self.record("--", "sh", "-c", script)
        stall = self.stall()
        self.assertEqual((stall["verdict"], stall["by_name"]), ("deadlock", "holder"))

    def test_a_wait_goes_on_across_signals(self):
        self.record(WAITS, "signals")
        stall = self.stall()
        self.assertEqual((stall["kind"], stall["by_name"], stall["count"]), ("lock", "holder", 1))

    def test_a_lock_that_a_script_took_is_held_by_its_shell(self):
        script = "exec 9>lock; flock 9; flock -w 0.9 lock true 9>&- & sleep 0.8"
        self.record("-d", "500ms", "--", "sh", "-c", script)
        rows = self.rows("stalls", self.path, "--name", "flock", "-n0")
        (stall,) = [row for row in rows if row["open"] and self.folder.name in row["sentence"]]
        self.assertIn("/lock, held by sh,", stall["sentence"])

    def assert_idle(self, kind, call):
        self.record("-g", sys.executable, ROOT / "tests" / "tools" / "idle_pools.py", kind)
        rows = self.rows("stalls", self.path, "--name", "pooled", "--min", "30ms")
        self.assertEqual([row["sentence"] for row in rows if row["call"] == call], [])

    def test_workers_that_take_turns_at_a_pipe_are_idle(self):
        self.assert_idle("turns", "futex")

    def test_a_worker_that_asks_a_server_for_its_next_job_is_idle(self):
        self.assert_idle("long-poll", "recvfrom")

    def test_command_lines_can_be_left_out(self):
        for options, is_there in (([], True), (["--no-args"], False)):
            self.record(*options, "--compress", 0, "--", "sh", "-c", ": s3cr$0", "3t")
            self.assertEqual(b"s3cr$0" in self.path.read_bytes(), is_there)

    def test_a_command_with_children_ends_with_its_critical_path(self):
        output = self.text("record", "--", "sh", "-c", "sleep 0.2; sleep 0.01")
        self.assertRegex(output, r"(?si)critical path.*sleep 0\.2")

    def test_a_command_that_works_leads_with_its_path_and_a_timer_does_not(self):
        script = "import time\nwhile time.process_time() < 0.3: sum(range(10000))"
        output = self.text("record", "--", sys.executable, "-c", script)
        self.assertIn("Its critical path", output.splitlines()[0])
        self.assertRegex(output, r"(?s)hottest of \d+ samples.* events lost")
        self.assertNotIn("critical path", self.text("record", "-a", "--", "sleep", "0.5"))


class Dumped(Waits):
    def test_a_deadlock_is_named_and_reads_back(self):
        pid = self.hang("deadlock")
        text = self.text("dump", "-p", pid)
        if "call=futex" not in text:
            self.skipTest("no right to look into another process")
        self.assertNotIn("starved", text)
        for source in (["-p", pid], [self.write("dump.txt", text)]):
            rows = self.rows("dump", *source)
            waiter, holder = only(rows, name="waiter"), only(rows, name="holder")
            self.assertEqual((waiter["object"], waiter["deadlock"]), ("futex table_lock", 1))
            self.assertEqual(waiter["held_by_tid"], holder["tid"])
            self.assertTrue(waiter["stack"])

    def after_requests(self, count, answered):
        """What a client waits for once it has made these requests, all within a tick or so."""
        with socket.create_server(("127.0.0.1", 0)) as server:
            script = f"""if True:
                import socket
                link = socket.create_connection({server.getsockname()})
                for _ in range({count}):
                    link.send(b"?")
                    link.recv(1)
                link.recv(1)"""
            with (
                subprocess.Popen([sys.executable, "-c", script]) as client,
                server.accept()[0] as link,
            ):
                for _ in range(answered):
                    link.send(link.recv(1))
                time.sleep(0.3)
                (row,) = self.rows("dump", "-p", client.pid)
                client.kill()
        if not row["call"]:
            self.skipTest("no right to look into another process")
        return row["waits_for"]

    def test_a_subscriber_is_told_from_a_caller_that_hangs(self):
        self.assertIsNone(self.after_requests(3, answered=3))
        self.assertEqual(self.after_requests(3, answered=2), "reply")
