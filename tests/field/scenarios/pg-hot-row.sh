# shellcheck shell=bash
# Truth: eight clients update one row and sleep 15 ms before the commit. All queue behind a holder that is idle in its transaction.
start_postgres
printf '%s\n' 'begin;' 'update pgbench_branches set bbalance = bbalance + 1 where bid = 1;' '\sleep 15 ms' 'commit;' >update.sql
pgbench -n -c 8 -T 20 -f update.sql &
sleep 0.5
observe
expect victim='postgres|pgbench' incident_ms=10000 by_name='postgres|pgbench' says='idle in (a )?transaction'
