"""batch and batch --merge."""

import gzip
import json
import math
import random
import shutil

from harness import DATA, LACKING, STATES, Case, only

NAMES = ["b-contend.data.xz", "mixed-pipe.data.xz", "mixed-zstd.data", "e-churn.data.xz"]
TRACES = [DATA / name for name in NAMES]


class Batch(Case):
    def merged(self, text):
        return self.json("batch", "--merge", input=text.encode())

    def test_lines_agree_with_the_other_reports(self):
        trace = DATA / "mixed-zstd.data"
        line = only([*map(json.loads, self.text("batch", trace).splitlines())], name="control")
        thread = only(self.rows("threads", trace), name="control")
        for state in STATES:
            self.assertEqual(line[f"{state}_ns"], thread[f"{state}_ns"])
        latency = only(self.rows("latency", trace), name="control")
        self.assertEqual(
            (line["delays"], line["delay_max_ns"]), (latency["count"], latency["max_ns"])
        )
        stall = only(self.rows("stalls", trace), name="control")
        found = [line[key] for key in ("stall_ns", "verdict", "by_name")]
        self.assertEqual(found, [stall["ns"], "inversion", "planner"])

    def test_output_does_not_depend_on_the_number_of_jobs(self):
        self.assertEqual(*(self.text("batch", *TRACES * 4, "-j", jobs) for jobs in (1, 3)))

    def test_a_bad_file_gives_a_line_and_the_rest_go_on(self):
        (self.folder / "fleet" / "host").mkdir(parents=True)
        shutil.copy(TRACES[0], self.folder / "fleet" / "host" / "good")
        if "posix" not in LACKING:  # wine hides that it is a link
            (self.folder / "fleet" / "loop").symlink_to(".")
        self.write("fleet/bad", "text")
        self.whywait("batch", "fleet", "gone", "-o", "fleet/lines")
        text = (self.folder / "fleet" / "lines").read_text()
        lines = [*map(json.loads, text.splitlines())]
        self.assertEqual([line["trace"] for line in lines if line["error"]], ["fleet/bad", "gone"])
        self.assertEqual(only(lines[1:-1], name="audio")["trace"], "fleet/host/good")
        self.assertEqual([self.merged(text)[key] for key in ("traces", "failed_traces")], [1, 2])
        self.assertIn("would replace", self.refusal("batch", "fleet", "-o", "fleet/host/good"))
        self.assertIn("not a scheduler trace", self.refusal("batch", "fleet/bad"))

    def test_merged_percentiles_are_those_of_the_pooled_delays(self):
        lines = self.text("batch", *TRACES).splitlines(keepends=True)
        merged = self.merged("".join(lines))
        for name in ("audio", "encode-*"):
            rows = [row for t in TRACES[:3] for row in self.rows("timehist", t, "--name", name)]
            delays = sorted(row["delay_ns"] for row in rows if row["delay_ns"] is not None)
            pool = only(merged["rows"], name=name)
            self.assertEqual(pool["delays"], len(delays))
            for percent in (50, 90, 99):
                exact = delays[math.ceil(len(delays) * percent / 100) - 1]
                self.assertAlmostEqual(pool[f"p{percent}_ns"], exact, delta=exact / 100)
        self.assertEqual(only(merged["culprits"], verdict="inversion")["by_name"], "planner")
        random.Random(1).shuffle(lines)
        self.assertEqual(self.merged("".join(lines)), merged)

    def test_lines_as_people_keep_them(self):
        text = self.text("batch", TRACES[0])
        clean = self.merged(text)
        future = text.replace('"tid"', '"later":[{"tid":[1]}],"tid"')
        for content in (
            "\ufeff" + text.replace("\n", "\r\n\r\n"),
            gzip.compress(text.encode()),
            future,
        ):
            self.assertEqual(self.json("batch", "--merge", self.write("lines", content)), clean)
        cut = self.merged(text + text[:100])
        self.assertEqual(cut["rows"], clean["rows"])
        self.assertIn("cut short", cut["warnings"][0])

    def test_bad_lines_are_refused(self):
        good = only([*map(json.loads, self.text("batch", TRACES[0]).splitlines())], name="audio")
        for change, cause in [
            ({"schema": 2}, "newer"),
            ({"delays": 1}, "add up"),
            ({"delays": 1, "delay_histogram": [99999, 1]}, "add up"),
            ({"running_ns": -1}, "never writes"),
            ({"name": 5}, "never writes"),
            ({"name": []}, "not a line"),
        ]:
            message = self.refusal("batch", "--merge", input=json.dumps(good | change).encode())
            self.assertRegex(message, f"line 1: .*{cause}")
        self.assertIn("not traces", self.refusal("batch", "--merge", DATA / "mixed-ftrace.txt.xz"))
        self.assertIn("no line", self.refusal("batch", "--merge"))
