"""The field trial: each script of scenarios/ records real programs that have a known problem.

tests/cli/field_answers.py says how it is judged. The recordings stay in build/field. They cover the
whole machine: never commit one.
"""

import os

from field_answers import FieldCase
from scenario import SCRIPTS, output_of, run_scenario


class Scenario(FieldCase):
    def record_and_judge(self, script):
        if os.geteuid():
            self.skipTest("needs root")
        expected = run_scenario(script)
        self.judge(output_of(script).with_suffix(".data"), output_of(script), expected)


for each in SCRIPTS:
    setattr(Scenario, f"test_{each.stem}", lambda self, script=each: self.record_and_judge(script))
