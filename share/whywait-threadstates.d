#!/usr/sbin/dtrace -s
/*
 * Records when the threads of one process run, wait and are woken, for whywait to read:
 *
 *     sudo dtrace -s whywait-threadstates.d -o trace.txt PID      (Ctrl-C ends it)
 *
 * It prints the records of Instruments' "thread states" script, with the wake-ups of any pid.
 *
 * NOT TESTED: it was written from the description of those records and of Darwin's providers, and
 * has never run on a Mac. DTrace needs System Integrity Protection to allow it.
 */
#pragma D option quiet
#pragma D option stackindent=0
#pragma D option bufsize=25m
#pragma D option switchrate=10ms

inline int RUNNING = 0x04;
inline int TERMINATING = 0x10;

BEGIN
{
    printf("<dtrace_output_begin/>\n %d\nwhywait-threadstates\n", walltimestamp);
}

/* The wakeup probe's process is the waker's on newer kernels, so threads are known by their ids. */
sched:::on-cpu, sched:::off-cpu
/pid == $1/
{
    traced[tid] = 1;
}

sched:::wakeup
/traced[(uint64_t)args[0]->pr_lwpid]/
{
    printf("<e> -1 1 %d %d %d\n%d\n4\n%d\n%d\n%s \n</e>\n<s>\n",
        cpu, tid, walltimestamp, args[0]->pr_lwpid, cpu, pid, execname);
    ustack(128);
    printf("</s>\n");
}

sched:::on-cpu
/pid == $1/
{
    printf("<e> -1 2 %d %d %d\n%d\n%d\n%d \n</e>\n",
        cpu, tid, walltimestamp, tid, curthread->state, cpu);
}

/* A thread that has no bit but RUNNING was preempted, which is record 4. */
sched:::off-cpu
/pid == $1 && !(curthread->state & TERMINATING)/
{
    printf("<e> -1 %d %d %d %d\n%d\n%d\n%d\n%d \n</e>\n<s>\n",
        curthread->state == RUNNING ? 4 : 3, cpu, tid, walltimestamp,
        tid, curthread->state == RUNNING ? 1 : curthread->state, cpu, vtimestamp / 1000000);
    ustack(128);
    printf("</s>\n");
}

proc:::lwp-create
/pid == $1/
{
    traced[(uint64_t)args[0]->pr_lwpid] = 1;
    printf("<e> -1 6 %d %d %d\n%d\n2\n%d\n%d\n%s \n</e>\n",
        cpu, tid, walltimestamp, args[0]->pr_lwpid, cpu, tid, execname);
}

proc:::lwp-exit
/pid == $1/
{
    traced[tid] = 0;
    printf("<e> -1 8 %d %d %d\n%d\n16\n%d\n%d \n</e>\n",
        cpu, tid, walltimestamp, tid, cpu, vtimestamp / 1000000);
}
