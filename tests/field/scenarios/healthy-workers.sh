# shellcheck shell=bash
# Truth: nothing is wrong. Workers wait for jobs in BLPOP and in a process pool, at uneven times.
start_redis
alias_of redis-cli worker
worker -p "$REDIS" -r -1 blpop jobs 0 >/dev/null &
python_as producer <<P
import multiprocessing, random, socket, time
link = socket.create_connection(("127.0.0.1", $REDIS))
with multiprocessing.Pool(3) as pool:
    while True:
        time.sleep(random.uniform(0.01, 0.4))
        link.send(b"rpush jobs %d\r\n" % pool.apply(abs, [1]))
        link.recv(99)
P
sleep 0.7
observe
expect healthy=yes
