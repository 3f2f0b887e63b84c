# shellcheck shell=bash
# Truth: nothing is wrong. "consumer" acknowledges each message that "broker" pushes, and reads on.
port=$(free_port)
python_as broker <<P
import random, socket, time
listener = socket.create_server(("127.0.0.1", $port))
link = listener.accept()[0]
dice = random.Random(1)
while True:
    time.sleep(dice.uniform(0.03, 0.4))
    link.send(b"message")
    link.recv(99)
P
sleep 0.5
python_as consumer <<P
import socket
link = socket.create_connection(("127.0.0.1", $port))
while link.recv(99):
    link.send(b"ack")
P
sleep 0.5
observe
expect healthy
