# shellcheck shell=bash
# Truth: reload_prices holds a lock while it calls "catalog" for 250 ms. get_price waits for that lock.
partner catalog 250
start_gunicorn --threads 8 <<P
import threading, time, urllib.request
prices, loaded = threading.Lock(), [0]
def reload_prices():
    urllib.request.urlopen("http://127.0.0.1:$PARTNER/all").read()
    loaded[0] = time.time()
@app.route("/price/<id>")
def get_price(id):
    with prices:
        if time.time() - loaded[0] > 0.6:
            reload_prices()
    return id
P
visitors "$APP" 6 40 3:/price/@ /health
sleep 1.5
observe
expect victim=gunicorn ms=180 by_name='gunicorn|catalog' says=reload_prices says='\block\b'
