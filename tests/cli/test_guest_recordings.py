"""What the eBPF recorder wrote in the guest of tests/guest. `./dev test-guest` runs these tests on
fresh recordings from each kernel, by naming their folder in GUEST_OUT."""

import os
import pathlib
import re

from harness import DATA, Case, only

GUEST = pathlib.Path(os.environ.get("GUEST_OUT", DATA / "ebpf"))


class Recordings(Case):
    def stall(self, recording, victim="waiter"):
        return self.rows("stalls", GUEST / f"{recording}.data", "--name", victim)[0]

    def printed(self, recording):
        return (GUEST / f"{recording}.txt").read_text()

    def test_a_real_server_leads_the_list(self):
        first = self.rows("stalls", GUEST / "redis.data")[0]
        self.assertEqual((first["by_name"], first["by_code"]), ("redis-server", "keysCommand"))
        client = self.stall("redis", "reader")
        self.assertIn("a reply from redis-server (127.0.0.1:6379)", client["sentence"])
        self.assertEqual(client["by_code"], "keysCommand")

    def test_a_mutex_inside_and_outside_a_pid_namespace(self):
        for recording in ("mutex", "namespace"):
            stall = self.stall(recording)
            self.assertEqual((stall["call"], stall["object"]), ("futex", "futex table_lock"))
            self.assertEqual((stall["code"], stall["by_code"]), ("find_row", "compact_table"))
        self.assertIn("table_lock, held by holder", self.printed("namespace"))

    def test_a_file_lock_and_a_full_pipe(self):
        self.assertIn("flock on /out/backup.lock, held by holder", self.stall("flock")["sentence"])
        self.assertRegex(self.stall("pipe")["sentence"], r"full pipe \d+, read by holder")

    def test_a_reply_is_one_wait_however_it_is_awaited(self):
        for how in ("read", "poll", "epoll"):
            stall, port = self.stall(how), re.search(r"^\d+$", self.printed(how), re.M)[0]
            self.assertIn(f"a reply from holder (127.0.0.1:{port})", stall["sentence"])
            self.assertFalse(stall["inferred"])
            # A row counts all the thread's stalls, and a guest's CPUs are often late by some ms.
            path = GUEST / f"{how}.data"
            long = self.rows("stalls", path, "--name", "waiter", "--min", "50ms")[0]
            self.assertEqual((long["count"], long["ns"]), (1, stall["ns"]))
            self.assertGreaterEqual(stall["ns"], 50_000_000)  # most of the holder's 100 ms
            self.assertLess(stall["total_ns"], 2 * stall["ns"])

    def test_a_deadlock_from_before_the_recording(self):
        # Both have waited all along, so either may come first.
        rows = self.rows("stalls", GUEST / "deadlock.data", "--name", "waiter")
        self.assertCountEqual(
            [(row["name"], row["verdict"], row["by_name"]) for row in rows],
            [("waiter", "deadlock", "holder"), ("holder", "deadlock", "waiter")],
        )

    def test_a_quota_is_named(self):
        for victim in ("api", "waiter"):
            sentence = self.stall("throttled", victim)["sentence"]
            self.assertIn("throttled by cpu.max of /shop/api (20 ms per 100 ms)", sentence)

    def test_a_neighbour_is_named_by_its_unit(self):
        path = GUEST / "neighbour.data"
        stall = only(self.rows("stalls", path, "--cgroup", "/shop"), name="api")
        self.assertIn("taken by tar of backup.service", stall["sentence"])
        groups = self.rows("summary", path, "--by", "cgroup")
        self.assertEqual(groups[1]["name"], "/system.slice/backup.service")

    def test_cpus_that_come_back_are_recorded(self):
        path = GUEST / "hotplug.data"
        running = self.rows("states", path, "--name", "holder", "--state", "running")
        self.assertEqual({row["cpu"] for row in running}, {2, 3})
        self.assertEqual(self.json("stalls", path)["warnings"], [])

    def test_a_full_ring_is_a_counted_loss(self):
        told = re.search(r"(\d+) events were lost in all", self.printed("full-ring"))[1]
        self.assertEqual(self.json("info", GUEST / "full-ring.data")["lost_events"], int(told))

    def test_without_btf_it_falls_back_and_says_so(self):
        self.assertIn("without eBPF (this kernel has no BTF)", self.printed("no-btf"))
        waits = self.rows("states", GUEST / "no-btf.data", "--name", "waiter")
        self.assertIn("holder", [row["waker_name"] for row in waits])
