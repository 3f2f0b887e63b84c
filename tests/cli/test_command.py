"""What every command shares: input, output, options and messages."""

import csv
import gzip
import io
import lzma
import subprocess
import zipfile

from harness import DATA, PROGRAM, Case

INVERT = DATA / "c-invert.data.xz"
PLAIN = lzma.decompress(INVERT.read_bytes())


class Input(Case):
    def test_every_wrapping_gives_the_same_rows(self):
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("README", "not a trace")
            archive.writestr("perf.data", PLAIN)
        zstd = subprocess.run(["zstd"], input=PLAIN, capture_output=True, check=True).stdout
        expected = self.rows("threads", INVERT)
        for data in (PLAIN, gzip.compress(PLAIN), zstd, zipped.getvalue()):
            self.assertEqual(self.rows("threads", "-", input=data), expected)
            self.write("perf.data", data)
            self.assertEqual(self.rows("threads"), expected)

    def test_pipe_mode(self):
        info = self.json("info", DATA / "mixed-pipe.data.xz")
        self.assertEqual((info["cpus"], info["switches"], info["warnings"]), (16, 2961, []))

    def test_loss_is_counted_once_and_warned_of_once(self):
        info = self.json("info", DATA / "mixed-lost.data.xz")
        self.assertEqual((info["lost_events"], len(info["warnings"])), (250, 1))

    def test_a_cut_file_gives_what_is_whole(self):
        answer = self.json("timehist", self.write("cut", PLAIN[: len(PLAIN) * 2 // 3]))
        whole = {(row["end_ns"], row["tid"]) for row in self.rows("timehist", INVERT)}
        self.assertGreater(len(answer["rows"]), 50)
        self.assertLessEqual({(row["end_ns"], row["tid"]) for row in answer["rows"]}, whole)
        self.assertIn("cut short", " ".join(answer["warnings"]))

    def test_unusable_files_are_named_with_the_cause(self):
        self.assertRegex(self.refusal("info", self.write("a", b"")), "a: .*offset 0.*empty")
        self.assertRegex(
            self.refusal("info", self.write("b", b"\x7fELF" * 99)), "b: .*not a scheduler trace"
        )
        self.assertRegex(self.refusal("info", "c"), "c: .*No such file")

    def test_damage(self):
        self.assert_survives_damage(PLAIN)
        self.assert_survives_damage((DATA / "mixed-zstd.data").read_bytes(), "timehist", 12)


class Output(Case):
    def test_names_stay_text(self):
        churn = DATA / "e-churn.data.xz"
        in_json = {row["name"] for row in self.rows("timehist", churn)}
        table = csv.DictReader(io.StringIO(self.text("timehist", churn, "--format", "csv")))
        self.assertLessEqual({"=1+2", 'a,"b" [001]', "größe-日本"}, in_json)
        self.assertEqual({row["name"] for row in table}, in_json - {"=1+2"} | {"'=1+2"})

    def test_control_characters_never_reach_the_terminal(self):
        trace = self.write("hostile", PLAIN.replace(b"planner", b"\x1b[2J\n\xff!"))
        for command in ("threads", "map", "timehist", "latency", "states", "summary"):
            self.assertNotIn("\x1b", self.text(command, trace))
        self.assertIn("\x1b[2J\n\ufffd!", [row["name"] for row in self.rows("threads", trace)])

    def test_a_file_appears_whole_or_not_at_all(self):
        self.refusal("threads", self.write("bad", b"PERFILE2"), "-o", "out")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["bad"])
        self.text("threads", INVERT, "-o", "out")
        self.assertEqual((self.folder / "out").read_text(), self.text("threads", INVERT))

    def test_the_input_is_never_replaced(self):
        (self.folder / "link").symlink_to(self.write("perf.data", PLAIN))
        self.assertIn("replace the input", self.refusal("threads", "-o", "link"))

    def test_a_full_disk_is_an_error(self):
        self.assertIn("No space", self.refusal("states", INVERT, "-o", "/dev/full"))

    def test_a_closed_pipe_ends_quietly(self):
        command = [PROGRAM, "states", DATA / "mixed-zstd.data"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            child.stdout.close()
            self.assertEqual((child.stderr.read(), child.wait()), (b"", 0))


class Options(Case):
    def test_both_kinds_of_window_agree(self):
        start = self.json("info", INVERT)["start_ns"]
        clock = ",".join(
            f"{(start + ns) // 10**9}.{(start + ns) % 10**9:09}" for ns in (10**8, 10**9)
        )
        self.assertEqual(
            self.rows("threads", INVERT, "--start", "100ms", "--stop", "1s"),
            self.rows("threads", INVERT, "--time", clock),
        )

    def test_choice(self):
        for choice in (["-t", "155-156"], ["--name", "*er", "-p", "153"]):
            names = {row["name"] for row in self.rows("threads", INVERT, *choice)}
            self.assertEqual(names, {"planner", "logger"})

    def test_wrong_use_is_explained(self):
        for arguments, words in [
            (["--start", "soon"], "such as 1.5s"),
            (["--start", "9s"], "outside the trace"),
            (["--start", "2s", "--stop", "1s"], "must end after"),
            (["-C", "3-1"], "numbers and ranges"),
            (["--format", "xml"], "text,json,csv"),
            (["--sort", "colour"], "one of running"),
            (["--nonsense"], "--help"),
            (["more"], "too many operands"),
        ]:
            self.assertIn(words, self.refusal("threads", INVERT, *arguments))
        self.assertIn("no command 'thraeds'", self.refusal("thraeds"))

    def test_a_bare_command_explains_perf_data_or_says_how_to_begin(self):
        self.assertIn("There is no perf.data here. To begin:", self.refusal())
        self.assertIn("there is no perf.data here; name a trace", self.refusal("latency"))
        self.write("perf.data", INVERT.read_bytes())
        self.assertEqual(self.text(), self.text("stalls", "perf.data"))

    def test_the_help_groups_the_commands(self):
        overview = self.text("--help")
        self.assertIn("\n\nExplain a wait:\n  stalls ", overview)
        self.assertIn("\n\nCompare runs:\n  diff ", overview)
