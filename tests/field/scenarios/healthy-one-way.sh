# shellcheck shell=bash
# Truth: nothing is wrong. One thread of "agent" sends reports, and another reads that socket for rare orders.
port=$(free_port)
python_as collector <<P
import itertools, socket
link = socket.create_server(("127.0.0.1", $port)).accept()[0]
for count in itertools.count(1):
    link.recv(99)
    if count % 25 == 0:
        link.send(b"order")
P
sleep 0.5
python_as agent <<P
import socket, threading, time
link = socket.create_connection(("127.0.0.1", $port))
def take_orders():
    while link.recv(99):
        pass
threading.Thread(target=take_orders).start()
while True:
    link.send(b"report")
    time.sleep(0.05)
P
sleep 0.5
observe
expect healthy
