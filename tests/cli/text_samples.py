"""Small text traces and thread dumps."""

import re


def switch(time, cpu, leaver, state, comer):
    return (
        f"task{leaver}-{leaver} ( 10) [{cpu:03}] d..3 {time:.6f}: sched_switch: "
        f"prev_comm=task{leaver} prev_pid={leaver} prev_prio=120 prev_state={state} ==> "
        f"next_comm=task{comer} next_pid={comer} next_prio=120\n"
    )


def line(time, cpu, tid, body):
    return f"task{tid}-{tid} ( 10) [{cpu:03}] d..3 {time:.6f}: {body}\n"


# 11 draws two frames. The second waits 20 ms for 12, and then 10 ms for a disk.
ANDROID = "# tracer: nop\n#\n" + "".join(
    [
        switch(1, 0, 0, "R", 11),
        switch(1, 1, 0, "R", 12),
        line(1, 0, 11, "cpu_frequency: state=1000000 cpu_id=0"),
        line(1.001, 0, 11, "tracing_mark_write: B|10|doFrame 1"),
        line(1.002, 0, 11, "tracing_mark_write: E"),
        line(1.010, 0, 11, "tracing_mark_write: B|10|doFrame 2"),
        line(
            1.011,
            0,
            11,
            "binder_transaction: transaction=7 dest_node=1 dest_proc=10 "
            "dest_thread=0 reply=0 flags=0x10 code=0x3",
        ),
        switch(1.012, 0, 11, "S", 0),
        line(1.012, 0, 0, "cpu_idle: state=1 cpu_id=0"),
        line(1.014, 1, 12, "binder_transaction_received: transaction=7"),
        line(1.025, 0, 0, "cpu_frequency: state=2000000 cpu_id=0"),
        line(1.032, 1, 12, "sched_waking: comm=task11 pid=11 prio=120 target_cpu=000"),
        line(1.032, 0, 0, "cpu_idle: state=4294967295 cpu_id=0"),
        switch(1.032, 0, 0, "R", 11),
        switch(1.033, 0, 11, "D", 0),
        line(1.043, 0, 0, "sched_waking: comm=task11 pid=11 prio=120 target_cpu=000"),
        line(1.043, 0, 0, "sched_blocked_reason: pid=11 iowait=1 caller=wait_on_page+0x1c/0x40"),
        switch(1.043, 0, 0, "R", 11),
        line(1.045, 0, 11, "tracing_mark_write: E|10"),
        switch(1.050, 0, 11, "S", 0),
    ]
)

PERF_SCRIPT = """\
a b 11 [000] 1.000000: sched:sched_switch: swapper/0:0 [120] R ==> a b:11 [120]
a b 11 [000] 1.003000: sched:sched_switch: a b:11 [120] D ==> swapper/0:0 [120]
\tffffffff81000010 __schedule+0x2b0 ([kernel.kallsyms])
\tffffffff81000020 pipe_read+0x10 ([kernel.kallsyms])

swapper 0 [000] 1.007000: sched:sched_waking: comm=a b pid=11 prio=120 target_cpu=000
swapper 0 [000] 1.008000: sched:sched_switch: swapper/0:0 [120] R ==> a b:11 [120]
""".replace("a b 11 [000] 1.000000", "swapper 0 [000] 1.000000")


def systrace_page(text):
    return (
        "<!DOCTYPE html>\n<html><title>Android System Trace</title>\n<!-- BEGIN TRACE -->\n"
        f'<script class="trace-data" type="application/text">\n{text}</script>\n'
        "<!-- END TRACE -->\n"
    )


def dump_thread(name, number, run, wait, *lines, state="Blocked"):
    return (
        f'"{name}" prio=5 tid={number} {state}\n'
        f"  | sysTid={99 + number} nice=0 cgrp=default sched=0/0 handle=0x1\n"
        f"  | state=S schedstat=( {run} {wait} 7 ) utm=3 stm=1 core=2 HZ=100\n"
        "  at com.example.Main.run(Main.java:1)\n"
        + "".join(f"  - {text}\n" for text in lines)
        + "\n"
    )


def art_dump(time="10:00:00", name="com.example", run=100):
    """main waits for two threads that hold each other's monitors."""

    def awaits(address, holder):
        return f"waiting to lock <{address}> (a java.lang.Object) held by thread {holder}"

    return (
        f"----- pid 100 at 2024-01-01 {time} -----\nCmd line: {name}\n\nDALVIK THREADS (3):\n"
        + dump_thread("main", 1, run, 500, awaits("0x0a", 2))
        + dump_thread("left", 2, 900, 10, awaits("0x0b", 3), "locked <0x0a> (a java.lang.Object)")
        + dump_thread("right", 3, 900, 10, awaits("0x0a", 2), "locked <0x0b> (a java.lang.Object)")
        + "----- end 100 -----\n"
    )


JSTACK = """\
Full thread dump OpenJDK 64-Bit Server VM (17.0.9+9 mixed mode, sharing):

"main" #1 prio=5 os_prio=0 cpu=91,50ms elapsed=40.10s tid=0x00007f01 nid=0x64 waiting on condition
   java.lang.Thread.State: WAITING (parking)
\tat jdk.internal.misc.Unsafe.park(Native Method)
\t- parking to wait for  <0x0c01> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)
\tat com.example.Main.run(Main.java:1)
\t- locked <0x0c02> (a com.example.Page)

   Locked ownable synchronizers:
\t- None

"saver" #14 daemon prio=5 os_prio=0 cpu=12.00ms tid=0x00007f02 nid=101 waiting for monitor entry
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat com.example.Page.save(Page.java:50)
\t- waiting to lock <0x0c02> (a com.example.Page)

   Locked ownable synchronizers:
\t- <0x0c01> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)

"""

# Without -l, only the report at the end says who owns the ReentrantLock.
SHORT_JSTACK = (
    re.sub("   Locked ownable.*\n.*\n\n", "", JSTACK)
    + """\
Found one Java-level deadlock:
=============================
"main":
  waiting for ownable synchronizer 0x0c01, (a java.util.concurrent.locks.ReentrantLock$NonfairSync),
  which is held by "saver"
"""
)

CRASHLYTICS = """\
main (blocked):tid=1 systid=100
       at com.example.Main.run(Main.java:1)

pool (1) saver (timed waiting):tid=14 systid=101
       at com.example.Page.save(Page.java:50)
"""

MARGINS = [
    "> ",
    "03-02 11:20:05.113  6100  6107 F art     : runtime.cc:431] ",
    "03-02 11:20:05.113 6100-6107/org.demo A/art: art/runtime/runtime.cc:431] ",
    "2025-03-02 11:20:05.113  6100-6107  art    org.demo    A  ",
    "F/art     ( 6100): ",
]


def behind(margin, text):
    return "".join(margin + line for line in text.splitlines(keepends=True))


def coloured(text, word):
    """As `grep --color=always` shows it."""
    return text.replace(word, f"\033[01;31m\033[K{word}\033[m\033[K")


def reprinted(form):
    """ANDROID's scheduler events with another start of the line."""
    events = re.findall(r"task(\d+)-.*\[(\d+)\] d..3 ([\d.]+): (sched_[sw].*)", ANDROID)
    return "".join(
        form.format(tid=tid, cpu=int(cpu), time=time, us=time.replace(".", ""), body=body) + "\n"
        for tid, cpu, time, body in events
    )


LINE_FORMS = [
    "task{tid}-{tid} [{cpu:03}] {time}: {body}",
    "task{tid} {tid} [{cpu:03}] K     {time}: sched:{body}",
    "task{tid} {tid} [{cpu:03}] 2025-03-02 11:20:05.113000 {time}:  1 sched:{body}",
    "task{tid} {tid} [{cpu:03}] K  2025-03-02 11:20:05.113000 {time}: sched:{body}",
    "{tid} [{cpu:03}] {time}: sched:{body}",
    "task{tid} [{cpu:03}] {time}: sched:{body}",
    "[{cpu:03}] {time}: sched:{body}",
    "  {time} |   {cpu})               |  /* {body} */",
    "  {time} |   {cpu})   task-{tid}   |  d..2. |               |      /* {body} */",
]
