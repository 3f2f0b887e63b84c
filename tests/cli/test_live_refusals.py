"""A program that the kernel refuses costs its fact, and not the recorder."""

import re

from harness import BUILD
from recording import Recorder, with_refusals


class Refusals(Recorder):
    def setUp(self):
        super().setUp()
        self.need_probes()

    def record(self, **names):
        """Returns the lines that the recorder printed, and the facts that the file claims."""
        environment = with_refusals(**names)
        command = ["env", "-u", "LD_PRELOAD", BUILD / "tests" / "live_waits", "read"]
        done = self.whywait("record", "-q", "-o", self.path, "--", *command, env=environment)
        recorded = self.json("info", self.path)["recorded"]
        return done.stderr.decode().splitlines(), {fact for fact in recorded if recorded[fact]}

    def test_a_usual_kernel_checks_the_programs_once(self):
        lines, facts = self.record(COUNTED_PROGRAM="on_switch")
        self.assertEqual(lines.count("loading on_switch"), 1)
        self.assertNotIn("refused", "".join(lines))
        self.assertLessEqual({"io", "migrations", "requests", "kills", "objects"}, facts)

    def test_each_refusal_costs_its_fact(self):
        lines, facts = self.record(
            DAMAGED_PROGRAMS="on_migrate",
            DENIED_TRACEPOINTS="block_rq_complete inet_sock_set_state",
        )
        told = [re.search("lacks (.*), since the kernel refused .*/(.*):", line) for line in lines]
        self.assertEqual(
            [match.groups() for match in told if match],
            [
                ("migrations", "sched_migrate_task"),
                ("disk requests", "block_rq_complete"),
                ("requests", "inet_sock_set_state"),
            ],
        )
        self.assertEqual(facts & {"io", "migrations", "requests"}, set())
        self.assertLessEqual({"kills", "objects", "stacks"}, facts)
        calls = [row["call"] for row in self.rows("states", self.path, "--name", "waiter")]
        self.assertIn("read", calls)

    def test_without_an_essential_program_it_falls_back(self):
        lines, facts = self.record(DAMAGED_PROGRAMS="on_switch")
        self.assertIn("without eBPF (the kernel refused tp_btf/sched_switch", "".join(lines))
        self.assertNotIn("objects", facts)
