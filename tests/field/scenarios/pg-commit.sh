# shellcheck shell=bash
# Truth: every commit waits for an fdatasync of the write-ahead log. Each is short; together they are much of the time.
start_postgres
echo 'insert into pgbench_history values (1, 1, 1, 1, now());' > insert.sql
pgbench -n -c 1 -T 20 -f insert.sql &
sleep 0.4
observe
expect victim='postgres|pgbench' total_ms=400 verdict=io says='f(data)?sync' says=pg_wal
