# shellcheck shell=bash
# Truth: each request of "app" makes 100 calls in a row, of under a millisecond each. They are most of its time.
start_redis
python_as app <<P
import socket, time
server = socket.create_connection(("127.0.0.1", $REDIS))
while True:
    for _ in range(100):
        server.send(b'EVAL "local x=0 for i=1,100000 do x=x+i end return 1" 0\r\n')
        server.recv(99)
    time.sleep(0.03)
P
sleep 0.3
observe
expect victim=app total_ms=900 by_name=redis-server says="$REDIS"
