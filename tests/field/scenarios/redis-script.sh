# shellcheck shell=bash
# Truth: a Lua script keeps Redis busy, and a reader on its Unix socket waits.
start_redis
admin -p "$REDIS" shutdown nosave
redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' --logfile redis.log &
until [ -S redis.sock ]; do sleep 0.1; done
reader -s redis.sock -r -1 -i 0.01 get key >/dev/null &
{ sleep "$(after 1.2)"; admin -s redis.sock eval 'local n = 0 for i = 1, 100000000 do n = n + i end' 0; } &
sleep 0.2
observe
expect victim='reader|admin' ms=100 by_name=redis-server says='eval|lua'
