# shellcheck shell=bash
# Truth: "terminal" stops reading for 700 ms, and "app" blocks as it prints.
alias_of /usr/bin/python3 app
python_as terminal <<P
import os, pty, subprocess, time
master, slave = pty.openpty()
subprocess.Popen(["./app", "-c", "import time\nwhile True:\n print('x'*200); time.sleep(0.001)"], stdout=slave)
while True:
    end = time.time() + 1
    while time.time() < end:
        os.read(master, 9999)
    time.sleep(0.7)
P
sleep 0.3
observe
expect victim=app ms=400 by_name=terminal says='full terminal'
