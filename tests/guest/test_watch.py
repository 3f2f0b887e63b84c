"""What `watch` made of cgroups, a full disk and few capabilities."""

import json

from harness import Case
from test_guest_recordings import GUEST


def incidents(name):
    return [json.loads(line) for line in (GUEST / f"watch-{name}.json").read_text().splitlines()]


class Watch(Case):
    def test_a_quota_is_told_from_a_neighbour(self):
        sentences = [row["sentence"] for row in incidents("cgroups") if row["name"] == "api"]
        self.assertIn("throttled by cpu.max of /limited", sentences[0])
        lines = (GUEST / "cgroups.prom").read_text().splitlines()
        values = dict(line.rsplit(" ", 1) for line in lines)

        def waited(cgroup, behind):
            series = f'whywait_cpu_wait_seconds_sum{{cgroup="{cgroup}",behind="{behind}"}}'
            return float(values.get(series, 0))

        self.assertGreater(waited("/limited/inner", "quota"), 1)
        self.assertLess(waited("/limited/inner", "neighbour"), 0.3)
        self.assertGreater(waited(r"/say \"a\\b\"", "neighbour"), 0.5)
        self.assertEqual(waited("/neighbour", "quota"), 0)

    def test_a_full_disk_costs_one_recording(self):
        self.assertEqual([row["saved"] for row in incidents("full")], [False, True])
        self.assertIn("No space left", (GUEST / "watch-full.txt").read_text())
        self.assertEqual((GUEST / "watch-full-listing.txt").read_text(), "filler\n")

    def test_without_sys_admin_it_needs_the_sysctl(self):
        self.assertIn("in find_row for the mutex table_lock", incidents("modest")[0]["sentence"])
        self.assertIn("perf_event_paranoid", (GUEST / "watch-paranoid.txt").read_text())
