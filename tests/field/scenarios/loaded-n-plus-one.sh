# shellcheck shell=bash
# Truth: render_invoice (/billing) asks PostgreSQL for each of 900 lines' article in a query of its own, through article_title.
# Truth: Every query is fast; their number is the request's time.
start_postgres
psql -q <<'S'
create table articles as select n id, md5(n::text) title from generate_series(1, 1000) n;
create table customers as select n id, n % 40 region from generate_series(1, 1000) n;
create table lines as select n / 900 bill, n % 1000 + 1 article from generate_series(0, 8999) n;
alter table articles add primary key (id); alter table customers add primary key (id); create index on lines (bill); analyze;
S
start_puma -t 16:16 <<'R'
require 'pg'
def query(text, *values) = (Thread.current[:db] ||= PG.connect).exec_params(text, values).values
def article_title(id) = query('select title from articles where id = $1', id)
def render_invoice(bill) = query('select article from lines where bill = $1', bill).map { |line| article_title(line[0]) }
run lambda { |env|
  _, page, id = env['PATH_INFO'].split('/')
  body = case page
         when 'billing' then render_invoice(id.to_i % 10)
         when 'customer' then query('select region from customers where id = $1', id)
         when 'count' then query('select count(*) from lines where bill = $1', id)
         end
  [200, {}, [body.to_s]]
}
R
visitors "$APP" 10 100 14:/customer/@ 5:/count/@ /billing/@
sleep 1.5
observe
expect victim='visitor|puma.*' total_ms=120 by_name='postgres|puma.*' says='render_invoice|article_title' says='\barticles\b'
