"""Requests in the commands other than `requests`, which is what their answers are held against."""

import lzma
import math
import xml.etree.ElementTree as ET

from harness import ROOT, Case, needs, only
from test_wait_kinds import ARRIVAL, GOT, SERVER, WROTE, Story

FIELD = ROOT / "tests" / "data" / "field"


def fields_of(data):
    """The (number, value) pairs of a protobuf message of varints and nested bytes."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while data[at] & 0x80:
            value |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
        at += 1
        return value | data[at - 1] << shift

    while at < len(data):
        key, value = varint(), varint()
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        yield key >> 3, value


class Proxied(Case):
    """nginx passes a few of its requests to an upstream, which sleeps for 300 ms."""

    def unpack(self, name):
        return self.write(name, lzma.decompress((FIELD / f"{name}.data.xz").read_bytes()))

    def setUp(self):
        super().setUp()
        self.trace = self.unpack("nginx-upstream")
        self.each = self.rows("requests", self.trace, "--each", "--limit", 0)
        self.slowest = next(row for row in self.each if row["process"] == "nginx")
        self.port = self.slowest["port"]
        self.own = [row for row in self.each if row["port"] == self.port]


class Why(Proxied):
    def test_a_request_is_followed_to_the_next_service(self):
        asked = ("why", self.trace, "--request", self.slowest["request"])
        heading, parts, *tree = self.text(*asked).splitlines()
        self.assertRegex(heading, rf"^nginx :{self.port}, request {asked[-1]}: 30\d\.\d ms from")
        self.assertRegex(parts, r"queued .*, served 30\d\.\d ms by nginx.*, 1 call$")
        self.assertRegex("\n".join(tree), r"(?s)upstream.*timer")
        answer = self.json(*asked)
        self.assertEqual(sum(row["ns"] for row in answer["rows"]), self.slowest["ns"])
        for key in ("request", "port", "label", "start_ns", "end_ns", "queued_ns", "calls"):
            self.assertEqual(answer[key], self.slowest[key], key)
        self.assertRegex(self.text(*asked, "--format", "folded"), r"nginx;.*upstream.*\[timer\]")
        self.assertRegex(self.text(*asked, "--format", "dot"), r"(?s)^digraph.*upstream")

    def test_what_is_no_request_is_refused(self):
        self.assertIn("no request 999999", self.refusal("why", self.trace, "--request", 999999))
        for number in ("0", "x", "99999999999"):
            self.assertIn("whole number", self.refusal("why", self.trace, "--request", number))
        old = ROOT / "tests" / "data" / "a-chain.data.xz"
        self.assertIn("has no requests", self.refusal("why", old, "--request", 1))


class Port(Proxied):
    def test_it_chooses_the_servers_and_not_their_clients(self):
        pids = {row["pid"] for row in self.own}
        threads = self.rows("threads", self.trace, "--port", self.port)
        self.assertEqual({row["name"] for row in threads}, {"nginx"})
        self.assertLessEqual(pids, {row["pid"] for row in threads})
        listed = ",".join(str(row["pid"]) for row in threads)
        for command in ("states", "latency", "why", "stalls"):
            rows = self.rows(command, self.trace, "--port", self.port)
            self.assertTrue(rows, command)
            self.assertEqual(rows, self.rows(command, self.trace, "--pid", listed), command)

    def test_it_keeps_that_ports_requests(self):
        rows = self.rows("requests", self.trace, "--each", "--limit", 0, "--port", self.port)
        self.assertEqual(rows, self.own)

    def test_a_port_that_nothing_serves_is_refused(self):
        for command in ("stalls", "states", "requests"):
            message = self.refusal(command, self.trace, "--port", 9)
            self.assertRegex(message, rf"served are: .*{self.port}")


class TwoPorts(Case):
    def test_a_process_keeps_only_the_requests_of_the_chosen_port(self):
        story = Story()
        for connection, port, ms in ((8, 80, 100), (9, 81, 200)):
            socket = (connection, 3, 2, 0, "TCP", f"127.0.0.1:{port}", "127.0.0.1:4001")
            story.add(SERVER, SERVER, "whywait_object", *socket)
            story.transfer(SERVER, connection, ARRIVAL)
            story.transfer(SERVER, connection, GOT)
            story.nap(SERVER, ms)
            story.transfer(SERVER, connection, WROTE)
        trace = self.write("t", story.file())
        for chosen, ports in ((80, [80]), (81, [81]), ("80-81", [81, 80])):
            for command in ("requests", "stalls"):
                rows = self.rows(command, trace, "--port", chosen)
                self.assertEqual([row["port"] for row in rows if row["port"]], ports)


class Budgets(Proxied):
    def test_percentiles_are_exact_and_a_breach_is_explained(self):
        budgets = [f":{self.port}:{limit}" for limit in ("p50<10ms", "p99<100ms", "max<1s")]
        asked = [f"--budget={budget}" for budget in budgets]
        rows = self.rows("check", self.trace, *asked, "--junit", "out.xml", status=(1,))
        self.assertEqual([row["result"] for row in rows], ["kept", "broken", "kept"])
        times = sorted(row["ns"] for row in self.own)
        expected = [times[math.ceil(len(times) * share) - 1] for share in (0.5, 0.99, 1)]
        self.assertEqual([row["value"] for row in rows], expected)
        self.assertEqual(rows[1]["request"], self.slowest["request"])
        failure = ET.parse(self.folder / "out.xml").find(".//failure")
        self.assertRegex(failure.text, "reply from upstream.*slept on a timer")

    def test_a_budget_that_cannot_be_measured_fails(self):
        for budget, words in (
            (":9:p99<1s", "no request came to port 9"),
            (f":{self.port} GET /nowhere:p99<1s", "with that label"),
            ("GET /nowhere:p99<1s", "No request has that label"),
            (":65536:p99<1s", "1 to 65535"),
            (":80:stall<1s", "percentile"),
        ):
            self.assertIn(words, self.refusal("check", self.trace, "--budget", budget))


class Diff(Proxied):
    def test_the_slower_side_is_explained_although_the_port_differs(self):
        healthy = self.unpack("healthy-web")
        for pair, side in (((healthy, self.trace), "B"), ((self.trace, healthy), "A")):
            rows = self.rows("diff", *pair, "--fail-above", "50%", status=(0, 1))
            row = only(rows, process="nginx", measure="request_p99")
            self.assertGreater(row[side.lower()], 290e6)
            self.assertEqual(row["regression"], side == "B")
            self.assertRegex(row["sentence"], f"in {side}: .*upstream.*timer")
        self.assertEqual(self.rows("diff", self.trace, self.trace), [])


class Exports(Proxied):
    @needs("sqlite")
    def test_sql_has_each_request_and_joins_the_tiers(self):
        self.text("export", self.trace, "-o", "out.db")
        keys = ("request", "start_ns", "ns", "tid", "port", "label", "queued_ns", "calls")
        query = f"SELECT id AS {', '.join(keys)} FROM request ORDER BY ns DESC, id"
        tiers = (
            "SELECT served.name FROM call JOIN request served ON served.id = served_request_id "
            f"WHERE request_id = {self.slowest['request']}"
        )
        for source in (self.trace, "out.db"):
            expected = [{key: row[key] for key in keys} for row in self.each]
            self.assertEqual(self.rows("sql", source, query), expected)
            self.assertEqual(self.rows("sql", source, tiers), [{"name": "upstream"}])

    def test_perfetto_shows_each_request_and_none_comes_back_as_a_marker(self):
        self.text("export", self.trace, "-o", "out.pftrace")
        names, begun, slices = {}, {}, []
        for _, body in fields_of((self.folder / "out.pftrace").read_bytes()):
            packet = dict(fields_of(body))
            if 60 in packet:
                track = dict(fields_of(packet[60]))
                names[track[1]] = track[2].decode()
            elif 11 in packet:
                event = dict(fields_of(packet[11]))
                if event[9] == 1:
                    self.assertGreater(packet[8], begun.get(event[11], 0))
                else:
                    slices.append((names[event[11]], begun[event[11]], packet[8]))
                begun[event[11]] = packet[8]
        expected = [
            (f"{row['process']} :{row['port']}", row["start_ns"], row["end_ns"])
            for row in self.each
        ]
        self.assertEqual(sorted(slices), sorted(expected))
        self.assertIn("no application markers", self.refusal("spans", "out.pftrace"))
        again = self.rows("requests", "out.pftrace", "--each", "--limit", 0)
        self.assertEqual([row["ns"] for row in again], [row["ns"] for row in self.each])
