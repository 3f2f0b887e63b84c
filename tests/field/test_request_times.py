"""`requests` against the client's own counts and timings, with and without keep-alive and TLS."""

import json
import os
import unittest

from harness import BUILD, Case, only
from scenario import HERE, run_bash


@unittest.skipIf(os.geteuid(), "recording needs root")
class RequestTimes(Case):
    def compare(self, server, protocol="http"):
        out = BUILD / "field" / f"times-{server}"
        out.parent.mkdir(exist_ok=True)
        run_bash(f'. "{HERE}/services.sh"; serve_{server}; time_requests {protocol}', out)
        for way in ("plain-kept", "plain-fresh", "tls-kept", "tls-fresh"):
            with self.subTest(way):
                client = json.loads(out.with_suffix(f".{way}.json").read_text())
                times = sorted(client["times"])
                row = only(self.rows("requests", f"{out}.{way}.data"), port=client["port"])
                self.assertEqual((row["count"], row["open_count"]), (len(times), 0))
                for key, expected in (("p50_ns", times[49]), ("p99_ns", times[98])):
                    self.assertAlmostEqual(row[key], expected, delta=max(expected / 10, 1e6))

    def test_nginx(self):
        self.compare("nginx")

    def test_gunicorn(self):
        self.compare("gunicorn")

    def test_node(self):
        self.compare("node")

    def test_go(self):
        self.compare("go")

    def test_postgres(self):
        self.compare("postgres", "postgres")
