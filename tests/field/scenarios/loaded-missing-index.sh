# shellcheck shell=bash
# Truth: orders.customer_email has no index, so find_orders_by_email (/history) makes PostgreSQL read the whole table.
# Truth: The other pages use primary keys and are fast.
start_postgres
psql -q <<'S'
create table orders as select n id, 'c' || n % 90000 || '@example.com' customer_email, n % 500 total from generate_series(1, 1200000) n;
create table products as select n id, md5(n::text) title from generate_series(1, 1000) n;
alter table orders add primary key (id); alter table products add primary key (id);
vacuum analyze; checkpoint;
S
start_gunicorn -w 6 --preload <<'P'
import functools, psycopg2
@functools.cache
def database():
    link = psycopg2.connect("")
    link.autocommit = True
    return link
def query(text, *values):
    with database().cursor() as cursor:
        cursor.execute(text, values)
        return cursor.fetchall()
def find_orders_by_email(email):
    return query("select id, total from orders where customer_email = %s", email)
@app.get("/history/<int:n>")
def history(n): return {"rows": find_orders_by_email(f"c{n}@example.com")}
@app.get("/receipt/<int:n>")
def receipt(n): return {"rows": query("select total from orders where id = %s", n)}
@app.get("/product/<int:n>")
def product(n): return {"rows": query("select title from products where id = %s", n)}
P
start_nginx "location / { proxy_pass http://127.0.0.1:$APP; }"
visitors "$NGINX" 10 120 14:/product/@ 9:/receipt/@ /history/@
sleep 1.5
observe
expect victim='visitor|gunicorn|nginx' ms=20 by_name=postgres says='find_orders_by_email|/history' says='\borders\b|customer_email'
