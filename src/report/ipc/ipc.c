/* ipc: Mach messages and binder transactions, vouchers, and who held them. */
#include "report/ipc/ipc.h"

#include <inttypes.h>

enum view { BY_MESSAGE, BY_PROCESS, BY_THREAD, BY_VOUCHER, BY_HOLDER };

struct ipc {
    struct ww_job *job;
    unsigned view;
    int64_t least_delivery; /* 0 takes one-sided messages too */
    bool with_kernel;
    int64_t kernel_left_out;
    struct ww_messages messages;
    struct ww_ipc_pairs pairs;
};

static const struct ww_column message_columns[] = {
    {"send_ns", "sent", WW_INSTANT},
    {"receive_ns", "received", WW_INSTANT},
    {"delivery_ns", "delivery ms", WW_DURATION},
    {"sender_tid", "from tid", WW_PLAIN},
    {"sender_name", "name", WW_PLAIN},
    {"sender_pid", NULL, WW_PLAIN},
    {"sender_process", NULL, WW_PLAIN},
    {"receiver_tid", "to tid", WW_PLAIN},
    {"receiver_name", "name", WW_PLAIN},
    {"receiver_pid", NULL, WW_PLAIN},
    {"receiver_process", NULL, WW_PLAIN},
    {"status", NULL, WW_PLAIN},
    {"code", "code", WW_PLAIN},
    {"bits", NULL, WW_PLAIN},
    {"voucher", "voucher", WW_PLAIN},
    {"voucher_id", NULL, WW_PLAIN},
    {"sender_voucher", NULL, WW_PLAIN},
    {"flags", "flags", WW_PLAIN},
    {NULL, "status", WW_PLAIN},
};

static const struct ww_column voucher_columns[] = {
    {"voucher_id", "id", WW_PLAIN},       {"voucher", "voucher", WW_PLAIN},
    {"start_ns", "created", WW_INSTANT},  {"end_ns", "destroyed", WW_INSTANT},
    {"life_ns", "life ms", WW_DURATION},  {"creator_tid", "by tid", WW_PLAIN},
    {"creator_name", "name", WW_PLAIN},   {"messages", "messages", WW_PLAIN},
    {"adoptions", "adoptions", WW_PLAIN}, {"inferred", "inferred", WW_PLAIN},
};

static const struct ww_column holder_columns[] = {
    {"tid", "tid", WW_PLAIN},           {"name", "name", WW_PLAIN},
    {"pid", "pid", WW_PLAIN},           {"process", NULL, WW_PLAIN},
    {"start_ns", "from", WW_INSTANT},   {"end_ns", "until", WW_INSTANT},
    {"voucher_id", "id", WW_PLAIN},     {"voucher", "voucher", WW_PLAIN},
    {"inferred", "inferred", WW_PLAIN},
};

static struct ww_value words_cell(const struct ww_words *words)
{
    return ww_string(*words->text ? words->text : NULL);
}

static void write_message(struct ipc *ipc, const struct ww_message *message)
{
    const struct ww_trace *trace = ipc->job->trace;
    const struct ww_thread *sender = message->send.thread;
    const struct ww_thread *receiver = message->receive.thread;
    const char *status = ww_message_status_name(message->status);
    struct ww_words voucher = ww_say_voucher(&ipc->messages, message->voucher);
    struct ww_words held = ww_say_voucher(&ipc->messages, message->sender_voucher);
    struct ww_words flags = ww_say_message_flags(message->flags);
    /* The receive of a binder transaction repeats nothing of the send. */
    bool has_header = message->send.time != WW_NONE || message->code || message->bits;
    struct ww_value row[WW_LENGTH(message_columns)] = {
        ww_optional(message->send.time),
        ww_optional(message->receive.time),
        ww_optional(ww_message_delivery(message)),
        ww_tid_cell(sender),
        ww_name_cell(trace, sender),
        ww_ipc_pid_cell(sender),
        ww_ipc_process_cell(trace, sender),
        ww_tid_cell(receiver),
        ww_name_cell(trace, receiver),
        ww_ipc_pid_cell(receiver),
        ww_ipc_process_cell(trace, receiver),
        ww_string(status),
        ww_integer_if(has_header, message->code),
        ww_integer_if(has_header, message->bits),
        words_cell(&voucher),
        ww_integer_if(message->voucher.number, message->voucher.number),
        words_cell(&held),
        words_cell(&flags),
        ww_string(message->status == WW_DELIVERED ? NULL : status)};
    ww_table_row(&ipc->job->table, row);
}

static const struct ww_thread * final(const struct ipc *ipc, const struct ww_thread *thread)
{
    return thread ? ww_trace_final(ipc->job->trace, thread) : NULL;
}

static bool is_chosen(const struct ww_job *job, const struct ww_thread *thread)
{
    return thread ? ww_job_has_thread(job, thread) : !ww_choice_names_threads(&job->choice);
}

static bool side_is_chosen(const struct ww_job *job, const struct ww_message_side *side)
{
    return side->time != WW_NONE && is_chosen(job, side->thread) &&
           ww_choice_has_cpu(&job->choice, side->cpu);
}

static void on_message(void *context, const struct ww_message *tracked)
{
    struct ipc *ipc = context;
    struct ww_job *job = ipc->job;
    struct ww_message message = *tracked;
    message.send.thread = final(ipc, message.send.thread);
    message.receive.thread = final(ipc, message.receive.thread);
    int64_t time = message.send.time == WW_NONE ? message.receive.time : message.send.time;
    if (!ww_window_holds(job->trace->window, time) ||
        !(side_is_chosen(job, &message.send) || side_is_chosen(job, &message.receive)) ||
        (ipc->least_delivery && ww_message_delivery(&message) < ipc->least_delivery))
        return;
    if (!ipc->with_kernel && (message.status == WW_TO_KERNEL || message.status == WW_FROM_KERNEL))
        ipc->kernel_left_out++;
    else if (ipc->view == BY_MESSAGE)
        write_message(ipc, &message);
    else if (!ww_ipc_pairs_add(&ipc->pairs, &message))
        ww_trace_fail(job->trace, ww_error_no_memory());
}

static void on_holding(void *context, const struct ww_holding *holding)
{
    struct ipc *ipc = context;
    const struct ww_trace *trace = ipc->job->trace;
    const struct ww_thread *thread = final(ipc, holding->thread);
    struct ww_words voucher = ww_say_voucher(&ipc->messages, holding->voucher);
    bool inferred = ipc->messages.vouchers.items[holding->voucher.number - 1].inferred;
    if (!is_chosen(ipc->job, thread) ||
        !ww_window_touches(trace->window, holding->start, holding->end))
        return;
    ww_table_row(&ipc->job->table,
                 (struct ww_value[]){ww_tid_cell(thread), ww_name_cell(trace, thread),
                                     ww_ipc_pid_cell(thread), ww_ipc_process_cell(trace, thread),
                                     ww_integer(WW_MAX(holding->start, trace->window.start)),
                                     ww_integer(WW_MIN(holding->end, trace->window.end)),
                                     ww_integer(holding->voucher.number), words_cell(&voucher),
                                     ww_boolean(inferred)});
}

static void write_vouchers(struct ipc *ipc)
{
    const struct ww_trace *trace = ipc->job->trace;
    for (uint32_t number = 1; number <= ipc->messages.vouchers.count; number++) {
        const struct ww_voucher *voucher = &ipc->messages.vouchers.items[number - 1];
        const struct ww_thread *creator = final(ipc, voucher->creator);
        struct ww_words address =
            ww_say_voucher(&ipc->messages, (struct ww_voucher_use){number, true});
        bool ended = voucher->end != WW_NONE;
        if (!is_chosen(ipc->job, creator) ||
            !ww_window_touches(trace->window, voucher->start, ended ? voucher->end : INT64_MAX))
            continue;
        ww_table_row(
            &ipc->job->table,
            (struct ww_value[]){
                ww_integer(number), words_cell(&address), ww_optional(voucher->start),
                ww_optional(voucher->end),
                ww_integer_if(ended && voucher->start != WW_NONE, voucher->end - voucher->start),
                ww_tid_cell(creator), ww_name_cell(trace, creator),
                ww_integer_if(trace->facts.recorded & WW_RECORDED_MESSAGES, voucher->messages),
                ww_integer(voucher->adoptions), ww_boolean(voucher->inferred)});
    }
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct ipc *ipc = context;
    ww_messages_note(&ipc->messages, ipc->job->trace->machine, event, actor);
}

static void on_end(void *context)
{
    struct ipc *ipc = context;
    ww_messages_finish(&ipc->messages, ipc->job->trace->machine);
}

/* A trace with neither what was asked for nor context switches is of no use. */
static struct ww_error *explain_absence(struct ipc *ipc)
{
    const struct ww_trace *trace = ipc->job->trace;
    bool of_vouchers = ipc->view >= BY_VOUCHER;
    const char *absence =
        of_vouchers ? "the trace holds no vouchers; kdebug records them in subclass 0x0120"
                    : "the trace holds no messages; record the binder_transaction and "
                      "binder_transaction_received events on Android, or kdebug's subclass 0x0120 "
                      "on an Intel Mac";
    if (of_vouchers ? ipc->messages.vouchers.count : trace->facts.recorded & WW_RECORDED_MESSAGES)
        return NULL;
    if (!trace->facts.has_switches)
        return ww_error_new(WW_ERROR_INPUT, "%s: %s", trace->path, absence);
    ww_warn(&ipc->job->warnings, "%s: %s", ww_trace_title(trace), absence);
    return NULL;
}

static void begin_view(struct ipc *ipc)
{
    struct ww_table *table = &ipc->job->table;
    ipc->messages.context = ipc;
    /* A kernel records both or neither. */
    ipc->messages.records_lives = ipc->job->trace->facts.recorded & WW_RECORDED_MESSAGES;
    ipc->messages.message = ipc->view < BY_VOUCHER ? on_message : NULL;
    ipc->messages.holding = ipc->view == BY_HOLDER ? on_holding : NULL;
    ipc->pairs.by_thread = ipc->view == BY_THREAD;
    if (ipc->view == BY_MESSAGE)
        ww_table_begin(table, message_columns, WW_LENGTH(message_columns));
    else if (ipc->view == BY_VOUCHER)
        ww_table_begin(table, voucher_columns, WW_LENGTH(voucher_columns));
    else if (ipc->view == BY_HOLDER)
        ww_table_begin(table, holder_columns, WW_LENGTH(holder_columns));
}

static struct ww_error *report(struct ipc *ipc)
{
    struct ww_job *job = ipc->job;
    WW_TRY(
        ww_job_words(job, "by", "message,process,thread,voucher,holder", &ipc->view, &(size_t){1}));
    WW_TRY(ww_job_duration(job, "min", &ipc->least_delivery));
    ipc->with_kernel = ww_job_option(job, "kernel");
    job->trace->options.allow_no_switches = true;
    WW_TRY(ww_trace_prescan(job->trace));
    begin_view(ipc);
    WW_TRY(ww_trace_replay(
        job->trace, &(struct ww_observer){.context = ipc, .other = on_other, .end = on_end}));
    WW_TRY(explain_absence(ipc));
    if (ipc->view == BY_VOUCHER)
        write_vouchers(ipc);
    else if (ipc->view == BY_PROCESS || ipc->view == BY_THREAD)
        ww_ipc_pairs_write(&ipc->pairs, job);
    ww_table_end_text(&job->table);
    if (ww_job_is_text(job) && ipc->kernel_left_out)
        ww_out_printf(job->out, "\n%" PRId64 " more to or from the kernel; --kernel shows them\n",
                      ipc->kernel_left_out);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ipc ipc = {.job = job};
    struct ww_error *error = report(&ipc);
    ww_messages_deinit(&ipc.messages);
    ww_ipc_pairs_deinit(&ipc.pairs);
    return error;
}

const struct ww_report ww_report_ipc = {
    .info = {"ipc", "[TRACE]", "Mach messages and binder transactions, and their delivery times",
             "whywait ipc trace.ktrace --by process", 0},
    .rank = 85,
    .takes = WW_ANALYSIS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"by", 0, "ROWS", "message (default), process, thread, voucher or holder"},
            {"min", 0, "TIME", "only messages that took at least this long to arrive"},
            {"kernel", 0, NULL, "also Mach messages to and from the kernel"},
            {0}},
    .run = run,
};
