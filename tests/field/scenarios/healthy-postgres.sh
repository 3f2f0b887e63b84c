# shellcheck shell=bash
# Truth: nothing is wrong. Four connections ask 100 small questions a second, and a fifth is idle.
start_postgres
pgbench -n -S -c 4 -R 100 -T 20 &
sleep 60 | psql &
sleep 0.5
observe
expect healthy=yes
