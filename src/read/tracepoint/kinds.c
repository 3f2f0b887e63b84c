#include "read/tracepoint/decoders.h"
#include "read/tracepoint/tracepoint.h"

enum {
    CAPTURED = WW_KIND_CAPTURED,
    STACKED = WW_KIND_CAPTURED | WW_KIND_WITH_STACK,
    IF_THERE = WW_KIND_CAPTURED | WW_KIND_OPTIONAL,
    ANDROID = WW_KIND_ANDROID,
};

/* clang-format off */
#define NUMBER(key, number) {.name = (key), .perfetto = (number)}
#define TEXT(key, number, next) {(key), (number), WW_FORM_TEXT, (next), NULL, false}
#define PRINTED(key, number, printed) {(key), (number), WW_FORM_NUMBER, NULL, (printed), false}
#define NO_FIELDS .fields = {{0}}
#define ADDED(key) {.name = (key), .is_recorders = true}
#define WAKE_FIELDS \
    .fields = {NUMBER("pid", 2), TEXT("comm", 1, "pid="), NUMBER("prio", 3), \
               NUMBER("target_cpu", 5), ADDED("object"), ADDED("stack"), ADDED("ends")}
#define RECORDERS(name, decoder, recorded, ...) \
    {WW_RECORDER_SYSTEM, name, decoder, recorded, WW_KIND_RECORDERS, 0, 1, .fields = {__VA_ARGS__}}
#define REQUEST_FIELDS(rwbs) \
    {NUMBER("dev", 1), NUMBER("sector", 2), NUMBER("nr_sector", 3), TEXT("rwbs", rwbs, "")}, \
    WW_PRINTED_REQUEST

/* System, name, decoder, what it records, flags, Perfetto's number, required fields, fields. */
static const struct ww_tracepoint_kind kinds[] = {
    {"sched", "sched_switch", ww_on_switch, WW_SWITCH_RECORDS, STACKED, 4, 7,
     .fields = {NUMBER("prev_pid", 2), NUMBER("next_pid", 6), NUMBER("prev_state", 4),
                TEXT("prev_comm", 1, "prev_pid="), TEXT("next_comm", 5, "next_pid="),
                NUMBER("prev_prio", 3), NUMBER("next_prio", 7)}},
    {"sched", "sched_waking", ww_on_waking, WW_RECORDED_WAKEUPS, STACKED, 20, 3, WAKE_FIELDS},
    {"sched", "sched_wakeup", ww_on_wakeup, WW_RECORDED_WAKEUPS, 0, 17, 3, WAKE_FIELDS},
    {"sched", "sched_wakeup_new", ww_on_wakeup_new, 0, STACKED, 114, 3, WAKE_FIELDS},
    {"sched", "sched_migrate_task", ww_on_migrate, WW_RECORDED_MIGRATIONS, CAPTURED, 491, 3,
     .fields = {NUMBER("pid", 2), NUMBER("orig_cpu", 4), NUMBER("dest_cpu", 5)}},
    {"sched", "sched_blocked_reason", ww_on_blocked_reason, 0, ANDROID, 18, 2,
     .fields = {NUMBER("pid", 1), PRINTED("io_wait", 3, "iowait"),
                {"caller", 2, WW_FORM_FUNCTION, NULL, NULL, false}}},

    {"sched", "sched_process_fork", ww_on_fork, 0, CAPTURED, 239, 1,
     .fields = {NUMBER("child_pid", 4), TEXT("child_comm", 3, "child_pid=")}},
    {"sched", "sched_process_exec", ww_on_exec, 0, CAPTURED, 237, 2,
     .fields = {NUMBER("pid", 2), NUMBER("old_pid", 3)}},
    {"sched", "sched_process_exit", ww_on_exit, 0, CAPTURED, 238, 1,
     .fields = {NUMBER("pid", 2), TEXT("comm", 1, "pid=")}},
    {"task", "task_newtask", ww_on_new_task, 0, 0, 235, 3,
     .fields = {NUMBER("pid", 1), TEXT("comm", 2, "clone_flags="),
                {"clone_flags", 3, WW_FORM_HEX, NULL, NULL, false}}},
    {"task", "task_rename", ww_on_rename, 0, CAPTURED, 236, 0,
     .fields = {NUMBER("pid", 1), TEXT("newcomm", 3, "oom_score_adj=")}},
    {"oom", "mark_victim", ww_on_victim, WW_RECORDED_KILLS, CAPTURED, 334, 1,
     .fields = {NUMBER("pid", 1), TEXT("comm", 0, "total")}},
    {"lowmemorykiller", "lowmemory_kill", ww_on_victim, WW_RECORDED_KILLS, ANDROID, 35, 1,
     {NUMBER("pid", 2), TEXT("comm", 1, "pid=")}, WW_PRINTED_VICTIM},

    {"irq", "irq_handler_entry", ww_on_irq, WW_RECORDED_INTERRUPTS, CAPTURED, 36, 1,
     .fields = {NUMBER("irq", 1), TEXT("name", 2, NULL)}},
    {"irq", "irq_handler_exit", ww_on_irq, 0, CAPTURED, 37, 1, .fields = {NUMBER("irq", 1)}},
    {"irq", "softirq_entry", ww_on_softirq, WW_RECORDED_INTERRUPTS, CAPTURED, 24, 1,
     .fields = {NUMBER("vec", 1)}},
    {"irq", "softirq_exit", ww_on_softirq, 0, CAPTURED, 25, 1, .fields = {NUMBER("vec", 1)}},
    /* Only x86 has these two, and Hyper-V's timer does not pass through them. */
    {"irq_vectors", "local_timer_entry", ww_on_timer_vector, WW_RECORDED_INTERRUPTS, IF_THERE, 559,
     0, NO_FIELDS},
    {"irq_vectors", "local_timer_exit", ww_on_timer_vector, 0, IF_THERE, 560, 0, NO_FIELDS},
    {"timer", "hrtimer_expire_entry", ww_on_hrtimer, 0, CAPTURED, 553, 0, NO_FIELDS},
    {"timer", "hrtimer_expire_exit", ww_on_hrtimer, 0, CAPTURED, 554, 0, NO_FIELDS},

    {"block", "block_bio_queue", ww_on_submit, 0, 0, 119, 3, REQUEST_FIELDS(4)},
    {"block", "block_getrq", ww_on_submit, 0, CAPTURED, 122, 3,
     {NUMBER("dev", 1), NUMBER("sector", 2), NUMBER("nr_sector", 3), TEXT("rwbs", 4, ""),
      ADDED("dirtier")}, WW_PRINTED_REQUEST},
    {"block", "block_io_start", ww_on_insert, 0, 0, 546, 3, REQUEST_FIELDS(0)},
    {"block", "block_rq_insert", ww_on_insert, 0, 0, 126, 3, REQUEST_FIELDS(5)},
    {"block", "block_rq_issue", ww_on_issue, WW_RECORDED_IO, CAPTURED, 45, 3, REQUEST_FIELDS(5)},
    {"block", "block_rq_complete", ww_on_complete, 0, CAPTURED, 125, 3, REQUEST_FIELDS(5)},

    {"exceptions", "page_fault_user", ww_on_fault, WW_RECORDED_FAULTS, 0, 0, 0, NO_FIELDS},
    {"vmscan", "mm_vmscan_direct_reclaim_begin", ww_on_reclaim, WW_RECORDED_MEMORY_PRESSURE,
     CAPTURED, 46, 0, NO_FIELDS},
    {"vmscan", "mm_vmscan_direct_reclaim_end", ww_on_reclaim, 0, CAPTURED, 47, 0, NO_FIELDS},
    {"vmscan", "mm_vmscan_memcg_reclaim_begin", ww_on_reclaim, WW_RECORDED_MEMORY_PRESSURE,
     CAPTURED, 607, 0, NO_FIELDS},
    {"vmscan", "mm_vmscan_memcg_reclaim_end", ww_on_reclaim, 0, CAPTURED, 608, 0, NO_FIELDS},

    /* Without the returns, nobody can say whether a thread is still in its latest call. */
    {"raw_syscalls", "sys_enter", ww_on_call, 0, 0, 329, 1,
     {NUMBER("id", 1), NUMBER("args", 2)}, WW_PRINTED_SYSTEM_CALL},
    {"raw_syscalls", "sys_exit", ww_on_return, WW_RECORDED_CALLS, 0, 330, 0, NO_FIELDS},
    {"syscalls", WW_NAMED_CALL_PREFIX, ww_on_named_call, 0, 0, 0, 0,
     {NUMBER("uaddr", 0), NUMBER("fd", 0), NUMBER("epfd", 0)}, WW_PRINTED_SYSTEM_CALL},

    {"power", "cpu_frequency", ww_on_frequency, WW_RECORDED_FREQUENCY, 0, 11, 2,
     .fields = {NUMBER("state", 1), NUMBER("cpu_id", 2)}},
    {"power", "cpu_idle", ww_on_idle_state, WW_RECORDED_IDLE_STATES, 0, 13, 2,
     .fields = {NUMBER("state", 1), NUMBER("cpu_id", 2)}},
    {"cpuhp", "cpuhp_enter", ww_on_hotplug_step, 0, 0, 345, 2,
     {NUMBER("cpu", 1), NUMBER("target", 4)}, WW_PRINTED_HOTPLUG},
    {"sched", "sched_cpu_hotplug", ww_on_hotplug, 0, ANDROID, 19, 3,
     {NUMBER("affected_cpu", 1), NUMBER("status", 3), NUMBER("error", 2)}, WW_PRINTED_HOTPLUG},
    {"binder", "binder_transaction", ww_on_binder_send, WW_RECORDED_MESSAGES, ANDROID, 50, 4,
     .fields = {PRINTED("debug_id", 1, "transaction"), NUMBER("reply", 5), NUMBER("code", 6),
                NUMBER("flags", 7)}},
    {"binder", "binder_transaction_received", ww_on_binder_receive, 0, ANDROID, 51, 1,
     .fields = {PRINTED("debug_id", 1, "transaction")}},
    {"ftrace", "print", ww_on_marker, 0, 0, 3, 1, .fields = {TEXT("buf", 2, NULL)}},
    {"ftrace", "kernel_stack", ww_on_stack, WW_RECORDED_STACKS, 0, 0, 1,
     .fields = {NUMBER("caller", 0)}},

    RECORDERS("whywait_recorder", ww_on_recorder, 0, ADDED("pid")),
    RECORDERS("whywait_object", ww_on_object, WW_RECORDED_OBJECTS, ADDED("id"), ADDED("kind"),
              ADDED("side"), ADDED("identity"), ADDED("name"), ADDED("local"), ADDED("remote"),
              ADDED("network")),
    RECORDERS("whywait_cgroup", ww_on_cgroup, WW_RECORDED_CGROUPS, ADDED("id"), ADDED("path"),
              ADDED("quota"), ADDED("period"), ADDED("host_name")),
    RECORDERS("whywait_frame", ww_on_frame, 0, ADDED("id"), ADDED("function"), ADDED("module"),
              ADDED("file"), ADDED("line"), ADDED("flags")),
    RECORDERS("whywait_stack", ww_on_frames, WW_RECORDED_STACKS, ADDED("id"), ADDED("frames")),
    RECORDERS("whywait_placement", ww_on_placement, 0, ADDED("tid"), ADDED("cgroup"),
              ADDED("in_kernel")),
    RECORDERS("whywait_process", ww_on_process, 0, ADDED("pid"), ADDED("parent"), ADDED("command")),
    RECORDERS("whywait_wait", ww_on_wait_site, WW_RECORDED_CALLS, ADDED("call"), ADDED("object"),
              ADDED("holder"), ADDED("stack"), ADDED("sp"), ADDED("flags"), ADDED("listed")),
    RECORDERS("whywait_reply", ww_on_reply, 0, ADDED("caller"), ADDED("object"), ADDED("asked_at")),
    RECORDERS("whywait_transfer", ww_on_transfer, WW_RECORDED_REQUESTS, ADDED("object"), ADDED("bytes"),
              ADDED("kind"), ADDED("flags"), ADDED("label")),
    RECORDERS("whywait_transfers", ww_on_transfers, 0, ADDED("since"), ADDED("packed")),
    RECORDERS("whywait_label", ww_on_label, 0, ADDED("id"), ADDED("text")),
    RECORDERS("whywait_sample", ww_on_sample, WW_RECORDED_SAMPLES, ADDED("stack")),
    RECORDERS("whywait_throttle", ww_on_throttle, 0, ADDED("cgroup"), ADDED("until"),
              ADDED("cpu")),
    RECORDERS("whywait_steal", ww_on_steal, 0, ADDED("ns"), ADDED("since")),
    RECORDERS("whywait_cpu_offline", ww_on_cpu_offline, 0, ADDED("cpu")),
    RECORDERS("whywait_goroutine", ww_on_goroutine, 0, ADDED("pid"), ADDED("id"), ADDED("since"),
              ADDED("reason"), ADDED("stack"), ADDED("holder"), ADDED("holders_stack")),
    RECORDERS("whywait_stretch", ww_on_stretch, 0, ADDED("since"), ADDED("call"), ADDED("object"),
              ADDED("holder"), ADDED("stack"), ADDED("goes_on")),
    RECORDERS("whywait_dropped", ww_on_dropped, 0, ADDED("what"), ADDED("count")),
};
/* clang-format on */
_Static_assert(WW_LENGTH(kinds) <= WW_TRACEPOINT_KINDS, "kinds are numbered for bit masks");

const struct ww_tracepoint_kind *ww_tracepoint_kind_at(size_t index)
{
    return index < WW_LENGTH(kinds) ? &kinds[index] : NULL;
}

unsigned ww_tracepoint_kind_number(const struct ww_tracepoint_kind *kind)
{
    return (unsigned)(kind - kinds);
}

static bool begins_with(const char *name, size_t length, const char *start)
{
    return length > strlen(start) && memcmp(name, start, strlen(start)) == 0;
}

const struct ww_tracepoint_kind *ww_tracepoint_kind_named(const char *name, size_t length)
{
    if (begins_with(name, length, WW_NAMED_CALL_PREFIX))
        length = strlen(WW_NAMED_CALL_PREFIX);
    else if (begins_with(name, length, "sys_exit_"))
        length = strlen("sys_exit");
    for (size_t i = 0; i < WW_LENGTH(kinds); i++)
        if (strlen(kinds[i].name) == length && memcmp(kinds[i].name, name, length) == 0)
            return &kinds[i];
    return NULL;
}
