# shellcheck shell=bash
# Truth: nothing is wrong. Work comes at random to consumers that wait for it on a queue, a pipe and a socket.
python_as jobs <<'P'
import os, queue, random, socket, threading, time
tasks, (reading, writing) = queue.Queue(), os.pipe()
listener = socket.create_server(("127.0.0.1", 0))
sending = socket.create_connection(listener.getsockname())
receiving, _ = listener.accept()
def consume(take):
    while True:
        take()
for take in tasks.get, tasks.get, lambda: os.read(reading, 99), lambda: receiving.recv(99), listener.accept:
    threading.Thread(target=consume, args=(take,)).start()
while True:
    time.sleep(random.expovariate(12))
    random.choice([lambda: tasks.put(1), lambda: os.write(writing, b"x"), lambda: sending.send(b"x")])()
P
sleep 0.5
observe
expect healthy=yes
