# shellcheck shell=bash
# Truth: nothing is wrong. A ThreadPoolExecutor of eight gets a small job now and then.
python_as app <<'P'
import concurrent.futures, random, time
dice = random.Random(1)
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(time.sleep, [0.05] * 8))  # starts every worker
    while True:
        time.sleep(dice.uniform(0.02, 0.3))
        pool.submit(sum, range(1000))
P
sleep 1
observe
expect healthy
