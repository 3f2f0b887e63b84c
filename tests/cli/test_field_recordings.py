"""Real programs with a known problem, or none: the scenarios of tests/field, recorded in a guest.

`./dev record-field` makes the recordings again.
"""

import lzma

from field_answers import RECORDINGS, FieldCase, read_expected


class Recordings(FieldCase):
    def unpack_and_judge(self, stem):
        expected = read_expected(stem)
        packed = stem.with_suffix(".data.xz").read_bytes()
        self.judge(self.write("perf.data", lzma.decompress(packed)), stem, expected)


for each in RECORDINGS.glob("*.expect"):
    stem = each.with_suffix("")
    setattr(Recordings, f"test_{stem.name}", lambda self, stem=stem: self.unpack_and_judge(stem))
