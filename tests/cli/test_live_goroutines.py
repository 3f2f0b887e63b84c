"""Goroutines, through `dump -p` and `record`, with the `go` on the PATH."""

import json
import os
import pathlib
import platform
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request

from recording import Recorder

SOURCE = """package main

import ("fmt"; "net"; "net/http"; "runtime"; "sync"; "time")

type bank struct { name string; accounts, journal sync.Mutex }

var both sync.WaitGroup

func meet() { both.Done(); both.Wait() }

func (b *bank) pay() {
    b.accounts.Lock(); defer b.accounts.Unlock()
    meet()
    b.journal.Lock(); defer b.journal.Unlock()
}

func (b *bank) audit() {
    b.journal.Lock(); defer b.journal.Unlock()
    meet()
    b.accounts.Lock(); defer b.accounts.Unlock()
}

func (b *bank) balance(http.ResponseWriter, *http.Request) {
    b.accounts.Lock(); defer b.accounts.Unlock()
}

func nextJob(jobs chan int) int { return <-jobs }

var turn sync.Mutex

func takeTurns(jobs chan int) { for { turn.Lock(); nextJob(jobs); turn.Unlock() } }

func main() {
    b, jobs := &bank{}, make(chan int)
    both.Add(2)
    go b.pay()
    go b.audit()
    go func() { for { nextJob(jobs) } }()
    go func() { c := sync.NewCond(&sync.Mutex{}); c.L.Lock(); c.Wait() }()
    go func() { var never sync.WaitGroup; never.Add(1); never.Wait() }()
    http.HandleFunc("/balance", b.balance)
    http.HandleFunc("/poll", func(http.ResponseWriter, *http.Request) { nextJob(jobs) })
    http.HandleFunc("/pool", func(http.ResponseWriter, *http.Request) {
        for i := 0; i < 3; i++ { go takeTurns(jobs) }
    })
    http.HandleFunc("/stacks", func(w http.ResponseWriter, _ *http.Request) {
        text := make([]byte, 1<<20)
        w.Write(text[:runtime.Stack(text, true)])
    })
    listener, _ := net.Listen("tcp", "127.0.0.1:0")
    time.Sleep(100 * time.Millisecond)
    fmt.Println(listener.Addr().(*net.TCPAddr).Port)
    http.Serve(listener, nil)
}
"""


@unittest.skipUnless(shutil.which("go") and platform.machine() == "x86_64", "needs Go on x86-64")
class Goroutines(Recorder):
    FLAGS = ()

    @classmethod
    def setUpClass(cls):
        folder = pathlib.Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, folder)
        (folder / "bank.go").write_text(SOURCE)
        cache = os.environ.get("GOCACHE", str(folder / "cache"))
        subprocess.run(
            ["go", "build", *cls.FLAGS, "-o", "bank", "bank.go"],
            cwd=folder,
            env={**os.environ, "GOCACHE": cache},
            check=True,
        )
        cls.program = folder / "bank"

    def setUp(self):
        super().setUp()
        self.need_probes()
        self.bank = subprocess.Popen([self.program], stdout=subprocess.PIPE)
        self.addCleanup(self.bank.communicate)
        self.addCleanup(self.bank.kill)
        self.port = int(self.bank.stdout.readline())

    def own_stacks(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/stacks", timeout=20) as reply:
            return reply.read().decode()

    def stalls_with(self, path, *options):
        recorder = self.start("-a", "-o", self.path, *options)
        self.own_stacks()
        time.sleep(0.3)
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(f"GET {path} HTTP/1.1\r\nHost: bank\r\n\r\n".encode())
            time.sleep(1)
            recorder.terminate()
            recorder.wait()
        return self.text("stalls", self.path, "--pid", self.bank.pid)

    def test_a_dump_has_the_runtimes_own_frames(self):
        own = self.own_stacks()
        rows = {row["name"]: row for row in self.rows("dump", "-p", self.bank.pid)}
        for function, state in [
            ("main.(*bank).pay", "waiting for a Mutex"),
            ("main.(*bank).audit", "waiting for a Mutex"),
            ("main.nextJob", "waiting for a channel"),
        ]:
            (stack,) = [part for part in own.split("\n\n") if f"\n{function}(" in part]
            place = stack.split(f"\n{function}(")[1].splitlines()[1].split()[0]
            row = rows[stack.split(" [")[0]]
            self.assertEqual(row["vm_state"], state)
            self.assertIn(f"{function} ({place})", json.dumps(row))

    def test_a_request_that_hangs_names_the_deadlock(self):
        said = self.stalls_with("/balance")
        self.assertEqual(said.count("deadlock"), 1)
        self.assertRegex(
            said,
            r"still waits in main.\(\*bank\).balance for a Mutex, probably held by "
            r"main.\(\*bank\).pay, which waits for a Mutex held by main.\(\*bank\).audit.*deadlock",
        )
        self.whywait("export", self.path, "--to", "perfetto", "-o", "export")
        self.assertRegex(self.text("stalls", "export", "--pid", self.bank.pid), r"audit.*deadlock")

    def test_a_recording_from_memory_names_it_too(self):
        self.assertRegex(self.stalls_with("/balance", "--last", "10s"), r"\.audit.*deadlock")

    def test_a_long_poll_beside_a_deadlock_is_no_stall(self):
        self.assertNotRegex(self.stalls_with("/poll"), f":{self.port} .*(still |Mutex)|nextJob")

    def goroutines_stalls(self):
        query = "SELECT kind, verdict, code, by_code FROM stall WHERE code LIKE 'main.%'"
        return sorted(tuple(row.values()) for row in self.rows("sql", self.path, query))

    def test_a_deadlock_without_requests_is_a_stall_and_an_idle_pool_is_none(self):
        said = self.stalls_with("/pool")
        self.assertRegex(said, "deadlock: a goroutine still waits in main.*, probably held by main")
        self.assertNotRegex(said, "takeTurns|nextJob|Cond|WaitGroup")
        self.assertIn("takeTurns", self.own_stacks())
        pay, audit = "main.(*bank).pay", "main.(*bank).audit"
        self.assertEqual(
            self.goroutines_stalls(),
            [("lock", "deadlock", audit, pay), ("lock", "deadlock", pay, audit)],
        )

    def test_a_deadlock_whose_process_is_killed(self):
        recorder = self.start("-a", "-o", self.path)
        self.own_stacks()
        time.sleep(1.3)
        self.bank.kill()
        self.bank.wait()
        recorder.terminate()
        recorder.wait()
        self.assertRegex(
            self.text("stalls", self.path, "--pid", self.bank.pid),
            "deadlock: a goroutine waited in main.*until the process ended",
        )


class Stripped(Goroutines):
    FLAGS = ("-ldflags=-s -w",)


class PositionIndependent(Goroutines):
    """As several distributions build it. The heap then lies below the program."""

    FLAGS = ("-buildmode=pie",)
