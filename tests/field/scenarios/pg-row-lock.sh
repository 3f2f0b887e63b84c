# shellcheck shell=bash
# Truth: one session holds a row lock through pg_sleep(1.3); three others, and their client, wait for it.
start_postgres
echo 'update pgbench_branches set bbalance = bbalance + 1 where bid = 1;' > update.sql
pgbench -n -c 3 -R 60 -T 20 -f update.sql &
{ echo 'select pg_backend_pid();'; sleep "$(after 1.2)"
  echo 'begin; update pgbench_branches set bbalance = 0 where bid = 1; select pg_sleep(1.3); commit;'; sleep 9; } | psql -Atq > holder &
sleep 0.4
observe
expect victim='postgres|pgbench' ms=1000 by_tid="$(head -1 holder)" says=pg_sleep
