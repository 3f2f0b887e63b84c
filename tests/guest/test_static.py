"""What the static program did in a guest with only busybox, held against the ordinary build."""

import json
import re

from harness import DATA, ROOT, Case, needs
from test_guest_recordings import GUEST

RECORDING = GUEST / "static.data"


def left(name):
    return (GUEST / name).read_text()


class Static(Case):
    def test_the_guest_has_nothing_to_load(self):
        self.assertEqual(left("libraries.txt"), "")

    def test_it_records_with_ebpf_and_names_the_code(self):
        self.assertNotRegex(left("record.txt"), "without eBPF|refused")
        self.assertRegex(left("record.txt"), r"sleep 2 \(\d+\)")
        # Its name takes the program's symbols, and unwinding out of the C library.
        self.assertIn("waited in copy_all to read pipe /tmp/trace from cat", left("why.txt"))

    def test_it_explains_as_the_ordinary_build_does(self):
        self.assertEqual(left("why.txt"), self.text("why", RECORDING, "--name", "reader"))
        self.assertIn({"name": "reader"}, json.loads(left("sql.json"))["rows"])

    def test_it_watches(self):
        incidents = [json.loads(line) for line in left("watch.json").splitlines()]
        first = next(row for row in incidents if row["name"] == "api")
        self.assertIn("throttled by cpu.max of /limited", first["sentence"])
        saved = min((GUEST / "incidents").glob("*-api-*.data"))
        self.assertEqual(self.rows("stalls", saved, "--name", "api")[0]["verdict"], "throttled")

    def test_it_reads_utf16(self):
        rows = json.loads(left("utf16.json"))["rows"]
        self.assertEqual(rows, self.rows("states", DATA / "phone.txt"))

    @needs("wasm")
    def test_the_page_has_its_module(self):
        self.text("view", RECORDING, "-o", "page.html")
        theirs, ours = (
            re.search(r'id="module-part"[^>]*>([^<]+)', (folder / "page.html").read_text())[1]
            for folder in (GUEST, self.folder)
        )
        self.assertTrue(theirs == ours)

    def test_what_needs_the_machines_files_is_refused(self):
        self.assertIn("this is a CTF trace", left("ctf.txt"))
        self.assertIn("the static whywait cannot load", left("debuginfod.txt"))
        self.assertIn("--format text", left("top.txt"))

    def test_it_carries_the_licences(self):
        licences = left("licences.txt")
        self.assertIn((ROOT / "LICENSE").read_text(), licences)
        for name in ("glibc", "elfutils", "libtracefs", "libtraceevent", "libiberty", "nettle"):
            self.assertRegex(licences, rf"\n    {name}=\d\S+ +https://")
            self.assertRegex(licences, rf"\n======== {name} \d\S+ ========\n\n\S")
        for version in ("2.1", "3"):
            self.assertRegex(licences, rf"GNU LESSER GENERAL PUBLIC LICENSE\s+Version {version},")
