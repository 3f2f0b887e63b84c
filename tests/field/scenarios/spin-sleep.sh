# shellcheck shell=bash
# Truth: "worker" polls a lock file with sleeps of 10 ms, while "rotate" holds it for a second.
python_as rotate <<P
import fcntl, time
time.sleep($(after 1.2))
with open("log.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    time.sleep(1)
time.sleep(9)
P
python_as worker <<P
import fcntl, time
while True:
    with open("log.lock", "w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.01)
    time.sleep(0.05)
P
sleep 0.3
observe
expect victim=worker ms=800 by_name=rotate says=log.lock
