"""The flags that only choose or lay out what a report shows, and that every flag has a test."""

import collections
import os
import re
import subprocess

import apple_builder as apple
import interface
from harness import DATA, PROGRAM, ROOT, Case, needs

INVERT = DATA / "c-invert.data.xz"
CONTEND = DATA / "b-contend.data.xz"
MIXED = DATA / "mixed-zstd.data"


class Map(Case):
    def on_terminal(self, *arguments, no_color=""):
        ours, theirs = os.openpty()
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
        command = [PROGRAM, "map", INVERT, *arguments]
        shown = b""
        with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL, env=environment):
            os.close(theirs)
            try:
                while chunk := os.read(ours, 1 << 16):
                    shown += chunk
            except OSError:  # Linux's way to end a terminal
                pass
        os.close(ours)
        return shown.decode().replace("\r\n", "\n")

    def assert_only_adds_colour(self, *flag):
        plain = self.text("map", INVERT)
        self.assertEqual(re.sub(r"\033\[\d+m", "", self.on_terminal(*flag)), plain)
        self.assertEqual(self.on_terminal(*flag, no_color="1"), plain)
        self.assertEqual(self.text("map", INVERT, *flag), plain)

    @needs("posix")
    def test_color_cpus_marks_each_switch_on_them(self):
        lines = self.on_terminal("--color-cpus", "1,3").splitlines()
        self.assertEqual(
            ["\033[41m*" in line for line in lines],
            [row["cpu"] in (1, 3) for row in self.rows("map", INVERT)],
        )
        self.assert_only_adds_colour("--color-cpus", "1,3")

    @needs("posix")
    def test_color_pids_marks_that_thread_alone(self):
        label = re.search(r"(\w\d) => planner:155", self.text("map", INVERT))[1]
        marked = re.findall(r"\033\[34m(.*?)\033\[0m", self.on_terminal("--color-pids", "155"))
        self.assertEqual({text.split()[0] for text in marked}, {label})
        self.assertIn(f"{label} => planner:155", marked)
        self.assert_only_adds_colour("--color-pids", "155")

    def test_cpus_keeps_their_switches(self):
        times = [row["time_ns"] for row in self.rows("map", INVERT) if row["cpu"] == 1]
        self.assertEqual([row["time_ns"] for row in self.rows("map", INVERT, "--cpus", 1)], times)
        self.assertTrue(times)

    def test_verbose_repeats_the_legend(self):
        turns = sum(row["tid"] == 15 for row in self.rows("map", INVERT))
        self.assertEqual(self.text("map", INVERT).count("=> rcu_preempt:15"), 1)
        self.assertEqual(self.text("map", INVERT, "--verbose").count("=> rcu_preempt:15"), turns)
        self.assertGreater(turns, 1)


class Timehist(Case):
    def test_prio_keeps_those_priorities(self):
        wanted = [row for row in self.rows("timehist", INVERT) if 69 <= row["priority"] <= 79]
        self.assertEqual(self.rows("timehist", INVERT, "--prio", "69-79"), wanted)
        self.assertEqual({row["name"] for row in wanted}, {"control", "planner"})

    def test_columns(self):
        for flag, line in (
            ("--show-prio", r"23.089575 \[0001\]  control\[154/153\] +120->69 +- +7.259"),
            ("--cpu-visual", r"23.089575 \[0001\]   s     control"),
            ("--next", r"23.088796 \[0001\]  logger.* next: \w+\[155"),
        ):
            self.assertRegex(self.text("timehist", INVERT, flag), line)
            self.assertNotRegex(self.text("timehist", INVERT), line)

    def test_migrations_get_lines(self):
        rows = self.rows("timehist", MIXED, "--migrations")
        moves = [
            (row["target_tid"], row["from_cpu"], row["to_cpu"])
            for row in rows
            if row["event"] == "migration"
        ]
        self.assertEqual(moves[:2], [(420, 0, 1), (420, 1, 2)])
        self.assertEqual(len(rows) - len(moves), len(self.rows("timehist", MIXED)))

    def test_pre_migrations_is_part_of_the_delay(self):
        row = max(self.rows("timehist", MIXED), key=lambda row: row["pre_migration_ns"] or 0)
        self.assertTrue(1000 < row["pre_migration_ns"] <= row["delay_ns"])
        text = self.text("timehist", MIXED, "--pre-migrations", "--tid", row["tid"])
        figures = (row[key] // 1000 / 1000 for key in ("on_cpu_ns", "pre_migration_ns"))
        self.assertRegex(text, " +".join(f"{ms:.3f}" for ms in figures))

    def test_with_summary_is_the_lines_and_then_the_totals(self):
        lines, totals = (self.text("timehist", INVERT, *flag) for flag in ([], ["--summary"]))
        self.assertEqual(self.text("timehist", INVERT, "--with-summary"), lines + totals)


class Latency(Case):
    def test_hist_mode_sorts_each_delay_into_its_bin(self):
        delays = [row["delay_ns"] for row in self.rows("timehist", CONTEND, "--tid", 145)]
        floors = {}
        for mode in ("log", "linear"):
            bins = self.json("latency", CONTEND, "--tid", 145, "--hist-mode", mode)["histogram"]
            floors[mode] = bins["from_ns"]
            counts = collections.Counter(max(f for f in floors[mode] if f <= ns) for ns in delays)
            self.assertEqual(bins["counts"], [counts[floor] for floor in floors[mode]])
        self.assertEqual(floors["linear"], list(range(0, 2_200_000, 100_000)))
        self.assertEqual(floors["log"][2:], [2 * floor for floor in floors["log"][1:-1]])
        self.assertIn("linear", self.refusal("latency", CONTEND, "--hist-mode", "cubic"))

    def test_perfs_spelling_of_cpu(self):
        chosen = self.rows("latency", INVERT, "--CPU", 1)
        self.assertEqual(chosen, self.rows("latency", INVERT, "--cpu", 1))
        self.assertNotEqual(chosen, self.rows("latency", INVERT))


class Others(Case):
    def test_why_draws_as_many_stalls_as_asked(self):
        for count in (0, 2):
            text = self.text("why", INVERT, "--name", "control", "--stalls", count)
            self.assertEqual(len(re.findall(r"^control .* waited", text, re.M)), count)

    def test_with_path_leads_as_the_default_command_does(self):
        build = DATA / "guide" / "build.data"
        self.assertIn("critical path", self.text("stalls", build, "--with-path").splitlines()[0])
        self.assertNotIn("critical path", self.text("stalls", build))

    def test_a_brief_dump_has_each_thread_and_no_stacks(self):
        dump = DATA / "guide" / "jstack.txt"
        brief = self.text("dump", dump, "--brief")
        for row in self.rows("dump", dump):
            self.assertIn(row["name"][:15], brief)
        self.assertIn("Thread.run", self.text("dump", dump))
        self.assertNotIn("Thread.run", brief)

    def test_ipc_lists_the_kernels_messages_on_request(self):
        send, free = 0x0120000C, 0x01200018
        events = [apple.record(1_010_000 + i, 0, 11, e, 0x500) for i, e in enumerate((send, free))]
        trace = self.write("trace.ktrace", apple.kdebug(apple.story() + events))
        plain = self.rows("ipc", trace)
        added = [row["status"] for row in self.rows("ipc", trace, "--kernel") if row not in plain]
        self.assertEqual(added, ["to_kernel"])

    def test_some_test_passes_each_flag(self):
        tests = "".join(path.read_text() for path in (ROOT / "tests").glob("*/test_*.py"))
        spellings = collections.defaultdict(set)
        for line in interface.flags():
            words = line.split()
            spellings[words[-1] if "is" in words else words[2]].add(words[2])
        untested = [
            name
            for name, ways in spellings.items()
            if not any(re.search(rf"[\"' ]{way}[\"' =]", tests) for way in ways)
        ]
        self.assertEqual(untested, [])
