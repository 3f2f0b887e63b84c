"""Writes a text trace from a list of waits. Times are in milliseconds."""

from collections import namedtuple

Thread = namedtuple("Thread", "tid name pid cpu priority")
IDLE = Thread(0, "<idle>", 0, None, 120)
TIMER, DISK, CARD = "timer", "disk", "card"
# An interrupt that only the context flags show: "s" or "h", and the thread that it ran on.
Context = namedtuple("Context", "flag host")


class Story:
    """Each thread has a CPU of its own, on which it runs from time 0 unless it waits.

    With `marks_interrupts` off there are neither context flags nor interrupt events.
    """

    def __init__(self, marks_interrupts=True):
        self.marks_interrupts = marks_interrupts
        self.lines = []
        self.threads = []
        self.requests = 0

    def thread(self, name, pid=None, priority=120, cpu=None):
        """With `cpu` it shares that one, and runs only when it is switched in."""
        tid = 100 + len(self.threads)
        own = len(self.threads) if cpu is None else cpu
        thread = Thread(tid, name, pid or tid, own, priority)
        self.threads.append(thread)
        if cpu is None:
            self.switch(0, IDLE, "R", thread)
        return thread

    def log(self, time, thread, body, cpu=None, context="."):
        cpu = thread.cpu if cpu is None else cpu
        flags = f" d.{context}2" if self.marks_interrupts else ""
        start = f"{thread.name}-{thread.tid} ({thread.pid or '-----'}) [{cpu:03}]{flags}"
        self.lines.append((time, f"{start} {100 + time / 1000:.6f}: {body}\n"))

    def switch(self, time, leaver, state, comer):
        self.log(
            time,
            leaver,
            f"sched_switch: prev_comm={leaver.name} prev_pid={leaver.tid} "
            f"prev_prio={leaver.priority} prev_state={state} ==> next_comm={comer.name} "
            f"next_pid={comer.tid} next_prio={comer.priority}",
            cpu=comer.cpu if leaver is IDLE else leaver.cpu,
        )

    def wake(self, time, thread, by):
        """`by` is a thread, a Context, or a kind of interrupt on the sleeper's idle CPU."""
        body = (
            f"sched_waking: comm={thread.name} pid={thread.tid} prio={thread.priority} "
            f"target_cpu={thread.cpu:03}"
        )
        if isinstance(by, Thread):
            self.log(time, by, body)
            return
        if isinstance(by, Context):
            cpu = thread.cpu if by.host is IDLE else by.host.cpu
            self.log(time, by.host, body, cpu=cpu, context=by.flag)
            return
        vector = {TIMER: "1 [action=TIMER]", DISK: "4 [action=BLOCK]", CARD: "3 [action=NET_RX]"}
        around = [f"softirq_entry: vec={vector[by]}", body, f"softirq_exit: vec={vector[by]}"]
        for text in around if self.marks_interrupts else [body]:
            self.log(time, IDLE, text, cpu=thread.cpu, context="s")

    def wait(self, thread, start, end=None, by=TIMER, state="S"):
        """Without an end it lasts until the trace's."""
        self.switch(start, thread, "D" if by == DISK else state, IDLE)
        if end is not None:
            self.wake(end, thread, by)
            self.switch(end, IDLE, "R", thread)

    def stack(self, time, thread, *functions):
        """The kernel's stack of the thread's switch at that time."""
        self.log(time, thread, "<stack trace>" + "".join(f"\n => {name}" for name in functions))

    def write_marker(self, time, thread, text):
        self.log(time, thread, f"tracing_mark_write: {text}")

    def marker(self, thread, start, end, name):
        self.write_marker(start, thread, f"B|{thread.pid}|{name}")
        self.write_marker(end, thread, f"E|{thread.pid}")

    def binder(self, sender, sent, receiver, received, reply=False):
        self.requests += 1
        self.log(
            sent,
            sender,
            f"binder_transaction: transaction={self.requests} dest_node=1 dest_proc={receiver.pid} "
            f"dest_thread=0 reply={int(reply)} flags=0x10 code=0x3",
        )
        self.log(received, receiver, f"binder_transaction_received: transaction={self.requests}")

    def text(self, end):
        """A thread that only runs marks the end on a CPU of its own."""
        last = self.thread("bystander")
        self.switch(end, last, "S", IDLE)
        ordered = sorted(self.lines, key=lambda line: line[0])
        return "# tracer: nop\n#\n" + "".join(line for _, line in ordered)
