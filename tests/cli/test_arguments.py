"""Pages and exports hold no arguments or titles without --args."""

import base64
import re
import sys
import zlib

import perfetto_builder as perfetto
from harness import DATA, LACKING, Case, needs, only
from perfetto_builder import message, packet
from recording import Recorder

OUTPUTS = [["view"], ["view", "--intervals", 1]]
OUTPUTS += [["export", "--to", to] for to in ("perfetto", "chrome", "sqlite")]
TITLE = "db: hunter2 at work"


def process(pid, *arguments):
    return (1, message((1, pid), (2, 1), *((3, argument) for argument in arguments)))


class Outputs(Case):
    def decoded(self, *arguments):
        """The output's bytes, with a page's parts unpacked."""
        self.whywait(*arguments, "-o", "out")
        data = (self.folder / "out").read_bytes()
        parts = re.findall(rb'-part" type="text/plain">([^<]*)<', data)
        self.assertEqual(bool(parts), arguments[0] == "view")
        return data + b"".join(zlib.decompress(base64.b64decode(part)) for part in parts)

    def assert_hidden(self, trace, secret, *window):
        for output in OUTPUTS:
            with self.subTest(trace=trace, output=output, window=window):
                self.assertFalse(secret in self.decoded(*output, trace, *window))
        for output in [["export"]] + ([] if "wasm" in LACKING else [["view"]]):
            self.assertTrue(secret in self.decoded(*output, trace, *window, "--args"))


class Arguments(Outputs):
    def planted(self):
        """12 has retitled itself, and its thread has the title's first 15 bytes as its name."""
        tree = message(process(11, "/bin/client", "--password=hunter2"), process(12, TITLE))
        renamed = (TITLE[:15], 12, 120, 1, "GC Thread#0", 13, 120)
        late = perfetto.event(1_020_000, 12, 4, *enumerate(renamed, 1))
        events = [perfetto.switch(1_015_000, 0, 0, 12), late]
        return self.write(
            "planted", perfetto.story() + perfetto.bundle(1, events) + packet((2, tree))
        )

    def test_arguments_and_titles_in_a_process_tree(self):
        self.assert_hidden(self.planted(), b"hunter2")
        self.assert_hidden("planted", b"hunter2", "--start", "2us", "--stop", "8us")

    def test_a_title_that_is_only_in_the_main_threads_name(self):
        renamed = ("job hunter2", 12, 120, 1, "swapper", 0, 120)
        events = [perfetto.switch(1_015_000, 0, 0, 12)]
        events.append(perfetto.event(1_020_000, 12, 4, *enumerate(renamed, 1)))
        tree = packet((2, message(process(12, "perl"))))
        trace = self.write("late", tree + perfetto.story() + perfetto.bundle(1, events))
        self.assert_hidden(trace, b"hunter2")

    def test_the_names_that_stay(self):
        self.whywait("export", self.planted(), "-o", "out")
        rows = self.rows("threads", "out")
        self.assertEqual(only(rows, tid=11)["process"], "/bin/client")
        self.assertEqual(only(rows, tid=12)["name"], "db:")
        self.assertEqual(only(rows, tid=13)["name"], "GC Thread#0")

    def test_an_export_with_arguments_loses_them_in_turn(self):
        self.whywait("export", self.planted(), "--args", "-o", "kept")
        self.assertEqual(only(self.rows("threads", "kept"), tid=12)["command"], TITLE)
        self.assert_hidden("kept", b"hunter2")

    def test_a_recorded_build_with_its_critical_path(self):
        trace = DATA / "guide/build.data"
        longest = max((row["command"] or "" for row in self.rows("path", trace)), key=len)
        self.assert_hidden(trace, longest.split(" ", 1)[1][:20].encode())


@needs("live")
class Recorded(Recorder, Outputs):
    def test_arguments_and_titles_that_come_and_go(self):
        self.need_probes()
        script = (
            "import pathlib, time\n"
            "for title in ('a hunter2', 'b hunter2', 'done'):\n"
            "    pathlib.Path('/proc/self/comm').write_text(title)\n"
            "    time.sleep(0.01)\n"
        )
        self.whywait("record", "-q", "--", sys.executable, "-c", script, "--password=hunter2")
        self.assert_hidden(self.path, b"hunter2")
