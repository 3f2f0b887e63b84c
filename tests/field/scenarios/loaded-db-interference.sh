# shellcheck shell=bash
# Truth: export_ledger, in "exporter", keeps a transaction open on the table subscriptions, and a migration's ALTER TABLE waits for it.
# Truth: Every reader of that table queues behind the ALTER; other tables are served as usual.
start_postgres
psql -qc 'create table subscriptions as select n id, n % 4 plan from generate_series(1, 20000) n; alter table subscriptions add primary key (id); analyze'
printf '%s\n' '\set n random(1, 20000)' 'select plan from subscriptions where id = :n;' > plan.sql
printf '%s\n' '\set n random(1, 20000)' 'select count(*) from subscriptions where id between :n and :n + 20;' > range.sql
pgbench -n -c 8 -j 2 -R 150 -T 20 -f plan.sql@3 -f range.sql -b select-only &
pgbench -n -c 4 -R 100 -T 20 -b select-only &
python_as exporter <<'P'
import psycopg2, time
def export_ledger(link, out):
    with link, link.cursor("pages") as cursor:
        cursor.execute("select * from subscriptions")
        while page := cursor.fetchmany(500):
            print(page, file=out)
            time.sleep(0.4)  # to go easy on the database
link = psycopg2.connect("")
print(link.get_backend_pid(), file=open("holder", "w"), flush=True)
export_ledger(link, open("ledger.txt", "w"))
P
exporter=$!
{ echo 'select pg_backend_pid();'; sleep "$(after 1.8)"; echo 'alter table subscriptions add column trial_ends date;'; sleep 15; } | psql -Atq > migration &
sleep 1
observe
expect victim='postgres|pgbench|psql' ms=1200 by_tid="$(cat holder)|$exporter|$(head -1 migration)" \
    label=subscriptions label='\balter\b' says="export_ledger|exporter|idle in transaction|\\b$(cat holder)\\b"
