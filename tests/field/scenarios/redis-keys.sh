# shellcheck shell=bash
# Truth: a reader's GETs, over TCP, wait while the server runs another client's KEYS.
start_redis
admin -p "$REDIS" debug populate 700000
reader -p "$REDIS" -r -1 -i 0.01 get key:1 > /dev/null &
{ sleep "$(after 1)"; for _ in 1 2 3; do admin -p "$REDIS" keys '*nomatch*'; sleep 0.5; done; } &
sleep 0.2
observe
expect victim='reader|admin' ms=50 by_name=redis-server says=keysCommand
