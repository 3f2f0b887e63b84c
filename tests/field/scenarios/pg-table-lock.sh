# shellcheck shell=bash
# Truth: a migration holds a table lock in an open transaction, while its client does nothing.
start_postgres
pgbench -n -S -c 2 -R 60 -T 20 &
{ echo 'select pg_backend_pid();'; sleep "$(after 1.2)"
  echo 'begin; lock table pgbench_accounts;'; sleep 1.2; echo 'commit;'; sleep 9; } | psql -Atq >holder &
sleep 0.4
observe
expect victim='postgres|pgbench' ms=900 says=lock says="$(head -1 holder)" says=psql
