# shellcheck shell=bash
# Truth: a Redis replica acknowledges what it is sent, and waits for no answer.
start_redis
port=$(free_port)
redis-cli -p "$REDIS" config set repl-diskless-sync-delay 0
redis-server --bind 127.0.0.1 --port "$port" --replicaof 127.0.0.1 "$REDIS" --save '' --logfile r.log &
./reader -p "$REDIS" -r -1 -i 0.2 incr x >/dev/null &
sleep 2
observe
expect healthy
