"""Waits for NFS, in the guest's recordings."""

import lzma

from field_answers import RECORDINGS
from harness import Case, only

USERS_OF_ARCHIVE = ("scan-reader", "ledger-writer", "inbox-poller", "stamp-poller")


class Nfs(Case):
    def recording(self, name):
        packed = (RECORDINGS / f"kernel-{name}.data.xz").read_bytes()
        return self.write("perf.data", lzma.decompress(packed))

    def test_every_way_to_wait_for_nfs_names_the_mount_and_no_local_thread(self):
        for scenario in ("slow-nfs", "hung-nfs"):
            rows = self.rows("stalls", self.recording(scenario), "-n0")
            for name in USERS_OF_ARCHIVE:
                with self.subTest(scenario=scenario, name=name):
                    row = only(rows, name=name)
                    self.assertEqual((row["mechanism"], row["by_name"]), ("nfs", None))
                    self.assertIn("an NFS request on /mnt/archive (127.0.0.2:/)", row["sentence"])
                    self.assertNotRegex(row["sentence"], "disk|kworker")

    def test_those_that_wait_for_one_export_are_one_incident(self):
        rows = self.rows("stalls", self.recording("slow-nfs"), "-n0")
        self.assertEqual(len({only(rows, name=name)["incident"] for name in USERS_OF_ARCHIVE}), 1)
