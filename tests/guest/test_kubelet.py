"""The manual's pod for recording a node, run by a kubelet; see kubelet.sh."""

from harness import Case, only
from test_guest_recordings import GUEST


class Pod(Case):
    def test_it_lacks_nothing_and_ends_with_the_stalls(self):
        log = (GUEST / "recipe.txt").read_text()
        self.assertNotRegex(log, "lacks|pid namespace")
        self.assertRegex(log, "pod api-guest.*throttled")

    def test_a_pod_goes_by_its_name(self):
        row = only(self.rows("stalls", GUEST / "node.data", "--container", "api-*"))
        self.assertEqual((row["container"], row["verdict"]), ("api-guest", "throttled"))

    def test_one_on_the_hosts_network_goes_by_its_id_and_has_its_functions(self):
        short_id = (GUEST / "agent.id").read_text()[:12]
        rows = self.rows("stalls", GUEST / "node.data", "--container", short_id, "--name", "waiter")
        rows = [row for row in rows if row["kind"] == "lock"]
        self.assertEqual(
            {(row["container"], row["by_name"]) for row in rows}, {(short_id, "holder")}
        )
        self.assertTrue(all(row["code"] for row in rows), rows)
