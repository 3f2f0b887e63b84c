"""Sockets in several network namespaces, and calls through address translation.

The recordings are of twin-namespaces.sh and translated-call.sh in tests/field/kernel.
"""

from field_answers import RECORDINGS
from harness import Case

TWINS = RECORDINGS / "kernel-twin-namespaces.data.xz"
TRANSLATED = RECORDINGS / "kernel-translated-call.data.xz"
# A call that is answered before its write returns is joined with no request.
CALLS = """
    SELECT coalesce(c.name, 'earlier') AS caller, c.port, r.name AS server, count(*) AS calls
    FROM call c LEFT JOIN request r ON r.id = c.served_request_id
    WHERE r.id NOTNULL OR c.ns > 20e6 GROUP BY 1, 2, 3"""
BEHIND_SERVICES = {
    ("shop-server", 80, "stock-server"),
    ("cart-server", 80, "price-server"),
    ("earlier", 80, "audit-server"),
    ("visitor", 7420, "shop-server"),
    ("visitor", 7421, "cart-server"),
    ("earlier", 7422, "bill-server"),
}


class NetworkNamespaces(Case):
    def joined_calls(self, recording):
        rows = self.rows("sql", recording, CALLS)
        return {(row["caller"], row["port"], row["server"]) for row in rows}

    def sentences(self, recording, name):
        return "\n".join(row["sentence"] for row in self.rows("stalls", recording, "--name", name))

    def test_equal_addresses_are_different_connections(self):
        self.assertEqual(
            self.joined_calls(TWINS),
            {
                ("stock-client", 7410, "stock-server"),
                ("price-client", 7410, "price-server"),
                ("seat-client", 7411, "seat-server"),
                ("tax-client", 7412, "tax-server"),
                ("earlier", 7412, "audit-server"),
            },
        )

    def test_a_hung_call_names_its_own_server(self):
        self.assertIn("reply from audit-server", self.sentences(TWINS, "audit-client"))

    def test_a_full_queue_is_that_of_the_same_namespace(self):
        said = self.sentences(TWINS, "ticket-client")
        self.assertIn("the full accept queue of ticket-server", said)
        self.assertNotRegex(said, "(queue of|connect to) seat-server")
        self.assertNotRegex(self.sentences(TWINS, "seat-client"), "accept queue|retransmi")

    def test_a_socket_is_accepted_though_its_listener_has_closed(self):
        sides = "SELECT DISTINCT side FROM object WHERE local = '127.0.0.1:7412'"
        self.assertEqual(self.rows("sql", TWINS, sides), [{"side": "accepted"}])

    def test_calls_are_followed_through_translation(self):
        self.assertEqual(self.joined_calls(TRANSLATED), BEHIND_SERVICES)

    def test_the_slow_function_behind_a_service_is_named(self):
        self.assertRegex(self.sentences(TRANSLATED, "shop-server"), "stock-server.*count_stock")
        self.assertRegex(self.sentences(TRANSLATED, "cart-server"), "price-server.*count_stock")
        self.assertIn("reply from audit-server", self.sentences(TRANSLATED, "bill-server"))

    def test_a_full_queue_behind_a_service_is_named(self):
        said = self.sentences(TRANSLATED, "ticket-client")
        self.assertIn("10.96.0.13:80: the full accept queue of ticket-server", said)

    def test_an_export_keeps_the_ends_together(self):
        for recording in (TWINS, TRANSLATED):
            exported = self.write(f"{recording.name}.pftrace", b"")
            self.whywait("export", recording, "--to", "perfetto", "-o", exported)
            self.assertEqual(self.joined_calls(exported), self.joined_calls(recording))
