# shellcheck shell=bash
# Truth: nothing is wrong. A PostgreSQL standby follows a lightly written primary and serves reads, and pg_recvlogical subscribes to the changes.
start_postgres
psql -q -c 'alter system set wal_level = logical' -c 'alter system set synchronous_commit = off' -c 'alter system set fsync = off'
stop_postgres
run_postgres
start_standby
pg_recvlogical -d postgres -S feed --create-slot --start -s 1 -F 0 -f - > /dev/null &
pgbench -n -c 4 -R 40 -T 20 -b simple-update &
pgbench -n -c 6 -R 120 -T 20 -b select-only -p "$STANDBY" &
sleep 2
observe
expect healthy=yes
