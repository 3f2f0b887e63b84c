# shellcheck shell=bash
# Truth: nothing is wrong. Consumers long-poll three Redis streams (busy, quiet, empty) with a timeout of 1 s, and acknowledge each message at once.
start_redis
for stream in clicks emails refunds; do redis-cli -p "$REDIS" xgroup create "$stream" workers '$' mkstream > /dev/null; done
python_as consumer <<P
import redis, threading
def consume(stream, name):
    link = redis.Redis(host="127.0.0.1", port=$REDIS, socket_timeout=5)
    while True:
        for _, messages in link.xreadgroup("workers", name, {stream: ">"}, count=10, block=1000):
            for number, fields in messages:
                link.hincrby("handled", stream)
                link.xack(stream, "workers", number)
for number, stream in enumerate(["clicks"] * 4 + ["emails"] * 3 + ["refunds"] * 2):
    threading.Thread(target=consume, args=(stream, f"c{number}")).start()
P
sleep 0.5
python_as producer <<P
import random, redis, time
link = redis.Redis(host="127.0.0.1", port=$REDIS)
for turn in range(2000):
    link.xadd("clicks" if turn % 20 else "emails", {"sent": time.time()})
    time.sleep(random.expovariate(60))
P
sleep 1.5
observe
expect healthy=yes
