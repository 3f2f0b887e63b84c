"""The manual's recipe for recording from a container, run by Docker; see docker.sh."""

from harness import Case, only
from test_guest_recordings import GUEST


class Recipe(Case):
    def test_it_lacks_nothing_and_ends_with_the_stalls(self):
        self.assertNotRegex((GUEST / "recipe.log").read_text(), "lacks|pid namespace")
        self.assertRegex((GUEST / "recipe.txt").read_text(), "container api.*throttled")

    def test_a_container_goes_by_its_host_name(self):
        row = only(self.rows("stalls", GUEST / "node.data", "--container", "api"))
        self.assertEqual((row["container"], row["verdict"]), ("api", "throttled"))

    def test_one_without_goes_by_its_id_and_has_its_functions(self):
        short_id = (GUEST / "unnamed.id").read_text()[:12]
        rows = self.rows("stalls", GUEST / "node.data", "--container", short_id, "--name", "waiter")
        rows = [row for row in rows if row["kind"] == "lock"]
        self.assertEqual(
            {(row["container"], row["by_name"]) for row in rows}, {(short_id, "holder")}
        )
        self.assertTrue(all(row["code"] for row in rows), rows)
