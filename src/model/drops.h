/* All that the eBPF recorder drops, evicts or cuts short, apart from lost events.
 *
 * A row makes a counter, which `info` prints. The eBPF programs raise it with count_drop, and the
 * recorder with ww_count_drop. Recordings give the key, so rows may come in any order. */
#ifndef WW_MODEL_DROPS_H
#define WW_MODEL_DROPS_H

/* X(constant, key in `info`) */
#define WW_DROP_LIST(X) \
    X(SHORT_WAIT_STACK, "stacks_of_short_waits") /* its thread had copied too many just before */ \
    X(LONG_WAIT_STACK, "stacks_of_long_waits")   /* and there was no room to keep it aside */ \
    X(WAKER_STACK, "stacks_of_wakers")           /* too many copies, or a full buffer */ \
    X(SAMPLE, "samples")                         /* the buffer's last half is for events */ \
    X(EVICTED_STACK, "stacks_evicted")          /* replaced before a wait that used it was read */ \
    X(PARTIAL_STACK, "stacks_unwound_in_part")  /* a user stack lacks its outer frames */ \
    X(DEEP_KERNEL_STACK, "kernel_stacks_cut")   /* it fills WW_PROBE_KERNEL_FRAMES */ \
    X(LATE_NAME, "generated_code_left_unnamed") /* too much of it awaits a perf map */ \
    X(HUNG_FILE, "files_that_hung")             /* its mount gave no answer */ \
    X(EVICTED_SYMBOLS, "symbol_tables_evicted") /* while in use, to save memory */ \
    X(PERF_MAP, "perf_maps_cut")                /* its older lines, to save memory */ \
    X(EVICTED_THREAD, "threads_evicted")        /* another took its entry in the table by tid */ \
    X(OPEN_WAIT, "open_waits_not_read_again")   /* the ending had no time left for it */ \
    X(OPEN_TURN, "open_turns_forgotten")        /* a recording in memory had too many */ \
    X(LABEL, "labels")                          /* the buffer's last half is for events */ \
    X(PACKET_FACT, "packet_events")             /* too many drops or retransmissions at once */ \
    X(FOLDED_LABEL, "labels_folded")            /* there were too many different ones */ \
    X(STATEMENT, "prepared_statements_unknown") /* it was executed, but not seen prepared */ \
    X(POLLED_DESCRIPTORS, "polls_cut")          /* it had more descriptors than are looked at */ \
    X(GOROUTINE, "goroutines_not_looked_at")    /* a process had too many */ \
    X(PATH, "paths_cut")                        /* of a file or a cgroup */ \
    X(COMMAND_LINE, "command_lines_cut")        /* at WW_PROBE_COMMAND */ \
    X(FILE_LOCKS, "lock_lists_cut")             /* a file had more locks than are looked at */ \
    X(TEXT, "names_cut")                        /* at WW_LONGEST_TEXT */

#define WW_AS_DROP(constant, key) WW_DROP_##constant,
enum ww_drop { WW_DROP_LIST(WW_AS_DROP) WW_DROP_COUNT };

#endif
