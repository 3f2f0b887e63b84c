# shellcheck shell=bash
# Truth: gunicorn has two workers, and export_statement (/download) keeps one for 400 ms while it waits for a PDF service.
# Truth: Fast pages wait in the accept queue until a worker is free.
start_redis
partner pdfservice 400
start_gunicorn -w 2 --preload <<P
import redis, requests
cache = redis.Redis(host="127.0.0.1", port=$REDIS)
def export_statement(account):
    return requests.get(f"http://127.0.0.1:$PARTNER/pdf/{account}", timeout=10).content
@app.get("/download/<int:n>")
def download(n): return export_statement(n)
@app.get("/balance/<int:n>")
def balance(n): return {"views": cache.incr(f"views:{n}")}
P
echo 'body {}' > style.css
start_nginx "location /style.css { } location / { proxy_pass http://127.0.0.1:$APP; }"
visitors "$NGINX" 12 60 5:/balance/@ /health 2:/style.css
visitors "$NGINX" 3 250 /download/@
sleep 1.5
observe
expect victim=gunicorn ms=150 by_name='gunicorn|pdfservice' says='export_statement|/download' says='accept|backlog|queue|workers'
