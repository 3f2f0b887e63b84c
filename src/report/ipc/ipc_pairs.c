/* ipc --by process and --by thread: who talks to whom, how often, and how promptly. */
#include "report/ipc/ipc.h"

/* A thread whose process is not known stands for itself. */
static bool stands_alone(const struct ww_ipc_pairs *pairs, const struct ww_thread *thread)
{
    return thread && (pairs->by_thread || !thread->process);
}

static uint64_t key_of(const struct ww_ipc_pairs *pairs, const struct ww_thread *thread)
{
    if (!thread)
        return 0;
    return stands_alone(pairs, thread) ? 2 * thread->index : 2 * thread->process->index + 1;
}

bool ww_ipc_pairs_add(struct ww_ipc_pairs *pairs, const struct ww_message *message)
{
    const struct ww_thread *sender = message->send.thread;
    const struct ww_thread *receiver = message->receive.thread;
    uint64_t key = key_of(pairs, sender) << 32 | key_of(pairs, receiver);
    size_t position = (size_t)ww_map_get(&pairs->indices, key);
    if (!position) {
        struct ww_ipc_pair pair = {.sender = sender, .receiver = receiver, .key = key};
        position = pairs->list.count + 1;
        if (!WW_VEC_PUSH(&pairs->list, pair) || !ww_map_put(&pairs->indices, key, position))
            return false;
    }
    struct ww_ipc_pair *pair = &pairs->list.items[position - 1];
    pair->count++;
    pair->with_voucher += message->voucher.number != 0;
    return message->status != WW_DELIVERED ||
           ww_histogram_add(&pair->delivery, ww_message_delivery(message));
}

static int by_count(const void *left, const void *right)
{
    const struct ww_ipc_pair *a = left;
    const struct ww_ipc_pair *b = right;
    return a->count != b->count ? WW_COMPARE(b->count, a->count) : WW_COMPARE(a->key, b->key);
}

static const struct ww_column columns[] = {
    {"sender_pid", "from pid", WW_PLAIN},     {"sender_process", "process", WW_PLAIN},
    {"sender_tid", "tid", WW_PLAIN},          {"sender_name", "name", WW_PLAIN},
    {"receiver_pid", "to pid", WW_PLAIN},     {"receiver_process", "process", WW_PLAIN},
    {"receiver_tid", "tid", WW_PLAIN},        {"receiver_name", "name", WW_PLAIN},
    {"count", "messages", WW_PLAIN},          {"with_voucher", NULL, WW_PLAIN},
    {"total_ns", "delivery ms", WW_DURATION}, {"p50_ns", "p50", WW_DURATION},
    {"p99_ns", "p99", WW_DURATION},           {"max_ns", "max", WW_DURATION},
};

static struct ww_value *put_party(struct ww_value *cell, const struct ww_ipc_pairs *pairs,
                                  const struct ww_trace *trace, const struct ww_thread *thread)
{
    const struct ww_thread *alone = stands_alone(pairs, thread) ? thread : NULL;
    *cell++ = ww_ipc_pid_cell(thread);
    *cell++ = ww_ipc_process_cell(trace, thread);
    *cell++ = ww_tid_cell(alone);
    *cell++ = ww_name_cell(trace, alone);
    return cell;
}

void ww_ipc_pairs_write(struct ww_ipc_pairs *pairs, struct ww_job *job)
{
    WW_VEC_SORT(&pairs->list, by_count);
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < pairs->list.count; i++) {
        const struct ww_ipc_pair *pair = &pairs->list.items[i];
        const struct ww_histogram *delivery = &pair->delivery;
        struct ww_value row[WW_LENGTH(columns)];
        struct ww_value *cell = put_party(row, pairs, job->trace, pair->sender);
        cell = put_party(cell, pairs, job->trace, pair->receiver);
        *cell++ = ww_integer(pair->count);
        *cell++ = ww_integer(pair->with_voucher);
        *cell++ = ww_integer_if(delivery->count, delivery->total);
        *cell++ = delivery->count ? ww_integer(ww_histogram_percentile(delivery, 50)) : ww_null();
        *cell++ = delivery->count ? ww_integer(ww_histogram_percentile(delivery, 99)) : ww_null();
        *cell = ww_integer_if(delivery->count, delivery->max);
        ww_table_row(&job->table, row);
    }
}

void ww_ipc_pairs_deinit(struct ww_ipc_pairs *pairs)
{
    for (size_t i = 0; i < pairs->list.count; i++)
        ww_histogram_deinit(&pairs->list.items[i].delivery);
    free(pairs->list.items);
    ww_map_deinit(&pairs->indices);
}
