"""Under systemd, the unit tells and saves what a plain root's `watch` does, and is confined."""

from harness import Case, only
from test_guest_recordings import GUEST

WATCHERS = ("service", "root")
LINES = {
    "replaced library": r"deadlock: still waits in hold_table for the mutex index_lock, held by "
    r"waiter, which still waits in find_row|deadlock: still waits in find_row for the mutex "
    r"table_lock, held by holder, which still waits in hold_table",
    "container": r"client  still waits in redisNetRead for a reply from .*127\.0\.0\.1:6379",
    "another user's home": r"waiter  deadlock: still waits in main to write to the full pipe \d+, "
    r"read by holder, which still waits for waiter",
}


def read(name):
    return (GUEST / f"unit-{name}").read_text()


def recordings(watcher):
    return sorted((GUEST / f"unit-{watcher}").iterdir())


class Unit(Case):
    def test_it_ran_with_debians_sysctl(self):
        self.assertEqual(read("paranoid.txt"), "3\n")

    def test_both_tell_of_each_stall(self):
        for watcher in WATCHERS:
            for stall, line in LINES.items():
                with self.subTest(watcher=watcher, stall=stall):
                    self.assertRegex(read(f"{watcher}.txt"), line)

    def test_waits_under_way_have_the_same_stacks_and_objects(self):
        def waits(watcher):
            names = ("--name", "waiter", "--name", "client")
            rows = self.rows("dump", recordings(watcher)[0], "--at", "0.1s", *names)
            return {row["name"]: (row["stack"], row["object"]) for row in rows}

        found = waits("service")
        self.assertEqual(found, waits("root"))
        self.assertLessEqual({"do_futex", "pthread_mutex_lock", "find_row"}, {*found["waiter"][0]})
        self.assertLessEqual({"tcp_recvmsg", "redisNetRead"}, {*found["client"][0]})
        self.assertIn(":6379", found["client"][1])

    def test_a_program_in_tmp_is_read_after_its_end(self):
        pid = int(read("job.pid"))
        for watcher in WATCHERS:
            with self.subTest(watcher):
                rows = self.rows("stalls", recordings(watcher)[-1], "--tid", pid)
                self.assertEqual(only(rows, tid=pid)["code"], "find_row")

    def test_its_metrics_stay_the_exporters(self):
        self.assertIn('whywait_stalls_total{verdict="deadlock"}', read("metrics.prom"))
        self.assertIn('cgroup="/system.slice/script.service"', read("metrics.prom"))
        self.assertEqual(read("metrics-owner.txt"), "1000:1000 640\n")

    def test_it_drains_the_buffers_at_the_top_priority(self):
        self.assertIn("(whywait-drain) -20", read("nice.txt"))

    def test_it_stops_cleanly(self):
        self.assertEqual(set(read("stopped.txt").split()), {"Result=success", "ExecMainStatus=0"})

    def test_the_journal_has_plain_lines(self):
        first, *others = read("service.txt").splitlines()
        self.assertEqual(first, "whywait: watching for stalls of 50.0 ms or more")
        self.assertEqual([line for line in others if line.startswith("{")], [])
        saved = f"saved /var/lib/whywait/{recordings('service')[0].name}"
        self.assertIn(saved, map(str.strip, others))

    def test_it_can_write_only_in_its_folders(self):
        mounts = [line.split() for line in read("mounts.txt").splitlines()]
        writable = {mount[1] for mount in mounts if mount[3].startswith("rw")}
        self.assertEqual(writable, {"/var/lib/whywait", "/var/lib/node_exporter"})
        self.assertIn("/data/stalls: Read-only file system", read("journal.txt"))
