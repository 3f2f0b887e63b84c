# shellcheck shell=bash
# Truth: "exporter" writes 300 MB in one call, and "app" waits to write to the same file.
python_as exporter <<P
import os, time
fd = os.open("shared.log", os.O_WRONLY | os.O_CREAT)
block = bytes(300 << 20)
while True:
    time.sleep(0.9)
    os.pwrite(fd, block, 0)
P
python_as app <<P
import os, time
fd = os.open("shared.log", os.O_WRONLY | os.O_CREAT)
while True:
    os.pwrite(fd, b"line", 0)
    time.sleep(0.01)
P
sleep 0.3
observe
expect victim=app ms=10 by_name=exporter says='shared.log'
