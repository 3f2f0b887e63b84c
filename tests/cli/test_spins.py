"""A spin for a lock in the kernel is a stall, and still CPU time."""

from harness import DATA, Case, needs
from perf_builder import Builder
from tracepoints import BLOCKED, RUNNABLE, SWITCH, Kernel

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


class SampledSpins(Case):
    KERNEL, TEXT = (1 << 64) - 128, 0xFFFFFFFF81000000
    FUNCTIONS = (
        "_text",
        "native_queued_spin_lock_slowpath",
        "_raw_spin_lock",
        "osq_lock",
        "rwsem_down_write_slowpath",
        "_raw_spin_unlock_irqrestore",
        "alloc_fd",
        "vm_mmap_pgoff",
        "_etext",
    )
    SPIN = ("native_queued_spin_lock_slowpath", "_raw_spin_lock", "alloc_fd")
    WORK = ("alloc_fd",)

    def sampled(self, stacks):
        """The arguments for a trace of a thread that runs and has a sample every 10 ms."""
        at = {name: self.TEXT + 0x100 * i for i, name in enumerate(self.FUNCTIONS)}
        symbols = self.write("kallsyms", "".join(f"{at[name]:x} T {name}\n" for name in at))
        builder = Builder(Kernel(), stacks=True, software=0)
        mapping = builder.pack(
            "iiQQQ24s", -1, 0, self.TEXT, 1 << 20, self.TEXT, b"[kernel.kallsyms]_text"
        )
        records = builder.trailed(1, mapping, misc=1)
        records += builder.sample(10 * MS, 0, 0, SWITCH, builder.kernel.switch(0, RUNNABLE, 11))
        for i, stack in enumerate(stacks, 2):
            chain = [at[name] + 8 for name in stack]
            records += builder.software_sample(10 * MS * i, 0, 11, chain[0], (self.KERNEL, *chain))
        end = 10 * MS * (len(stacks) + 2)
        records += builder.sample(end, 0, 11, SWITCH, builder.kernel.switch(11, BLOCKED, 0))
        return self.write("perf.data", builder.file(records)), "--kallsyms", symbols

    @needs("elf")
    def test_a_long_spin_is_an_inferred_stall(self):
        trace = self.sampled([self.WORK] * 5 + [self.SPIN] * 12 + [self.WORK] * 5)
        (row,) = self.rows("stalls", *trace)
        self.assertEqual((row["ns"], row["mechanism"]), (120 * MS, "kernel_lock"))
        self.assertIn("(a spinlock taken in alloc_fd) (inferred)", row["sentence"])

    @needs("elf")
    def test_short_spins_add_up(self):
        (row,) = self.rows("stalls", *self.sampled([self.SPIN, self.SPIN, self.WORK] * 20))
        self.assertEqual(row["total_ns"], 400 * MS)

    @needs("elf")
    def test_a_few_samples_are_no_stall(self):
        self.assertEqual(self.rows("stalls", *self.sampled([self.SPIN] * 3 + [self.WORK] * 9)), [])
        rare = ([self.SPIN] + [self.WORK] * 4) * 40
        self.assertEqual(self.rows("stalls", *self.sampled(rare)), [])

    @needs("elf")
    def test_an_unrecorded_spin_for_an_rwsem_has_its_lock(self):
        spin = ("osq_lock", "rwsem_down_write_slowpath", "vm_mmap_pgoff")
        (row,) = self.rows("stalls", *self.sampled([spin] * 10))
        self.assertEqual(row["mechanism"], "mmap_lock")

    @needs("elf")
    def test_with_interrupts_off_a_spin_is_not_told_from_a_hold(self):
        trace = self.sampled([("_raw_spin_unlock_irqrestore", "alloc_fd")] * 10)
        self.assertIn("holding or spinning for a spinlock", self.text("why", *trace, "-t", 11))
