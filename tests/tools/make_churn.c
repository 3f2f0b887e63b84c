/* Prints the kernel's text for short-lived threads on many CPUs. On each CPU a parent forks a child
 * and waits; the child gets the CPU, wakes the parent and exits.
 *
 *   make_churn CPUS THREADS
 */
#include <stdio.h>
#include <stdlib.h>

static void begin(const char *name, long tid, long cpu, long us)
{
    printf("%16s-%-7ld (%7ld) [%03ld] d..2. %ld.%06ld: ", name, tid, tid, cpu, us / 1000000,
           us % 1000000);
}

static void live(long cpu, long parent, long child, long us)
{
    begin("parent", parent, cpu, us);
    printf("sched_process_fork: comm=parent pid=%ld child_comm=parent child_pid=%ld\n", parent,
           child);
    begin("parent", parent, cpu, us + 1);
    printf("sched_wakeup_new: comm=parent pid=%ld prio=120 target_cpu=%03ld\n", child, cpu);
    begin("parent", parent, cpu, us + 2);
    printf("sched_switch: prev_comm=parent prev_pid=%ld prev_prio=120 prev_state=D ==> "
           "next_comm=job-%ld next_pid=%ld next_prio=120\n",
           parent, child, child);
    begin("job", child, cpu, us + 3);
    printf("sched_waking: comm=parent pid=%ld prio=120 target_cpu=%03ld\n", parent, cpu);
    begin("job", child, cpu, us + 4);
    printf("sched_switch: prev_comm=job-%ld prev_pid=%ld prev_prio=120 prev_state=X ==> "
           "next_comm=parent next_pid=%ld next_prio=120\n",
           child, child, parent);
}

int main(int count, char **arguments)
{
    long cpus = count == 3 ? strtol(arguments[1], NULL, 10) : 0;
    if (cpus <= 0)
        return 2;
    for (long i = 0, threads = strtol(arguments[2], NULL, 10); i < threads; i++)
        live(i % cpus, 100 + i % cpus, 100 + cpus + i, 1000000 + 5 * i);
    return fflush(stdout) != 0;
}
