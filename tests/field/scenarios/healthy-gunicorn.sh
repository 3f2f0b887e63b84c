# shellcheck shell=bash
# Truth: nothing is wrong. Two gunicorn workers of four threads answer 30 quick requests a second.
start_gunicorn -w 2 --threads 4 --preload <<'P'
@app.get("/item/<int:n>")
def item(n): return {"item": n}
P
visitors "$APP" 4 130 3:/item/@ /health
sleep 1.5
observe
expect healthy
