"""Names for the call chains of perf.data."""

import subprocess

from harness import Case, only
from perf_builder import Builder
from tracepoints import SWITCH, WAKING, Kernel, story

KERNEL, USER = (1 << 64) - 128, (1 << 64) - 512
TEXT, LOADED = 0xFFFFFFFF81000000, 0x7F0000000000
KALLSYMS = (
    f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x200:x} t futex_wait\n"
    f"{TEXT + 0x300:x} T futex_wake\n{TEXT + 0x400:x} T _etext\n"
)
SOURCE = 'void take(void) __asm__("_ZN5cache4Lock4takeEv"); void take(void) {}'


class Stacks(Case):
    def setUp(self):
        super().setUp()
        self.library = self.folder / "libcache.so"
        self.compile("aa")
        symbols = subprocess.run(["nm", self.library], capture_output=True, text=True).stdout
        self.take = LOADED + int(symbols.split(" T _ZN")[0].split()[-1], 16)
        self.kallsyms = self.write("kallsyms", KALLSYMS)

    def compile(self, build_id):
        flags = ["-shared", "-fPIC", f"-Wl,--build-id=0x{build_id * 20}", "-o", self.library]
        subprocess.run(["cc", "-xc", "-", *flags], input=SOURCE.encode(), check=True)

    def trace(self, moved=0):
        builder = Builder(Kernel(), stacks=True)
        text = TEXT + moved
        stacks = {
            SWITCH: (KERNEL, text + 0x110, text + 0x300, USER, self.take),
            WAKING: (KERNEL, text + 0x310),
        }
        path = bytes(self.library).ljust(len(bytes(self.library)) // 8 * 8 + 8, b"\0")
        mapping = builder.pack("iiQQQB3x20s8x", 11, 11, LOADED, 1 << 16, 0, 20, b"\xaa" * 20)
        kernel = builder.pack("iiQQQ24s", -1, 0, text, 1 << 20, text, b"[kernel.kallsyms]_text")
        records = builder.samples([(*event, stacks[event[3]]) for event in story(builder.kernel)])
        # A mapping may come later in the file than the samples that need it.
        records += builder.trailed(10, mapping + path, 999_999, misc=0x4002)
        return self.write("perf.data", builder.file(builder.trailed(1, kernel, misc=1) + records))

    def wait(self, trace, *options):
        result = self.json("states", trace, *options)
        return only(result["rows"], state="blocked"), str(result["warnings"])

    def test_frames_are_named_and_demangled_also_after_another_boot(self):
        for moved in (0, 0x200000):
            wait, _ = self.wait(self.trace(moved), "--kallsyms", self.kallsyms)
            self.assertEqual(wait["stack"], ["schedule", "futex_wait", "cache::Lock::take"])
            self.assertEqual(wait["waker_stack"], ["futex_wake"])

    def test_the_reports_show_them(self):
        trace = (self.trace(), "--kallsyms", self.kallsyms)
        why = ("why", *trace, "-t", 11, "--min", "1us")
        self.assertIn("waited in cache::Lock::take for task12", self.text(*why))
        self.assertIn("at cache::Lock::take\n", self.text(*why))
        self.assertIn("at schedule <- futex_wait <- cache::", self.text(*why, "--all-frames"))
        self.assertIn("futex_wait <- cache::Lock::take", self.text("timehist", *trace))
        self.assertNotIn("cache::", self.text("timehist", *trace, "--max-stack", 1))
        self.assertNotIn("futex", self.text("timehist", *trace, "--no-call-graph"))
        folded = self.text("states", *trace, "--format", "folded")
        self.assertIn("task11;blocked;cache::Lock::take;futex_wait;schedule 4\n", folded)

    def test_another_build_gives_addresses_until_the_right_one_is_named(self):
        trace = self.trace()
        (self.folder / "kept").mkdir()
        self.library.rename(self.folder / "kept" / self.library.name)
        self.compile("bb")
        wait, warnings = self.wait(trace)
        self.assertEqual(
            wait["stack"][1:], [hex(TEXT + 0x300), f"libcache.so+{self.take - LOADED:#x}"]
        )
        self.assertIn("not the build that was recorded", warnings)
        self.assertIn("--kallsyms", warnings)
        self.assertEqual(self.wait(trace, "--symfs", "kept")[0]["stack"][2], "cache::Lock::take")

    def test_damage(self):
        self.assert_survives_damage(self.trace().read_bytes(), "states")
