# shellcheck shell=bash
# Truth: nothing is wrong. "agent" sends a metric for each job, on a socket that never answers.
port=$(free_port)
python_as agent <<P
import os, random, select, socket, threading, time
collector = socket.socket(type=socket.SOCK_DGRAM)
collector.bind(("127.0.0.1", $port))
link = socket.socket(type=socket.SOCK_DGRAM)
link.connect(collector.getsockname())
jobs, intake = os.pipe()
def produce():
    dice = random.Random(1)
    while True:
        time.sleep(dice.uniform(0.03, 0.3))
        os.write(intake, b"j")
threading.Thread(target=produce).start()
loop = select.poll()
loop.register(link, select.POLLIN)
loop.register(jobs, select.POLLIN)
while loop.poll():
    os.read(jobs, 1)
    link.send(b"jobs:1|c")
P
sleep 0.5
observe
expect healthy
