"""Files as people bring them: joined, packed, pasted, and printed in other ways."""

import gzip
import io
import json
import subprocess
import zipfile

import apple_builder as apple
import text_samples as text
from ctf_builder import tar
from etw_builder import Windows
from harness import Case, only
from perf_builder import Builder
from tracepoints import Kernel, story

LATER = text.ANDROID.replace(" 1.0", " 61.0")


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


class Several(Case):
    def test_joined_files_are_told_apart(self):
        kernel, windows = Kernel(), Windows()
        builder = Builder(kernel)
        perf = [builder.file(builder.samples(story(kernel, rounds))) for rounds in (1, 2)]
        etl = [windows.etl(windows.story(rounds)) for rounds in (1, 2)]
        xml = [apple.xctrace(apple.XCTRACE_ROWS)] * 2
        for first, second in ((text.ANDROID, LATER), perf, etl, xml):
            joined = self.write("joined", first + second)
            document = self.json("states", joined)
            self.assertIn("holds 2 traces", document["warnings"][0])
            self.assertEqual(document["rows"], self.rows("states", self.write("one", first)))
            self.assertEqual(
                self.rows("states", "joined#2"), self.rows("states", self.write("two", second))
            )
        self.assertIn("only: 1, 2", self.refusal("info", "joined#3"))
        self.assertIn("replace the input", self.refusal("info", "joined#2", "-o", "joined"))

    def test_archives(self):
        files = {
            "notes": b"hello",
            "a.txt": text.ANDROID.encode(),
            "b/c.gz": gzip.compress(LATER.encode()),
        }
        for packed in (zipped(files), gzip.compress(tar(files))):
            self.write("p", packed)
            self.assertIn("a.txt, b/c.gz", self.json("info", "p")["warnings"][0])
            self.assertEqual(self.json("info", "p#b/c.gz")["start_ns"], 61 * 10**9)
            traces = {json.loads(line)["trace"] for line in self.text("batch", "p").splitlines()}
            self.assertEqual(traces, {"p#a.txt", "p#b/c.gz"})

    def test_the_one_with_switches_is_read(self):
        markers = text.line(1, 0, 11, "tracing_mark_write: B|10|x")
        info = self.json("info", self.write("p", zipped({"a": markers, "b": LATER})))
        self.assertEqual((info["start_ns"], info["warnings"]), (61 * 10**9, []))


class Text(Case):
    def states(self, content, *options):
        document = self.json("states", self.write("t", content), *options)
        self.assertEqual(document["warnings"], [], content)
        return [
            (row["tid"], row["state"], row["start_ns"], row["waker_tid"])
            for row in document["rows"]
        ]

    def test_colours_and_margins(self):
        clean = self.states(text.ANDROID)
        self.assertEqual(self.states(text.coloured(text.ANDROID, "sched_waking")), clean)
        for margin in text.MARGINS:
            self.assertEqual(self.states(text.behind(margin, text.ANDROID)), clean, margin)

    def test_utf16(self):
        name = "\u00e9\u5e27\U0001f600"
        # Longer than one buffer of the conversion.
        trace = ("# " + name * 100 + "\n") * 200 + text.ANDROID.replace("task11", name)
        clean = self.rows("states", self.write("t", trace))
        self.assertIn(name, [row["name"] for row in clean])
        for coding in ("utf-16-le", "utf-16-be"):
            whole = ("\ufeff" + trace).encode(coding)
            for cut in range(4):
                content = whole + "\U0001f600".encode(coding)[:cut]
                self.assertEqual(self.rows("states", self.write("t", content)), clean, cut)
            for unpaired in ("\ud83dx", "\ude00\ude00"):
                content = whole + unpaired.encode(coding, "surrogatepass")
                self.assertIn("PowerShell", self.refusal("states", self.write("t", content)))

    def test_spaces_at_the_ends_of_lines(self):
        for clean in (text.ANDROID, text.reprinted(text.LINE_FORMS[-1])):
            padded = self.rows("states", self.write("t", clean.replace("\n", "  \n")))
            self.assertEqual(padded, self.rows("states", self.write("t", clean)))

    def test_other_starts_of_a_line(self):
        clean = self.states(text.reprinted(text.LINE_FORMS[0]))
        self.assertIn((11, "sleeping", 1_012_000_000, 12), clean)
        for form in text.LINE_FORMS:
            self.assertEqual(self.states(text.reprinted(form)), clean, form)
        no_cpu = self.write("t", text.reprinted("task {tid} {time}: sched:{body}"))
        self.assertIn("no line names its CPU", self.json("info", no_cpu)["warnings"][0])
        counted = text.reprinted("task{tid}-{tid} [{cpu:03}] d..3 {us}: {body}")
        self.assertEqual(self.states(counted, "--timebase", "1000"), clean)
        self.assertIn("--timebase", self.refusal("info", "t"))

    def test_what_is_refused_is_named(self):
        graph = "# tracer: function_graph\n 0)   0.5 us  |  schedule();\n"
        for content, name in (
            ("*version\n3\n", "ART method trace"),
            (zipped({"run.trace/form.template": "x"}), "Instruments bundle"),
            (text.reprinted("task {tid} [{cpu:03}] sched:{body}"), "lacks fields"),
            (graph, "funcgraph-abstime"),
        ):
            self.assertIn(name, self.refusal("stalls", self.write("t", content)))
        with open(self.folder / "zeros", "wb") as zeros:
            zeros.truncate(1 << 30)
        self.assertIn("nothing but zeros", self.refusal("zeros"))
        with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as endless:
            self.assertIn("nothing but zeros", self.refusal("-", input=None, stdin=endless.stdout))


class Dumps(Case):
    def test_pasted(self):
        dump = text.art_dump()
        clean = self.rows("dump", self.write("d", dump))
        forms = [text.behind(margin, dump) for margin in text.MARGINS]
        forms.append(text.coloured(dump, "waiting to lock"))
        forms.append(dump.replace('"left" prio', '"left" tid=2 Blocked\n"left" prio'))
        forms.append(dump.replace(" - ", " \u2013 "))
        for form in forms:
            self.assertEqual(self.rows("dump", self.write("d", form)), clean, form)
        self.assertEqual(self.text("d"), self.text("dump", "d"))

    def test_jstack(self):
        keys = ("tid", "run_ns", "held_by_tid", "deadlock")
        for dump in (text.JSTACK, text.SHORT_JSTACK):
            shown = self.text(self.write("d", dump))
            self.assertTrue(shown.startswith("Deadlock 1"), shown)
            self.assertIn("in com.example.Main.run", shown.splitlines()[2])
            for path in ("d", self.write("shown", shown)):
                figures = [tuple(row[key] for key in keys) for row in self.rows("dump", path)]
                self.assertEqual(figures, [(100, 91_500_000, 101, 1), (101, 12_000_000, 100, 1)])

    def test_crashlytics(self):
        rows = self.rows("dump", self.write("d", text.CRASHLYTICS))
        self.assertEqual(only(rows, tid=101)["name"], "pool (1) saver")
