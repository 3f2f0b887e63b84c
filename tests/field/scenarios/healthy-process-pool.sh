# shellcheck shell=bash
# Truth: three worker processes take turns to wait for small jobs.
python_as pool <<P
import multiprocessing, time
with multiprocessing.Pool(3) as pool:
    while True:
        pool.map(abs, range(9))
        time.sleep(0.3)
P
sleep 1
observe
expect healthy
