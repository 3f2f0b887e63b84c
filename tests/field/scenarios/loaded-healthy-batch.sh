# shellcheck shell=bash
# Truth: nothing is wrong. Beside a fast web site, a scheduler sums up and compresses an old log about every 1.5 s, at low priority.
# Truth: That is meant to take a while, and nobody waits for it.
seq 3000 > index.html
seq 300 > style.css
seq 400000 | awk '{ print "/page/" ($1 * 7919) % 5003, $1 }' > old.log
start_nginx ''
visitors "$NGINX" 10 80 2:/index.html /style.css
python_as scheduler <<'P'
import os, subprocess, time
def archive_logs():
    subprocess.run("cut -d' ' -f1 old.log | sort | uniq -c | gzip > /dev/null; gzip -c old.log > /dev/null", shell=True)
os.nice(19)
for _ in range(20):
    archive_logs()
    time.sleep(1)
P
sleep 1.5
observe
expect healthy=yes
