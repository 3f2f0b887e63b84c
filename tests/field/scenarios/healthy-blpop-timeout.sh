# shellcheck shell=bash
# Truth: nothing is wrong. "worker" waits for jobs in a BLPOP that times out, since none comes.
start_redis
alias_of redis-cli worker
worker -p "$REDIS" -r -1 blpop jobs 0.7 >/dev/null &
sleep 0.5
observe
expect healthy
