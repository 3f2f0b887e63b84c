#include "read/thread_dump/channels.h"

/* "sysTid=7 pipe_read", or "sysTid=7 state=S pipe_read". A running thread's is "0". */
void ww_channels_read(struct ww_channels *channels, struct ww_dump_fields *fields,
                      struct ww_line line)
{
    struct ww_channel channel = {0};
    if (ww_line_take(&line, "Cmd line: "))
        channels->process.name = ww_fields_text(fields, ww_line_trim(line));
    if (!ww_take_number(&line, "sysTid=", &channel.tid) || channel.tid <= 0)
        return;
    struct ww_line word = ww_take_word(&line);
    if (ww_line_take(&word, "state=")) {
        channel.state = ww_word_state(word);
        word = ww_take_word(&line);
    }
    channel.function = ww_line_is(word, "0") ? NULL : ww_fields_text(fields, word);
    if (!WW_VEC_PUSH(&channels->threads, channel))
        ww_error_keep(&fields->dump->names.error, ww_error_no_memory());
}

static void add_threads(const struct ww_channels *channels, struct ww_dump *dump)
{
    for (size_t i = 0; i < channels->threads.count; i++) {
        struct ww_dump_thread *thread = ww_dump_add_thread(dump);
        if (!thread)
            return;
        thread->tid = channels->threads.items[i].tid;
        thread->wait_channel = channels->threads.items[i].function;
        thread->state[0] = channels->threads.items[i].state;
    }
}

static void annotate_threads(const struct ww_channels *channels, struct ww_dump *dump, size_t first)
{
    struct ww_map by_tid = {0};
    for (size_t i = 0; i < channels->threads.count; i++) {
        const struct ww_channel *channel = &channels->threads.items[i];
        if (channel->function &&
            !ww_map_put(&by_tid, (uint64_t)channel->tid, (uintptr_t)channel->function))
            ww_error_keep(&dump->names.error, ww_error_no_memory());
    }
    for (size_t i = first; i < dump->threads.count; i++) {
        struct ww_dump_thread *thread = &dump->threads.items[i];
        uint64_t text = ww_map_get(&by_tid, (uint64_t)thread->tid);
        thread->wait_channel = text ? (const char *)(uintptr_t)text : thread->wait_channel;
    }
    ww_map_deinit(&by_tid);
}

bool ww_channels_apply(struct ww_channels *channels, struct ww_dump *dump)
{
    struct ww_dump_process *process = &dump->processes.items[dump->processes.count - 1];
    if (!channels->threads.count || process->pid != channels->process.pid)
        return false;
    if (process->thread_count)
        annotate_threads(channels, dump, process->first_thread);
    else
        add_threads(channels, dump);
    process->name = process->name ? process->name : channels->process.name;
    channels->threads.count = 0;
    return true;
}

void ww_channels_flush(struct ww_channels *channels, struct ww_dump *dump)
{
    struct ww_dump_process *process =
        channels->threads.count ? ww_dump_add_process(dump, channels->process.pid) : NULL;
    if (process) {
        process->section = channels->process.section;
        process->time = channels->process.time;
        process->wall_ns = channels->process.wall_ns;
        ww_channels_apply(channels, dump);
    }
    free(channels->threads.items);
    memset(channels, 0, sizeof *channels);
}
