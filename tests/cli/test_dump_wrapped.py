"""Dumps behind a log's prefix or in JSON, and the texts that are refused by name."""

import json

from harness import DATA, Case, needs, only
from text_samples import JSTACK, art_dump

FAULTS = DATA / "faults"
PREFIXES = [
    "Mar 04 09:15:{:02} node2 java[4210]: ",
    "[{:5}.250000] node2 java[4210]: ",
    "\033[36mshop-1  |\033[0m ",
    "[pod/shop-7d9f/app] 2026-03-04T09:15:{:02}.5Z ",
    "INFO   | jvm 1    | 2026/03/04 09:15:{:02} | ",
    "  runtime.cc:6{:02}] ",
]


def behind(prefix, text):
    return [(prefix.format(i % 60) + line).rstrip() for i, line in enumerate(text.splitlines())]


def mixed(*logs):
    return "".join(f"{line}\n" for lines in zip(*logs, strict=False) for line in lines)


def deadlocked(rows):
    return sorted(row["name"] for row in rows if row["deadlock"])


class Prefixes(Case):
    def test_a_prefix_and_other_writers_change_nothing(self):
        other = ["Mar 04 09:15:02 node2 java[77]: \tat Other.run(Other.java:1)"] * 999
        for text in (JSTACK, art_dump()):
            clean = self.rows("dump", self.write("d", text))
            for prefix in PREFIXES:
                with self.subTest(prefix):
                    log = self.write("d", mixed(behind(prefix, text), other))
                    self.assertEqual(self.rows("dump", log), clean)

    def test_the_journal(self):
        rows = self.rows("dump", FAULTS / "journal-prefix.txt")
        self.assertEqual(deadlocked(rows), ["courier", "packer"])

    def test_two_replicas_that_dump_at_once(self):
        log = mixed(behind("shop-1 | ", art_dump()), behind("shop-2 | ", art_dump(run=400)))
        rows = self.rows("dump", self.write("d", log))
        self.assertEqual([row["run_ns"] for row in rows if row["name"] == "main"], [100, 400])

    def test_dumps_with_a_prefix_beside_bare_ones_are_not_dropped_in_silence(self):
        prefixed = "\n".join(behind("shop-1 | ", JSTACK)) + "\n"
        self.assertEqual(self.json("dump", self.write("d", JSTACK * 2))["warnings"], [])
        for text in (JSTACK + prefixed, prefixed + JSTACK):
            warnings = self.json("dump", self.write("d", text))["warnings"]
            self.assertIn("only the dumps without a log's prefix were read", str(warnings))

    def test_messages_count_the_lines_of_the_log(self):
        lines = behind("shop-1 | ", art_dump().replace(" 500 7 ", " 5x0 7 "))
        number = 2 * next(i for i, line in enumerate(lines, 1) if "5x0" in line)
        log = self.write("d", mixed(["db-1 | ready"] * 999, lines))
        self.assertIn(f"line {number} is damaged", str(self.json("dump", log)["warnings"]))


@needs("sqlite")
class Json(Case):
    def test_deadlocks_whatever_the_order_of_members(self):
        for name in ("dump-to-file-json.txt", "actuator-json.txt"):
            rows = self.rows("dump", FAULTS / name)
            self.assertEqual(deadlocked(rows), ["courier", "packer"])
            text = json.dumps(json.loads((FAULTS / name).read_text()), sort_keys=True)
            self.assertEqual(self.rows("dump", self.write(name, text)), rows)

    def test_json_as_it_is_pasted(self):
        clean = (FAULTS / "actuator-json.txt").read_text()
        rows = self.rows("dump", self.write("d", clean))
        for text in (
            clean.replace(" ", "\u00a0"),
            clean.replace("{", "\033[1;39m{\033[0m"),
            "HTTP/1.1 200\r\nContent-Type: application/json\r\n\r\n" + clean,
        ):
            self.assertEqual(self.rows("dump", self.write("d", text)), rows)

    def test_a_thread_in_wait_does_not_wait_for_the_monitors_owner(self):
        threads = json.loads((FAULTS / "actuator-json.txt").read_text())["threads"]
        packer = only(threads, threadName="packer")
        packer["threadState"] = "WAITING"
        self.assertEqual(deadlocked(self.rows("dump", self.write("d", json.dumps(threads)))), [])
        packer["stackTrace"][0].update(className="jdk.internal.misc.Unsafe", methodName="park")
        rows = self.rows("dump", self.write("d", json.dumps(threads)))
        self.assertEqual(deadlocked(rows), ["courier", "packer"])


class Refusals(Case):
    def refusal(self, *arguments):
        return str(self.whywait(*arguments, status=(1, 2, 3)).stderr)

    def test_both_kinds_of_command_name_the_text(self):
        for command in ("dump", "stalls"):
            self.assertIn("OpenJ9", self.refusal(command, FAULTS / "javacore.txt"))
            self.assertIn("sched timehist", self.refusal(command, FAULTS / "timehist-text.txt"))

    def test_the_general_refusal_mentions_dumps(self):
        self.assertIn("thread dump", self.refusal("stalls", self.write("d", "hello\n")))

    @needs("sqlite")
    def test_json_that_is_cut_short(self):
        cut = (FAULTS / "actuator-json.txt").read_text()[:-40]
        self.assertIn("cut short", self.refusal("dump", self.write("d", cut)))
