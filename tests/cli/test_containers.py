"""Pods and containers, in what tests/guest/containers.sh recorded from inside a container."""

from harness import DATA, Case, only
from test_guest_recordings import GUEST

NODE = GUEST / "containers.data"
API = "api-7d9c5b6f4-x2x4q"


class Containers(Case):
    def containers(self, *choice, trace=NODE):
        return {row["container"] for row in self.rows("threads", trace, *choice)}

    def stall(self, name):
        return self.rows("stalls", NODE, "--name", name)[0]

    def test_each_is_named_as_people_know_it(self):
        # One shares the machine's host name, and LXC's name is not its host name.
        names = {"cache-0", "cache-1", API, "4444dddd4444", "shop", "migrate", "thumbs", "tools"}
        self.assertEqual(self.containers(), names | {None})
        self.assertEqual(self.containers("--name", "true"), {"migrate"})
        exported = self.folder / "node.pftrace"
        self.whywait("export", NODE, "-o", exported)
        self.assertEqual(self.containers(trace=exported), names | {None})

    def test_a_line_names_the_victims_and_the_culprits(self):
        self.assertRegex(
            self.text("stalls", NODE, "--container", "shop"),
            r"checkout of container shop .* a reply from redis-server of pod cache-0 ",
        )
        stall = self.stall("checkout")
        self.assertEqual((stall["container"], stall["by_container"]), ("shop", "cache-0"))
        self.assertIn("which slept in debugCommand", stall["sentence"])

    def test_a_culprit_in_the_same_container_needs_none(self):
        self.assertIn(
            "the mutex table_lock, held by holder, which", self.stall("waiter")["sentence"]
        )

    def test_a_limit_is_its_containers(self):
        self.assertIn(f"cpu.max of pod {API} (20 ms per 100 ms)", self.stall("api")["sentence"])
        self.assertIn("memory.high of container thumbs (4 MiB)", self.stall("dd")["sentence"])

    def test_replicas_are_separate_services(self):
        rows = self.rows("requests", NODE, "--port", "6379")
        self.assertEqual([row["container"] for row in rows], ["cache-0", "cache-1"])
        self.assertIn("redis-server :6379 of pod cache-1", self.text("requests", NODE))
        each = self.rows("requests", NODE, "--each")
        self.assertGreater(only(each, container="cache-0")["ns"], 250_000_000)

    def test_a_glob_or_an_id_chooses(self):
        self.assertEqual(self.containers("--container", "cache-*"), {"cache-0", "cache-1"})
        chosen = self.containers("--container", "2222bb", "--container", "2a1b2c3d")
        self.assertEqual(chosen, {"cache-1", API})
        instant = self.rows("dump", NODE, "--at", "1s", "--container", "cache-1")
        self.assertEqual(len({row["pid"] for row in instant}), 1)

    def test_a_name_that_matches_nothing_is_refused(self):
        for command in (["stalls"], ["threads"], ["summary"], ["requests"], ["diff", NODE]):
            told = self.refusal(*command, NODE, "--container", "cache")
            self.assertRegex(told, "matches 'cache'; the trace has .*cache-1")
        self.assertIn("'x'", self.refusal("why", NODE, "--container", "shop", "--container", "x"))
        told = self.refusal("stalls", DATA / "mixed-zstd.data", "--container", "shop")
        self.assertIn("does not say which cgroup", told)

    def test_a_recording_without_host_names_has_what_its_cgroups_give(self):
        old = DATA / "ebpf" / "neighbour.data"
        self.assertEqual(self.containers("--name", "tar", trace=old), {"backup.service"})
