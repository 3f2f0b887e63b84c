"""`record --labels` and `watch --labels`: the shapes reach the file, and the bytes never do."""

import signal
import subprocess
import sys

from harness import only
from test_live_watch import Watching

SECRETS = (b"hunter2", b"ann@example.com", b"sk9Xq2LmZ", b"swordfish")
# Has each conversation on a connection of its own. With "hang", the last gets no answer.
TALKER = r"""
import socket, struct, sys, threading, time

def postgres(kind, body):
    return kind + struct.pack(">I", len(body) + 4) + body

def mysql(body, number=0):
    return struct.pack("<I", len(body) | number << 24) + body

def serve(door, turns, step):
    link = door.accept()[0]
    for request, answer in turns:
        left = len(request)
        while left:
            left -= len(link.recv(min(step, left)))
        link.sendall(answer) if answer else time.sleep(600)

def talk(turns, step=1 << 16, family=socket.AF_INET):
    door = socket.socket(family)
    door.bind(("127.0.0.1", 0) if family == socket.AF_INET else "door")
    door.listen()
    threading.Thread(target=serve, args=(door, turns, step), daemon=True).start()
    with socket.socket(family) as link:
        link.connect(door.getsockname())
        for request, answer in turns:
            link.sendmsg([request[:3], request[3:]])
            answer or print("hangs", flush=True)
            link.recv(99)

get = b"GET /users/ann@example.com/keys/sk9Xq2LmZ?password=hunter2 HTTP/1.1\r\n\r\n"
post = b"POST /upload HTTP/1.1\r\n\r\n" + b"GET /swordfish HTTP/1.1\r\n" * 2000
talk([(get, b"ok"), (post, b"ok")] * 3, step=1000)
talk([(b"*2\r\n$4\r\nAUTH\r\n$7\r\nhunter2\r\n", b"+OK")] * 3, step=1)
sync = postgres(b"S", b"")
parse = postgres(b"P", b"s\0select a /* swordfish */ from t where b = 'hunter2'\0\0\0") + sync
bind = postgres(b"B", b"\0s\0\0\0\0\1\0\0\0\7hunter2\0\0") + sync
talk([(parse, b"1")] + [(bind, b"2")] * 3, family=socket.AF_UNIX)
prepare = mysql(b'\x16delete from t where b = "hunter2"'), mysql(b"\0\7" + bytes(10), 1)
talk([prepare] + [(mysql(b"\x17\7\0\0\0\0\1\0\0\0swordfish"), b"ok")] * 3, step=4)
if "hang" in sys.argv:
    talk([(b"PUT /stuck/hunter2 HTTP/1.1\r\n\r\n", None)])
"""
COUNTS = {
    "GET /users/*/keys/*": 3,
    "POST /upload": 3,
    "AUTH": 3,
    "prepare select a from t where b = ?": 1,
    "select a from t where b = ?": 3,
    "prepare delete from t where b = ?": 1,
    "delete from t where b = ?": 3,
}


class Labels(Watching):
    def setUp(self):
        super().setUp()
        self.talker = [sys.executable, self.write("talker.py", TALKER)]

    def record(self, *options):
        command = ("record", "-q", "--no-stacks", "--compress", 0, *options, "--", *self.talker)
        done = self.whywait(*command, status=(0, 2))
        if done.returncode or b"without " in done.stderr:
            self.skipTest("no rights to load eBPF programs")
        return self.folder / "perf.data"

    def counts(self, trace):
        rows = self.rows("requests", trace)
        return {row["label"]: row["count"] for row in rows if row["label"] in COUNTS}

    def assert_no_secret(self, content):
        self.assertIn(b"GET /users/*/keys/*", content)
        for secret in SECRETS:
            self.assertNotIn(secret, content)

    def test_a_recording_and_its_export_have_the_shapes_and_no_secret(self):
        trace = self.record("--labels")
        self.assert_no_secret(trace.read_bytes())
        self.assertEqual(self.counts(trace), COUNTS)
        self.whywait("export", trace, "--to", "perfetto", "-o", "exported")
        self.assertEqual(self.counts("exported"), COUNTS)

    def test_without_the_option_there_is_none(self):
        self.assertNotIn(b"GET /users", self.record().read_bytes())

    def test_the_option_needs_ebpf(self):
        self.assertIn("needs eBPF", self.refusal("record", "--labels", "--no-ebpf", "--", "true"))

    def hang(self):
        command = [*self.talker, "hang"]
        talker = self.enterContext(
            subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE)
        )
        self.addCleanup(talker.kill)
        self.assertEqual(talker.stdout.readline(), b"hangs\n")
        return talker

    def test_a_watchers_file_names_a_request_that_is_older_than_its_memory(self):
        self.start("--labels", "--last", "1s")
        talker = self.hang()
        with self.assertRaises(subprocess.TimeoutExpired):
            talker.wait(3)
        self.watcher.send_signal(signal.SIGUSR2)
        saved = self.await_words("saved").split()[-1]
        self.assertEqual(only(self.rows("requests", saved), label="PUT /stuck/*")["open_count"], 1)
