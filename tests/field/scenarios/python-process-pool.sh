# shellcheck shell=bash
# Truth: every 40th job that "app" gives to its worker process takes 300 ms.
python_as app <<P
import multiprocessing, time
def job(n):
    end = time.time() + n
    while time.time() < end: pass
with multiprocessing.Pool(1) as pool:
    i = 0
    while True:
        i += 1
        pool.apply(job, (0.3 if i % 40 == 0 else 0.001,))
        time.sleep(0.02)
P
sleep 0.7
observe
expect victim=app ms=250 by_name=app says='which ran'
