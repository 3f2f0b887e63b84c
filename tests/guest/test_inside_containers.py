"""Recording without the host's pid namespace, and watching one pod; see containers.sh."""

import json

from harness import Case, only
from test_guest_recordings import GUEST


class InsideAContainer(Case):
    def test_without_the_hosts_pids_only_the_others_user_stacks_are_missing(self):
        rows = self.rows("stalls", GUEST / "own-pids.data")
        self.assertEqual(only(rows, port=6379, container="cache-0")["name"], "redis-server")
        self.assertIn("memory.high of container thumbs (4 MiB)", only(rows, name="dd")["sentence"])
        waiter = only(rows, name="waiter")
        self.assertEqual((waiter["by_name"], waiter["by_code"]), ("holder", None))
        self.assertIn("host's pid namespace", (GUEST / "own-pids.log").read_text())
        self.assertNotIn("host's pid namespace", (GUEST / "containers.log").read_text())

    def test_watch_tells_only_of_the_chosen_pod(self):
        rows = [json.loads(line) for line in (GUEST / "watch-pod.txt").read_text().splitlines()]
        self.assertEqual({row["container"] for row in rows}, {"cache-1"})
        self.assertIn("slept in debugCommand", only(rows, port=6379)["sentence"])
