"""Windows' kernel events, on built files and, where they are at hand, on other people's."""

import json
import re
import struct
import zipfile

import perfetto_builder as perfetto
from etw_builder import (
    EXECUTIVE,
    KERNEL,
    QUEUE,
    READY,
    RUNNING,
    TERMINATED,
    USER_REQUEST,
    WAITING,
    Record,
    Windows,
    wide,
)
from harness import ROOT, Case, only
from perf_builder import Builder
from tracepoints import Kernel, check_story, story

CORPUS = ROOT.parent / "shared" / "corpus" / "etw"
WIDE = Windows()
WIDE_KERNEL = 0xFFFF_F800_0000_0000


class Containers(Case):
    def test_plain_and_compressed_in_both_word_sizes_and_any_order(self):
        for windows in (WIDE, Windows(4)):
            for options in ({}, {"packed": True, "per_buffer": 200}, {"reverse": True}):
                check_story(self, self.write("t", windows.etl(windows.story(60), **options)), 60)

    def test_every_clock(self):
        for clock in ((1, 10**7), (3, 0)):
            check_story(self, self.write("t", WIDE.etl(WIDE.story(), clock=clock)))
        dated = [r._replace(ticks=r.ticks + 133 * 10**15) for r in WIDE.story()]
        check_story(self, self.write("t", WIDE.etl(dated, clock=(2, 0))))

    def test_a_zip_with_symbols_beside_it(self):
        with zipfile.ZipFile(self.folder / "t.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("symbols/app.pdb", "Microsoft C/C++")
            archive.writestr("other.etl", WIDE.etl(WIDE.story()))
        check_story(self, self.folder / "t.etl.zip")

    def test_chromium_events_that_lack_a_field_are_warned_of(self):
        whole = Windows().chromium(Windows().story())
        for value in ("null", '"n/a"'):
            path = self.write("t", whole.replace('"op": 36', f'"op": {value}', 1))
            self.assertIn("damaged", str(self.json("info", path)["warnings"]))

    def test_chromium_counts_microseconds(self):
        for windows in (WIDE, Windows(4)):
            path = self.write("t.json", windows.chromium(windows.story(2)))
            row = only(self.rows("threads", path), name="task11")
            self.assertEqual((row["blocked_ns"], row["process"]), (80_000, "app.exe"))
            self.assertEqual(self.json("info", path)["start_ns"], 10_000_000)

    def test_perfetto(self):
        def switch(time, leaver, state, comer):
            body = perfetto.message((1, comer), (2, leaver), (4, 16), (11, 27), (13, state * 2))
            return (2, perfetto.message((1, time), (2, body)))

        ready = (2, perfetto.message((1, 30), (3, perfetto.message((1, 5)))))
        events = [switch(10, 0, 2, 5), switch(20, 5, 5, 6), ready, switch(40, 6, 1, 5)]
        path = self.write("t", perfetto.packet((95, perfetto.message((1, 3), *events))) * 1)
        wait = only(self.rows("states", path), state="blocked")
        self.assertEqual((wait["reason"], wait["waker_tid"], wait["end_ns"]), ("WrResource", 6, 30))

    def test_loss_and_cuts_become_unknown_time(self):
        records = [r for r in WIDE.story(3) if r.cpu == 0 or not 10_010 < r.ticks < 10_210]
        whole = WIDE.etl(records, per_buffer=1, lossy=[10_210])
        self.assertEqual(
            only(self.rows("threads", self.write("t", whole)), tid=12)["unknown_ns"], 21_000
        )
        self.assertIn(
            "cut short", str(self.json("threads", self.write("t", whole[:-9]))["warnings"])
        )

    def test_damage(self):
        self.assert_survives_damage(WIDE.etl(WIDE.story(30), packed=True))


class Events(Case):
    def trace(self, *records):
        return self.write("t.etl", WIDE.etl(list(records)))

    def test_the_same_scenario_gives_the_same_account_as_on_linux(self):
        linux = Builder(Kernel())
        paths = [self.write("p", linux.file(linux.samples(story(linux.kernel, 4))))]
        paths.append(self.trace(*WIDE.story(4)))
        keys = ("ns", "cause", "chain", "by_tid", "inferred")
        first, second = (
            [[r[k] for k in keys] for r in self.rows("why", p, "-t", 11)] for p in paths
        )
        self.assertEqual(first, second)
        self.assertIn([16_000, "running", [11, 12], None, False], first)

    def test_a_dpc_that_completes_a_read_is_the_waker(self):
        path = self.trace(
            WIDE.image(0, KERNEL, "\\SystemRoot\\storport.sys"),
            WIDE.switch(1000, 0, 0, RUNNING, 0, 5),
            WIDE.switch(2000, 0, 5, WAITING, EXECUTIVE, 6),
            WIDE.disk_read(1500, 90_000, 0, 7, 1 << 20),
            WIDE.ready(90_001, 0, 5, from_dpc=True),
            WIDE.dpc(89_990, 90_010, 0),
            WIDE.fault(1900, 90_020, 5),
            WIDE.switch(90_020, 0, 6, READY, 0, 5),
            WIDE.switch(90_030, 0, 5, READY, 0, 6),
        )
        stall = only(self.rows("stalls", path))
        self.assertEqual((stall["tid"], stall["verdict"], stall["by_tid"]), (5, "io", 7))
        wait = only(self.rows("states", path), state="sleeping")
        self.assertEqual((wait["waker_name"], wait["wait_mode"]), ("storport.sys+0x10", "user"))
        total = only(self.rows("summary", path), level="total")
        figures = [total[key] for key in ("interrupt_ns", "io_ns", "io_bytes", "fault_ns")]
        self.assertEqual(figures, [2000, 8_850_000, 1 << 20, 8_812_000])

    def test_a_stack_belongs_to_the_wait_that_it_ends(self):
        path = self.trace(
            WIDE.image(0, WIDE_KERNEL, "\\nt.exe"),
            WIDE.image(100, 0x400000, "\\app.exe"),
            WIDE.switch(10, 0, 5, WAITING, QUEUE, 0),
            WIDE.switch(50, 0, 0, RUNNING, 0, 5, idle=2),
            WIDE.stack(50, 0, 100, 5, WIDE_KERNEL + 4),
            WIDE.stack(50, 0, 100, 5, 77, hook=0x1826),
            Record(60, 0, 0x1824, 2, WIDE.pack("PP", 77, 0x400020)),
        )
        wait = only(self.rows("states", path), reason="WrQueue")
        self.assertEqual(wait["stack"], ["nt.exe+0x4", "app.exe+0x20"])
        cpu = only(self.rows("summary", path, "--by", "cpu"), cpu=0)
        self.assertEqual(cpu["idle_state_ns"][2], 4000)

    def test_a_user_half_that_is_logged_later_holds_for_each_wait_since(self):
        late = WIDE.stack(50, 1, 100, 5, 0x400020)._replace(ticks=95)
        path = self.trace(
            WIDE.image(0, WIDE_KERNEL, "\\nt.exe"),
            WIDE.image(100, 0x400000, "\\app.exe"),
            WIDE.switch(10, 0, 5, WAITING, QUEUE, 0),
            WIDE.switch(50, 0, 0, RUNNING, 0, 5),
            WIDE.stack(50, 0, 100, 5, WIDE_KERNEL + 4),
            WIDE.switch(60, 0, 5, WAITING, EXECUTIVE, 0),
            WIDE.switch(90, 1, 0, RUNNING, 0, 5),
            WIDE.stack(90, 1, 100, 5, WIDE_KERNEL + 8),
            late,
        )
        self.assertEqual(
            [row["stack"] for row in self.rows("states", path) if row["state"] == "sleeping"],
            [["nt.exe+0x4", "app.exe+0x20"], ["nt.exe+0x8", "app.exe+0x20"]],
        )

    def test_a_kernel_key_that_stands_for_user_frames_is_warned_of(self):
        path = self.trace(
            WIDE.switch(10, 0, 5, WAITING, QUEUE, 0),
            WIDE.switch(50, 0, 0, RUNNING, 0, 5),
            WIDE.stack(50, 0, 100, 5, 77, hook=0x1825),
            Record(60, 0, 0x1824, 2, WIDE.pack("PP", 77, 0x400020)),
        )
        result = self.json("states", path)
        self.assertIsNone(only(result["rows"], reason="WrQueue")["stack"])
        self.assertIn("impossible frames", result["warnings"][0])

    def test_without_wakeups_each_reason_keeps_its_time(self):
        path = self.trace(
            WIDE.switch(1000, 0, 5, WAITING, EXECUTIVE, 0),
            WIDE.switch(5000, 0, 0, RUNNING, 0, 5),
            WIDE.switch(5010, 0, 5, WAITING, USER_REQUEST, 0),
            WIDE.switch(6010, 0, 0, RUNNING, 0, 5),
        )
        times = {row["reason"]: row["ns"] for row in self.rows("why", path, "-t", 5)}
        self.assertEqual((times["Executive"], times["UserRequest"]), (400_000, 100_000))

    def test_a_hard_fault_names_its_file(self):
        fault = Record(90_000, 0, 0x220, 2, WIDE.pack("QQPPII", 1900, 0, 0, 0xF11E, 5, 4096))
        path = self.trace(
            WIDE.switch(1000, 0, 0, RUNNING, 0, 5),
            WIDE.switch(2000, 0, 5, WAITING, EXECUTIVE, 0),
            WIDE.switch(89_000, 0, 0, RUNNING, 0, 5),
            fault,
            Record(90_100, 0, 0x424, 2, WIDE.pack("P", 0xF11E) + wide("C:\\app\\big.dll")),
        )
        self.assertEqual(
            only(self.rows("states", path), reason="Executive")["object"], "C:\\app\\big.dll"
        )

    def test_a_defunct_process_is_not_among_the_living(self):
        path = self.trace(WIDE.process(1, 0x27, 200, "gone.exe"), *WIDE.story())
        rows = self.rows("sql", path, "SELECT name FROM process")
        self.assertEqual(rows, [{"name": "app.exe"}])

    def test_compact_switches_continue_in_the_next_buffer(self):
        idle = struct.pack("<H", 10 << 2)
        lite = struct.pack("<I", 20 << 15 | QUEUE << 9 | 2 << 6 | 1 << 2 | 2)
        full = struct.pack("<II", 7 << 2 | 3, 9 << 10 | (40 + READY) << 4)
        records = [WIDE.batch(1000, 0, [0, 5], idle + lite), WIDE.batch(1030, 0, [6], full)]
        rows = self.rows("timehist", self.write("t", WIDE.etl(records, per_buffer=1)))
        found = [(r["tid"], r["on_cpu_ns"], r["end_state"], r["priority"]) for r in rows]
        self.assertEqual(found, [(5, 2000, "sleeping", 10), (6, 700, "preempted", 9)])

    def compact_states(self, build, reasons, wakeups=True):
        """5 is preempted, waits with the newest reason, and waits for work, three times over."""
        records = []
        for turn, code in enumerate([reasons + READY, reasons - 1, QUEUE] * 3):
            packets = struct.pack("<HII", 10 << 2, 20 << 2 | 3, 9 << 10 | code << 4)
            records.append(WIDE.batch(1000 * (turn + 1), 0, [5], packets))
            if wakeups and code < reasons:
                records.append(WIDE.ready(1000 * (turn + 1) + 900, 1, 5))
        answer = self.json("states", self.write("t", WIDE.etl(records, build=build)), "--tid", 5)
        rows = [row for row in answer["rows"] if row["start_ns"] % 100_000 == 3000]
        return [row["state"] for row in rows[:3]], str(answer["warnings"])

    def test_a_new_builds_state_codes_are_inferred_from_its_wakeups(self):
        for reasons in (44, 45, 47):
            states, warnings = self.compact_states(29000, reasons)
            self.assertEqual(states, ["preempted", "sleeping", "sleeping"])
            self.assertIn("inferred from the wake-ups", warnings)
        self.assertEqual(self.compact_states(29000, 43)[0], ["preempted", "blocked", "sleeping"])

    def test_without_wakeups_only_a_known_builds_state_codes_are_read(self):
        states, warnings = self.compact_states(29000, 45, wakeups=False)
        self.assertEqual(states, ["unknown", "unknown", "sleeping"])
        self.assertIn("is not known", warnings)
        states, warnings = self.compact_states(26100, 43, wakeups=False)
        self.assertEqual(states, ["preempted", "blocked", "sleeping"])
        self.assertNotIn("this build", warnings)

    def test_reused_ids_and_names_that_come_last(self):
        records = [WIDE.switch(5, 0, 0, RUNNING, 0, 9)]
        for start in (10, 30):
            records += [
                WIDE.thread(start, 1, 100, 5),
                WIDE.switch(start + 1, 0, 9, READY, 0, 5),
                WIDE.thread(start + 2, 2, 100, 5, f"größe{start}"),
                WIDE.switch(start + 3, 0, 5, TERMINATED, 22, 9),
            ]
        path = self.trace(
            *records, WIDE.thread(9000, 4, 100, 9, "late"), WIDE.process(9000, 4, 100, "a.exe")
        )
        rows = self.rows("threads", path)
        self.assertCountEqual([r["name"] for r in rows], ["größe10", "größe30", "late"])
        self.assertEqual({(r["process"], r["end_ns"] <= 3300) for r in rows}, {("a.exe", True)})
        self.assertEqual(self.rows("timehist", path)[0]["name"], "late")

    def test_a_filtered_trace_invents_no_idle_time(self):
        records = [WIDE.thread(1, 3, 100, 5)]
        for base, (before, after) in zip((100, 200, 300), ((0, 0), (0, 8), (7, 0)), strict=True):
            records += [
                WIDE.switch(base, 0, before, READY, 0, 5),
                WIDE.switch(base + 10, 0, 5, WAITING, 6, after),
            ]
        total = only(self.rows("summary", self.trace(*records), "-C", 0), level="total")
        self.assertEqual(
            (total["run_ns"], total["idle_ns"] or 0, total["unknown_ns"]), (3000, 0, 18_000)
        )

    def test_unknown_versions_are_counted_and_no_switches_explained(self):
        path = self.trace(WIDE.thread(1, 1, 100, 5), WIDE.switch(5, 0, 0, 2, 0, 5, version=9))
        self.assertIn("1 events of unknown versions", str(self.json("info", path)["warnings"]))
        self.assertIn("wpr -start CPU", self.refusal("latency", path))


class OtherPeoplesFiles(Case):
    def setUp(self):
        super().setUp()
        if not CORPUS.exists():
            self.skipTest("Microsoft's baselines and libtrace's payloads are not at hand")

    def test_counts_agree_with_microsofts_baselines(self):
        for name in ("perfview-net.4.5.2.x64", "perfview-net.4.5.x86"):
            text = (CORPUS / f"{name}.baseline.txt").read_text(errors="replace")
            counts = {k: int(n) for k, n in re.findall(r"COUNT Windows Kernel/(\S+):(\d+)", text)}
            threads = self.rows("info", CORPUS / f"{name}.etl.zip", "--by", "thread")
            processes = self.json("info", CORPUS / f"{name}.etl.zip", "--by", "process")
            requests = sum(
                counts.get(f"DiskIO/{kind}", 0) for kind in ("Read", "Write", "FlushBuffers")
            )
            self.assertEqual(sum(row["io_ops"] for row in threads), requests)
            self.assertEqual(sum(row["faults"] for row in threads), counts["Memory/HardFault"])
            born = [row for row in threads if row["start_ns"] > processes["start_ns"]]
            self.assertEqual(len(born), counts["Thread/Start"])

    def test_single_payloads(self):
        groups = {"Thread": 5, "Process": 3, "PerfInfo": 0xF, "DiskIO": 1, "PageFault": 2}
        checked = 0
        for item in json.loads((CORPUS / "libtrace-payloads.json").read_text()):
            windows, fields = Windows(item["bits"] // 8), item["fields"]
            ticks = fields.get("InitialTime", 10**9) + 100
            hook = groups.get(item["group"], 0x77) << 8 | item["opcode"]
            record = Record(ticks, 0, hook, item["version"], bytes.fromhex(item["payload_hex"]))
            before = windows.switch(
                ticks - 100, 0, fields.get("TThreadId", 1), WAITING, 6, fields.get("OldThreadId", 0)
            )
            path = self.write(
                "t", windows.etl([before, record, windows.switch(ticks + 5, 1, 0, 2, 0, 0)])
            )
            self.assertNotRegex(str(self.json("info", path)["warnings"]), "skipped", item["name"])
            total = only(self.rows("summary", path), level="total")
            if 0x301 <= hook <= 0x304:
                processes = self.rows("info", path, "--by", "process")
                names = [row["process"] for row in processes if row["pid"] == fields["ProcessId"]]
                self.assertEqual(names, [fields["ImageFileName"]] if fields["ProcessId"] else [])
            elif 0x501 <= hook <= 0x504 and fields["TThreadId"]:
                threads = self.rows("info", path, "--by", "thread")
                thread = [row for row in threads if row["tid"] == fields["TThreadId"]][-1]
                self.assertEqual(thread["pid"], fields["ProcessId"])
                self.assertEqual(thread["base_priority"], fields.get("BasePriority"))
            elif hook == 0x524:
                self.assertEqual(self.rows("map", path)[1]["tid"], fields["NewThreadId"])
            elif hook == 0x532:
                self.assertEqual(
                    only(self.rows("states", path), state="sleeping")["waker"], "interrupt"
                )
            elif hook in (0xF32, 0xF43, 0xF44, 0xF45, 0x220):
                self.assertEqual(total["fault_ns" if hook == 0x220 else "interrupt_ns"], 10_000)
            elif hook in (0x10A, 0x10B):
                self.assertEqual(total["io_bytes"], fields["TransferSize"])
            else:
                continue
            checked += 1
        self.assertGreater(checked, 30)
