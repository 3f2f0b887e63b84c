# shellcheck shell=bash
# Truth: a reader waits while the server sleeps inside a command. It happens once.
start_redis
reader -p "$REDIS" -r -1 -i 0.01 get key:1 > /dev/null &
{ sleep "$(after 1.5)"; admin -p "$REDIS" debug sleep 0.4; } &
sleep 0.2
observe
expect victim='reader|admin' ms=350 by_name=redis-server says=debugCommand
