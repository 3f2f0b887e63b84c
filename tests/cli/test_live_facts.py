"""The probes and /proc give the same, right facts of a wait."""

import contextlib
import os
import pathlib
import shutil
import signal
import subprocess
import time

from harness import TOOLS, needs
from recording import Recorder

UNSUPPORTED = (77, signal.SIGSEGV)
LAST_WAIT = """SELECT s.call, s.object, o.kind, o.side, h.tid AS holder, s.code,
                      (SELECT kind FROM stall WHERE thread_id = s.thread_id AND open) AS stall
               FROM state s LEFT JOIN object o ON o.id = s.object_id
                            LEFT JOIN thread h ON h.id = s.holder_thread_id
               WHERE s.tid = {} AND s.state = 'sleeping' ORDER BY s.start_ns DESC LIMIT 1"""
AWAITED = object()  # the thread that the program said it would wait for

# By kind of wait: what both must find. `object` is the end of its text.
FACTS = {
    "plain_futex": {"call": "futex", "kind": "futex", "holder": None, "stall": None},
    "futex_beside_tid": {"kind": "futex", "holder": None, "stall": None},
    "futex_with_tid": {"kind": "futex", "holder": None},
    "futex_list": {"call": "futex_waitv", "object": "futex gate"},
    "join": {"kind": "child", "holder": AWAITED},
    "read_lock": {"object": "futex catalog", "holder": AWAITED, "stall": "lock"},
    "write_lock": {"object": "futex catalog", "holder": AWAITED, "stall": "lock"},
    "child_by_descriptor": {"call": "waitid", "holder": AWAITED},
    "child_of_other_thread": {"kind": "child", "holder": AWAITED},
    "either_child": {"kind": "child", "holder": None},
    "only_child": {"kind": "child", "holder": AWAITED},
    "splice_from_empty": {"object": "/source", "stall": None},
    "splice_to_full": {"object": "/sink", "stall": "full"},
    "bound_client": {"object": "bus", "side": "connected", "stall": "call"},
    "named_client": {"object": "bus", "side": "connected", "stall": "call"},
    "pair_with_credentials": {"kind": "socket", "side": None, "stall": None},
    "udp_client": {"side": "connected", "stall": "call"},
    "udp_server": {"side": "listening", "stall": None},
    "udp_daemon": {"stall": None},
    "sleep_long": {"call": "clock_nanosleep", "stall": None},
    "idle_ring": {"call": "io_uring_enter", "stall": None},
}


def await_state(child, letter):
    """Returns once the child is the waiter and in that state, or has ended."""
    while child.poll() is None:
        if f"(waiter) {letter}" in pathlib.Path(f"/proc/{child.pid}/stat").read_text():
            return
        time.sleep(0.002)


@needs("sqlite", "elf")
class Facts(Recorder):
    def setUp(self):
        super().setUp()
        self.need_probes()

    def launch(self, kind, program=TOOLS / "live_facts"):
        folder = self.folder / f"{kind}-{time.monotonic_ns()}"
        folder.mkdir()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = subprocess.Popen([program, kind], cwd=folder, start_new_session=True, **pipes)
        self.addCleanup(self.end, child)
        child.awaited = int(child.stdout.readline())
        return child

    @staticmethod
    def end(child):
        with contextlib.suppress(ProcessLookupError), child:
            os.killpg(child.pid, signal.SIGKILL)

    @staticmethod
    def begin(children):
        for child in children:
            child.stdin.close()
            await_state(child, "S")

    @staticmethod
    def stop_and_continue(children):
        for child in children:
            for number, letter in ((signal.SIGSTOP, "T"), (signal.SIGCONT, "S")):
                child.send_signal(number)
                await_state(child, letter)

    @contextlib.contextmanager
    def recording(self):
        recorder = self.start("-g", "-a")
        yield
        time.sleep(0.3)
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)

    def last_wait(self, child):
        if child.poll() in UNSUPPORTED:
            self.skipTest("this kernel does not have that call")
        return self.rows("sql", self.path, LAST_WAIT.format(child.pid))[0]

    def check_all(self, before, during):
        children = {kind: self.launch(kind) for kind in FACTS}
        for step in before:
            step(children.values())
        with self.recording():
            for step in during:
                step(children.values())
        for kind, child in children.items():
            with self.subTest(kind):
                found = self.last_wait(child)
                wanted = {k: child.awaited if v is AWAITED else v for k, v in FACTS[kind].items()}
                self.assertTrue((found["object"] or "").endswith(wanted.pop("object", "")), found)
                self.assertEqual({key: found[key] for key in wanted}, wanted)

    def test_waits_that_begin_in_the_recording(self):
        self.check_all([], [self.begin])

    def test_waits_that_began_before_it(self):
        self.check_all([self.begin], [])

    def test_waits_that_go_on_after_a_stop_in_the_recording(self):
        self.check_all([self.begin], [self.stop_and_continue])

    def test_waits_that_went_on_after_a_stop_before_it(self):
        self.check_all([self.begin, self.stop_and_continue], [])

    def recorded_wait(self, *arguments):
        child = self.launch(*arguments)
        with self.recording():
            self.begin([child])
        return self.last_wait(child)

    def test_a_retried_lock_keeps_its_file_when_the_descriptor_is_reused(self):
        self.assertRegex(self.recorded_wait("retry_lock")["object"], "/wanted$")

    def test_a_32_bit_call_is_not_named_by_the_64_bit_table(self):
        self.assertIn(self.recorded_wait("call_of_32_bits")["call"], (None, "pause"))

    def test_a_condition_variable_of_musl_is_no_lock_and_sccp_is_not_the_programs(self):
        if not shutil.which("musl-gcc"):
            self.skipTest("musl-gcc is not installed")
        source = """#include <pthread.h>
            #include <sys/prctl.h>
            #include <unistd.h>
            pthread_mutex_t lock;
            pthread_cond_t ready;
            void next_job(void) { pthread_mutex_lock(&lock); pthread_cond_wait(&ready, &lock); }
            int main(void) {
                write(1, "0\\n", 2); read(0, &(char){0}, 1); prctl(PR_SET_NAME, "waiter");
                next_job();
            }"""
        program = self.folder / "pool"
        subprocess.run(
            ["musl-gcc", "-static", self.write("p.c", source), "-o", program], check=True
        )
        found = self.recorded_wait("musl", program)
        self.assertIsNone(found["stall"])
        self.assertEqual(found["code"], "next_job")  # though musl has no rules for unwinding
