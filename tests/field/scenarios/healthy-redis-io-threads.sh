# shellcheck shell=bash
# Truth: under a light load Redis parks its IO threads at a mutex that its event loop holds.
port=$(free_port)
redis-server --bind 127.0.0.1 --port "$port" --io-threads 2 --save '' --logfile redis.log &
await_port "$port"
redis-cli -p "$port" -r -1 -i 0.05 incr x >/dev/null &
sleep 0.5
observe
expect healthy
