# shellcheck shell=bash
# Truth: "app" blocks on writing its log, because "shipper", which reads the pipe, sleeps 700 ms once.
mkfifo log
python_as shipper <<P
import time
start, paused = time.time(), False
with open("log", "rb", 0) as log:
    while log.read(65536):
        if not paused and time.time() > start + $(after 1.5):
            paused = True
            time.sleep(0.7)
P
python_as app <<'P'
import time
with open("log", "wb", 0) as log:
    while True:
        log.write(b"x" * 4000)
        time.sleep(0.004)
P
sleep 0.4
observe
expect victim=app ms=400 by_name=shipper says='pipe|fifo' says=writ
