"""The stacks of perf.data: finding their frames, and naming them."""

import http.server
import os
import platform
import struct
import subprocess
import threading

from harness import Case, needs, only
from perf_builder import Builder
from tracepoints import SWITCH, WAKING, Kernel, story

KERNEL, USER, DEFERRED = (1 << 64) - 128, (1 << 64) - 512, (1 << 64) - 640
TEXT, LOADED, GENERATED = 0xFFFFFFFF81000000, 0x7F0000000000, 0x7E0000000000
KALLSYMS = (
    f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x200:x} t futex_wait\n"
    f"{TEXT + 0x300:x} T futex_wake\n{TEXT + 0x400:x} T _etext\n"
)
BLOCKED = (KERNEL, TEXT + 0x110, TEXT + 0x300)
SOURCE = r"""static void take(void) __asm__("_ZN5cache4Lock4takeEv") __attribute__((used));
static void take(void) {}
void compact(void) {}
#ifdef __x86_64__
__asm__(".text; .type serve, @function; serve: .cfi_startproc; sub $24, %rsp;"
        ".cfi_adjust_cfa_offset 24; call _ZN5cache4Lock4takeEv; in_serve: ret; .cfi_endproc;"
        ".size serve, .-serve;"
        ".type start, @function; start: .cfi_startproc; .cfi_undefined rip; call serve;"
        "in_start: ret; .cfi_endproc; .size start, .-start");
#endif
"""


class Recorded(Case):
    """Thread 11 blocks, and 12 wakes it. Both have a library loaded."""

    def setUp(self):
        super().setUp()
        self.library = self.folder / "libcache.so"
        self.compile("aa")
        symbols = subprocess.run(["nm", self.library], capture_output=True, text=True).stdout
        lines = [line.split() for line in symbols.splitlines()]
        self.at = {words[2]: LOADED + int(words[0], 16) for words in lines if len(words) == 3}
        self.take = self.at["_ZN5cache4Lock4takeEv"]
        self.kallsyms = self.write("kallsyms", KALLSYMS)
        self.builder = Builder(Kernel(), stacks=True)

    def compile(self, build_id):
        flags = ["-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{build_id * 20}", "-o", self.library]
        subprocess.run(["cc", self.write("cache.c", SOURCE), *flags], check=True)

    def mapping(self, pid, start, path, build_id=b"", inode=0):
        fields = self.builder.pack("iiQQQ", pid, pid, start, 1 << 16, 0)
        pack = self.builder.pack
        fields += pack("B3x20s8x", 20, build_id) if build_id else pack("8xQ16x", inode)
        path = path.ljust(len(path) // 8 * 8 + 8, b"\0")
        return self.builder.trailed(10, fields + path, 999_999, misc=0x4002 if build_id else 2)

    def trace(self, chain=None, user=b"", more=b"", moved=0, inode=0):
        builder, text = self.builder, TEXT + moved
        stacks = {
            SWITCH: chain or (KERNEL, text + 0x110, text + 0x300, USER, self.take),
            WAKING: (KERNEL, text + 0x310),
        }
        kernel = builder.pack("iiQQQ24s", -1, 0, text, 1 << 20, text, b"[kernel.kallsyms]_text")
        records = builder.trailed(1, kernel, misc=1)
        records += builder.samples([(*e, stacks[e[3]], user) for e in story(builder.kernel)])
        # A mapping may come later in the file than the samples that need it.
        for pid in (11, 12):
            build_id = b"" if inode else b"\xaa" * 20
            records += self.mapping(pid, LOADED, bytes(self.library), build_id, inode)
        machine = builder.pack("I8s", 8, b"x86_64")
        return self.write("perf.data", builder.file(records + more, {6: machine}))

    def wait(self, trace, *options, **running):
        result = self.json("states", trace, *options, **running)
        return only(result["rows"], state="blocked"), str(result["warnings"])

    def user_frames(self, trace, *options, **running):
        return self.wait(trace, *options, **running)[0]["stack"][2:]


class Stacks(Recorded):
    @needs("elf", "demangle")
    def test_frames_are_named_and_demangled_also_after_another_boot(self):
        for moved in (0, 0x200000):
            wait, _ = self.wait(self.trace(moved=moved), "--kallsyms", self.kallsyms)
            self.assertEqual(wait["stack"], ["schedule", "futex_wait", "cache::Lock::take"])
            self.assertEqual(wait["waker_stack"], ["futex_wake"])

    @needs("elf")
    def test_a_kernel_image_names_frames_also_after_another_boot(self):
        source = ".text; .globl _text; _text: .skip 0x100\n" + "".join(
            f".type {name}, %function; {name}: .skip 0x100; .size {name}, 0x100\n"
            for name in ("schedule", "futex_wait", "futex_wake")
        )
        image = self.folder / "vmlinux"
        flags = ["-nostdlib", "-static", f"-Wl,-Ttext={TEXT:#x},-e,_text,--build-id=none"]
        subprocess.run(["cc", self.write("kernel.s", source), *flags, "-o", image], check=True)
        for moved, flag in ((0, "--vmlinux"), (0x200000, "-k")):
            wait, _ = self.wait(self.trace(moved=moved), flag, image)
            self.assertEqual(wait["stack"][:2], ["schedule", "futex_wait"])
            self.assertEqual(wait["waker_stack"], ["futex_wake"])
        refusal = self.refusal("states", self.trace(), "--vmlinux", self.kallsyms)
        self.assertIn("no uncompressed kernel image", refusal)

    @needs("elf", "demangle")
    def test_the_reports_show_them(self):
        trace = (self.trace(), "--kallsyms", self.kallsyms)
        why = ("why", *trace, "-t", 11, "--min", "1us")
        self.assertIn("waited in cache::Lock::take for task12", self.text(*why))
        self.assertRegex(self.text(*why), r"at cache::Lock::take \(\S*cache.c:2\)\n")
        self.assertIn("at schedule <- futex_wait <- cache::", self.text(*why, "--all-frames"))
        self.assertIn("futex_wait <- cache::Lock::take", self.text("timehist", *trace))
        self.assertNotIn("cache::", self.text("timehist", *trace, "--max-stack", 1))
        self.assertNotIn("futex", self.text("timehist", *trace, "--no-call-graph"))
        self.assertIn("futex_wait", self.text("timehist", *trace, "--call-graph"))
        folded = self.text("states", *trace, "--format", "folded")
        self.assertIn("task11;blocked;cache::Lock::take;futex_wait;schedule 4\n", folded)

    def test_a_tree_tells_a_long_run_of_nameless_frames_by_its_module(self):
        nameless = [GENERATED + 16 * i for i in range(12)]
        chain = (*BLOCKED, USER, *nameless, LOADED + 2)
        trace = self.trace(chain, more=self.mapping(11, GENERATED, b"/gone/runtime.so"))
        why = ("why", trace, "--kallsyms", self.kallsyms, "-t", 11, "--min", "1us")
        self.assertIn("at runtime.so+0x0 <- libcache.so+0x2\n", self.text(*why))
        self.assertIn("runtime.so+0xb0 <- libcache.so", self.text(*why, "--all-frames"))

    @needs("elf", "demangle")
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
        self.assertEqual(self.user_frames(trace, "--symfs", "kept"), ["cache::Lock::take"])

    @needs("elf", "demangle")
    def test_without_a_build_id_only_the_recorded_file_names_frames(self):
        inode = self.library.stat().st_ino
        self.assertEqual(self.user_frames(self.trace(inode=inode)), ["cache::Lock::take"])
        elsewhere = self.trace(inode=inode + 1)
        wait, warnings = self.wait(elsewhere)
        self.assertEqual(wait["stack"][2:], [f"libcache.so+{self.take - LOADED:#x}"])
        self.assertIn("not the file that was recorded", warnings)
        self.assertEqual(self.user_frames(elsewhere, "--symfs", "/"), ["cache::Lock::take"])

    @needs("elf", "demangle")
    def test_a_deferred_chain_is_joined_by_its_cookie(self):
        chain = (*BLOCKED, DEFERRED, 0x1234)
        later = self.builder.trailed(22, self.builder.pack("3Q", 0x1234, 1, self.take), 1_009_000)
        self.assertEqual(self.user_frames(self.trace(chain, more=later)), ["cache::Lock::take"])
        self.assertEqual(self.user_frames(self.trace(chain)), [])

    @needs("jit")
    def test_generated_code_is_named_by_its_perf_map(self):
        self.write("perf-11.map", f"{GENERATED:x} 40 JS:*rebuildCache /srv/app.js:12:3\n")
        anonymous = self.mapping(11, GENERATED, b"//anon")
        trace = self.trace((*BLOCKED, USER, self.take, GENERATED + 9), more=anonymous)
        why = self.text("why", trace, "--symfs", ".", "-t", 11, "--min", "1us")
        self.assertIn("waited in rebuildCache for task12", why)
        self.assertIn("rebuildCache (/srv/app.js:12)", why)

    @needs("elf", "demangle")
    def test_a_profile_says_what_the_culprit_ran(self):
        compact = self.at["compact"]
        for has_chains in (False, True):
            self.builder = Builder(Kernel(), stacks=has_chains, software=0)
            samples = b"".join(
                self.builder.software_sample(time, 1, 12, compact, (USER, compact))
                for time in range(1_004_000, 1_007_000, 500)
            )
            why = ("why", self.trace(more=samples), "-t", 11)
            self.assertEqual(only(self.rows(*why), tid=12, cause="running")["by_code"], "compact")
            self.assertIn(";task12;compact;[running] 4\n", self.text(*why, "--format", "folded"))

    @needs("elf")
    def test_a_stray_named_sample_does_not_name_what_a_stripped_program_ran(self):
        self.builder = Builder(Kernel(), stacks=True, software=0)
        places = [self.at["compact"]] + [LOADED + 0x110] * 5
        samples = b"".join(
            self.builder.software_sample(1_004_000 + 500 * i, 1, 12, place, (USER, place))
            for i, place in enumerate(places)
        )
        rows = self.rows("why", self.trace(more=samples), "-t", 11)
        self.assertIsNone(only(rows, tid=12, cause="running")["by_code"])

    def go_frames(self, table, module=b"\0"):
        self.compile("aa")
        sections = [f"--add-section=.gopclntab={self.write('table', table)}"]
        sections += [f"--add-section=.go.module={self.write('module', module)}"]
        subprocess.run(["objcopy", "--strip-all", *sections, self.library], check=True)
        return self.user_frames(self.trace((*BLOCKED, USER, LOADED + 0x110, LOADED + 0x130)))

    @needs("elf")
    def test_a_stripped_go_program_has_its_names(self):
        def table(text, count=2):
            header = struct.pack("<I3xB8Q", 0xFFFFFFF1, 8, count, 0, text, 72, 0, 0, 0, 96)
            index = struct.pack("<5I", 0, 20, 0x20, 28, 0x40)
            return (
                header + b"main.query\0main.serve\0\0\0" + index + struct.pack("<4I", 0, 0, 32, 11)
            )

        named = ["main.query", "main.serve"]
        self.assertEqual(self.go_frames(table(0x100)), named)
        self.assertEqual(self.go_frames(table(0x100, count=1 << 60)), named)
        self.assertEqual(self.go_frames(table(0), struct.pack("<176xQ", 0x100)), named)
        for unusable in (table(0), table(0x100)[:100]):
            self.assertEqual(self.go_frames(unusable), ["libcache.so+0x110", "libcache.so+0x130"])

    def test_damage(self):
        self.assert_survives_damage(self.trace().read_bytes(), "states")


@needs("elf", "demangle")
class Unwinding(Recorded):
    def setUp(self):
        if platform.machine() != "x86_64":
            self.skipTest("the library's assembly is for x86-64")
        super().setUp()
        self.builder = Builder(Kernel(), stacks=True, registers=0b111 << 6)
        self.words = [self.at["in_serve"], self.take + 1, 7, 7, self.at["in_start"]]

    def with_copy(self, words):
        return self.trace(BLOCKED, self.builder.user_stack((0, 0x7FFF0000, self.take), words))

    def test_a_copy_of_the_stack_is_unwound(self):
        wait, warnings = self.wait(self.with_copy(self.words))
        self.assertEqual(wait["stack"][2:], ["cache::Lock::take", "serve", "start"])
        self.assertNotIn("outer frames", warnings)

    def test_a_short_copy_gives_fewer_frames_and_a_count(self):
        wait, warnings = self.wait(self.with_copy(self.words[:-1]))
        self.assertEqual(wait["stack"][2:], ["cache::Lock::take", "serve"])
        self.assertRegex(warnings, r"\d+ of \d+ user stacks lack .* dwarf,32768")

    def test_a_missing_library_gives_no_guess(self):
        trace = self.with_copy(self.words)
        self.library.unlink()
        self.assertEqual(self.user_frames(trace), [f"libcache.so+{self.take - LOADED:#x}"])

    def test_damage(self):
        self.assert_survives_damage(self.with_copy(self.words).read_bytes(), "states")


@needs("elf")
class Debuginfod(Recorded):
    def setUp(self):
        super().setUp()
        files, asked = {"debuginfo": self.library.read_bytes()}, []
        subprocess.run(["strip", self.library], check=True)
        files["executable"] = self.library.read_bytes()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if files else 404)
                self.end_headers()
                self.wfile.write(files.get(self.path.split("/")[-1], b""))

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.files, self.asked = files, asked
        self.environment = {
            **{key: value for key, value in os.environ.items() if "proxy" not in key.lower()},
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache"),
        }

    def frame(self, *options):
        return self.user_frames(self.trace(), *options, env=self.environment)[0]

    def test_nothing_is_sent_without_the_flag(self):
        self.assertIn("libcache.so+", self.frame())
        self.assertEqual(self.asked, [])

    def test_fetches_what_is_missing_and_says_so(self):
        self.library.unlink()
        done = self.whywait("states", self.trace(), "--debuginfod", env=self.environment)
        self.assertEqual(done.stderr.decode().count("asking debuginfod for"), 2)
        self.assertEqual(self.frame("--debuginfod"), "cache::Lock::take")
        self.assertEqual(
            self.asked, [f"/buildid/{'aa' * 20}/{kind}" for kind in ("executable", "debuginfo")]
        )

    def test_another_build_from_the_server_is_not_taken(self):
        stripped = self.library.read_bytes()
        self.compile("bb")
        self.files["debuginfo"] = self.library.read_bytes()
        self.library.write_bytes(stripped)
        self.assertIn("libcache.so+", self.frame("--debuginfod"))

    def test_a_server_without_the_file_or_no_server(self):
        self.files.clear()
        self.assertIn("libcache.so+", self.frame("--debuginfod"))
        nowhere = {**self.environment, "DEBUGINFOD_URLS": ""}
        message = self.refusal("states", self.trace(), "--debuginfod", env=nowhere)
        self.assertIn("DEBUGINFOD_URLS", message)
