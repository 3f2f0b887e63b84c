# shellcheck shell=sh
# Runs in the guest: a client's GETs wait while Redis runs another client's KEYS.
ifconfig lo up
ln -s /in/redis-cli /tmp/reader
ln -s /in/redis-cli /tmp/admin
redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes --logfile /tmp/redis.log &
until /tmp/admin debug populate 100000 2>/dev/null; do sleep 0.5; done
/tmp/reader -r -1 -i 0.2 get key:1 >/dev/null &
whywait record -q -g -o redis.data -- sh -c 'for _ in 1 2 3; do sleep 0.5; /tmp/admin keys "*nomatch*"; done'
