# shellcheck shell=bash
# Truth: nothing is wrong. nginx, gunicorn, Redis, PgBouncer and PostgreSQL answer 100 requests a second, each in a few milliseconds.
start_postgres
start_redis
bouncer=$(free_port)
printf '%s\n' '[databases]' "postgres = host=127.0.0.1 port=$PGPORT user=postgres" '[pgbouncer]' 'listen_addr = 127.0.0.1' \
    "listen_port = $bouncer" 'unix_socket_dir =' 'auth_type = any' 'pool_mode = transaction' > pgbouncer.ini
pgbouncer -q -u postgres pgbouncer.ini &
await_port "$bouncer"
start_gunicorn -w 4 --preload <<P
import functools, psycopg2, redis
cache = redis.Redis(host="127.0.0.1", port=$REDIS)
@functools.cache
def database(): return psycopg2.connect(port=$bouncer)
def query(text, *values):
    with database() as link, link.cursor() as cursor:
        cursor.execute(text, values)
        return cursor.fetchall()
@app.get("/account/<int:n>")
def account(n): return {"views": cache.incr(n), "rows": query("select abalance from pgbench_accounts where aid = %s", n)}
@app.get("/list/<int:n>")
def listing(n): return {"rows": query("select aid, abalance from pgbench_accounts where aid > %s order by aid limit 20", n)}
P
seq 2000 > style.css
start_nginx "location /style.css { } location / { proxy_pass http://127.0.0.1:$APP; }"
visitors "$NGINX" 12 120 4:/account/@ 2:/list/@ 2:/style.css
sleep 2
observe
expect healthy=yes
