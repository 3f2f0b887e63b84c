"""Holds the recording of essentials.sh to its causes, whatever the kernel and architecture."""

from harness import Case, only
from test_guest_recordings import GUEST

RECORDING = GUEST / "essentials.data"
PLANTED = [
    ("ui", "chain", {"loader"}, "held by cache"),
    ("audio", "contention", {"indexer", "encode-0", "encode-1", "encode-2"}, "CPU 1 taken by"),
    ("control", "inversion", {"planner"}, "logger could not run"),
    ("db", "io", {"backup"}, "backup had"),
    ("api", "throttled", {None}, "throttled by cpu.max of /"),
    ("waiter", "chain", {"holder"}, "flock on /out/backup.lock, held by holder"),
]


class Essentials(Case):
    def stall(self, victim):
        return self.rows("stalls", RECORDING, "--name", victim)[0]

    def test_all_the_programs_run(self):
        self.assertNotRegex((GUEST / "essentials.txt").read_text(), "without eBPF|refused")

    def test_planted_causes(self):
        for victim, verdict, culprits, words in PLANTED:
            with self.subTest(victim):
                stall = self.stall(victim)
                self.assertEqual(stall["verdict"], verdict)
                self.assertIn(stall["by_name"], culprits)
                self.assertIn(words, stall["sentence"])

    def test_requests(self):
        requests = only(self.rows("requests", RECORDING), port=8080)
        self.assertEqual((requests["label"], requests["count"]), ("GET /cart/*", 4))
        self.assertGreaterEqual(requests["p50_ns"], 300_000_000)

    def test_python_stacks(self):
        stall = self.stall("customer")
        self.assertIn("a reply from shop (127.0.0.1:8080)", stall["sentence"])
        self.assertEqual((stall["code"], stall["by_code"]), ("fetch_carts", "ask_warehouse"))

    def test_no_thread_for_interrupts_is_blamed_for_a_wait(self):
        waits = self.rows("states", RECORDING, "--state", "sleeping,blocked", "--name", "live_*")
        wakers = {wait["waker_name"].split("/")[0] for wait in waits if wait["waker"] == "thread"}
        self.assertEqual(wakers & {"rcuc", "irq_work"}, set())

    def test_a_disk_wait_does_not_end_in_the_sleep_of_its_interrupts_thread(self):
        self.assertNotRegex(self.text("why", RECORDING, "--name", "db"), r"irq/\S+, which slept")

    def test_a_timer_ends_a_sleep_also_from_a_thread(self):
        sleeps = self.rows("states", RECORDING, "--name", "shop", "--state", "sleeping")
        wakers = [sleep["waker"] for sleep in sleeps if sleep["code"] == "ask_warehouse"]
        self.assertEqual(wakers, ["timer"] * 4)
