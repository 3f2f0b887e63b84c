/* For the table in kinds.c, which lists the fields that each of these reads. */
#ifndef WW_READ_TRACEPOINT_DECODERS_H
#define WW_READ_TRACEPOINT_DECODERS_H

#include "read/tracepoint/kinds.h"

ww_tracepoint_decoder ww_on_switch, ww_on_waking, ww_on_wakeup, ww_on_wakeup_new, ww_on_migrate,
    ww_on_blocked_reason;
ww_tracepoint_decoder ww_on_fork, ww_on_new_task, ww_on_exec, ww_on_exit, ww_on_rename,
    ww_on_victim;
ww_tracepoint_decoder ww_on_irq, ww_on_softirq, ww_on_timer_vector, ww_on_hrtimer;
ww_tracepoint_decoder ww_on_submit, ww_on_insert, ww_on_issue, ww_on_complete;
ww_tracepoint_decoder ww_on_fault, ww_on_reclaim, ww_on_frequency, ww_on_idle_state,
    ww_on_hotplug_step, ww_on_hotplug;
ww_tracepoint_decoder ww_on_call, ww_on_named_call, ww_on_return;
ww_tracepoint_decoder ww_on_binder_send, ww_on_binder_receive, ww_on_marker, ww_on_stack;

#endif
