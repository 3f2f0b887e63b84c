"""`watch`, on requests and calls."""

import collections
import json
import re
import signal
import socket
import subprocess
import sys
import time

from harness import only
from test_live_watch import PATIENCE, Watching

# An event loop. It answers "slow" after sleeping in its handler, and keeps "poll" until a "post".
SERVER = """
import pathlib, selectors, socket, time
pathlib.Path("/proc/self/comm").write_text("broker")
door = socket.create_server(("127.0.0.1", 0))
print(door.getsockname()[1], flush=True)
loop, polls = selectors.DefaultSelector(), []
loop.register(door, selectors.EVENT_READ)
while True:
    for key, _ in loop.select():
        if key.fileobj is door:
            loop.register(door.accept()[0], selectors.EVENT_READ)
        elif (word := key.fileobj.recv(4)) == b"poll":
            polls.append(key.fileobj)
        elif not word:
            loop.unregister(key.fileobj)
        else:
            time.sleep(0.4 if word == b"slow" else 0)
            while word == b"post" and polls:
                polls.pop().send(b"news")
            key.fileobj.send(b"done")
"""
# Sends each line of its input, and awaits the answer in a read or in a loop that ticks.
CLIENT = """
import pathlib, select, socket, sys
pathlib.Path("/proc/self/comm").write_text(sys.argv[2])
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
loop = select.epoll()
loop.register(link, select.EPOLLIN)
for line in sys.stdin:
    link.send(line.strip().encode())
    while sys.argv[2] == "looper" and not loop.poll(0.02):
        sum(range(100_000))
    print(link.recv(4).decode(), flush=True)
"""
WEB_SERVER = """
import pathlib, socket, time
pathlib.Path("/proc/self/comm").write_text("shop")
door = socket.create_server(("127.0.0.1", 0))
print(door.getsockname()[1], flush=True)
link = door.accept()[0]
link.recv(1000)
time.sleep(0.4)
link.send(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
input()
"""
# Serves one slow request on a Unix socket, and then one on each of 69 ports.
MANY_SERVERS = """
import socket, sys, threading, time
doors = [socket.create_server(sys.argv[1], family=socket.AF_UNIX)]
doors += [socket.create_server(("127.0.0.1", 0)) for _ in range(69)]
def serve():
    for door in doors:
        link = door.accept()[0]
        link.recv(4)
        time.sleep(0.03)
        link.send(b"done")
print("ready", flush=True)
input()
server = threading.Thread(target=serve)
server.start()
for door in doors:
    with socket.socket(door.family) as link:
        link.connect(door.getsockname())
        link.send(b"slow")
        link.recv(4)
server.join()
print("done", flush=True)
input()
"""


class Turns(Watching):
    def launch(self, script, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        process = self.enterContext(
            subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes)
        )
        self.addCleanup(process.kill)
        return process

    def client(self, name):
        if not hasattr(self, "port"):
            self.port = self.launch(SERVER).stdout.readline().strip()
        client = self.launch(CLIENT, self.port, name)
        self.ask(client, "ping")
        return client

    def ask(self, client, word):
        print(word, file=client.stdin)
        self.assertEqual(client.stdout.readline(), "done\n")

    def test_an_event_loops_slow_call_is_told(self):
        looper = self.client("looper")
        self.start(names=("--name", "looper"))
        self.ask(looper, "slow")
        row = self.incident(kind="call")
        self.assertGreater(row["ns"], 390e6)
        self.assertIn(self.port, row["sentence"])

    def test_a_slow_request_is_told_amid_a_flood_of_quick_ones(self):
        client = self.client("caller")
        self.start("--min", "300ms", names=("--port", self.port))
        words = ["ping"] * 1000 + ["slow"] + ["ping"] * 1000
        print(*words, sep="\n", file=client.stdin)
        self.assertEqual([client.stdout.readline() for _ in words], ["done\n"] * len(words))
        self.stop()
        told = [json.loads(line) for line in iter(self.printed.get, None)]
        row = only(told, kind="request", port=int(self.port))
        self.assertGreater(row["ns"], 390e6)
        self.assertFalse(row["open"])

    def test_a_port_chooses_its_server_and_no_other(self):
        other = self.client("caller")
        del self.port
        chosen = self.client("caller")
        self.start(names=("--port", self.port))
        self.ask(other, "slow")
        self.ask(chosen, "slow")
        self.stop()
        told = [json.loads(line) for line in iter(self.printed.get, None)]
        told = [(row["kind"], row["port"]) for row in told if row["kind"] != "cpu"]
        self.assertEqual(told, [("request", int(self.port))])

    def test_a_long_poll_that_outlasts_the_memory_is_no_stall(self):
        early, late, poster = (self.client(name) for name in ("poller1", "poller2", "poster"))
        print("poll", file=early.stdin)
        self.start("--last", "3s", names=("--name", "poller*"))
        print("poll", file=late.stdin)
        time.sleep(4)
        self.watcher.send_signal(signal.SIGUSR2)
        during = self.await_words("saved").split()[-1]
        self.ask(poster, "post")
        self.assertEqual([early.stdout.readline(), late.stdout.readline()], ["news\n"] * 2)
        self.stop()
        told = [json.loads(line) for line in iter(self.printed.get, None)]
        self.assertEqual([row for row in told if row["kind"] != "cpu"], [])
        saved = self.json("stalls", during, "--name", "poller*")
        self.assertEqual([row for row in saved["rows"] if row["kind"] != "cpu"], [])
        self.assertTrue(only(saved["unclassed"], name="poller2")["open"])

    def test_a_slow_request_is_told_saved_and_counted_once(self):
        self.port = self.launch(SERVER).stdout.readline().strip()
        client = self.client("client")
        self.start("--metrics", "m.prom", "--min", "300ms", names=("--name", "broker"))
        poller = self.client("poller")
        print("poll", file=poller.stdin)
        self.ask(client, "slow")
        row = self.incident(kind="request", port=int(self.port))
        self.assertEqual((row["victims"], row["label"]), (f"broker :{self.port}", None))
        self.assertGreater(row["ns"], 390e6)
        saved = self.rows("stalls", row["recording"], "--name", "broker")
        self.assertEqual(only(saved, kind="request", port=row["port"])["ns"], row["ns"])
        self.ask(client, "post")
        self.assertEqual(poller.stdout.readline(), "news\n")
        self.ask(client, "slow")
        self.ask(client, "ping")  # the server has returned from its write
        self.stop()
        self.incident(kind="request", incident=row["incident"], seen=2)
        counts = {
            name: count
            for name, count in self.metrics().items()
            if name.startswith(f'whywait_slow_request_seconds_count{{port="{self.port}"')
        }
        series = f'whywait_slow_request_seconds_count{{port="{self.port}",cause="timer"}}'
        self.assertEqual(counts, {series: 2})

    def test_a_slow_request_has_its_label(self):
        port = self.launch(WEB_SERVER).stdout.readline().strip()
        self.start("--labels", "--format", "text", names=("--name", "shop"))
        with socket.create_connection(("127.0.0.1", int(port))) as link:
            link.send(b"GET /cart/1234?key=secret HTTP/1.1\r\n\r\n")
            link.recv(100)
        while "GET" not in (line := self.printed.get(timeout=PATIENCE)):
            pass
        self.assertIn(f"  shop :{port}  GET /cart/*: slept", line)

    def test_a_budget_on_a_port(self):
        self.port = self.launch(SERVER).stdout.readline().strip()
        budget = f":{self.port}:max<300ms"
        self.start("--budget", budget, names=())
        self.ask(self.client("client"), "slow")
        self.stop()
        row = self.incident(kind="budget", budget=budget)
        self.assertEqual((row["port"], row["victims"]), (int(self.port), f"broker :{self.port}"))

    def test_the_histogram_has_a_bounded_number_of_ports(self):
        server = self.launch(MANY_SERVERS, str(self.folder / 'a"b\\c\n'))
        self.assertEqual(server.stdout.readline(), "ready\n")
        self.start("--metrics", "m.prom", "--min", "20ms", names=("--pid", server.pid))
        self.ask(server, "go")
        self.stop()
        counts = collections.Counter()
        for name, count in self.metrics().items():
            if found := re.match(r'whywait_slow_request_seconds_count{port="(.*)",cause=', name):
                counts[found[1]] += count
        self.assertEqual((len(counts), counts["other"], counts.total()), (65, 6, 70))
        self.assertTrue(any(r"/a\"b\\c\\" in port for port in counts), counts)
