"""Threads that wait in every way. Prints Python's own view of their stacks, and goes on waiting."""

import asyncio
import concurrent.futures
import json
import os
import queue
import sys
import threading
import time
import traceback

held = threading.Lock()
first, second = threading.RLock(), threading.RLock()


class Till:
    def in_with(self):
        with held:
            pass

    def in_acquire(self):
        held.acquire(timeout=600)


def in_queue():
    queue.Queue().get()


def in_simple_queue():
    own = threading.Lock()
    own.acquire()
    queue.SimpleQueue().get()


def in_event():
    threading.Event().wait()


def größe():
    own = threading.Lock()
    own.acquire()
    time.sleep(600)


def in_callback():
    sorted([1], key=lambda _: time.sleep(600))


async def blocking_handler():
    time.sleep(600)


async def serve():
    await blocking_handler()


def in_task():
    asyncio.run(serve())


def in_deadlock(mine, other, both):
    with mine:
        both.wait()
        with other:
            pass


def start(target, *arguments):
    threading.Thread(target=target, args=arguments, daemon=True).start()


held.acquire()
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
for waiter in (Till().in_with, Till().in_acquire, in_queue, in_simple_queue, in_event):
    start(waiter)
for waiter in (größe, in_callback, in_task):
    start(waiter)
barrier = threading.Barrier(2)
start(in_deadlock, first, second, barrier)
start(in_deadlock, second, first, barrier)
stacks, before = None, ()
while stacks != before:
    time.sleep(0.2)
    before, stacks = stacks, [
        [(getattr(f.f_code, "co_qualname", f.f_code.co_name), f.f_code.co_filename, line)
         for f, line in traceback.walk_stack(top)]
        for ident, top in sorted(sys._current_frames().items())
        if ident != threading.get_ident()
    ]  # fmt: skip
print(json.dumps(stacks), flush=True)
time.sleep(120)
os._exit(0)
