"""A spin for a lock in the kernel is a stall, and still CPU time."""

from harness import DATA, Case

RECORDING = DATA / "field" / "kernel-mutex-spin.data.xz"
MS = 1_000_000


class Spins(Case):
    def stall_in(self, trace):
        (row,) = self.rows("stalls", trace, "--name", "seeker")
        return row

    def test_the_states_count_the_stall_as_cpu_time(self):
        stall = self.stall_in(RECORDING)
        self.assertEqual((stall["kind"], stall["mechanism"]), ("lock", "kernel_lock"))
        on_cpu = sum(
            max(min(row["end_ns"], stall["end_ns"]) - max(row["start_ns"], stall["start_ns"]), 0)
            for row in self.rows("states", RECORDING, "--name", "seeker")
            if row["state"] in ("running", "interrupted")
        )
        self.assertGreater(stall["ns"], 15 * MS)
        self.assertGreater(on_cpu, 0.9 * stall["ns"])

    def test_why_follows_the_spin_to_the_holder(self):
        text = self.text("why", RECORDING, "--name", "seeker", "-n0")
        self.assertRegex(text, r"running [^,]* \(of that, locks \d")
        self.assertRegex(text, "spun in find_entry .* held by index-loader, which ran load_index")
        self.assertNotIn("index-loader, which slept", text)

    def test_an_export_keeps_it(self):
        exported = self.write("spin.pftrace", b"")
        self.text("export", RECORDING, "--to", "perfetto", "-o", exported)
        before, after = self.stall_in(RECORDING), self.stall_in(exported)
        for key in ("ns", "total_ns", "sentence"):
            self.assertEqual(before[key], after[key])
