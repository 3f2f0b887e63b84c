"""What is particular to whywait.exe. ./dev test-windows runs these, with wine made ready."""

import os
import pty
import re
import subprocess
import time
import zipfile
from unittest import mock

import apple_builder as apple
import etw_builder as etw
import text_samples as text
from harness import BUILD, DATA, PROGRAM, ROOT, Case

LINUX = ROOT / "build" / "whywait"
MIXED = DATA / "mixed-zstd.data"
INVERSION = "logger could not run behind planner"
NO_ELF_WARNING = re.compile(rb',?\s*"[^"]*cannot read ELF files[^"]*"')
REPORTS = [
    "info",
    "stalls",
    "why --name *",
    "path",
    "spans",
    "threads",
    "states",
    "latency --histogram",
    "timehist",
    "map --step 50ms",
    "summary --by cpu,process,thread",
    "ipc",
    "check --budget *:stall<50ms",
]


def outcome(program, *arguments):
    done = subprocess.run([program, *arguments], capture_output=True, input=b"", timeout=120)
    return done.returncode, done.stdout


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class SameAsOnLinux(Case):
    def assert_same(self, *arguments, got=None):
        with self.subTest(" ".join(map(str, arguments))):
            expected, got = outcome(LINUX, *arguments), got or outcome(PROGRAM, *arguments)
            self.assertEqual(got[0], expected[0])
            same = os.path.commonprefix([got[1], expected[1]])
            near = slice(max(len(same) - 80, 0), len(same) + 80)
            self.assertEqual(got[1][near], expected[1][near])

    def test_each_report_on_each_system(self):
        windows = etw.Windows()
        traces = [
            MIXED,
            self.write("android.txt", text.ANDROID),
            self.write("windows.etl", windows.etl(windows.story(3))),
            self.write("apple.ktrace", apple.kdebug(apple.story())),
        ]
        for trace in traces:
            for report in REPORTS:
                command, *options = report.split()
                self.assert_same(command, trace, *options, "--format", "json")

    def test_the_stalls_of_each_recording(self):
        """Linux names perf's frames from its own libraries where their build ids match. Windows
        cannot and says so, and must then answer as a Linux that has none of those files."""
        warned = []
        for trace in sorted(DATA.rglob("*.xz")):
            command = ("stalls", trace, "--format", "json")
            status, answer = outcome(PROGRAM, *command)
            answer, warnings = NO_ELF_WARNING.subn(b"", answer)
            warned += [trace.name] * warnings
            no_binaries = ("--symfs", self.folder) if warnings else ()
            with mock.patch.dict(os.environ, HOME=str(self.folder)):  # perf's cache is there
                self.assert_same(*command, *no_binaries, got=(status, answer))
        self.assertEqual(warned, ["d-disk-stacks.data.xz", "1.data.xz"])

    def test_the_other_commands(self):
        chain = DATA / "a-chain.data.xz"
        self.assert_same("diff", chain, MIXED, "--format", "json")
        self.assert_same("batch", chain, MIXED)
        self.assert_same("dump", self.write("anr.txt", text.art_dump()), "--format", "json")
        self.assert_same("dump", MIXED, "--at", "1s", "--format", "json")
        self.assert_same("sql", MIXED, "SELECT name, avg(ns) FROM state GROUP BY 1 ORDER BY 1")
        for form in ("perfetto", "chrome"):
            self.assert_same("export", chain, "--to", form, "-o", "-")


class Desktop(Case):
    def start_in_console(self, *arguments, **variables):
        """Returns the terminal's side."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        run = subprocess.Popen([PROGRAM, *arguments], cwd=self.folder, env=environment, **streams)
        self.addCleanup(run.wait, timeout=120)
        os.close(theirs)
        return ours

    def in_console(self, *arguments, **variables):
        """What a terminal receives."""
        terminal, shown = self.start_in_console(*arguments, **variables), b""
        try:
            while chunk := os.read(terminal, 1 << 16):
                shown += chunk
        except OSError:  # Linux's way to end a terminal
            pass
        return shown.decode()

    def test_paths_with_spaces_and_other_alphabets(self):
        folder = self.folder / "Мои трассы 记录"
        folder.mkdir()
        trace, result = folder / "très lent.data", folder / "ответ 1.txt"
        trace.write_bytes(MIXED.read_bytes())
        self.whywait(windows_path(trace), "-o", windows_path(result))
        self.assertIn("très lent.data", result.read_text())
        self.assertIn(INVERSION, result.read_text())
        self.assertIn("très lent.data", self.text("batch", windows_path(folder)))
        self.whywait("export", trace.name, "--to", "sqlite", "-o", "база.db", cwd=folder)
        self.assertEqual(self.rows("sql", "база.db", "SELECT 1 AS n", cwd=folder), [{"n": 1}])

    def test_standard_input_is_binary(self):
        self.assertIn(b"\x1a", MIXED.read_bytes())  # which ends a file in text mode
        self.assertIn(INVERSION, self.text("-", input=MIXED.read_bytes()))

    def test_a_console_gets_colours(self):
        coloured = re.compile(r"\[(1|3\d)m")
        self.assertRegex(self.in_console(MIXED), coloured)
        self.assertNotRegex(self.in_console(MIXED, NO_COLOR="1"), coloured)

    def test_a_console_gets_whole_characters(self):
        self.write("трасса.data", MIXED.read_bytes())
        self.assertIn("трасса.data:", self.in_console("трасса.data"))
        self.assertIn("нет.data:", self.in_console("нет.data"))

    def test_view_opens_the_page_with_the_program_for_html(self):
        note = self.folder / "opened.txt"
        browser = f'cmd /c echo "%1" > "{windows_path(note)}"'
        for key, value in ((".html", "testpage"), ("testpage\\shell\\open\\command", browser)):
            command = ["wine", "reg", "add", f"HKCR\\{key}", "/ve", "/d", value, "/f"]
            subprocess.run(command, capture_output=True, check=True)
        # This starts wine's desktop, which holds the terminal open while any other test runs.
        self.start_in_console("view", MIXED, "-o", "my page.html")
        deadline = time.monotonic() + 60
        while not (note.exists() and note.read_text()) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertIn(windows_path(self.folder / "my page.html"), note.read_text())


class Zip(Case):
    def test_each_library_comes_with_its_licence(self):
        with zipfile.ZipFile(next(BUILD.parent.glob("whywait-*.zip"))) as archive:
            names = [name.split("/", 1)[1] for name in archive.namelist()]
            index = archive.read(archive.namelist()[names.index("licences/README.txt")]).decode()
        libraries = [name for name in names if name.endswith(".dll")]
        self.assertIn("archive.dll", libraries)
        self.assertEqual([name for name in libraries if name not in index], [])
        self.assertIn("licences/libarchive/COPYING", names)
