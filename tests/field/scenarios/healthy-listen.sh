# shellcheck shell=bash
# Truth: "worker" waits for PostgreSQL's notifications and Redis' messages, and nobody is held up.
start_postgres
start_redis
python_as worker <<P
import socket, struct
link = socket.create_connection(("127.0.0.1", $PGPORT))
def send(kind, body):
    link.send(kind + struct.pack(">i", len(body) + 4) + body)
    link.recv(9999)
send(b"", b"\0\3\0\0user\0postgres\0\0")
while True:
    send(b"Q", b"listen jobs\0")
    link.recv(9999)
P
while :; do
    echo 'notify jobs;'
    ./admin -p "$REDIS" publish news hello >/dev/null
    sleep 0.3
done | psql -q &
{
    sleep "$(after 1)"
    ./reader -p "$REDIS" subscribe news >/dev/null
} &
sleep 0.5
observe
expect healthy
