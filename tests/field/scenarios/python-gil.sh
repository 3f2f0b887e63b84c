# shellcheck shell=bash
# Truth: after each 1 ms sleep, "handler" waits for the interpreter's lock behind two busy threads, in timed waits of 5 ms.
python_as service <<'P'
import threading, time
def run(name, step):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    while True:
        step()
for name in "cruncher-0", "cruncher-1":
    threading.Thread(target=run, args=(name, lambda: sum(i * i for i in range(1000)))).start()
threading.Thread(target=run, args=("handler", lambda: time.sleep(0.001))).start()
P
sleep 0.4
observe
expect victim=handler total_ms=1000 by_name='cruncher-.*' says='GIL|take_gil|PyEval_RestoreThread'
