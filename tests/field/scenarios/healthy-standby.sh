# shellcheck shell=bash
# Truth: nothing is wrong. PostgreSQL's standby follows a primary that is written five times a second.
start_postgres
psql -q -c 'alter system set fsync = off' -c 'select pg_reload_conf()'
start_standby
pgbench -n -R 5 -T 20 -b simple-update &
sleep 0.5
observe
expect healthy
