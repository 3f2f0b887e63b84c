# shellcheck shell=bash
# Truth: the aiohttp handler for /convert calls fetch_exchange_rates, which uses the blocking requests library for 250 ms.
# Truth: The event loop stands still meanwhile, and every other request with it.
start_redis
partner ratesource 250
port=$(free_port)
python_as pricing <<P
import redis.asyncio, requests
from aiohttp import web
cache = redis.asyncio.Redis(host="127.0.0.1", port=$REDIS)
def fetch_exchange_rates():
    return requests.get("http://127.0.0.1:$PARTNER/latest", timeout=5).json()
async def convert(request): return web.json_response(fetch_exchange_rates())
async def price(request): return web.json_response(await cache.incr(request.path))
async def health(request): return web.Response(text="ok")
app = web.Application()
app.add_routes([web.get("/convert/{n}", convert), web.get("/price/{n}", price), web.get("/health", health)])
web.run_app(app, host="127.0.0.1", port=$port)
P
await_http "$port" /health
visitors "$port" 12 50 4:/price/@ /health
visitors "$port" 1 500 /convert/@
sleep 1
observe
expect victim='visitor|pricing' ms=180 by_name='pricing|ratesource' says=fetch_exchange_rates says="$PARTNER|ratesource|/latest"
