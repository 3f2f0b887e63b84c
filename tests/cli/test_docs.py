"""Runs the commands that the manual and each --help show, on stand-ins for the files they name."""

import os
import re
import shlex
import shutil
import subprocess
import xml.etree.ElementTree as xml
import zipfile

import apple_builder as apple
import etw_builder as etw
import text_samples as text
from harness import BUILD, DATA, PROGRAM, ROOT, TOOLS, Case

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A command in a block or a table's first cell, and the lines of output shown after a prompt.
SHOWN = re.compile(
    r"^    \$ (whywait .*)\n((?:    (?!\$).*\n)*)"
    r"|^    (whywait .*)|^\| `(whywait [^`]*)`",
    re.M,
)


class Manual(Case):
    def setUp(self):
        super().setUp()
        self.commands = re.findall(r"^  (\w+) ", self.text("--help"), re.M)
        (self.folder / "tests").symlink_to(ROOT / "tests")
        (self.folder / "traces").mkdir()
        for name in ("perf.data", "before.data", "after.data", "traces/one"):
            shutil.copy(DATA / "mixed-zstd.data", self.folder / name)
        shutil.copy(DATA / "field" / "loaded-few-workers.data.xz", self.folder / "service.data")
        self.write("trace.etl", etw.Windows().etl(etw.Windows().story()))
        self.write("trace.ktrace", apple.kdebug(apple.story()))
        self.write("budgets.txt", "audio:p99<1s\n")
        for name in ("before.txt", "after.txt"):
            self.write(name, text.art_dump())
        with zipfile.ZipFile(self.folder / "bugreport.zip", "w") as report:
            report.writestr("bugreport.txt", text.art_dump())
        with zipfile.ZipFile(self.folder / "runs.zip", "w") as runs:
            for name in ("run1.txt", "run2.txt"):
                runs.writestr(name, text.ANDROID)
        self.write("app.pftrace", text.ANDROID.replace("doFrame 2", "launching: com.example"))
        self.write("joined.txt", text.ANDROID * 2)
        self.write("jstack.txt", text.JSTACK)

    def run_line(self, line):
        line = line.replace("1234", str(os.getpid())).replace("TRACE", "perf.data")
        words = shlex.split(line, comments=True)[1:]
        needs_live = words[0] in ("record", "top", "watch") or (
            words[0] == "dump" and "-p" in words
        )
        if words[0] == "COMMAND" or (needs_live and "top" not in self.commands):
            return ""
        if words[0] in ("record", "watch") or "--trace" in words:
            # These need rights or never end, and have tests of their own. Here only flags count.
            end = words.index("--") if "--" in words else len(words)
            return self.text(*words[:end], "--help")
        return self.text(*words, status=(0, 1) if words[0] == "check" else (0,))

    def test_each_help_has_examples_that_work(self):
        for command in self.commands:
            examples = self.text(command, "--help").split("Examples:\n")[1].splitlines()
            self.assertTrue(examples)
            for line in examples:
                with self.subTest(line):
                    self.run_line(line)

    def test_the_pages_commands_work_and_print_what_is_shown(self):
        found = [match for page in PAGES for match in SHOWN.findall(page.read_text())]
        self.assertGreater(len(found), 40)
        for prompted, shown, plain, cell in found:
            with self.subTest(prompted or plain or cell):
                printed = " ".join(self.run_line(prompted or plain or cell).split())
                for line in shown.splitlines():
                    self.assertIn(" ".join(line.split()), printed)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                    self.assertIn(
                        anchor, [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
                    )

    def test_the_ci_recipe(self):
        load = self.write("load-test", f"#!/bin/sh\nexec {TOOLS}/live_workload 30 audio\n")
        load.chmod(0o755)
        baseline = [PROGRAM, "record", "-q", "-o", "baseline.data", "--", load]
        if (
            subprocess.run(baseline, cwd=self.folder, capture_output=True).returncode
            or not self.json("info", "baseline.data")["recorded"]["wakeups"]
        ):
            self.skipTest("recording wake-ups needs tracing rights")
        recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "compare.md").read_text(), re.S)[1]
        self.write("budgets.txt", "audio:running<1ms\n")
        environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-c", recipe], cwd=self.folder, env=environment, capture_output=True
        )
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(
            xml.parse(self.folder / "whywait.xml").find("testsuite").get("failures"), "1"
        )
        self.assertTrue((self.folder / "whywait.html").exists())
