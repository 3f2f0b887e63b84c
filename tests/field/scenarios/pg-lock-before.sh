# shellcheck shell=bash
# Truth: a reader has waited since before the recording for a table that an idle transaction has locked.
# Truth: Its one check for a deadlock wakes it during the recording.
start_postgres
{ echo 'select pg_backend_pid(); begin; lock table pgbench_accounts;'; sleep 30; } | psql -Atq >holder &
sleep 0.5
{ echo "set deadlock_timeout = '$(after 1.6)s';"; echo 'select 1 from pgbench_accounts limit 1;'; sleep 30; } |
    psql -Atq &
sleep 0.4
observe
expect victim=postgres ms=2500 port="$PGPORT" says=ProcSleep says="$(head -1 holder)"
